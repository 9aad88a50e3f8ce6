"""Arrow arrays from Python values. pa.array would import pandas, which outlasts a small export and takes 50 MB."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

PYTHON_TYPES = {pa.int64(): int, pa.float64(): float, pa.bool_(): bool, pa.binary(): bytes, pa.string(): str}


def array_of(values: Sequence[Any], type: pa.DataType) -> pa.Array:
    """`type` is one of PYTHON_TYPES."""
    valid = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    if type in (pa.string(), pa.binary()):
        pieces = [value.encode() if isinstance(value, str) else value or b"" for value in values]
        data = [np.cumsum([0, *map(len, pieces)], dtype=np.int32), b"".join(pieces)]
    else:
        numbers: np.ndarray = np.array([0 if value is None else value for value in values], PYTHON_TYPES[type])
        data = [np.packbits(numbers, bitorder="little") if type == pa.bool_() else numbers]
    return pa.Array.from_buffers(type, len(values), [pa.py_buffer(buffer) for buffer in (valid, *data)])


def mask_of(flags: bytes) -> pa.BooleanArray:
    """From one byte for each row."""
    return pa.Array.from_buffers(pa.uint8(), len(flags), [None, pa.py_buffer(flags)]).cast(pa.bool_())
