import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from state.columns import TEXT
from state.ids import IdTable
from state.pool import NONE
from state.texts import shards_of
from tests.strategies import randoms

ids = st.text("0aé😀\0", min_size=1, max_size=3)


@given(st.lists(st.tuples(st.lists(st.none() | ids, max_size=80), st.booleans()), max_size=6), randoms)
def test_an_id_keeps_a_code_of_its_own_until_it_is_not_retained(steps, random):
    table, known, most = IdTable(), {}, 0
    for texts, sweeps in steps:
        codes = table.intern(pa.array(["cut off", *texts], TEXT)[1:])
        assert codes.tolist() == [
            known.setdefault(text, code) if text else NONE for text, code in zip(texts, codes, strict=True)
        ]
        assert table.texts(codes).to_pylist() == texts
        most = max(most, len(known))
        if sweeps:
            known = {text: code for text, code in known.items() if random.random() < 0.5}
            table.retain(np.array([*known.values(), NONE]))
        assert table.texts(np.array(list(known.values()), np.int32)).to_pylist() == list(known)
        assert (len(table), table.code_limit) == (len(known), most)


def test_ids_whose_hashes_collide_stay_apart():
    texts, table = pa.array([f"session-{n * 7919}" for n in range(200_000)], TEXT), IdTable()
    codes = table.intern(texts)
    assert len(np.unique(table.hashes(codes))) < len(texts)
    assert table.texts(codes) == texts


@given(st.lists(st.text(min_size=1), min_size=1), st.integers(1, 1000))
def test_a_shard_is_the_partition_that_kafka_picks(texts, shard_count):
    expected = [(murmur2(text.encode()) & 0x7FFFFFFF) % shard_count for text in texts]
    column, table = pa.chunked_array([texts[:1], texts[1:]], TEXT), IdTable()
    assert shards_of(column, shard_count).tolist() == expected
    assert (table.hashes(table.intern(column)) % shard_count).tolist() == expected
