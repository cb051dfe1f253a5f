"""The lists that a storefront shows."""

from collections import Counter
from dataclasses import replace
from itertools import permutations

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from state.followers import FOLLOWERS
from state.item_tables import Shard
from streams.engine.catalogue import Catalogue
from streams.engine.item_stage import ItemStage
from streams.engine.records import BASKETS, KINDS
from streams.engine.table_records import TableRecords
from streams.events.catalogue import CATALOGUE
from tests.commands import succeed
from tests.driving import DEFAULTS, NOON, apply_delta, rows_of
from tests.reference import DAY
from tests.strategies import randoms

TODAY = NOON // DAY
SHORT = replace(DEFAULTS, list_size=4)


def add(stage, baskets, day=TODAY, kind="viewed"):
    rows = [{"kind": KINDS.index(kind), "day": day, "items": list(items)} for items in baskets]
    stage.add_baskets(pa.Table.from_pylist(rows, BASKETS))
    stage.advance(day * DAY)
    return stage


def stock(catalogue, **entries):
    catalogue.put(pa.Table.from_pylist([{"item": item} | entry for item, entry in entries.items()], CATALOGUE))


def suggestions_of(rows):
    return {(r["kind"], r["item"]): [(s["item"], s["source"]) for s in r["suggestions"]] for r in rows if r["n"]}


def all_suggestions(stage):
    return suggestions_of(rows_of(TableRecords(stage).recommendations()))


def suggested(stage, item, kind="viewed"):
    return [other for other, _ in all_suggestions(stage)[kind, item]]


def test_what_is_in_every_basket_ranks_below_a_real_companion():
    others = [(f"item-{number}", "bag") for number in range(100)]
    stage = add(ItemStage(SHORT, {}), [("tea", "bag")] * 16 + [("tea", "pot", "bag")] * 4 + others)
    assert suggested(stage, "tea")[:2] == ["pot", "bag"]


def test_large_baskets_and_old_ones_count_less():
    filler = [(f"item-{number}",) for number in range(100)]
    stage = add(ItemStage(SHORT, {}), [("a", "old")] * 3, TODAY - 800)
    add(stage, [("a", "new")] * 2 + [("b", "small")] * 2 + [("b", "large", *"cdefghijklmnopq")] * 3 + filler)
    assert (suggested(stage, "a")[0], suggested(stage, "b")[0]) == ("new", "small")


def test_a_short_list_is_topped_up_from_next_clicks_then_the_category_then_the_shop():
    catalogue = Catalogue()
    stock(catalogue, tea={"category": "drinks"}, cocoa={"category": "drinks"}, sold={"available": False})
    stage = ItemStage(SHORT, {}, catalogue=catalogue)
    add(stage, [("tea", "pot"), ("cup",), ("cocoa",), *[("hit",)] * 5, *[("sold",)] * 9])
    stage.add_followers(pa.Table.from_pylist([{"item": "tea", "followers": ["pot", "sold", "cup"]}], FOLLOWERS))
    expected = [("pot", "pair"), ("cup", "next"), ("cocoa", "trending"), ("hit", "trending")]
    assert all_suggestions(stage)["viewed", "tea"] == expected


@settings(max_examples=30)
@given(randoms)
def test_pairs_are_ranked_by_the_stated_score(random):
    baskets = [random.sample("abcdefghijkl", random.randint(1, 6)) for _ in range(60)]
    stage, strengths, total = ItemStage(DEFAULTS, {}), Counter(), 0
    for basket in baskets:
        weight = round(16 * max(len(basket) - 1, 1) ** -0.3)
        total += weight
        strengths.update(dict.fromkeys([*basket, *permutations(basket, 2)], weight))

    def score(item, other):
        share = strengths[other] / total
        return max(
            strengths[item, other] - strengths[item] * share * min(max((share - 0.1) / 0.4, 0), 1),
            strengths[item, other] / 20,
        )

    # Within one day no item has a trend.
    for (_, item), entries in all_suggestions(add(stage, baskets)).items():
        scores = [score(item, other) for other, source in entries if source != "trending"]
        assert scores == pytest.approx(sorted(scores, reverse=True), rel=1e-5)
        assert len(scores) == sum((item, other) in strengths for other in "abcdefghijkl")


