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
    for number, line in enumerate(first_lines):
        for separator in _SEPARATORS:
            cells = [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator), [])]
            columns = _named_columns(cells, name)
            if "session" in columns and "time" in columns:
                if "item" not in columns and (unknown := [c for i, c in enumerate(cells) if i not in columns.values()]):
                    raise InputError(f"{name} has no `item` column. If it is one of {unknown}, rename that to `item`.")
                return Layout(separator, len(cells), columns, number + 1)
            if layout := _yoochoose_layout(cells, separator):
                return layout
    start = next((line for line in first_lines if line.strip()), "")
    raise InputError(
        f"{name} has no header that names `session`, `time` and `item`, and is not a YOOCHOOSE file. "
        f"It starts with {start[:100]!r}. If it is not UTF-8, name its encoding with --encoding."
    )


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


def _yoochoose_layout(cells: list[str], separator: str) -> Layout | None:
    if len(cells) not in (4, 5) or not _DATE_AND_TIME.fullmatch(cells[1]):
        return None
    columns = {"session": 0, "time": 1, "item": 2}
    if len(cells) == 4 and _YOOCHOOSE_CATEGORY.fullmatch(cells[3]):
        return Layout(separator, 4, columns | {"category": 3}, 0)
    if len(cells) == 5 and _NUMBER.fullmatch(cells[3] + cells[4]):
        return Layout(separator, 5, columns | {"price": 3, "quantity": 4}, 0, holds_buys=True)
    return None
