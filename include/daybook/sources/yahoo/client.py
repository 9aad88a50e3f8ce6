"""Asks Yahoo for one symbol's daily bars, at a steady pace, and hides no failure.

yfinance does what it takes to be served: browser impersonation, the cookie, the crumb and the consent form. We call its
request layer and not `Ticker.history()`, which spends a second request on each time zone, caches error replies, and
passes off the close as the adjusted close when that is missing.
"""

import logging
import os
import threading
import time
from calendar import timegm
from datetime import date, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlsplit

import tenacity
import yfinance
from curl_cffi import CurlECode, CurlError, CurlOpt
from curl_cffi.requests import Response, Session
from yfinance.data import YfData
from yfinance.exceptions import YFException

from daybook import settings
from daybook.errors import DaybookError
from daybook.sources.yahoo.chart import Chart, parse_chart

log = logging.getLogger(__name__)

CHART_URL = "https://query2.finance.yahoo.com/v8/finance/chart/"
COOKIE_URL = "https://fc.yahoo.com"
DEFAULT_RATE = 4.0
ATTEMPTS = 4
TIMEOUT_SECONDS = 20.0
# Both pauses double with each attempt.
RETRY_PAUSE_SECONDS = 1.0
RATE_LIMIT_PAUSE_SECONDS = 10.0
MAX_PAUSE_SECONDS = 120.0
MAX_REPLY_MIB = 16  # a symbol's bars since 1962 take 2 MiB
FAILURES_IN_AN_OUTAGE = 25


class Yahoo:
    """One run's client, which threads share. Close it to end their waits."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._pace = _Pace(settings.number("DAYBOOK_YAHOO_RATE", DEFAULT_RATE))
        self._failures_in_a_row = 0
        # A place that cannot be written turns off the cache files, which parallel processes would fight over.
        yfinance.set_tz_cache_location(os.devnull)
        logging.getLogger("yfinance").setLevel(logging.WARNING)  # or it would advise the user to turn them on
        # YfData() is one object for the whole process. This makes one of our own.
        self._yfinance = type.__call__(YfData, session=_Session(self._pace, settings.text("DAYBOOK_YAHOO_URL")))

    def close(self) -> None:
        self._pace.stopped.set()

    def chart(self, symbol: str, first: date, last: date) -> Chart:
        """Both days are inclusive. The DaybookError of a failure holds only its cause."""
        attempts = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(DaybookError),
            stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_when_event_set(self._pace.stopped),
            wait=tenacity.wait_exponential(RETRY_PAUSE_SECONDS),
            sleep=tenacity.sleep_using_event(self._pace.stopped),
            before_sleep=self._before_retry,
            reraise=True,
        )
        try:
            chart = attempts(self._ask, symbol, first, last)
        except DaybookError:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= FAILURES_IN_AN_OUTAGE:
                self.close()
            raise
        self._failures_in_a_row = 0
        return chart

    def _ask(self, symbol: str, first: date, last: date) -> Chart:
        params = {
            # The margins cover every time zone, and an event dated on the holiday before `first`.
            "period1": timegm((first - timedelta(days=7)).timetuple()),
            "period2": timegm((last + timedelta(days=2)).timetuple()),
            "interval": "1d",
            "includePrePost": False,
            "events": "div,splits",
        }
        try:
            reply = self._yfinance.get(CHART_URL + quote(symbol, safe=""), params, TIMEOUT_SECONDS)
        except _FinalReply as final:
            reply = final.reply
        except (CurlError, YFException) as error:
            if getattr(error, "code", None) == CurlECode.FILESIZE_EXCEEDED:
                raise DaybookError(f"the reply is larger than {MAX_REPLY_MIB} MiB") from error
            raise DaybookError(
                str(error).removeprefix("Failed to perform, ").partition(" See http")[0][:120]
            ) from error
        if reply.status_code == 429:
            raise _RateLimitError(reply.headers.get("Retry-After", ""))
        if reply.status_code not in (200, 400, 404):
            raise DaybookError(f"HTTP {reply.status_code}")
        return parse_chart(reply.content, first, last, self._now)

    def _before_retry(self, state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        log.warning("%s: attempt %d of %d failed: %s", state.args[0], state.attempt_number, ATTEMPTS, error)
        if isinstance(error, _RateLimitError):
            pause = max(error.seconds_asked, RATE_LIMIT_PAUSE_SECONDS * 2 ** (state.attempt_number - 1))
            self._pace.pause(min(pause, MAX_PAUSE_SECONDS))


class _RateLimitError(DaybookError):
    def __init__(self, retry_after: str) -> None:
        super().__init__("HTTP 429, too many requests")
        self.seconds_asked = int(retry_after) if retry_after.isdecimal() else 0


class _FinalReply(Exception):
    """Carries an error reply past yfinance, which would at once log in anew and repeat the request."""

    def __init__(self, reply: Response) -> None:
        self.reply = reply


class _Pace:
    """Spaces the requests of all threads."""

    def __init__(self, per_second: float) -> None:
        self.stopped = threading.Event()
        self._interval = 1 / per_second if per_second else 0
        self._next_turn = self._paused_until = 0.0
        self._queue = threading.Lock()

    def wait(self) -> None:
        with self._queue:
            while not self.stopped.wait(max(self._next_turn, self._paused_until) - time.monotonic()):
                if time.monotonic() >= self._paused_until:  # a pause may have begun meanwhile
                    self._next_turn = time.monotonic() + self._interval
                    return
        raise DaybookError(f"not asked, as {FAILURES_IN_AN_OUTAGE} tickers in a row had failed")

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)


class _Session(Session[Response]):
    """Every request that yfinance makes passes through here."""

    def __init__(self, pace: _Pace, mirror: str | None) -> None:
        super().__init__(impersonate="chrome", curl_options={CurlOpt.MAXFILESIZE: MAX_REPLY_MIB * 2**20})
        if mirror:
            self.http_version = "v2tls"  # over plain HTTP, do not ask to upgrade to HTTP/2
        self._pace = pace
        self._mirror = mirror
        self._cookie_reply: Response | None = None

    def request(self, method: Any, url: str, *args: Any, **options: Any) -> Response:
        # Without its cache files, yfinance would fetch the cookie before every request.
        if url == COOKIE_URL and self._cookie_reply is not None:
            return self._cookie_reply
        self._pace.wait()
        reply = super().request(method, self._address(url), *args, **options)
        if url == COOKIE_URL:
            self._cookie_reply = reply
        elif reply.status_code in (401, 403):
            self._cookie_reply = None
        elif reply.status_code >= 400 and url.startswith(CHART_URL):
            raise _FinalReply(reply)
        return reply

    def _address(self, url: str) -> str:
        if self._mirror is None:
            return url
        parts = urlsplit(url)
        return self._mirror.rstrip("/") + parts._replace(scheme="", netloc="", path=parts.path or "/").geturl()
