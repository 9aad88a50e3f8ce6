"""Reads export files back, with none of Daybook's code."""

import json
import re

_CELL = re.compile(r'(?:"((?:[^"]|"")*+)"|([^,\n"]*))([,\n])')


def csv_rows(data):
    """Strict, and unlike the csv module it tells NULL (None) from the empty string."""
    text = (data if isinstance(data, bytes) else data.read_bytes()).decode("utf-8-sig")
    rows, row, position = [], [], 0
    while position < len(text):
        cell = _CELL.match(text, position)
        row.append(cell[2] or None if cell[1] is None else cell[1].replace('""', '"'))
        if cell[3] == "\n":
            rows.append(row)
            row = []
        position = cell.end()
    return rows


def manifest_of(file):
    return json.loads(file.with_suffix(".manifest.json").read_text())
