import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.next_click import graph
from state.columns import TEXT
from state.next_counts import NextCounts
from state.packing import MAX_MESSAGE_BYTES
from streams.engine.next_stage import PUBLISHED_PREFIX, NextFollower, NextStage
from streams.engine.records import SEQUENCES
from streams.settings import DAY_US, HOUR_US, Settings


def sequences(sessions, end_us=0):
    return pa.table({"end": [end_us] * len(sessions), "clicks": [list(clicks) for clicks in sessions]}, SEQUENCES)


def learn(stage, sessions, time_us=0):
    stage.add(sequences(sessions, time_us))
    stage.refresh(time_us)
    return stage


def taught(sessions, **options):
    return learn(NextStage(Settings(**options), {}), sessions)


def listed(lists, items, n=20, **options):
    return [item for item, _ in lists.rank(list(items), n, **options)]


def store(saved, delta):
    """Keeps the keys in the order of their last writing, as a compacted topic does."""
    for key, value in delta.items():
        saved.pop(key, None)
        saved.update({} if value is None else {key: value})
    return saved


def browsing(draw, count, items):
    """Sessions that mostly move on to a nearby item."""
    starts = (draw.randrange(items) for _ in range(count))
    return [[f"é{(start + draw.randrange(9)) % items}" for _ in range(draw.randint(1, 6))] for start in starts]


@given(st.lists(st.text("abcdef", min_size=1, max_size=9), min_size=1, max_size=8))
def test_links_follow_the_rule(sessions):
    near, ahead = Counter(), Counter()
    for clicks in sessions:
        for first, item in enumerate(clicks):
            for distance, other in enumerate(clicks[first + 1 : first + 4], 1):
                between = clicks[first + 1 : first + distance]
                if item != other and item not in between:
                    near[item, other] += 1 / distance
                    ahead[item, other] += 1 / distance**2
                if item != other and other not in between:
                    near[other, item] += 0.6 / distance
    counts = NextCounts()
    coded = counts.coded(sequences(sessions))
    graph.count(counts.graph, coded)
    names, (_, _, sizes, neighbours, weights) = list(dict.fromkeys("".join(sessions))), counts.graph
    found = {
        (name, names[neighbours[item, slot]]): weights[item, slot].tolist()
        for item, name in enumerate(names)
        for slot in range(sizes[item])
    }
    assert found == {pair: pytest.approx([near[pair], ahead[pair]], rel=1e-5) for pair in near}


def test_a_full_row_keeps_its_strongest_links_and_lets_a_newcomer_rise():
    old = [["hub", f"old{number}"] for number in range(40)] * 3
    noise = [["hub", "new" if number % 8 == 0 else f"once{number}"] for number in range(1000)]
    followers = taught(old + noise).followers(pa.array(["hub"], TEXT), 41)[0].as_py()
    assert (followers[0], set(followers[1:])) == ("new", {f"old{number}" for number in range(40)})


def test_the_whole_session_decides():
    stage = NextStage(Settings(), {})
    for _ in range(10):
        learn(stage, ["axb", "cxd"] * 2)
    assert (listed(stage, "ax", unseen=True)[0], listed(stage, "cx", unseen=True)[0]) == ("b", "d")


@pytest.mark.parametrize(("pattern", "expected"), [("{0}{1}{0}", "a"), ("{0}{1}{1}", "b"), ("{0}{1}{2}", "c")])
def test_the_ranker_learns_whether_visitors_go_back_stay_or_move_on(pattern, expected):
    draw, stage = random.Random(1), NextStage(Settings(), {})
    for _ in range(30):
        starts = (draw.randrange(3000) for _ in range(100))
        learn(stage, [pattern.format(*(chr(0x4E00 + start + step) for step in range(3))) for start in starts])
    assert listed(learn(stage, ["ab", "bc"] * 3), "ab")[0] == expected


def test_lists_are_topped_up_with_popular_items():
    stage = taught(["ab", *"ppppqqqr"])
    assert listed(stage, [], 3) == listed(stage, ["unknown"], 3) == ["p", "q", "a"]
    assert stage.rank(["a", "unknown"], 9) == stage.rank(["a"], 9)
    assert set(listed(stage, "a", 2)) == {"a", "b"}
    assert sorted(listed(stage, "a", 1000)) == list("abpqr")


def test_nothing_counts_before_the_refresh():
    stage = NextStage(Settings(), {})
    stage.add(sequences(["ab"]))
    assert (stage.rank(["a"], 5), stage.followers(pa.array(["a"], TEXT), 5).to_pylist()) == ([], [[]])
    stage.refresh(0)
    assert sorted(stage.take_changed_items().to_pylist()) == ["a", "b"]
    assert learn(stage, ["a", "bc"]).take_changed_items().to_pylist() == ["b", "c"]


