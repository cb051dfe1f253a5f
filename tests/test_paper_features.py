"""The paper's feature groups, against known answers."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from models.paper.features import Features
from models.paper.sessions import HOUR_US, WholeSessions, random_split
from models.paper.systems import GROUPS, TABLES, parse_system


def sessions_of(*described, width=4):
    """Each is (day, clicked items, bought items)."""
    days, clicked, bought = zip(*described, strict=True)

    def matrix(lists):
        return csr_matrix([[item in items for item in range(width)] for items in lists], dtype=np.float32)

    times = (np.array(days) * 24 + 9) * HOUR_US
    basic = np.ones((len(days), 8), np.float32)
    return WholeSessions(basic, times, times, matrix(clicked), matrix(bought), np.array(list(map(bool, bought))))


def random_sessions(seed_of_buys):
    clicks, buys = np.random.default_rng(0), np.random.default_rng(seed_of_buys)
    clicked = [list(clicks.choice(30, clicks.integers(5), replace=False)) for _ in range(400)]
    described = [(row % 4, items, items[: buys.integers(2)]) for row, items in enumerate(clicked)]
    return sessions_of(*described, width=30)


def dense(sessions, train, group, rows, k=0):
    return Features(sessions, np.array(train), np.array(train)).matrix((group,), k, np.array(rows)).toarray()


def test_an_item_is_marked_only_on_the_days_when_it_is_among_the_top_k():
    training = [(0, [0, 1], []), (0, [0], []), (1, [1, 2], []), (1, [2], [])]
    sessions = sessions_of(*training, (0, [0, 1, 2, 3], []), (1, [0, 1, 2, 3], []), (2, [0], []))
    assert dense(sessions, range(4), "TPI", [4, 5, 6], k=1).tolist() == [[1, 0], [0, 1], [0, 0]]
    assert dense(sessions, range(4), "TPI", [4, 5, 6], k=2).tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 0]]


def test_collaborative_features_summarise_the_training_sessions():
    training = [(0, [0, 1], [0, 1]), (0, [0, 1], []), (0, [0], []), (0, [0, 2], [])]
    (row,) = dense(sessions_of(*training, (0, [0, 1, 3], [3])), range(4), "CF", [4])
    popularity, buy_rate, _, by_clicks, by_buys = row[:15].reshape(5, 3)
    assert popularity == pytest.approx([0.5, 1, 0])
    assert buy_rate[1] == pytest.approx((1 + 20 * 2 / 7) / (2 + 20))
    assert by_clicks == pytest.approx(np.array([1 / 3, 1, 0]) * 2 / (np.sqrt(4 * 2) + 5))
    assert by_buys[1] == pytest.approx(1 / (1 + 5))


def test_trendiness_comes_from_the_three_days_before():
    sessions = sessions_of((1, [0], [0]), *[(day, [0], []) for day in (1, 2, 4, 5)], (2, [], []))
    trend = dense(sessions, [0], "TREND", range(1, 6))
    assert trend[:, 0] == pytest.approx([0, 1 / 21, 1 / 21, 0, 0], abs=1e-6)
    assert trend[0, 3:].tolist() == [hour == 9 for hour in range(24)]


@pytest.mark.parametrize("group", GROUPS)
def test_no_feature_depends_on_the_buys_of_its_own_session_or_of_any_held_out(group):
    one, other = random_sessions(1), random_sessions(2)
    train = random_split(400, 0).train
    own = next(row for row in train if one.purchased[row] != other.purchased[row])

    def with_the_buys_of_other(rows):
        swapped = np.isin(np.arange(400), rows)
        bought = csr_matrix(np.where(swapped[:, None], other.bought.toarray(), one.bought.toarray()))
        return one._replace(bought=bought, purchased=np.where(swapped, other.purchased, one.purchased))

    expected = dense(one, train, group, range(400), k=5)
    held_out = np.setdiff1d(range(400), train)
    assert np.array_equal(dense(with_the_buys_of_other(held_out), train, group, range(400), k=5), expected)
    assert np.array_equal(dense(with_the_buys_of_other([own]), train, group, [own], k=5), expected[[own]])


def test_features_do_not_depend_on_the_batches(monkeypatch):
    expected = Features(random_sessions(1), np.arange(300), np.arange(300)).matrix(GROUPS, 5, np.arange(400))
    monkeypatch.setattr("models.paper.sessions._BATCH_SESSIONS", 37)
    batched = Features(random_sessions(1), np.arange(300), np.arange(300)).matrix(GROUPS, 5, np.arange(400))
    assert np.array_equal(batched.toarray(), expected.toarray())


def test_the_split_has_the_papers_proportions_and_no_overlap():
    split = random_split(100, 3)
    assert list(map(len, split)) == [60, 20, 20]
    assert sorted(np.concatenate(split)) == list(range(100))


def test_every_system_of_the_tables_can_be_named():
    assert [len(table.rows) for table in TABLES.values()] == [3, 9, 9]
    assert all(parse_system(str(system)) == system for table in TABLES.values() for system in table.rows)
