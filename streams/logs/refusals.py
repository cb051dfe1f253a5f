"""Files that can be read, but should not be counted."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from state.columns import BUY, CLICK, one_chunk
from streams.errors import InputError
from streams.events.fields import is_rounded
from streams.events.names import as_typed, plain
from streams.events.types import type_codes
from streams.logs.source import Source
from streams.settings import Settings

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?", re.IGNORECASE)
_HINTS = {
    "bad_field": " If a column such as `items` is not a list, name the item's with --column item=NAME.",
    "bad_time": " Name another spelling with --time-format, or another column with --column time=NAME.",
    "early_time": " Name another column with --column time=NAME, or export this one as a date and time: as it is, it"
    " gives 1970.",
}


def refuse_if_mostly_unreadable(source: Source, readable: int, rejected: pa.Table) -> None:
    if len(rejected) <= readable:
        return
    reason = max(rejected["reason"].value_counts().to_pylist(), key=lambda entry: entry["counts"])["values"]
    if reason in ("ambiguous", "no_session", "bad_time"):
        _refuse_if_in_doubt(source)
    (first,) = rejected.slice(pc.index(rejected["reason"], reason).as_py(), 1).to_pylist()
    raise InputError(
        f"{len(rejected):,} of the {len(rejected) + readable:,} rows of {source.name} cannot be read, so nothing was "
        f"counted. Line {first['position']}, {first['raw'][:100]!r}: {first['detail']}.{_HINTS.get(reason, '')}"
    )


def refuse_if_rounded(name: str, fields: pa.Table, rejected: pa.Table) -> None:
    """Even one such id shows that the file has been through a spreadsheet, and that its long ids are lost."""
    if not len(rejected) or pc.index(rejected["reason"], "rounded_id").as_py() < 0:
        return
    for field in ("session", "item", "user", "category"):
        if field in fields.column_names and len(rows := fields.filter(is_rounded(one_chunk(fields[field])))):
            do_without = f", or do without them: --column {field}=" if field in ("user", "category") else "."
            raise InputError(
                f"A spreadsheet has rounded the {field} ids of {name}: line {rows['position'][0]} has "
                f"{rows[field][0].as_py()!r}. Export the log again with that column as text{do_without}"
            )


def refuse_if_a_column_was_missed(source: Source, events: pa.Table, settings: Settings) -> None:
    """Messages may each lack a field, so only the whole file shows that a name has not been understood."""
    if len(events) and events["item"].null_count == len(events):
        _refuse_if_in_doubt(source)
    for field, column in settings.columns.items():
        is_found = any(field in mapping.fields for mapping in source.mappings)
        is_empty = field == "item" and len(events) and events[field].null_count == len(events)
        if column and source.mappings and (is_empty or not is_found):
            raise InputError(f"No event of {source.name} has a value for --column {field}={column}.")
    if "type" not in settings.columns and not any("type" in mapping.fields for mapping in source.mappings):
        _refuse_if_types_are_unused(source, settings)
    if "time" not in settings.columns:
        _refuse_if_the_time_of_day_is_unused(source)


def refuse_if_the_columns_change(source: Source, rejected: pa.Table) -> None:
    """Exports that were joined bring their own headers. The same one again is only a rejected row."""
    if not (source.kind.startswith("CSV") and source.first_records and len(rejected)):
        return
    header = [name for name in source.first_records[0] if not name.isdecimal()]
    for name in header:
        rejected = rejected.filter(pc.match_substring(rejected["raw"], name))
    for row in rejected.slice(0, 1000).to_pylist() if header else ():
        if plain(row["raw"]) != plain("".join(header)):
            raise InputError(
                f"Line {row['position']} of {source.name} is another header, with other columns or another order. "
                "Split the file there, and name both parts."
            )


def _refuse_if_in_doubt(source: Source) -> None:
    if source.mappings and all(mapping.doubt for mapping in list(source.mappings)):
        raise InputError(f"{source.name} {next(iter(source.mappings)).doubt}")


def _refuse_if_types_are_unused(source: Source, settings: Settings) -> None:
    """Otherwise its buys would count as clicks."""
    known = type_codes(settings)
    for column, values in _unused_columns(source):
        found = [known[name] for name in map(plain, values) if name in known]
        if 5 * len(found) > len(source.first_records) or (BUY in found and CLICK in found):
            raise InputError(
                f"The column `{column}` of {source.name} looks like the event's type. Pass --column "
                f"type={as_typed(column)} if it is, and --column type= if it is not."
            )


def _refuse_if_the_time_of_day_is_unused(source: Source) -> None:
    """Otherwise every event would be at midnight, and a day's visits one session."""
    times = {source for mapping in source.mappings for name, source in mapping.sources if name in ("time", "offset")}
    if len(times) != 1 or len(paths := times.pop()[0]) != 1:
        return
    date = str(paths[0][0])
    if any(re.search(r":|\d{9}", str(record.get(date))) for record in source.first_records):
        return
    for column, values in _unused_columns(source):
        if values and all(map(_TIME_OF_DAY.fullmatch, values)):
            raise InputError(
                f"The column `{column}` of {source.name} looks like the time of day. Pass --column "
                f"time={as_typed(date)}+{as_typed(column)} if it is, and --column time={as_typed(date)} if it is not."
            )


def _unused_columns(source: Source) -> Iterator[tuple[str, list[str]]]:
    """Each with its texts in the first records."""
    used, records = {column for mapping in source.mappings for column in mapping.columns}, source.first_records
    for column in records[0] if records else ():
        if column not in used:
            yield column, [value for record in records if isinstance(value := record.get(column), str) and value]