def test_followers_go_on_to_second_neighbours():
    stage = taught(["ab", "ab", "ac", "bd", "z"])
    assert stage.followers(pa.array(["unknown", "a", "z"], TEXT), 5).to_pylist() == [[], ["b", "c", "d"], []]


def test_an_unavailable_item_leaves_the_lists_until_it_is_back():
    stage = NextStage(Settings(), {})
    stage.set_available(["b"], [False])
    learn(stage, ["ab", "ab", "ac", "bd"]).set_available(["c"], [False])
    assert (sorted(listed(stage, "a")), listed(stage, "b", 1)) == (["a", "d"], ["d"])
    stage.set_available("bc", [True, True])
    assert listed(stage, "a", 2, unseen=True) == ["b", "c"]


@given(st.integers(0, 99), st.integers(1, 150), st.sets(st.integers(0, 119), max_size=90), st.booleans())
@settings(max_examples=30)
def test_lists_are_full_and_in_order(seed, n, hidden, unseen):
    draw, hidden = random.Random(seed), {f"é{number}" for number in hidden}
    stage, session = taught(sessions := browsing(draw, 60, 120)), [f"é{draw.randrange(130)}" for _ in range(seed)]
    stage.set_available(hidden, [False] * len(hidden))
    allowed = {item for clicks in sessions for item in clicks} - hidden - set(session if unseen else ())
    ranked = stage.rank(session, n, unseen)
    assert len(dict(ranked).keys() & allowed) == len(ranked) == min(n, len(allowed))
    assert [score for _, score in ranked] == sorted((min(abs(score), 1) for _, score in ranked), reverse=True)
    many = stage.rank_many(sequences([[], session])["clicks"].chunk(0), n)
    assert many.to_pylist() == [listed(stage, [], n), listed(stage, session, n)]


def test_recent_habits_outweigh_old_ones():
    stage = taught(["ab"] * 100)
    for day in range(1, 21):
        learn(stage, ["ac"] * 3, day * DAY_US)
    assert listed(stage, "a", unseen=True) == ["c", "b"]


@pytest.mark.parametrize(("window_days", "last_day"), [(7, 7), (None, 365)])
def test_an_item_long_unseen_is_forgotten_with_its_id(window_days, last_day):
    stage = taught([["a", "retired"]], window_days=window_days)
    saved = store({}, stage.take_delta())
    assert "retired" in listed(learn(stage, ["b", "a"], last_day * DAY_US), "a")
    stage.take_changed_items()
    stage.refresh((last_day + 1) * DAY_US)
    assert (listed(stage, "a"), stage.take_changed_items().to_pylist()) == (["a", "b"], ["a"])
    assert not any(b"retired" in value for value in store(saved, stage.take_delta()).values())


def test_the_stored_state_follows_the_catalogue_and_not_the_history():
    draw, stage, saved, sizes, written = random.Random(0), NextStage(Settings(), {}), {}, [], []
    learn(stage, browsing(draw, 30_000, 8000))
    for _ in range(300):
        delta = learn(stage, browsing(draw, 20, 8000)).take_delta()
        sizes.append(sum(map(len, store(saved, delta).values())))
        written.append(sum(len(value or b"") for value in delta.values()))
        assert max(map(len, saved.values())) <= MAX_MESSAGE_BYTES < sizes[0]
    assert (max(sizes) < 2 * sizes[0], np.median(written) < sizes[0] / 100) == (True, True)


@given(st.integers(0, 999), st.sampled_from([None, 2]), st.sampled_from([30, 700]))
@settings(max_examples=12)
def test_batching_restarts_and_followers_change_nothing(seed, window_days, items):
    draw, options, time_us = random.Random(seed), Settings(window_days=window_days), 0
    unbroken, broken, follower, saved = NextStage(options, {}), NextStage(options, {}), NextFollower(), {}

    def commit():
        published = broken.take_published()
        for key, value in published.items():
            follower.put(key, value)
        store(store(saved, published), broken.take_delta())

    for step in range(20):
        time_us += draw.choice([1, 1, 7 * HOUR_US, DAY_US])
        sessions = browsing(draw, draw.randrange(60) if step % 12 else 2 * items, items)
        learn(unbroken, sessions, time_us)
        cut = draw.randint(0, len(sessions))
        for part in (sequences(sessions, time_us)[:cut], sequences(sessions, time_us)[cut:]):
            broken.add(part)
            if draw.random() < 0.3:
                commit()
                broken = NextStage(options, saved) if draw.random() < 0.5 else broken
        broken.refresh(time_us)
    commit()
    late = NextFollower()
    for key in draw.sample(list(saved) * 2, 2 * len(saved)):
        if key.startswith(PUBLISHED_PREFIX):
            late.put(key, saved[key])
    for session in [[], *browsing(draw, 20, items)]:
        for copy in (broken, follower, late, NextStage(options, saved)):
            assert copy.rank(session, 20) == unbroken.rank(session, 20)
