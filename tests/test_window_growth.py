"""Once a window is full nothing grows, even if every day has new items and new visitors."""

import numpy as np
import pyarrow as pa

from state.columns import BUY, CLICK, TEXT
from state.counts import CountTable
from state.store import Store
from streams.engine.pipeline import Pipeline
from streams.events.schema import EVENTS
from streams.settings import Settings
from tests.driving import NOON
from tests.reference import DAY

EVENTS_A_DAY, DAYS = 500, 80


def events_of_day(day, chance):
    numbers = np.arange(EVENTS_A_DAY)
    columns = {
        "session": pa.array([f"{day}-{number // 4}" for number in numbers], TEXT),
        "time": NOON + day * DAY + numbers * 1_000_000,
        "type": np.where(numbers % 400 == 3, BUY, CLICK).astype(np.int8),
        "item": pa.array([f"{day}-{item}" for item in chance.integers(0, 2000, EVENTS_A_DAY)], TEXT),
        "position": numbers,
    }
    events = pa.table({field.name: columns.get(field.name, pa.nulls(EVENTS_A_DAY, field.type)) for field in EVENTS})
    return events.append_column("source", pa.repeat("log", EVENTS_A_DAY).dictionary_encode())


def test_memory_ids_and_the_store_stop_growing(tmp_path):
    pipeline, chance, sizes = Pipeline(Settings(window_days=5), {}), np.random.default_rng(1), []
    with Store(tmp_path / "state") as store:
        for day in range(DAYS):
            pipeline.feed(events_of_day(day, chance), NOON + 2 * DAYS * DAY)
            store.write(pipeline.take_delta())
            # The training sample and the item statistics have limits of their own, beyond this log.
            stored = sum(len(value) for key, value in store.scan("") if not key.startswith("learning/"))
            sizes.append((stored, pipeline.items.ids.code_limit, pipeline.next.nbytes))
    earlier, later = (half.max(axis=0) for half in np.split(np.array(sizes), 2))
    assert (later <= 1.15 * earlier).all(), (earlier, later)


def test_a_count_table_takes_back_the_cells_of_what_has_expired():
    table, chance, days, sizes = CountTable(), np.random.default_rng(1), [], []
    for _ in range(400):
        days.append(chance.integers(0, 2000, (2, 2000), np.int32))
        table.add(*days[-1], np.ones(2000, np.int32))
        if len(days) > 5:
            table.add(*days.pop(0), np.full(2000, -1, np.int32))
        sizes.append(table.nbytes)
    assert max(sizes[200:]) <= 1.05 * max(sizes[:200])
