"""The days on which the New York Stock Exchange trades."""

from datetime import UTC, date, datetime, timedelta
from functools import cache

import exchange_calendars
import numpy as np
from numpy.typing import NDArray

EARLIEST_DAY = date(1962, 1, 1)  # where Yahoo's share prices begin
# Closing auctions print a few minutes after the bell.
SETTLING_TIME = timedelta(minutes=30)

Days = NDArray[np.datetime64]


class Sessions:
    """Every session from 1962 to the end of `year`, with its opening and closing time in epoch seconds."""

    def __init__(self, year: int) -> None:
        calendar = exchange_calendars.get_calendar("XNYS", start=EARLIEST_DAY, end=date(year + 1, 1, 31))
        self.days: Days = calendar.sessions.to_numpy().astype("datetime64[D]")
        self.opens: NDArray[np.int64] = calendar.opens_nanos // 10**9
        self.closes: NDArray[np.int64] = calendar.closes_nanos // 10**9

    def last_finished(self, now: datetime) -> date:
        finished = np.searchsorted(self.closes, (now - SETTLING_TIME).timestamp(), side="right")
        day: date = self.days[finished - 1].item()
        return day

    def between(self, first: date, last: date) -> Days:
        """Both ends are inclusive."""
        return self.days[self.position(first) : self.position(last + timedelta(days=1))]

    def position(self, day: date) -> int:
        """How many sessions came before `day`."""
        return int(np.searchsorted(self.days, np.datetime64(day)))


_through_year = cache(Sessions)


def sessions_at(now: datetime) -> Sessions:
    return _through_year(now.astimezone(UTC).year)
