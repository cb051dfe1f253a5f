"""Logs to send, and the check that a site's outputs are a replay's."""

import csv
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from tests.commands import records, succeed

NOON = datetime(2014, 4, 1, 12, tzinfo=UTC)
LIST_SIZE = 20


def event(session, minute, item="x", **fields):
    return {"session": session, "time": (NOON + timedelta(minutes=minute)).isoformat(), "item": item} | fields


def passers_by(minute):
    """Two visitors, which is what it takes to move a clock."""
    return [event(f"passer-{minute}-{number}", minute) for number in range(2)]


def simulated(folder, count, *, seed=2, clicks_per_day=1700):
    """Events in time order."""
    path = folder / "simulated.csv"
    succeed(
        "simulate", "--out", path, "--events", count, "--seed", seed, "--items", 500, "--clicks-per-day", clicks_per_day
    )
    with path.open(newline="") as file:
        return sorted(
            ({name: value for name, value in row.items() if value} for row in csv.DictReader(file)), key=time_of
        )


def time_of(record):
    return _instant(record["time"])


def pieces(events, count):
    return [events[start:end] for start, end in pairwise(len(events) * n // count for n in range(count + 1))]


def write_log(path, events):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["session", "time", "type", "item", "user", "category"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows({"type": "click"} | event for event in events)
    return path


def replay(folder, events, *options, name="replay"):
    """Returns the folder of its outputs."""
    succeed("replay", write_log(folder / f"{name}.csv", events), "--out", folder / name, *options)
    return folder / name


def assert_like_replay(site, out):
    assert_same(sessions(site.records("sessions")), sessions(records(out, "sessions")))
    assert_same(scored(site.records("scores")), scored(records(out, "scores")))
    assert_same_tables(site, out)
    assert site.records("rejected") == []


def assert_same_tables(site, out):
    expected = {f"{row['kind']}:{row['item']}": row for row in records(out, "recommendations")}
    assert_same(_lists(site.latest("recommendations")), _lists(expected))
    popular = {day: record["items"] for day, record in site.latest("trending").items() if record["day"] == day}
    assert popular == _trending(records(out, "popularity"))


def assert_same(found, expected):
    """Of two Counters. pytest's own comparison of large ones takes minutes."""
    lost, extra = expected - found, found - expected
    if lost or extra:
        raise AssertionError(f"{lost.total()} lost: {sorted(lost)[:3]}; {extra.total()} extra: {sorted(extra)[:3]}")


def sessions(rows):
    """Scores aside, which may differ from replay's."""
    rows = (row | {"final_score": "final_score" in row} for row in rows)
    return Counter(_text(row | {"start": _instant(row["start"]), "end": _instant(row["end"])}) for row in rows)


def scored(rows):
    """Which of a session's buys is the first to arrive depends on the partitions, so buys count by session."""
    return Counter(
        (row["session"], "buy")
        if row["type"] == "buy"
        else (row["session"], row["type"], time_of(row), row["item"] or "")
        for row in rows
    )


def _lists(by_key):
    """Next clicks are learned in the order in which sessions close, so what tops up a list may differ."""

    def comparable(row):
        pairs = [entry if entry["source"] in ("outlier", "pair") else None for entry in row["suggestions"]]
        return _text(row | {"time": None, "suggestions": pairs})

    return Counter((key, comparable(row)) for key, row in by_key.items())


def _trending(popularity):
    days = defaultdict(list)
    for row in sorted(popularity, key=lambda row: (-row["sessions"], row["item"])):
        days[row["day"].isoformat()].append({"item": row["item"], "sessions": row["sessions"]})
    return {day: items[:LIST_SIZE] for day, items in days.items()}


def _text(row):
    return repr(sorted(row.items()))


def _instant(time):
    return (datetime.fromisoformat(time) if isinstance(time, str) else time).astimezone(UTC)
