"""Totals that another implementation of the rules got from public logs."""

import json
from collections import Counter

import pytest

from tests.commands import counted_in, records, succeed, summary


def totals(out):
    counted, viewed = counted_in(out), [row for row in records(out, "recommendations") if row["kind"] == "viewed"]
    pairs = {kind: [n for pair, n in counted.pairs.items() if pair[0] == kind] for kind in ("viewed", "bought")}
    fits = Counter(row["fit"] for row in viewed)
    return {
        "events": summary(out)["events"],
        "sessions": [summary(out)[name] for name in ("sessions", "buy_sessions", "oversized")],
        **{kind: [len(counts), sum(counts)] for kind, counts in pairs.items()},
        "popularity": [len(counted.popularity), sum(counted.popularity.values())],
        "fits": [fits[name] for name in ("too_few", "no_repeats", "untested", "fits", "rejected")],
        "lists": sum(bool(row["items"]) for row in viewed),
    }


@pytest.fixture(scope="module")
def yoochoose(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("yoochoose")
    clicks, buys = (data / "yoochoose" / f"yoochoose-{name}.dat" for name in ("clicks", "buys"))
    succeed("replay", clicks, "--buys", buys, "--state", folder / "state", "--out", folder / "out")
    return folder


def test_yoochoose_totals(yoochoose):
    assert totals(yoochoose / "out") == {
        "events": 407_230,
        "sessions": [98_241, 6641, 119],
        "viewed": [321_719, 597_246],
        "bought": [6675, 8602],
        "popularity": [44_284, 292_893],
        "fits": [7418, 115, 5830, 942, 944],
        "lists": 7429,
    }


def test_yoochoose_has_a_score_for_each_click_and_each_first_buy(yoochoose):
    assert Counter(row["type"] for row in records(yoochoose / "out", "scores")) == {"click": 394_844, "buy": 6641}


def test_a_popular_yoochoose_item(yoochoose):
    record = json.loads(succeed("recommend", "214821277", "--state", yoochoose / "state", "--json", "--list-size", 200))
    fit = record["n"], round(record["w"], 5), round(record["q"], 5), round(record["chi2"], 2), record["threshold"]
    assert fit == (921, 2.31849, 0.77646, 274.26, 15)
    listed = [(entry["item"], entry["count"]) for entry in record["items"]]
    assert (len(listed), listed[:3]) == (40, [("214821290", 196), ("214821285", 134), ("214826702", 110)])


def test_epub_totals(data):
    succeed("replay", data / "epub" / "downloads.csv", "--out", "out")
    assert totals("out") == {
        "events": 29_624,
        "sessions": [15_732, 0, 12],
        "viewed": [18_810, 32_662],
        "bought": [0, 0],
        "popularity": [23_841, 25_519],
        "fits": [223, 5, 436, 180, 60],
        "lists": 573,
    }
