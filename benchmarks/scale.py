"""A log the size of the full YOOCHOOSE set against its first tenth, and what its tables take in memory."""

from pathlib import Path

from benchmarks.replay import measure_replay
from benchmarks.report import Row, markdown
from state.packing import under
from state.store import Store
from streams.engine.item_stage import ItemStage
from streams.engine.next_stage import NextStage
from streams.engine.pipeline import ITEMS_PREFIX, NEXT_PREFIX
from streams.settings import Settings
from streams.state_keys import REPLAY_PREFIX


def measure_scale(events: int) -> tuple[list[Row], str]:
    tables: list[str] = []
    tenth, whole = measure_replay(events // 10), measure_replay(events, lambda state: tables.append(_sizes(state)))
    return [Row("scale", tenth), Row("scale", whole, f"{tenth.rate / whole.rate:.2f}x the time an event")], tables[0]


def _sizes(state: Path) -> str:
    with Store(state, read_only=True) as store:
        saved = store.read(REPLAY_PREFIX)
    items, next_clicks = (
        ItemStage(Settings(), under(ITEMS_PREFIX, saved)),
        NextStage(Settings(), under(NEXT_PREFIX, saved)),
    )
    pairs = sum(int(table.counts.row_sizes.sum()) for table in items.pairs.values()) // 2
    days = items.popularity.counts
    rows = [
        ("Distinct pairs, both directions", pairs, sum(table.counts.nbytes for table in items.pairs.values())),
        ("Days of an item's popularity", int(days.row_sizes.sum()), days.nbytes),
        ("Items in the next-click tables", len(items.ids), next_clicks.nbytes),
        ("Distinct pairs, against all of the state on disk", pairs, sum(f.stat().st_size for f in state.rglob("*"))),
    ]
    cells = [(name, f"{count:,}", f"{size / 1e6:,.0f}", f"{size / count:.0f}") for name, count, size in rows]
    return markdown([("After the whole log", "Count", "MB", "Bytes each"), ("---", "--:", "--:", "--:"), *cells])
