import json
from collections import Counter, defaultdict
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from models.rival_rankings import log_likelihood_ratio
from streams.evaluation.together import measures
from streams.evaluation.together.measures import Judged
from tests import reference
from tests.commands import refusal, succeed

HOUR = 3600


def write_baskets(baskets, kind="click"):
    """An hour apart, from a midnight."""
    rows = [
        f"s{number},{1_400_025_600 + number * HOUR + place},{kind},{item}\n"
        for number, basket in enumerate(baskets)
        for place, item in enumerate(basket)
    ]
    Path("log.csv").write_text("session,time,type,item\n" + "".join(rows))
    return "log.csv"


def evaluated(*args):
    succeed("evaluate", "together", *args, "--json", "figures.json")
    return json.loads(Path("figures.json").read_text())


def by_method(rows):
    return {row.pop("method"): row for row in rows}


def plain_figures(lists, baskets):
    cases = [(lists.get(item, []), set(basket)) for basket in baskets if len(basket) > 1 for item in basket]

    def precision(length):
        shown = sum(len(entries[:length]) for entries, _ in cases)
        return sum(len(basket.intersection(entries[:length])) for entries, basket in cases) / shown if shown else None

    lengths = [len(entries) for entries, _ in cases if entries]
    return {
        "lists": sum(map(bool, lists.values())),
        "coverage": len(lengths) / len(cases),
        "length": np.mean(lengths) if lengths else None,
        "precision": precision(None),
        "precision_at_5": precision(5),
        "hit_rate_at_5": np.mean([bool(basket.intersection(entries[:5])) for entries, basket in cases]),
    }


def judged(lists, baskets):
    entries = [(item, other, rank) for item, others in lists.items() for rank, other in enumerate(others, 1)]
    cases = [(number, item) for number, basket in enumerate(baskets) for item in basket]
    return Judged(
        pl.DataFrame(entries, {"item": pl.String, "other": pl.String, "rank": pl.Int64}, orient="row"),
        pl.DataFrame(cases, ["session", "item"], orient="row"),
    )


items = st.sampled_from("abcdefghi")


@settings(max_examples=40)
@given(
    st.dictionaries(items, st.lists(items, unique=True)),
    st.lists(st.lists(items, min_size=2, unique=True), min_size=1, max_size=5),
)
def test_the_measures_follow_their_plain_statement(lists, baskets):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measures, "_CASES_AT_ONCE", 7)
        assert judged(lists, baskets).figures() == pytest.approx(plain_figures(lists, baskets))


def test_precision_at_equal_lengths():
    cut, ranking = (judged(lists, ["ab"]) for lists in ({"a": "xyz"}, {"a": "bxy", "b": "xay"}))
    assert ranking.precision_at_lengths_of(cut) == pytest.approx(1 / 3)
    # Three entries in two cases: both first entries, of which one is right, and half of the second ones.
    assert ranking.precision_at_mean_length_of(cut) == pytest.approx(1.5 / 3)
    assert cut.precision_at_mean_length_of(ranking) is None


def test_the_log_likelihood_ratio_is_the_g_test():
    wanted = chi2_contingency([[12, 28], [58, 902]], correction=False, lambda_="log-likelihood").statistic
    assert log_likelihood_ratio(np.array([12]), np.array([40]), np.array([70]), 1000) == pytest.approx([wanted])


def test_lists_come_from_the_earlier_sessions_and_meet_only_the_later():
    rng = np.random.default_rng(1)
    baskets = [sorted({f"i{number}" for number in rng.geometric(0.04, rng.integers(1, 6))}) for _ in range(600)]
    figures = evaluated(write_baskets(baskets), "--counts-only", "--html", "page.html")
    earlier, later = baskets[: figures["earlier_sessions"]], baskets[figures["earlier_sessions"] :]
    assert sum(map(len, earlier)) / sum(map(len, baskets)) == pytest.approx(0.8, abs=0.01)
    pairs, sessions = defaultdict(Counter), Counter(item for basket in earlier for item in basket)
    for item, other in (pair for basket in earlier for pair in permutations(basket, 2)):
        pairs[item][other] += 1

    def ranked(score):
        return {
            item: sorted((other for other in row if score(row, other)), key=lambda other: (-score(row, other), other))[
                :20
            ]
            for item, row in pairs.items()
        }

    def passing(cutoff, verdicts=("untested", "fits", "rejected")):
        fits = {id(row): reference.fit(list(row.values()), cutoff) for row in pairs.values()}
        lowest = {key: fit["fit"] in verdicts and fit["threshold"] for key, fit in fits.items()}
        return ranked(lambda row, other: row[other] * (row[other] >= (lowest[id(row)] or np.inf)))

    wanted = {f"cut-off {cutoff}": passing(cutoff) for cutoff in (1, 2, 3)} | {
        "--strict": passing(1, ["fits"]),
        "top-k by count": ranked(lambda row, other: row[other]),
        "lift": ranked(lambda row, other: row[other] / sessions[other]),
    }
    methods = by_method(figures["methods"])
    for method, lists in wanted.items():
        assert methods[method] == pytest.approx(plain_figures(lists, later)), method
    assert figures["windows"][0]["hit_rate_at_5"] == methods["cut-off 1"]["hit_rate_at_5"]
    assert methods["suggestions"]["length"] == 20


def test_a_window_forgets_an_old_companion_and_a_new_item_waits_for_ten_neighbours():
    old = [["a", *"bcdef"]] * 100
    new = [["a", "z"]] * 72 + [["new", f"n{number}"] for number in [*range(10), 0, 0, 0, 0, 0]] + [["a", "z"]] * 130
    figures = evaluated(write_baskets(old + new[87:100] + new[72:87] + new[:72], "buy"), "--test-share", "0.05")
    windows = {row["window"]: row["top_k_hit_rate_at_5"] for row in figures["windows"]}
    assert (figures["kind"], windows["all (8d)"], windows["2d"]) == ("bought", 0.5, 1)
    first = figures["first_lists"][0]
    assert (first["items"], first["listed"]) == (12, 1 / 12)
    assert 11 <= first["median_sessions"] <= 15


def test_planted_bundles_are_found_and_chance_lists_are_called_false():
    shop = "simulate", "--events", 15_000, "--items", 1000, "--out", "shop.csv", "--truth", "truth.json"
    succeed(*shop, "--bundles", 20)
    truth = by_method(evaluated("shop.csv", "--truth", "truth.json", "--counts-only")["truth"])
    assert truth["cut-off 1"]["found"] >= 0.9
    assert truth["cut-off 1"]["false_share"] < truth["top-k by count"]["false_share"] / 2
    assert all(row["planted"] + row["same_shelf"] + row["false"] == row["entries"] for row in truth.values())


@pytest.mark.parametrize(
    ("baskets", "options", "message"),
    [
        (["a"] * 9 + ["ab"], [], "No session before the split has viewed two items"),
        (["ab"] + ["a"] * 20, [], "No session after the split"),
        (["abc"] * 9, ["--max-viewed", "2"], "without being oversized"),
        (["ab"] * 9, ["--kind", "bought"], "has bought two items"),
        (["ab"], ["--test-share", "nan"], "not a number"),
        (["ab"], ["--truth", "log.csv"], "is not a file from"),
        (["ab"], ["--json", "log.csv"], "would be overwritten"),
    ],
)
def test_refusals(baskets, options, message):
    assert message in refusal("evaluate", "together", write_baskets(baskets), *options)
