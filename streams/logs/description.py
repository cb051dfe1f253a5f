"""How a log is read, in words and tables."""

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TYPE_NAMES
from streams.events.mapping import Mapping
from streams.events.paths import spell
from streams.events.schema import FIELDS
from streams.events.times import format_time
from streams.logs.reader import Log

_MAPPINGS_SHOWN, _TYPES_SHOWN, _LINES_SHOWN, _RAW_SHOWN, _CELL_SHOWN = 5, 30, 5, 100, 60


def describe(log: Log, events_shown: int) -> Iterator[str]:
    yield f"{log.name}: {log.kind}"
    for mapping in log.mappings[:_MAPPINGS_SHOWN]:
        yield from ("", f"Read as {mapping.title}", *_table(list(_sources(mapping))))
    if len(log.mappings) > _MAPPINGS_SHOWN:
        yield f"  and in {len(log.mappings) - _MAPPINGS_SHOWN:,} more ways, by the keys of each line"
    if len(log.events):
        first, last = map(format_time, pc.min_max(log.events["time"]).as_py().values())
        yield from ("", f"{len(log.events):,} event{'s' * (len(log.events) > 1)} from {first} to {last}")
        yield from _table(_first_events(log.events, events_shown))
    counts = {TYPE_NAMES[entry["values"]]: entry["counts"] for entry in log.events["type"].value_counts().to_pylist()}
    used = [[name, f"{counts[name]:,}", "used"] for name in TYPE_NAMES if name in counts]
    skipped = [[name, f"{count:,}", "skipped"] for name, count in log.skipped.most_common(_TYPES_SHOWN)]
    if used or skipped:
        yield from ("", "Types", *_table(used + skipped))
    if without_item := log.events["item"].null_count:
        yield f"  {without_item:,} of the events name no item"
    yield from ("", f"Problems: {len(log.rejected):,}" if len(log.rejected) else "No problems")
    yield from _problems(log.rejected)


def _sources(mapping: Mapping) -> Iterator[list[str]]:
    for name, alternatives in mapping.sources:
        yield from ([name if not number else "  or", spell((joined,))] for number, joined in enumerate(alternatives))


def _first_events(events: pa.Table, count: int) -> list[list[str]]:
    first = events.take(pc.bottom_k_unstable(events["position"], count).sort()).sort_by("position")
    names = [name for name in FIELDS if events[name].null_count < len(events)]
    rows = [row | {"time": format_time(row["time"]), "type": TYPE_NAMES[row["type"]]} for row in first.to_pylist()]
    cells = [
        ["" if row[name] is None else str(row[name])[:_CELL_SHOWN] for name in ("position", *names)] for row in rows
    ]
    return [["line", *names], *cells]


def _problems(rejected: pa.Table) -> Iterator[str]:
    for reason, count in Counter(rejected["reason"].to_pylist()).most_common():
        rows = rejected.filter(pc.equal(rejected["reason"], reason)).sort_by("position")[:_LINES_SHOWN].to_pylist()
        yield f"  {count:,} {reason}: {rows[0]['detail']}"
        yield from (f"    line {row['position']}: {row['raw'][:_RAW_SHOWN]}" for row in rows)


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
