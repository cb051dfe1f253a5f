"""Rising items and pairs, from the item stages' tables."""

import pyarrow as pa
import pytest

from state.item_tables import Shard
from state.texts import shards_of
from streams.engine.item_stage import ItemStage
from streams.engine.records import POPULARITY_CHANGES
from streams.engine.rising import discovered
from tests.driving import DEFAULTS, apply_delta
from tests.test_suggestions import TODAY, add

USUAL = [(f"item-{number}", f"item-{number + 1}") for number in range(40)] * 20


def stage_after(days, shard):
    stage = ItemStage(DEFAULTS, {}, shard, live=True)
    for day, baskets in enumerate(days, TODAY):
        clicks = [{"day": day, "item": item, "count": 1} for basket in baskets for item in basket]
        changes = pa.Table.from_pylist(clicks, POPULARITY_CHANGES)
        add(stage, baskets, day).add_popularity(changes.filter(shards_of(changes["item"], shard.of) == shard.number))
    return ItemStage(DEFAULTS, apply_delta({}, stage.take_delta()), shard, live=True)


@pytest.mark.parametrize("shards", [1, 3])
def test_a_sudden_item_and_a_new_pair_of_steady_items_are_each_found_once(shards):
    today = USUAL + [("sudden",)] * 30 + [("item-7", "item-30")] * 12
    rises = [stage_after([USUAL] * 7 + [today], Shard(number, shards)).rises() for number in range(shards)]
    found = discovered(rises, 20)
    assert [(entry["item"], entry["sessions"]) for entry in found["rising"]] == [("sudden", 30)]
    assert [list(entry.values())[:4] for entry in found["rising_pairs"]] == [["viewed", "item-30", "item-7", 12]]


@pytest.mark.parametrize("days", [0, 1, 8])
def test_nothing_rises_in_a_steady_shop(days):
    assert discovered([stage_after([USUAL] * days, Shard(0, 1)).rises()], 20) == {"rising": [], "rising_pairs": []}
