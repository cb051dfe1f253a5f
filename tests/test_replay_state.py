"""Several replays into one state."""

import gzip
import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from tests import reference
from tests.commands import counted_in, outputs, records, refusal, simulated_log, stored, succeed, summary, write_events
from tests.driving import DEFAULTS, NOON
from tests.reference import DAY, Event


def day(number):
    return [Event(f"{who}{number}", NOON + number * DAY, item) for who in "st" for item in "ab"]


def replay_day(number, *options, out="out"):
    return succeed("replay", write_events(f"{number}.csv", day(number)), "--state", "state", "--out", out, *options)


def session_ids(out, name="sessions"):
    return sorted({row["session"] for row in records(out, name)})


@pytest.mark.parametrize("window", ["all", "3d"])
def test_a_week_day_by_day_equals_the_week_in_one_file(window):
    succeed("replay", simulated_log("week.csv"), "--out", "whole", "--window", window)
    # Cut at a busy hour, so that every cut runs through open sessions.
    rows = pl.read_csv("week.csv", infer_schema=False)
    days = rows.group_by(pl.col("time").str.to_datetime(time_zone="UTC").dt.offset_by("6h").dt.date().alias("day"))
    days = [part for _, part in sorted(days, key=lambda group: group[0])]
    assert len(days) >= 7
    for part in days:
        part.write_csv("day.csv")
        keep_open = [] if part is days[-1] else ["--keep-open"]
        succeed("replay", "day.csv", "--state", "state", "--out", "out", "--window", window, *keep_open)
        assert summary("out")["last_replay"]["events"] == len(part)
    assert outputs("out") == outputs("whole")


@pytest.mark.parametrize("again", ["0.csv", "renamed.csv", "packed.csv.gz"])
def test_a_file_is_not_counted_twice(again):
    replay_day(0)
    before = outputs("out")
    shutil.copy("0.csv", "renamed.csv")
    Path("packed.csv.gz").write_bytes(gzip.compress(Path("0.csv").read_bytes()))
    assert f"{again} is already counted" in succeed("replay", again, "--state", "state", "--out", "out")
    assert (outputs("out"), summary("out")["last_replay"]["events"]) == (before, 0)

    succeed("replay", "0.csv", again, "--out", "twice")
    assert outputs("twice") == before


def test_a_known_file_beside_a_new_one_is_left_out():
    replay_day(0)
    replay_day(1, "0.csv")
    assert counted_in("out") == reference.count(day(0) + day(1), DEFAULTS)


def test_a_replay_without_keep_open_closes_what_an_earlier_one_left_open():
    assert "2 still open" in replay_day(0, "--keep-open")
    assert session_ids("out") == []
    replay_day(0)
    assert counted_in("out") == reference.count(day(0), DEFAULTS)


def test_a_folder_keeps_its_records_when_a_replay_in_between_wrote_elsewhere():
    replay_day(0)
    replay_day(1, out="other")
    replay_day(2)
    assert session_ids("other") == session_ids("other", "scores") == ["s1", "t1"]
    assert session_ids("out") == session_ids("out", "scores") == ["s0", "s2", "t0", "t2"]
    assert (summary("out")["sessions"], summary("out")["last_replay"]["sessions"]) == (6, 2)


def test_a_replay_that_adds_nothing_leaves_no_records_of_another_state_in_its_folder():
    succeed("replay", write_events("foreign.csv", day(9)), "--out", "other")
    replay_day(0)
    replay_day(0, out="other")
    assert session_ids("other") == session_ids("other", "scores") == []


def test_repeating_an_earlier_replay_keeps_the_records_that_it_wrote():
    replay_day(0, out="monday")
    replay_day(1, out="tuesday")
    replay_day(0, out="monday")
    assert session_ids("monday") == session_ids("monday", "scores") == ["s0", "t0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["older.csv"], "older.csv is older than the state"),
        (["newer.csv", "older.csv"], "into a new --state"),
        (["newer.csv", "unreadable.csv"], "3 of the 4 rows of unreadable.csv"),
        (["newer.csv", "--gap", "1h"], "--gap 30m"),
        (["newer.csv", "--timezone", "Asia/Tokyo"], "--timezone UTC"),
        (["newer.csv", "--counts-only"], "--counts-only off"),
    ],
)
def test_a_refused_replay_changes_neither_the_state_nor_the_files(arguments, message):
    replay_day(1, "--keep-open")
    before = stored("state"), outputs("out")
    write_events("older.csv", day(0))
    write_events("newer.csv", day(2))
    Path("unreadable.csv").write_text(f"session,time,item\ns,{NOON + 2 * DAY},a\n" + "s,soon,a\n" * 3)
    assert message in refusal("replay", *arguments, "--state", "state", "--out", "out")
    assert (stored("state"), outputs("out")) == before


def test_a_window_can_be_set_and_shortened_but_not_widened():
    events = [event for number in range(6) for event in day(number)]
    write_events("log.csv", events)
    for window, days in (("all", None), ("4d", 4), ("2d", 2)):
        succeed("replay", "log.csv", "--state", "state", "--out", "out", "--window", window)
        assert counted_in("out") == reference.count(events, replace(DEFAULTS, window_days=days))
    assert summary("out")["expired"] == 4 * (2 + 4)
    for window in ("3d", "all"):
        assert "--window 2d" in refusal("replay", "log.csv", "--state", "state", "--window", window)


def test_an_older_file_or_a_catalogue_alone_leaves_sessions_open():
    replay_day(0, "--keep-open")
    replay_day(1, "--keep-open")
    assert "2 still open" in replay_day(0)
    Path("items.csv").write_text("item,title\na,Anvil\n")
    assert "2 still open" in succeed("replay", "--items", "items.csv", "--state", "state")
    assert "Anvil" in succeed("recommend", "a", "--state", "state")


def test_no_output_takes_the_place_of_an_input():
    pl.read_csv(write_events("log.csv", day(0))).write_parquet("sessions.parquet")
    before = Path("sessions.parquet").read_bytes()
    assert "one of the inputs" in refusal("replay", "sessions.parquet", "--out", ".")
    assert Path("sessions.parquet").read_bytes() == before


def test_a_state_gives_the_lists_of_any_size_that_a_replay_would():
    log = simulated_log("log.csv", 3000)
    for size in (5, 30):
        succeed("replay", log, "--state", size, "--list-size", size)
    short, long = (succeed("recommend", "--all", "--json", "--state", size, "--list-size", 30) for size in (5, 30))
    assert short == long
