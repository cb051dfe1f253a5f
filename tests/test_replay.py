"""One replay, and the files that it writes."""

import gzip
import json
import random
from pathlib import Path

import polars as pl
import pytest

from streams.logs.reader import LogFile, read_log
from tests import reference
from tests.commands import counted_in, outputs, records, refusal, simulated_log, succeed, summary, write_events
from tests.driving import DEFAULTS, NOON, events_of, lists_of
from tests.reference import DAY, Event

TEXT, TIME, COUNT, REAL, FLAG = pl.String, pl.Datetime("us", "UTC"), pl.Int64, pl.Float64, pl.Boolean
SCHEMAS = {
    "scores": {"session": TEXT, "user": TEXT, "time": TIME, "type": TEXT, "item": TEXT, "clicks": COUNT}
    | {"score": pl.Float32, "likely": FLAG, "model": pl.Int32},
    "sessions": {"session": TEXT, "user": TEXT, "start": TIME, "end": TIME, "clicks": COUNT}
    | dict.fromkeys(["items", "carted", "bought"], pl.List(TEXT))
    | {"purchased": FLAG, "final_score": pl.Float32, "oversized": FLAG},
    "recommendations": {"item": TEXT, "kind": TEXT, "time": TIME, "n": COUNT, "w": REAL, "q": REAL, "chi2": REAL}
    | {"fit": TEXT, "threshold": COUNT, "items": pl.List(pl.Struct({"item": TEXT, "count": COUNT}))}
    | {"suggestions": pl.List(pl.Struct({"item": TEXT, "source": TEXT}))}
    | {"histogram": pl.List(pl.Struct({"count": COUNT, "items": COUNT}))},
    "rejected": {"reason": TEXT, "source": TEXT, "position": COUNT, "raw": TEXT, "detail": TEXT},
    "pairs": {"kind": TEXT, "item": TEXT, "other": TEXT, "count": COUNT},
    "popularity": {"day": pl.Date, "item": TEXT, "sessions": COUNT},
}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return simulated_log(tmp_path_factory.mktemp("shop") / "log.csv")


@pytest.fixture(scope="module")
def out(log):
    succeed("replay", log, "--out", log.parent / "out")
    return log.parent / "out"


def schemas(out):
    return {path.stem: dict(pl.read_parquet_schema(path)) for path in Path(out).glob("*.parquet")}


def test_the_files_hold_what_the_rules_say(log, out):
    events = events_of(read_log(LogFile(log), DEFAULTS).events)
    expected = reference.count(events, DEFAULTS)
    assert counted_in(out) == expected
    assert lists_of(records(out, "recommendations")) == reference.recommendations(expected.pairs, DEFAULTS)
    totals = {"events": 12_000, "rejected": 0, "skipped": 0, "sessions": len(expected.sessions)} | {
        "buy_sessions": sum(session.purchased for session in expected.sessions),
        "oversized": sum(session.oversized for session in expected.sessions),
    }
    assert summary(out).items() >= (totals | {"expired": 0}).items()
    assert summary(out)["last_replay"].items() >= totals.items()
    assert isinstance(summary(out)["seconds"], float)
    assert len(records(out, "scores")) == sum(event.type != "buy" for event in events) + totals["buy_sessions"]


def test_every_file_has_its_fields_and_types_even_when_it_is_empty(out):
    succeed("replay", write_events("one.csv", [Event("s", NOON)]), "--out", "small")
    assert schemas(out) == schemas("small") == SCHEMAS
    assert len(list(out.iterdir())) == len(SCHEMAS) + 1


def test_a_gzipped_log_gives_the_same_files(log, out):
    Path("log.csv.gz").write_bytes(gzip.compress(log.read_bytes()))
    succeed("replay", "log.csv.gz", "--out", "out")
    assert outputs("out") == outputs(out)


@pytest.mark.parametrize("order", ["shuffled", "by session", "by type"])
def test_rows_in_any_order_give_the_same_files(log, out, order):
    header, *rows = log.read_text().splitlines(keepends=True)
    shuffle = random.Random(1)
    keys = {"shuffled": lambda _: shuffle.random(), "by session": str, "by type": lambda row: row.split(",")[2]}
    Path("log.csv").write_text(header + "".join(sorted(rows, key=keys[order])))
    succeed("replay", "log.csv", "--out", "out")
    assert outputs("out") == outputs(out)


def test_buys_in_a_file_of_their_own_give_the_same_files(log, out):
    rows = pl.read_csv(log, infer_schema=False)
    rows.remove(type="buy").write_csv("clicks.csv")
    rows.filter(type="buy").drop("type").write_csv("buys.csv")
    succeed("replay", "clicks.csv", "--buys", "buys.csv", "--out", "out")
    assert outputs("out") == outputs(out)


def test_counts_only_leaves_out_what_is_learned_and_nothing_else(log, out):
    succeed("replay", log, "--out", "out", "--counts-only")
    counted, scored = outputs("out"), outputs(out)
    assert counted["sessions.parquet"]["final_score"].null_count == len(counted["sessions.parquet"])
    suggested = counted["recommendations.parquet"]["suggestions"].combine_chunks().flatten()
    assert set(suggested.field("source").to_pylist()) == {"outlier", "pair", "trending"}
    for files in (counted, scored):
        files["recommendations.parquet"] = files["recommendations.parquet"].drop_columns("suggestions")
        files["sessions.parquet"] = files["sessions.parquet"].drop_columns("final_score")
    assert counted == {name: file for name, file in scored.items() if name != "scores.parquet"}


def test_bad_rows_are_rejected_with_their_line_and_reason():
    good = [f"s{number},{NOON},a,click" for number in range(6)]
    bad = {3: ("s,yesterday,a,click", "bad_time"), 5: (f",{NOON},a,click", "no_session"), 6: ("s,1", "bad_row")}
    lines = ["session,time,item,type", *good, f"far,{NOON + 400 * DAY},a,click", f"s,{NOON},a,scroll"]
    for line, (text, _) in bad.items():
        lines.insert(line - 1, text)
    Path("log.csv").write_text("\n".join(lines))
    printed = succeed("replay", "log.csv", "--out", "out")

    *unreadable, stray = pl.read_parquet("out/rejected.parquet").select("source", "position", "raw", "reason").rows()
    assert unreadable == [("log.csv", line, *row) for line, row in bad.items()]
    assert (stray[1], json.loads(stray[2])["session"], stray[3]) == (11, "far", "stray")
    assert [summary("out")[name] for name in ("events", "rejected", "skipped")] == [6, 4, 1]
    assert "4 rows rejected" in printed
    assert "1 row skipped: 1 scroll" in printed


def test_a_replay_that_accepts_nothing_names_the_types_that_it_saw():
    Path("log.csv").write_text(f"session,time,item,type\ns,{NOON},a,gesehen\ns,{NOON},a,gekauft\n")
    message = refusal("replay", "log.csv")
    assert "gesehen" in message
    assert "gekauft" in message
    assert "2 events" in succeed("replay", "log.csv", "--type", "gesehen=click", "--type", "gekauft=buy")
