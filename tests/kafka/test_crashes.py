"""A crash at each step of the commit leaves nothing lost and nothing doubled."""

import itertools
import random
import shutil

import pytest

from tests.kafka import crashing, logs

SEED = 1


@pytest.mark.timeout(900)
def test_a_crash_at_each_step_of_each_role_and_of_a_snapshot(site, week):
    events, out = week
    chance = random.Random(SEED)
    points = [*itertools.product(crashing.ROLES, crashing.STEPS), *crashing.SNAPSHOT_POINTS]
    chance.shuffle(points)
    site.create_inputs(2, 1)
    for point, piece in zip(points, logs.pieces(events, len(points)), strict=True):
        site.spread(piece)
        worker = site.start(program=crashing.program(*point))
        assert worker.exit_code() == crashing.CRASHED, f"{point}: {worker.log}"
        if chance.random() < 0.4:
            shutil.rmtree(worker.state)
    site.drain()
    logs.assert_like_replay(site, out)


def test_a_crash_while_setting_up_does_not_hold_up_the_next_start(site):
    """Its transaction stays open for a quarter of an hour, unless the next worker ends it."""
    site.create_inputs()
    site.send([logs.event("s", 0)])
    assert site.start(program=crashing.program("set-up", "sent")).exit_code() == crashing.CRASHED
    site.drain()
    assert [record["session"] for record in site.records("sessions")] == ["s"]
