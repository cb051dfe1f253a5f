"""The separator and the columns of a CSV file, from its first lines."""

import csv
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from streams.errors import InputError
from streams.events.catalogue import ROW_NAME
from streams.events.formats import FORMATS, Format
from streams.events.mapping import Chooser, Mapping
from streams.events.names import Names, plain
from streams.events.types import type_codes
from streams.settings import Settings

_SEPARATORS = ",;\t|"
_LONGEST_LINE_EXAMINED = 100_000
_DIGIT_FIRST = re.compile(r"\d")
_DATE_AND_TIME = r"\d+[-/.]\w+[-/.]\d+,?[T ]\d+:\d[^\n]*"
# What the first row of a file without a header looks like, with line feeds between its cells.
_HEADERLESS = {
    "yoochoose": rf"[^\n]+\n{_DATE_AND_TIME}\n[^\n]*\n(S|\d*)",
    "yoochoose-buys": rf"[^\n]+\n{_DATE_AND_TIME}\n[^\n]*\n[\d.,]*\n[\d.,]*",
    "taobao": r"\d+\n\d+\n\d+\n(pv|cart|fav|buy)\n-?\d+",
}


class Layout(NamedTuple):
    separator: str
    names: list[str]  # distinct; a column without a name is called by its position
    mapping: Mapping
    lines_before_rows: int
    first_rows: list[list[str]]


# Given the number of columns, and their format if their values tell it, the names and the mapping.
Headerless = Callable[[int, Format | None], tuple[list[str], Mapping] | None]


def find_layout(lines: list[str], name: str, choose: Chooser, headerless: Headerless | None) -> Layout:
    """A header may stand below a title. If nothing fits, the likeliest header says what is wrong."""
    doubts: list[tuple[int, int, str]] = []
    one_short = None
    for number, separator, cells, rows in _candidates(lines):
        filled, width = sum(map(bool, cells)), _width(cells, rows)
        mapping = choose(Names(names := named_by_position(cells, width), is_table=True))
        if not _is_data(cells, mapping):
            if not mapping.doubt:
                return Layout(separator, names, mapping, number + 1, rows)
            if filled > 1 and "".join("".join(cells).split()).isprintable():
                doubts.append((len(mapping.sources), filled, mapping.doubt))
                one_short = one_short or _with_row_names(separator, cells, number, rows, choose)
        # Under a header of other names, columns that look like a known format's may mean anything.
        elif headerless and filled > max((header_width for _, header_width, _ in doubts), default=1):
            found = headerless(len(cells), _format_by_values([cells, *rows]))
            if found and found[1].doubt:
                raise InputError(f"{name} {found[1].doubt}")
            if found:
                return Layout(separator, *found, number, [cells, *rows])
    if one_short:
        return one_short
    if doubts:
        raise InputError(f"{name} {max(doubts, key=lambda doubt: doubt[:2])[2]}")
    start = next((line for line in lines if line.strip()), "")
    by_position = " Name its columns by position, as in --column session=1 --column time=2 --column item=3."
    raise InputError(
        f"{name} has no header, and is in no known format. It starts with {start[:100]!r}."
        f"{by_position if headerless else ''} If it is not UTF-8, name its encoding with --encoding."
    )


def named_by_position(names: list[str], width: int) -> list[str]:
    distinct: dict[str, None] = {}
    for place, name in enumerate([*names, *[""] * width][:width], 1):
        # Punctuation does not count in a name, so a repeated one is still found, and found ambiguous.
        distinct[str(place) if not name else name + "_" * place if name in distinct else name] = None
    return list(distinct)


def _cells(line: str, separator: str) -> list[str]:
    if "\0" in line:
        return []
    rows = csv.reader([line[:_LONGEST_LINE_EXAMINED]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def _candidates(lines: list[str]) -> Iterator[tuple[int, str, list[str], list[list[str]]]]:
    """Each line, split by each separator, with its number and the rows below it."""
    tables = {separator: [_cells(line, separator) for line in lines] for separator in _SEPARATORS}
    for number in range(len(lines)):
        is_split = any(len(table[number]) > 1 for table in tables.values())
        for separator, table in tables.items():
            if any(table[number]) and (len(table[number]) > 1 or not is_split):
                yield number, separator, table[number], [row for row in table[number + 1 :] if any(row)]


def _usual_width(rows: list[list[str]]) -> int:
    return sorted(map(len, rows))[len(rows) // 2] if rows else 0


def _width(header: list[str], rows: list[list[str]]) -> int:
    """Only the header, or only the rows, may have separators at their ends."""
    width = _usual_width(rows) or len(header)
    shared = min(width, len(header))
    return len(header) if any(any(row[shared:]) for row in (header, *rows)) else width


def _with_row_names(
    separator: str, header: list[str], number: int, rows: list[list[str]], choose: Chooser
) -> Layout | None:
    names = named_by_position([ROW_NAME, *header], _usual_width(rows))
    mapping = choose(Names(names, is_table=True))
    fits = len(names) > len(header) and len(mapping.sources) > 1 and not mapping.doubt
    return Layout(separator, names, mapping, number + 1, rows) if fits else None


def _is_data(cells: list[str], mapping: Mapping) -> bool:
    """A header has no digit where the time is. If that place is not known, it starts no cell with one."""
    time = next((alternatives[0][0][0] for field, alternatives in mapping.sources if field == "time"), None)
    if time is not None:
        return bool(re.search(r"\d\d\D\d|\d{6}", str(time)))
    return bool(mapping.doubt) and any(map(_DIGIT_FIRST.match, cells))


def _format_by_values(rows: list[list[str]]) -> Format | None:
    # A separator at the end of each row must not make clicks look like buys.
    rows = [row for row in rows if len(row) == len(rows[0])]
    width = max(4, *(place for row in rows for place, cell in enumerate(row, 1) if cell))
    first = "\n".join(rows[0][:width])
    if len(rows[0]) > 2 and plain(rows[0][2]) in type_codes(Settings()):
        return None
    return next((FORMATS[name] for name, pattern in _HEADERLESS.items() if re.fullmatch(pattern, first)), None)
