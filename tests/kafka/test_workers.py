"""Workers that join, leave, die and freeze."""

import resource
import signal
import sys

import pytest

from state.store import Store
from streams.state_keys import shard_prefix
from tests.broker import Broker
from tests.kafka import logs
from tests.kafka.harness import Site

SHARDS = [(role, number) for role in ("sessions", "items") for number in range(2)]


def local_shards(site, worker):
    with Store(worker.state, read_only=True) as store:
        return {f"{site.topics.inbox(role)}-{n}" for role, n in SHARDS if store.holds(shard_prefix(role, n))}


def feed(site, events):
    """Send, and return as soon as the workers have begun on it."""
    before = len(site.records("scores"))
    site.spread(events)
    site.wait_for("scores", before + 1)


def share_all(workers, count):
    owned = [worker.partitions() for worker in workers]
    return all(owned) and sum(map(len, owned)) == len(set.union(*owned)) == count


def needs_eviction(broker):
    if not broker.external:
        pytest.skip("the test broker never evicts a silent member; set CLICKWAKE_TEST_BROKER to Apache Kafka")


def test_kill_9_with_and_without_the_state_directory(site, week):
    events, out = week
    site.create_inputs(2, 1)
    for piece, wipe in zip(logs.pieces(events, 3), (False, True, False), strict=True):
        worker = site.start()
        feed(site, piece)
        worker.kill(wipe=wipe)
    site.drain()
    logs.assert_like_replay(site, out)


def test_a_second_worker_joins_while_the_first_restores_and_then_leaves(site, week):
    events, out = week
    pieces = logs.pieces(events, 4)
    site.create_inputs(2, 2)
    first = site.start(static=False)
    feed(site, pieces[0])
    first.stop()
    assert site.members() == 0
    first.kill(wipe=True)

    site.spread(pieces[1])
    first, second = site.start(static=False), site.start(name="b", static=False)
    site.wait_until(lambda: share_all([first, second], 9))
    feed(site, pieces[2])
    shards = {f"{site.topics.inbox(role)}-{number}" for role, number in SHARDS}
    for worker in (first, second):
        assert len(worker.partitions() & shards) == 2
        assert local_shards(site, worker) == worker.partitions() & shards

    site.spread(pieces[3])
    second.stop()
    assert site.members() == 1
    site.wait_until(lambda: share_all([first], 9))
    assert local_shards(site, first) == shards

    # A drain is for the whole deployment, whoever owns the shards.
    site.drain(name="b", static=False)
    logs.assert_like_replay(site, out)


def test_two_workers_that_both_believe_they_own_everything(site, week):
    """The second is in a group of its own, so only fencing stands between them, as for a paused old owner."""
    events, out = week
    pieces = logs.pieces(events, 4)
    site.create_inputs(2, 1)
    old = site.start()
    feed(site, pieces[0])
    site.spread(pieces[1])
    old.process.send_signal(signal.SIGSTOP)
    new = site.start(name="b", program=[sys.executable, "-m", "tests.kafka.regrouped"])
    site.wait_until(new.is_ready)
    feed(site, pieces[2])

    old.process.send_signal(signal.SIGCONT)
    site.spread(pieces[3])
    site.wait_until(lambda: "will be restored from its last commit" in old.log)
    site.wait_until(lambda: "will be restored from its last commit" in new.log)
    new.stop()
    old.stop()
    site.drain()
    logs.assert_like_replay(site, out)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "paused"])
def test_a_survivor_takes_over(site, week, fate):
    needs_eviction(site.broker)
    events, out = week
    pieces = logs.pieces(events, 3)
    site.create_inputs(2, 2)
    survivor, victim = site.start(static=False), site.start(name="b", static=False)
    site.wait_until(lambda: share_all([survivor, victim], 9))
    feed(site, pieces[0])
    victim.watched = False
    victim.process.send_signal(fate)
    site.spread(pieces[1])
    site.wait_until(lambda: share_all([survivor], 9))
    victim.process.send_signal(signal.SIGCONT)
    site.spread(pieces[2])
    site.drain(name="c", static=False)
    logs.assert_like_replay(site, out)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a process that is running")
def test_a_full_disk_stops_the_worker_and_loses_nothing(site, week):
    events, out = week
    site.create_inputs(2, 1)
    worker = site.start()
    feed(site, events[:500])
    site.wait_until(lambda: site.latest("recommendations"))
    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    site.spread(events[500:])
    assert worker.exit_code() == 2, worker.log
    assert f"The state in {worker.state} cannot be written" in worker.log
    assert "Traceback" not in worker.log
    site.drain()
    logs.assert_like_replay(site, out)


def test_a_worker_waits_for_a_broker_that_goes_away(broker, week, tmp_path):
    if broker.external:
        pytest.skip("it has to stop the broker")
    events, out = week
    first, second = logs.pieces(events, 2)
    with Broker() as own, Site(own, tmp_path) as site:
        site.create_inputs(2, 1)
        worker = site.start()
        feed(site, first)
        # The test broker goes on acknowledging writes after it has saved its data, and would lose those.
        worker.process.send_signal(signal.SIGSTOP)
        site.disconnect()
        own.stop()
        worker.process.send_signal(signal.SIGCONT)
        site.wait_until(lambda: worker.get("/readyz")[0] == 503 and "Waiting for" in worker.log)
        assert worker.get("/healthz")[0] == 200
        own.start()
        site.spread(second)
        site.wait_until(lambda: worker.is_ready() and worker.metric("events_total") == len(events))
        worker.stop()
        site.drain()
        logs.assert_like_replay(site, out)
