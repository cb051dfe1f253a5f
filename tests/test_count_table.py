from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from state.columns import TEXT
from state.counts import CountTable, leaders
from state.ids import IdTable


def cells_of(rows):
    cells = list(zip(rows.columns.tolist(), rows.counts.tolist(), strict=True))
    return [cells[start:end] for start, end in pairwise(rows.offsets)]


@settings(max_examples=60)
@given(st.integers(0, 1000), st.sampled_from([1, 5, 300]), st.sampled_from([3, 100, 2**31 - 2]), st.integers(0, 3000))
def test_a_count_table_is_a_counter_without_its_zeros(seed, height, width, size):
    random, table, expected, batches = np.random.default_rng(seed), CountTable(), Counter(), []
    for _ in range(6):
        if batches and random.random() < 0.4:
            batch = batches.pop(0) * np.array([[1], [1], [-1]], np.int32)
        else:
            batch = random.integers([0, 0, -1], [height, width, 3], (size, 3), np.int32).T.copy()
            batches.append(batch)
        table.add(*batch)
        for row, column, amount in batch.T.tolist():
            expected[row, column] += amount
    found = [((row, c), n) for row, cells in enumerate(cells_of(table.read(np.arange(height + 2)))) for c, n in cells]
    assert sorted(found) == sorted(cell for cell in expected.items() if cell[1])


neighbours = st.dictionaries(st.text("019aé\uffff😀", min_size=1, max_size=2), st.integers(1, 4))


@given(st.lists(st.tuples(neighbours, st.integers(1, 5)), max_size=4), st.integers(1, 6))
def test_leaders_are_ranked_by_count_and_then_by_id_as_text(rows, limit):
    table, ids, expected = CountTable(), IdTable(), []
    for row, (counts, minimum) in enumerate(rows):
        codes = ids.intern(pa.array(counts, TEXT))
        table.add(np.full(len(codes), row, np.int32), codes, np.array(list(counts.values()), np.int32))
        expected.append(sorted((-count, item) for item, count in counts.items() if count >= minimum)[:limit])
    best = leaders(table.read(np.arange(len(rows))), np.array([minimum for _, minimum in rows]), limit, ids.arrays)
    assert [[(-n, ids.texts(np.array([code]))[0].as_py()) for code, n in row] for row in cells_of(best)] == expected
