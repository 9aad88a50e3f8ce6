"""The types that a column can have, and how a JSON value becomes one."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Context, Decimal
from typing import Any

import msgspec
import pyarrow as pa

_DIGITS, _PLACES = 18, 4
_encode = msgspec.json.Encoder(decimal_format="number").encode


class InexactError(ValueError):
    """The column can hold only something near the value."""

    def __init__(self, nearest: object) -> None:
        self.nearest = nearest


@dataclass(frozen=True)
class Kind:
    """`convert` takes any JSON value but null, and raises ValueError, TypeError or ArithmeticError if it cannot.

    Values that all have the Python type `usual` skip it: Arrow casts them at once, and refuses to lose anything.
    """

    label: str
    arrow: pa.DataType
    convert: Callable[[Any], Any]
    usual: type | None = str


def to_json(value: Any) -> str:
    return _encode(value).decode()


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise TypeError
    return value if isinstance(value, str) else to_json(value)


def _boolean(value: Any) -> bool:
    return msgspec.convert(value, bool, strict=False)


def _number(value: Any) -> Decimal:
    number = Decimal(_text(value))
    if not number.is_finite() or number.adjusted() >= _DIGITS:
        raise ValueError
    return number


def _integer(value: Any) -> int:
    number = _number(value)
    if number != round(number):
        raise InexactError(round(number))
    return int(number)


def _decimal(value: Any) -> Decimal:
    number = _number(value)
    fitted = number.quantize(Decimal(10) ** -_PLACES, context=Context(prec=_DIGITS))
    if fitted != number:
        raise InexactError(fitted)
    return fitted


def _timestamp(value: Any) -> datetime:
    moment = datetime.fromisoformat(value)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _date(value: Any) -> date:
    moment = datetime.fromisoformat(value)
    if moment.time() != time.min:
        raise InexactError(moment.date())
    return moment.date()


TEXT = Kind("text", pa.string(), _text)
JSON = Kind("JSON text", pa.string(), to_json, usual=None)
BOOLEAN = Kind("boolean", pa.bool_(), _boolean, usual=bool)
INTEGER = Kind("integer", pa.int64(), _integer, usual=int)
DECIMAL = Kind(f"decimal({_DIGITS}, {_PLACES})", pa.decimal128(_DIGITS, _PLACES), _decimal)
DATE = Kind("date", pa.date32(), _date)
TIMESTAMP = Kind("timestamp, UTC", pa.timestamp("us", "UTC"), _timestamp)