@settings(max_examples=25)
@given(randoms, st.integers(1, 3), st.sampled_from([None, 2]))
def test_what_shards_publish_follows_the_catalogue_and_equals_one_unbroken_stage(random, shard_count, window_days):
    rules, catalogue = replace(SHORT, window_days=window_days), Catalogue()
    whole, published = ItemStage(rules, {}, catalogue=catalogue), {}
    saved = {Shard(number, shard_count): {} for number in range(shard_count)}
    stages = {shard: ItemStage(rules, {}, shard, catalogue=catalogue, live=True) for shard in saved}

    def publish():
        for stage in stages.values():
            published.update({(r["kind"], r["item"]): r for r in rows_of(filter(None, [stage.take_changed_lists()]))})
        return suggestions_of(published.values())

    for step in range(5):
        items = [f"item-{step * 4 + place}" for place in range(16)]
        baskets = [random.sample(items, random.randint(1, 3)) for _ in range(15)]
        followers = [{"item": baskets[0][0], "followers": baskets[1]}]
        for stage in (whole, *stages.values()):
            add(stage, baskets, TODAY + step).add_followers(pa.Table.from_pylist(followers, FOLLOWERS))
            add(stage, baskets[:4], TODAY + step, "bought")
        assert publish() == all_suggestions(whole)
        for shard, stage in stages.items():
            apply_delta(saved[shard], stage.take_delta())
            if random.random() < 0.3:
                stages[shard] = ItemStage(rules, saved[shard], shard, catalogue=catalogue, live=True)
                stages[shard].mark_lists_unchanged()
        gone = random.choice(items)
        stock(catalogue, **{gone: {"available": False}})
        assert publish() == all_suggestions(whole)
        assert all(gone not in dict(entries) for entries in publish().values())


def test_an_item_that_is_back_in_stock_returns_to_every_list():
    catalogue = Catalogue()
    stock(catalogue, pot={"available": False})
    stage = add(ItemStage(SHORT, {}, catalogue=catalogue), [("tea", "pot"), ("x", "y")])
    stage.take_changed_lists()
    stock(catalogue, pot={})
    returned = suggestions_of(stage.take_changed_lists().to_pylist())
    assert (returned["viewed", "tea"][0], returned["viewed", "x"][1]) == (("pot", "pair"), ("pot", "trending"))
    assert stage.take_changed_lists() is None


def test_a_list_is_published_again_if_only_a_source_changes():
    stage = add(ItemStage(SHORT, {}), [("tea", "pot"), ("x",)])
    assert suggestions_of(stage.take_changed_lists().to_pylist())["viewed", "tea"][1] == ("x", "trending")
    stage.add_followers(pa.Table.from_pylist([{"item": "tea", "followers": ["x"]}], FOLLOWERS))
    assert suggestions_of(stage.take_changed_lists().to_pylist()) == {
        ("viewed", "tea"): [("pot", "pair"), ("x", "next")]
    }


def test_lists_go_out_in_portions_and_those_that_keep_changing_hold_up_no_others():
    stage, published = add(ItemStage(SHORT, {}), [(f"a{number}", f"b{number}") for number in range(10)]), set()
    for _ in range(5):
        records = add(stage, [("a0", "b0"), ("a1", "b1")]).take_changed_lists(4, sweep=False)
        assert len(records) == 4
        published |= set(records["item"].to_pylist())
    assert len(published) == 20
    assert stage.has_unpublished_changes
    assert len(stage.take_waiting_lists(4, sweep=False)) == 4
    assert not stage.has_unpublished_changes


@settings(max_examples=10)
@given(randoms)
def test_one_misdated_visitor_changes_the_lists_no_more_than_if_dated_rightly(random):
    days = [[random.sample("abcdefghijkl", random.randint(1, 4)) for _ in range(30)] for _ in range(6)]
    found = []
    for ahead in (0, 27):
        stage = ItemStage(DEFAULTS, {})
        for day, baskets in enumerate(days):
            add(stage, baskets, TODAY + day)
        found.append(add(stage, [("oddity",)], TODAY + 5 + ahead).shares["viewed"].standing().boost[:12])
    assert found[1] / found[1][0] == pytest.approx(found[0] / found[0][0], rel=0.005)


def test_a_sparse_library_suggests_a_document_that_shares_all_its_sessions(data):
    succeed("replay", data / "epub" / "downloads.csv", "--state", "state")
    text = succeed("recommend", "doc_9f6", "--state", "state", "--items", data / "epub" / "titles-as-published.csv")
    assert "too_few" in text
    assert text.split("storefront:\n")[1].split()[:2] == ["pair", "doc_8f4"]
