from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.kernels import offsets_of
from models.repeat_buying import FIT_NAMES, FitRule, by_chance, fit_series
from tests import reference

WORKED_EXAMPLE = np.repeat([1, 2, 3, 4, 5, 6, 8, 12], [73, 14, 3, 4, 2, 3, 1, 1]).tolist()


def fitted(items, rule):
    counts = np.array([count for item in items for count in item], np.int32)
    return fit_series(offsets_of(np.array(list(map(len, items)), np.int64)), counts, rule)


def fits_of(items, cutoff=1, **rule):
    return [
        {"n": fit["n"], "fit": FIT_NAMES[fit["fit"]], "threshold": fit["threshold"] or None}
        | {name: None if np.isnan(fit[name]) else fit[name] for name in ("w", "q", "chi2")}
        for fit in fitted(items, FitRule(cutoff, **rule))[0]
    ]


@pytest.mark.parametrize(("cutoff", "listed"), [(1, 5), (2, 11), (3, 14)])
def test_the_papers_worked_example(cutoff, listed):
    for fit in (*fits_of([WORKED_EXAMPLE], cutoff), reference.fit(WORKED_EXAMPLE, cutoff)):
        assert (fit["n"], round(fit["w"], 4), round(fit["q"], 4), fit["fit"]) == (101, 1.5556, 0.5626, "fits")
        assert sum(count >= fit["threshold"] for count in WORKED_EXAMPLE) == listed


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ([], "too_few"),
        ([1] * 8 + [2], "too_few"),
        ([1] * 9 + [2], "untested"),
        ([3] * 50, "too_few"),
        ([1] * 38 + [9], "untested"),
        ([1] * 39 + [9], "no_repeats"),
        ([1] + [4] * 99, "rejected"),
    ],
)
def test_the_verdict_on_each_side_of_its_boundary(counts, verdict):
    assert fits_of([counts])[0]["fit"] == verdict


noise = st.builds(
    lambda seed, q, n: np.random.default_rng(seed).logseries(q, n).tolist(),
    st.integers(0, 1000),
    st.floats(0.01, 0.97),
    st.integers(0, 400),
)


@given(st.lists(st.tuples(noise, st.lists(st.integers(1, 60), max_size=12)), max_size=4), st.integers(1, 3))
def test_fits_follow_the_plain_statement(items, cutoff):
    items = [chance + outliers for chance, outliers in items]
    for fit, counts in zip(fits_of(items, cutoff), items, strict=True):
        close = {name: pytest.approx(fit[name], rel=1e-6) for name in ("w", "q", "chi2") if fit[name] is not None}
        assert reference.fit(counts, cutoff) == fit | close


def test_planted_pairs_stand_out_from_logarithmic_noise():
    chance = np.random.default_rng(1).logseries(0.6, (200, 300))
    fits = fits_of([[*counts, 30, 45, 100_000] for counts in chance])
    thresholds = np.array([fit["threshold"] for fit in fits])
    assert thresholds.max() <= 30
    assert (chance >= thresholds[:, None]).mean() < 0.02
    # Fewer than alpha promises: trimming the mean also cuts off the highest counts of the noise.
    assert sum(fit["fit"] == "fits" for fit in fits) > 150


def test_the_trim_alpha_and_minimum_n_are_followed():
    assert fits_of([WORKED_EXAMPLE], trim=0)[0]["w"] == np.mean(WORKED_EXAMPLE)
    assert fits_of([list(range(1, 101))], trim=0.29)[0]["w"] == np.mean(range(1, 72))
    assert fits_of([WORKED_EXAMPLE], alpha=0.5)[0]["fit"] == "rejected"
    assert [fits_of([[1, 1, 5]], min_neighbours=n)[0]["fit"] for n in (3, 4)] == ["untested", "too_few"]


@given(st.lists(st.lists(st.integers(1, 5), max_size=15), max_size=5))
def test_histograms_count_each_items_neighbours(items):
    offsets, counts, neighbours = fitted(items, FitRule())[1]
    found = [list(zip(counts[start:end], neighbours[start:end], strict=True)) for start, end in pairwise(offsets)]
    assert found == [sorted(Counter(item).items()) for item in items]


@given(st.floats(0.01, 0.999), st.integers(1, 150))
def test_the_tail_is_the_sum_of_the_expected_counts_however_small(q, count):
    exactly, at_least = by_chance(100, q, np.arange(count, count + 30_000))
    assert at_least[0] == pytest.approx(exactly.sum(), rel=1e-6, abs=1e-280)
