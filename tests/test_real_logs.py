"""Totals that another implementation of the rules got from public logs."""

import csv
import gzip
import json
import re
from collections import Counter
from datetime import UTC, datetime

import polars as pl
import pyarrow.parquet as pq
import pytest

from tests.commands import counted_in, records, refusal, succeed, summary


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


def by_the_gap(rows):
    """Events, sessions and sessions with a buy, from (id, seconds, whether it is a buy)."""
    rows, buys, last = sorted(rows), [], (None, 0)
    for session, seconds, is_buy in rows:
        if session != last[0] or seconds - last[1] > 1800:
            buys.append(False)
        buys[-1], last = buys[-1] or is_buy, (session, seconds)
    return [len(rows), len(buys), sum(buys)]


def cells(path, separator=",", header=1):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))[header:]


def seconds(text):
    return datetime.fromisoformat(text.removesuffix(" UTC")).replace(tzinfo=UTC).timestamp()


def otto(path):
    for line in map(json.loads, path.read_text().splitlines()):
        yield from ((line["session"], event["ts"] / 1000, event["type"] == "orders") for event in line["events"])


def ga4(path):
    names = ["user_pseudo_id", "event_params", "event_timestamp", "event_name", "items"]
    used = [("event_name", "in", ["page_view", "view_item", "add_to_cart", "purchase"])]
    for visitor, params, time, name, items in pl.from_arrow(pq.read_table(path, columns=names, filters=used)).rows():
        (number,) = [param["value"]["int_value"] for param in params if param["key"] == "ga_session_id"]
        yield from [((visitor, number), time / 1e6, name == "purchase")] * max(len(items), 1)


def rees46(path):
    return ((row[8], seconds(row[0]), row[1] == "purchase") for row in cells(path))


# Each log read with no code of the product's.
PLAINLY = {
    "as-saved/diginetica-views-500.csv": lambda path: (
        (row[0], seconds(row[4]) + int(row[3]) / 1000, False) for row in cells(path, ";")
    ),
    "as-saved/otto-sessions.jsonl": otto,
    "as-saved/rees46-2019-Oct-head.csv": rees46,
    "as-saved/rees46-2019-Oct-tiny.csv": rees46,
    "as-saved/taobao-cut-off.csv": lambda path: (
        (row[0], int(row[4]), row[3] == "buy") for row in cells(path, header=0)[:-1] if row[3] != "fav"
    ),
    "as-saved/yoochoose-buys-200.dat": lambda path: ((row[0], seconds(row[1]), True) for row in cells(path)),
    "as-saved/yoochoose-clicks-500.dat": lambda path: ((r[0], seconds(r[1]), False) for r in cells(path, header=0)),
    "as-saved/yoochoose-uid-timestamp-sid.txt": lambda path: ((row[0], float(row[1]), False) for row in cells(path)),
    "merch-store/events.csv.gz": lambda path: ((row[0], seconds(row[1]), row[2] in BUYS) for row in cells(path)),
    "merch-store/ga4-export-20201219.parquet": ga4,
    "online-retail/invoices.csv.gz": lambda path: (
        (row[0], seconds(row[4]), True) for row in cells(path) if int(row[3]) > 0
    ),
}
BUYS = ("buy", "purchase")


def replayed(*arguments):
    """Events, sessions and sessions with a buy."""
    line = succeed("replay", *arguments, "--counts-only").replace(",", "")
    return list(map(int, re.match(r"(\d+) events .*: (\d+) sessions closed \((\d+) with", line).groups()))


@pytest.mark.parametrize("name", PLAINLY)
def test_a_log_replays_with_no_option_or_with_those_that_its_refusal_names(data, name):
    options = re.search(r"pass (--[^;]+);", refusal("replay", data / name))[1].split() if "uid" in name else []
    assert replayed(data / name, *options) == by_the_gap(PLAINLY[name](data / name))


@pytest.mark.parametrize("pattern", ["next-item/diginetica-*", "next-item/yoochoose-*", "yoochoose/unlabelled-*"])
@pytest.mark.slow
def test_the_large_logs_of_clicks(data, pattern):
    files = [pl.read_csv(path, has_header="next" in pattern, columns=[0, 1]) for path in sorted(data.glob(pattern))]
    session, time = pl.nth(0), pl.nth(1) if "next" in pattern else pl.nth(1).str.to_datetime(time_zone="UTC").dt.epoch()
    clicks = pl.concat(files).select(id=session, at=time * (1_000_000 if "next" in pattern else 1)).sort("id", "at")
    goes_on = (clicks["id"].diff() == 0) & (clicks["at"].diff() <= 1_800_000_000)
    assert replayed(data / pattern) == [len(clicks), len(clicks) - goes_on.sum(), 0]
