import json
from pathlib import Path

import pytest

from tests.commands import refusal, simulated_log, succeed


def log(name, day, sessions):
    """One session an hour. A letter is a click on that item."""
    rows = [
        f"{name}{number},{1_400_000_000 + day * 86_400 + number * 3600 + place},{item}\n"
        for number, clicks in enumerate(sessions)
        for place, item in enumerate(clicks)
    ]
    Path(name).write_text("session,time,item\n" + "".join(rows), encoding="utf-8")
    return name


def measured(*args):
    succeed("evaluate", "next", *args, "--json", "figures.json")
    return json.loads(Path("figures.json").read_text())


def test_periods_drop_unknown_items_and_count_repeats_and_long_sessions():
    first, second = log("0.csv", 0, ["ab", "ab", "ac"]), log("1.csv", 1, ["axc", "xa", "aa", "xy"])
    figures = measured("--periods", first, second, log("2.csv", 2, ["xy" * 40]))
    assert [period["targets"] for period in figures["periods"]] == [2, 79]
    assert figures["periods"][0]["methods"]["followers"] == {"hit_rate": 0.5, "mrr": 0.25}
    assert figures["methods"]["followers"]["hit_rate"] == 0.75
    assert figures["methods"]["frozen"]["hit_rate"] == 1


def test_a_new_item_is_a_miss_until_a_session_with_it_has_closed():
    figures = measured(log("log.csv", 0, ["ab"] * 16 + ["xy"] * 4))
    hit_rates = {name: found["hit_rate"] for name, found in figures["methods"].items()}
    assert (figures["targets"], hit_rates) == (4, {"live": 0.75, "frozen": 0, "followers": 0, "popular": 0})


def test_a_simulated_shop_beats_the_baselines():
    methods = measured(simulated_log("log.csv"), "--html", "page.html")["methods"]
    assert methods["frozen"]["mrr"] > methods["followers"]["mrr"] > methods["popular"]["mrr"]
    assert "Hit rate by list length" in Path("page.html").read_text(encoding="utf-8")


def test_diginetica_reaches_the_self_attention_model(data):
    frozen = measured("--periods", *sorted(data.glob("next-item/diginetica-0[01].csv.gz")))["methods"]["frozen"]
    assert (frozen["hit_rate"] > 0.51, frozen["mrr"] > 0.19) == (True, True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--periods", "early.csv"], "two or more files"),
        (["--periods", "late.csv", "early.csv"], "early.csv begins before"),
        (["--periods", "early.csv", "late.csv"], "No session in late.csv"),
        (["--periods", "early.csv", "--buys", "late.csv"], "takes no --buys"),
        (["late.csv"], "has two of them"),
        (["--buys", "late.csv"], "No click names an item"),
        (["early.csv", "--counts-only"], "--counts-only"),
    ],
)
def test_refusals(args, message):
    log("early.csv", 0, ["ab"])
    log("late.csv", 1, "abcdef")
    assert message in refusal("evaluate", "next", *args)
