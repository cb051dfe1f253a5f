"""Orders that name only their user, with sessions on every shard."""

import json
import random

from tests.commands import records, succeed
from tests.kafka import logs


def test_each_is_counted_once_and_in_the_session_that_replay_gives_it(site, tmp_path):
    draw, events = random.Random(1), []
    for minute in range(3000):
        user, item = f"u{draw.randrange(25)}", f"i{draw.randrange(30)}"
        events.append(logs.event(f"{user}-{draw.randrange(2)}", minute, item, user=user, type="click"))
        if draw.random() < 0.3:
            user = f"u{draw.randrange(25)}"
            events += [logs.event(None, minute + 0.5, item, user=user, type="buy") for item in draw.choices("abc", k=2)]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, events)))
    succeed("replay", tmp_path / "log.jsonl", "--out", tmp_path / "out", "--counts-only")
    expected = records(tmp_path / "out", "sessions")
    assert {row["session"].startswith("user:") for row in expected if row["purchased"]} == {False, True}

    site.create_inputs(2, 2)
    site.spread(events)
    site.drain("--counts-only")
    logs.assert_same(logs.sessions(site.records("sessions")), logs.sessions(expected))
    logs.assert_same_tables(site, tmp_path / "out")
