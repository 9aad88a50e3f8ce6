"""Reads a reply of Yahoo's chart endpoint into clean daily bars."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from daybook.errors import DaybookError
from daybook.sources.yahoo.sessions import Days

BARS = pa.schema(
    {
        "closing_date": pa.date32(),
        **dict.fromkeys(["adjusted_close", "open", "high", "low", "close"], pa.float64()),
        "volume": pa.int64(),
        "dividend": pa.float64(),
        "split": pa.float64(),
    }
)

_Numbers = list[float | None]


@dataclass(frozen=True)
class Chart:
    bars: pa.Table = field(default_factory=BARS.empty_table)  # of BARS, one row a day, in order
    unknown: bool = False  # Yahoo has no such symbol, or no longer
    listed_on: date = date.min  # date.max when Yahoo says only that it was after the days asked for
    generated: bool = False


class _Period(msgspec.Struct):
    start: int
    end: int


class _Periods(msgspec.Struct):
    regular: _Period


class _Meta(msgspec.Struct, rename="camel"):
    exchange_timezone_name: str | None = None
    data_granularity: Literal["1d"] = "1d"
    first_trade_date: int | None = None
    current_trading_period: _Periods | None = None
    generated: bool = False  # set by Daybook's stand-in


class _Quote(msgspec.Struct):
    open: _Numbers = []
    high: _Numbers = []
    low: _Numbers = []
    close: _Numbers = []
    volume: _Numbers = []


class _Adjusted(msgspec.Struct):
    adjclose: _Numbers = []


class _Indicators(msgspec.Struct):
    quote: tuple[_Quote]
    adjclose: tuple[_Adjusted] = (_Adjusted(),)


class _Dividend(msgspec.Struct):
    date: int
    amount: float


class _Split(msgspec.Struct):
    date: int
    numerator: float
    denominator: float


class _Events(msgspec.Struct):
    dividends: dict[str, _Dividend] = {}
    splits: dict[str, _Split] = {}


class _Result(msgspec.Struct):
    meta: _Meta
    indicators: _Indicators
    timestamp: list[int] = []
    events: _Events = msgspec.field(default_factory=_Events)


class _Error(msgspec.Struct):
    code: str
    description: str = ""


class _Chart(msgspec.Struct):
    result: tuple[_Result] | None = None
    error: _Error | None = None


class _Reply(msgspec.Struct):
    chart: _Chart


def parse_chart(body: bytes, first: date, last: date, now: datetime) -> Chart:
    """The finished bars from `first` to `last`. A day without a usable adjusted close has no bar."""
    try:
        chart = msgspec.json.decode(body, type=_Reply).chart
        if chart.result is None:
            return _refusal(chart.error or _Error("no result"))
        (result,) = chart.result
        listed = result.meta.first_trade_date
        return Chart(
            _bars(result, first, last, now) if result.timestamp else BARS.empty_table(),
            listed_on=date.min if listed is None else datetime.fromtimestamp(listed, UTC).date(),
            generated=result.meta.generated,
        )
    except (msgspec.DecodeError, ValueError, KeyError, OverflowError) as error:
        raise DaybookError(f"the reply is not a price chart ({str(error)[:80]})") from error


def _refusal(error: _Error) -> Chart:
    if error.code == "Not Found":
        return Chart(unknown=True)
    if error.description.startswith("Data doesn't exist"):
        return Chart(listed_on=date.max)
    raise DaybookError(f"the reply says {error.code[:30]!r}, {error.description[:80]!r}")


def _bars(result: _Result, first: date, last: date, now: datetime) -> pa.Table:
    zone = ZoneInfo(result.meta.exchange_timezone_name or "")
    stamps = np.array(result.timestamp)
    days = _local_days(stamps, zone)
    (quote,), (adjusted,) = result.indicators.quote, result.indicators.adjclose
    columns = {"adjusted_close": adjusted.adjclose, **msgspec.structs.asdict(quote)}
    values = {name: _usable(column, len(days), name) for name, column in columns.items()}

    keep = ~np.isnan(values["adjusted_close"]) & (days >= np.datetime64(first)) & (days <= np.datetime64(last))
    period = result.meta.current_trading_period
    if period and now.timestamp() < period.regular.end:
        keep &= stamps < period.regular.start
    # Yahoo may send a day twice, and the later bar is the better one.
    latest_first = np.flatnonzero(keep)[::-1]
    kept_days, positions = np.unique(days[latest_first], return_index=True)
    values = {name: column[latest_first[positions]] for name, column in values.items()}

    events = result.events
    dividends = [(event.date, event.amount) for event in events.dividends.values()]
    splits = [
        (event.date, event.numerator / event.denominator) for event in events.splits.values() if event.denominator
    ]
    values["dividend"] = _on_bars(dividends, np.add, zone, np.unique(days), kept_days)
    values["split"] = _on_bars(splits, np.multiply, zone, np.unique(days), kept_days)
    arrays = [pa.array(values[name], mask=np.isnan(values[name])) for name in BARS.names[1:]]
    return pa.table([kept_days, *arrays], names=BARS.names).cast(BARS)


def _usable(column: _Numbers, length: int, name: str) -> NDArray[np.float64]:
    """The column with NaN for whatever must not be stored. Only a volume may be zero."""
    if not column:
        return np.full(length, np.nan)
    if len(column) != length:
        raise ValueError(f"{len(column)} values of {name} for {length} days")
    numbers = np.array(column, dtype=np.float64)
    return np.where(np.isfinite(numbers) & (numbers >= 0 if name == "volume" else numbers > 0), numbers, np.nan)


def _local_days(stamps: Any, zone: ZoneInfo) -> Days:
    utc = pd.DatetimeIndex(np.array(stamps, dtype="datetime64[s]"), tz=UTC)
    local = utc.tz_convert(zone).tz_localize(None).to_numpy()
    # Where Yahoo misjudges daylight saving time, as in Brazil, a bar for midnight is stamped 22:00 or 23:00.
    on_the_hour = local.astype(np.int64) % 3600 == 0
    days: Days = (local + on_the_hour * np.timedelta64(2, "h")).astype("datetime64[D]")
    return days


def _on_bars(
    events: list[tuple[int, float]], combine: np.ufunc, zone: ZoneInfo, trading_days: Days, kept_days: Days
) -> NDArray[np.float64]:
    """Each event's value on the first trading day that it applies to, and NaN on other days."""
    events = [(stamp, value) for stamp, value in events if value > 0]
    if not events:
        return np.full(len(kept_days), np.nan)
    stamps, values = zip(*events, strict=True)
    days = _local_days(stamps, zone)
    inside = (days >= trading_days[0]) & (days <= trading_days[-1])
    combined = np.full(len(trading_days), float(combine.identity))
    combine.at(combined, np.searchsorted(trading_days, days[inside]), np.array(values)[inside])
    combined[combined == combine.identity] = np.nan
    return combined[np.searchsorted(trading_days, kept_days)]
