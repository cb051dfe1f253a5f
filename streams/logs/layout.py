"""The separator and the columns of a CSV file, from its first lines."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from streams.errors import InputError
from streams.events.catalogue import ROW_NAME
from streams.events.formats import FORMATS, Format
from streams.events.mapping import Chooser, Mapping
from streams.events.names import Names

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
    tables = {separator: [_cells(line, separator) for line in lines] for separator in _SEPARATORS}
    doubts: list[tuple[int, int, str]] = []
    for number in range(len(lines)):
        for separator, table in tables.items():
            cells, rows = table[number], [row for row in table[number + 1 :] if any(row)]
            filled = sum(map(bool, cells))
            # One column is a header only if no separator splits it.
            if not filled or (len(cells) == 1 and any(len(other[number]) > 1 for other in tables.values())):
                continue
            for names in _readings_of_header(cells, rows):
                mapping = choose(Names(names, is_table=True))
                is_data = _is_data(cells, mapping)
                if not (mapping.doubt or is_data):
                    return Layout(separator, names, mapping, number + 1, rows)
                if mapping.doubt and filled > 1 and not is_data and " ".join(" ".join(cells).split()).isprintable():
                    doubts.append((len(mapping.sources), filled, mapping.doubt))
            # Under a header of other names, columns that look like a known format's may mean anything.
            has_header = any(width >= filled for _, width, _ in doubts)
            if headerless and filled > 1 and any(map(_DIGIT_FIRST.match, cells)) and not has_header:
                rows = [cells, *rows]
                if found := headerless(len(cells), _format_by_values(rows)):
                    if found[1].doubt:
                        raise InputError(f"{name} {found[1].doubt}")
                    return Layout(separator, *found, number, rows)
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


def _readings_of_header(cells: list[str], rows: list[list[str]]) -> list[list[str]]:
    """Rows can be wider than their header: by separators at their ends, or by a first column that has no name."""
    widths = sorted(map(len, rows)) or [len(cells)]
    width = widths[len(widths) // 2]
    if width < len(cells) and not any(cells[width:]):
        return [named_by_position(cells, width)]
    if width <= len(cells):
        return [named_by_position(cells, len(cells))]
    if not any(any(row[len(cells) :]) for row in rows):
        return [named_by_position(cells, width)]
    return [named_by_position(cells, len(cells)), named_by_position([ROW_NAME, *cells], width)]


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
    return next((FORMATS[name] for name, pattern in _HEADERLESS.items() if re.fullmatch(pattern, first)), None)
