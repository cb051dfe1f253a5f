from collections import Counter
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from state import journal as journal_module
from state.columns import TEXT
from state.ids import IdTable
from state.journal import Journal
from tests.driving import apply_delta
from tests.strategies import randoms


def increments_of(rows, ids):
    days, items, counts = zip(*rows, strict=True)
    codes = ids.intern(pa.array(items, TEXT))
    return {"day": np.array(days, np.int32), "item": codes, "count": np.array(counts, np.int32)}


def totals_of(parts, ids):
    totals = Counter()
    for part in parts:
        for day, item, count in zip(part["day"], ids.texts(part["item"]).to_pylist(), part["count"], strict=True):
            totals[day, item] += count
    return without_zeros(totals)


def without_zeros(totals):
    return {key: count for key, count in totals.items() if count}


def reloaded(saved, expires):
    ids = IdTable()
    journal = Journal(ids, expires=expires)
    return journal, ids, totals_of(journal.load(saved), ids)


@settings(max_examples=60)
@given(randoms, st.booleans(), st.sampled_from([2, 4, 16]), st.sampled_from([5, 50_000]))
def test_a_journal_holds_what_was_added_and_has_not_expired(random, expires, merge_at_once, worth_sealing):
    with patch.multiple(journal_module, _MERGE_AT_ONCE=merge_at_once, _ROWS_WORTH_SEALING=worth_sealing):
        saved, expected = {}, Counter()
        journal, ids, _ = reloaded(saved, expires)
        for step in range(40):
            today = step // 5
            rows = [
                (today - random.randrange(2), random.choice("abcdefghijkl"), random.choice([1, 1, -1]))
                for _ in range(random.choice([1, 2, 30]))
            ]
            journal.append(increments_of(rows, ids))
            for day, item, count in rows:
                expected[day, item] += count
            if expires and random.random() < 0.2:
                old = {key: expected.pop(key) for key in list(expected) if key[0] < today - 2}
                assert totals_of(journal.expire(today - 2), ids) == without_zeros(old)
            if random.random() < 0.7:
                apply_delta(saved, journal.take_delta())
                if random.random() < 0.15:
                    journal, ids, loaded = reloaded(saved, expires)
                    assert loaded == without_zeros(expected)
        assert reloaded(apply_delta(saved, journal.take_delta()), expires)[2] == without_zeros(expected)
        assert journal.take_delta() == {}


def test_many_small_commits_are_merged_into_few_chunks():
    saved = {}
    journal, ids, _ = reloaded(saved, expires=False)
    for commit in range(500):
        journal.append(increments_of([(1, str(commit % 100), 1)], ids))
        apply_delta(saved, journal.take_delta())
    assert len(saved) < 50
    assert reloaded(saved, expires=False)[2] == {(1, str(item)): 5 for item in range(100)}
