"""Which column of a log is which, from its first lines."""

import csv
import re
from typing import NamedTuple

from streams.errors import InputError
from streams.events.schema import FIELDS

_SEPARATORS = ",;\t|"
_OTHER_NAMES = {
    "session": ("sessionid",),
    "user": ("userid",),
    "time": ("timestamp", "eventtime", "datetime"),
    "type": ("event", "eventtype", "eventname"),
    "item": ("itemid", "productid"),
    "category": ("categoryid",),
}
_DATE_AND_TIME = re.compile(r"\d+[-/.]\d+[-/.]\d+[T ]\d+:\d.*")
_DIGIT_FIRST = re.compile(r"\d")
_NUMBER = re.compile(r"[\d.,]*")
_YOOCHOOSE_CATEGORY = re.compile(r"S|\d*")


class Layout(NamedTuple):
    separator: str
    width: int
    columns: dict[str, int]  # the place of each of FIELDS that the file has
    lines_before_rows: int
    holds_buys: bool = False


def find_layout(first_lines: list[str], name: str) -> Layout:
    """A header may stand below a title. Without one, the rows must look like those of a YOOCHOOSE file."""
    has_unknown_header = False
    for number, line in enumerate(first_lines):
        for separator in _SEPARATORS:
            cells = _cells(line, separator)
            columns = _named_columns(cells, name)
            if "session" in columns and "time" in columns:
                if "item" not in columns and (unknown := [c for i, c in enumerate(cells) if i not in columns.values()]):
                    raise InputError(f"{name} has no `item` column. If it is one of {unknown}, rename that to `item`.")
                return Layout(separator, len(cells), columns, number + 1)
            # Under other names, columns that look like YOOCHOOSE's may mean anything.
            has_unknown_header |= sum(map(bool, cells)) > 3 and not any(map(_DIGIT_FIRST.match, cells))
            if not has_unknown_header and (layout := _yoochoose_layout(first_lines[number:], separator)):
                return layout
    start = next((line for line in first_lines if line.strip()), "")
    raise InputError(
        f"{name} has no header that names `session`, `time` and `item`, and is not a YOOCHOOSE file. "
        f"It starts with {start[:100]!r}. If it is not UTF-8, name its encoding with --encoding."
    )


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator), [])]


def _named_columns(cells: list[str], name: str) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    places = {
        field: [place for place, cell in enumerate(plain) if cell == field]
        or [place for place, cell in enumerate(plain) if cell in _OTHER_NAMES.get(field, ())]
        for field in FIELDS
    }
    for field, found in places.items():
        if len(found) > 1:
            raise InputError(f"{name} has several columns that could be `{field}`: {[cells[p] for p in found]}.")
    return {field: found[0] for field, found in places.items() if found}


def _yoochoose_layout(lines: list[str], separator: str) -> Layout | None:
    cells = _cells(lines[0], separator)
    if len(cells) < 4 or not _DATE_AND_TIME.fullmatch(cells[1]) or any(cells[5:]):
        return None
    # A separator at the end of each row must not make clicks look like buys.
    rows = [row for line in lines if len(row := _cells(line, separator)) == len(cells)]
    has_quantity = any(any(row[4:5]) for row in rows)
    columns = {"session": 0, "time": 1, "item": 2}
    if not has_quantity and _YOOCHOOSE_CATEGORY.fullmatch(cells[3]):
        return Layout(separator, len(cells), columns | {"category": 3}, 0)
    if has_quantity and _NUMBER.fullmatch(cells[3] + cells[4]):
        return Layout(separator, len(cells), columns | {"price": 3, "quantity": 4}, 0, holds_buys=True)
    return None
