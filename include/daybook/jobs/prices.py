"""Keeps doc.sp500 equal to a fresh download from Yahoo."""

import logging
from collections.abc import Collection
from datetime import UTC, date, datetime

from daybook import inputs, settings
from daybook.errors import DaybookError, PermanentError
from daybook.jobs.prices_load import Load, Outcome
from daybook.jobs.prices_plan import Plan
from daybook.jobs.run import Run
from daybook.jobs.summary import Summary
from daybook.sinks.prices.companies import last_good_list, save_members
from daybook.sinks.prices.connection import open_database
from daybook.sinks.prices.dialects import Database
from daybook.sinks.prices.schema import PRICES, create_tables
from daybook.sinks.prices.store import PriceStore
from daybook.sources.constituents import fetch_members
from daybook.sources.yahoo.symbols import typed_symbols

log = logging.getLogger(__name__)

MAX_LIST_AGE_DAYS = 7
MAX_SHARE_WITHOUT_PRICES = 0.02


def import_prices(
    *,
    conn_id: str | None = None,
    tickers: inputs.Names = None,
    start: inputs.Day = None,
    end: inputs.Day = None,
    run: Run | None = None,
    now: datetime | None = None,
) -> Summary:
    """Load what the table lacks, or the days from `start` to `end`, for `tickers` or else the index's members."""
    now = now or datetime.now(UTC)
    conn_id = (conn_id or "").strip() or settings.PRICES_CONN_ID
    named = typed_symbols(tickers)
    plan = Plan(*inputs.window(start, end), now)
    with open_database(conn_id) as database:
        create_tables(database)
        members, old_list = ([], None) if named else _members(database, now.astimezone(UTC).date())
        store = PriceStore(database, _run_key(run, plan), now)
        spans = store.spans()
        # A reload that was cut short is finished even if its ticker has left the index.
        chosen = named or list(dict.fromkeys([*members, *(ticker for ticker in spans if spans[ticker].reloading)]))
        done = {ticker for ticker, span in spans.items() if span.loaded_by_this_run}
        due = [ticker for ticker in chosen if plan.may_have_bars(ticker) and ticker not in done]
        log.info("Loading %d of %d tickers up to %s into %s", len(due), len(chosen), plan.last, database.product)
        outcome = Load(store, plan, now).run([plan.ask(ticker, spans.get(ticker)) for ticker in due])
        _log_gaps(outcome, plan)
        _judge(outcome, plan, named, members)
        store.forget_run()
        location = f"{database.location(PRICES)} ({conn_id})"
    return _summary(outcome, plan, len(chosen), old_list, location)


def _run_key(run: Run | None, plan: Plan) -> str | None:
    try:
        return f"{(run or Run.current()).id} {plan.first} {plan.last}"
    except RuntimeError:  # outside an Airflow task, where nothing retries
        return None


def _members(database: Database, today: date) -> tuple[list[str], date | None]:
    """The members, and the day of their list if it is not a fresh one."""
    try:
        members = fetch_members()
    except DaybookError as error:
        saved = last_good_list(database)
        if saved and (today - saved.day).days <= MAX_LIST_AGE_DAYS:
            log.warning("Wikipedia's list of members is unusable (%s), so the list of %s is used", error, saved.day)
            return saved.tickers, saved.day
        fallback = f"the last good one, of {saved.day}, is over a week old" if saved else "no earlier one is stored"
        raise DaybookError(
            f"Wikipedia's list of members is unusable ({error}), and {fallback}. Check that the worker can reach the "
            "page, or name the symbols in `tickers`."
        ) from error
    save_members(database, members, today)
    return members["ticker"].to_pylist(), None


def _log_gaps(outcome: Outcome, plan: Plan) -> None:
    groups: dict[str, Collection[str]] = {
        "Unknown to Yahoo or delisted": outcome.unknown,
        f"No bar for {plan.last_session}": outcome.no_last_bar,
        f"Not yet listed on {plan.last_session}": outcome.not_listed_yet,
    }
    for title, tickers in groups.items():
        if tickers:
            log.warning("%s: %s", title, ", ".join(sorted(tickers)))
    for ticker, days in outcome.old_basis_days.items():
        log.error("%s has rows on the old basis: %s", ticker, ", ".join(map(str, days)))


def _judge(outcome: Outcome, plan: Plan, named: list[str], members: list[str]) -> None:
    """Raise unless the run deserves to be green."""
    if outcome.failed:
        cause = next(iter(outcome.failed.values())).rstrip(".")
        advice = "Lower DAYBOOK_YAHOO_RATE or wait" if "HTTP 429" in cause else "Check that the worker can reach Yahoo"
        raise DaybookError(
            f"Yahoo's prices could not be loaded for {_some(outcome.failed)}: {cause}. All others are stored. "
            f"{advice}, then retry the task: it asks only for what is missing."
        )
    if named and outcome.no_prices:
        raise PermanentError(
            f"Yahoo has no prices for {_some(outcome.no_prices)} from {plan.first} to {plan.last}. All others are "
            "stored. Check the days, and the spelling on finance.yahoo.com."
        )
    if outcome.old_basis_days:
        raise DaybookError(
            f"Yahoo restated {_some(outcome.old_basis_days)} but no longer sends some stored days, so those rows are "
            "on the old basis. All else is stored. Run again later, as Yahoo often fills such gaps. If it lasts, move "
            f"the rows that the log lists out of {PRICES}."
        )
    lacking = set(members) & {*outcome.unknown, *outcome.no_last_bar}
    if len(lacking) > MAX_SHARE_WITHOUT_PRICES * len(members):
        raise DaybookError(
            f"Yahoo has no bar of {plan.last_session} for {len(lacking)} of {len(members)} members, which is over "
            f"{MAX_SHARE_WITHOUT_PRICES:.0%}: {_some(lacking)}. All others are stored. Yahoo may be late, so run "
            "again later."
        )


def _some(tickers: Collection[str], at_most: int = 10) -> str:
    """As many names as fit a message. The log has them all."""
    shown = ", ".join(sorted(tickers)[:at_most])
    return shown if len(tickers) <= at_most else f"{shown} and {len(tickers) - at_most:,} more"


def _summary(outcome: Outcome, plan: Plan, tickers: int, old_list: date | None, location: str) -> Summary:
    if plan.last_session is None and not outcome.rows_written:
        headline = "No session has finished in the days asked for, so nothing was written"
    else:
        headline = f"Wrote {outcome.rows_written:,} price rows for {tickers:,} ticker{'s' * (tickers != 1)}"
        headline += f", up to {plan.last_session or plan.last}"
    remarks = {
        "reloaded after a dividend, split or correction": outcome.restated,
        "no price for the last day": [*outcome.unknown, *outcome.no_last_bar],
        "not listed yet": outcome.not_listed_yet,
    }
    headline += "".join(f"; {remark}: {_some(names, 3)}" for remark, names in remarks.items() if names)
    if old_list:
        headline += f"; Wikipedia was unusable, so the members are those of {old_list}"
    return Summary(
        count=outcome.rows_written,
        unit="rows",
        headline=f"{headline}.",
        locations=[location],
        generated=outcome.generated or settings.is_demo(),
        details={
            "tickers": tickers,
            "last_session": plan.last_session and plan.last_session.isoformat(),
            "restated": sorted(outcome.restated),
            "unknown": sorted(outcome.unknown),
            "no_last_bar": sorted(outcome.no_last_bar),
            "not_listed_yet": sorted(outcome.not_listed_yet),
            "old_member_list": old_list and old_list.isoformat(),
        },
    )
