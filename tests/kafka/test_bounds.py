"""Neither the state nor the internal topics grow with the history."""

from kafka.admin import OffsetSpec

from state.store import Store
from streams.state_keys import shard_prefix
from tests.kafka import logs
from tests.kafka.harness import HURRIED
from tests.kafka.logs import event, passers_by

SESSIONS = 100_000


def size_of(site, topic):
    return sum(len(message.value) for message in site.messages(topic))


def test_closed_sessions_leave_nothing_behind(site):
    topics, changelog = site.topics, site.topics.changelog("sessions")
    site.create_inputs()
    site.send([event(f"visitor-{number}", 0) for number in range(SESSIONS)])
    worker = site.start("--counts-only", program=HURRIED)
    site.wait_until(lambda: worker.metric("open_sessions") == SESSIONS)
    assert any(b"visitor-" in message.value for message in site.messages(changelog))

    site.send(passers_by(60))
    site.wait_until(lambda: worker.metric("open_sessions") == 2)
    worker.stop()
    # A restart weighs the state anew, which makes the next snapshot due.
    worker = site.start_ready("--counts-only", program=HURRIED)
    site.wait_until(lambda: not any(b"visitor-" in message.value for message in site.messages(changelog)))
    assert size_of(site, changelog) < 3_000_000
    for role in ("sessions", "items", "learning"):
        assert max(site.offsets(topics.inbox(role), OffsetSpec.EARLIEST)) > 0
    assert size_of(site, topics.inbox("sessions")) < 100_000
    worker.stop()
    with Store(worker.state, read_only=True) as store:
        assert sum(len(value) for n in range(2) for value in store.read(shard_prefix("sessions", n)).values()) < 10_000

    # What is left of the changelog is still the whole state.
    worker.kill(wipe=True)
    site.drain("--counts-only")
    closed = site.records("sessions")
    assert len(closed) == len({record["session"] for record in closed}) == SESSIONS + 2
    assert site.latest("trending")[logs.NOON.date().isoformat()]["items"] == [{"item": "x", "sessions": SESSIONS + 2}]
