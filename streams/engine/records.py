"""What the stages put out: the public records, and the blocks that pass between stages."""

import pyarrow as pa

from models.kernels import Array
from models.purchase_features import WIDTH
from state.columns import TEXT
from streams.events.times import TIME

KINDS = ("viewed", "bought")
_TEXTS = pa.large_list(TEXT)

SCORES = pa.schema(
    {
        "session": TEXT,
        "user": TEXT,
        "time": TIME,
        "type": TEXT,
        "item": TEXT,
        "clicks": pa.int64(),
        "score": pa.float32(),
        "likely": pa.bool_(),
        "model": pa.int32(),
    }
)
SESSIONS = pa.schema(
    {
        "session": TEXT,
        "user": TEXT,
        "start": TIME,
        "end": TIME,
        "clicks": pa.int64(),
        "items": _TEXTS,
        "carted": _TEXTS,
        "bought": _TEXTS,
        "purchased": pa.bool_(),
        "final_score": pa.float32(),
        "oversized": pa.bool_(),
    }
)
RECOMMENDATIONS = pa.schema(
    {
        "item": TEXT,
        "kind": TEXT,
        "time": TIME,
        "n": pa.int64(),
        "w": pa.float64(),
        "q": pa.float64(),
        "chi2": pa.float64(),
        "fit": TEXT,
        "threshold": pa.int64(),
        "items": pa.large_list(pa.struct({"item": TEXT, "count": pa.int64()})),
        "suggestions": pa.large_list(pa.struct({"item": TEXT, "source": TEXT})),
        "histogram": pa.large_list(pa.struct({"count": pa.int64(), "items": pa.int64()})),
    }
)
TRENDING = pa.schema({"day": pa.date32(), "items": pa.large_list(pa.struct({"item": TEXT, "sessions": pa.int64()}))})
PAIRS = pa.schema({"kind": TEXT, "item": TEXT, "other": TEXT, "count": pa.int64()})
POPULARITY = pa.schema({"day": pa.date32(), "item": TEXT, "sessions": pa.int64()})

POPULARITY_CHANGES = pa.schema({"day": pa.int32(), "item": TEXT, "count": pa.int32()})
BASKETS = pa.schema({"kind": pa.int8(), "day": pa.int32(), "items": _TEXTS})  # `kind` indexes KINDS
# One for each closed session, for the item statistics.
OUTCOMES = pa.schema(
    {
        "end": pa.int64(),
        "purchased": pa.bool_(),
        "items": _TEXTS,
        "bought": _TEXTS,
        "prices": pa.large_list(pa.float32()),
    }
)
# The latest clicks of a closed session that is not oversized, in order.
SEQUENCES = pa.schema({"end": pa.int64(), "clicks": _TEXTS})
# A sampled session, which stands for `weight` sessions, with its features at some of its `scored` events.
SAMPLES = pa.schema(
    {
        "last_row": pa.list_(pa.float32(), WIDTH),
        "earlier_rows": pa.large_list(pa.list_(pa.float32(), WIDTH)),
        "scored": pa.int64(),
        "purchased": pa.bool_(),
        "weight": pa.int64(),
    }
)
NO_OUTCOMES, NO_SAMPLES, NO_SEQUENCES = OUTCOMES.empty_table(), SAMPLES.empty_table(), SEQUENCES.empty_table()


def table_of(schema: pa.Schema, **columns: object) -> pa.Table:
    return pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)


def lists_of(offsets: Array, values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets, values)


def lists_of_structs(offsets: Array, **fields: pa.Array | Array) -> pa.Array:
    return lists_of(offsets, pa.StructArray.from_arrays(list(fields.values()), list(fields)))
