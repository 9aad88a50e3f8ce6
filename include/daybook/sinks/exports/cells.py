"""The two changes a value can undergo on its way into a CSV file."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from daybook.arrays import mask_of

BINARY_TYPES = (pa.binary(), pa.large_binary())

# Spreadsheets skip leading white space, and East Asian ones also take the full-width signs.
_FORMULA = r"^(?:[\t\r]|[\s\p{Z}]*[=+\-@＝＋－＠])"
# Drivers give decimals and money as text. A leading plus is no database's number, but it is a phone's.
_NEGATIVE_NUMBER = r"^-(?:\p{Sc}?[\d.,]*\d(?:[eE][-+]?\d+)?|(?i:inf|infinity))$"
# How a match of _FORMULA can begin in UTF-8. Looking at one byte spares nearly every cell the expression.
_SUSPECT_BYTES = np.zeros(256, dtype=bool)
_SUSPECT_BYTES[list(b"\t\n\f\r =+-@\xc2\xe1\xe2\xe3\xef")] = True


def guard_formulas(text: pa.StringArray) -> tuple[pa.StringArray, int]:
    """Put an apostrophe before each cell that a spreadsheet would run. Also returns how many there were."""
    offsets, data = _buffers(text)
    if not data.size or not (suspect := _SUSPECT_BYTES[data.take(offsets[:-1], mode="clip")]).any():
        return text, 0
    mask = mask_of(suspect.tobytes())
    cells = text.filter(mask)
    formulas = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NEGATIVE_NUMBER))
    if not formulas.true_count:
        return text, 0
    mask = pc.replace_with_mask(mask, mask, formulas)
    return pc.if_else(mask, pc.binary_replace_slice(text, 0, 0, "'"), text), formulas.true_count


def as_text(column: pa.Array) -> pa.StringArray:
    r"""Bytes are spelt as PostgreSQL spells them: \x00ff."""
    if column.type not in BINARY_TYPES:
        return column.cast(pa.string())
    binary = column.cast(pa.binary())
    _, data = _buffers(binary)
    buffers = [binary.buffers()[0], pa.py_buffer(_all_offsets(binary) * 2), pa.py_buffer(data.data.hex().encode())]
    digits = pa.Array.from_buffers(pa.string(), len(binary), buffers, offset=binary.offset)
    return pc.binary_replace_slice(digits, 0, 0, r"\x")


def _all_offsets(array: pa.Array) -> npt.NDArray[np.int32]:
    return np.frombuffer(array.buffers()[1], np.int32, array.offset + len(array) + 1)


def _buffers(array: pa.Array) -> tuple[npt.NDArray[np.int32], npt.NDArray[np.uint8]]:
    offsets = _all_offsets(array)[array.offset :]
    return offsets, np.frombuffer(array.buffers()[2] or b"", np.uint8, offsets[-1])
