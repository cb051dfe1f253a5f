"""What an operator sees of a worker: probes, metrics, logs, group offsets and `status`."""

import json

import pytest

from tests.kafka import clients
from tests.kafka.harness import Site
from tests.kafka.logs import event


@pytest.fixture(scope="module")
def running(broker, week, tmp_path_factory):
    with Site(broker, tmp_path_factory.mktemp("operations")) as site:
        site.create_inputs(2, 1)
        site.send([b"{", event("s", 0, type="wishlist")])
        site.spread(week[0])
        worker = site.start_ready("--log-format", "json")
        site.wait_until(lambda: worker.metric("events_total") == len(week[0]) and worker.metric("model_version"))
        yield site, worker


def test_probes(running):
    _, worker = running
    assert worker.get("/healthz") == (200, "alive\n")
    assert worker.get("/readyz") == (200, "ready\n")
    assert worker.get("/other")[0] == 404


def test_metrics(running):
    site, worker = running
    assert worker.metric("rejected_total", reason="bad_json") == worker.metric("skipped_total") == 1
    assert worker.metric("lag", role="router") == 0
    assert worker.metric("ready") == 1
    site.wait_until(lambda: worker.metric("open_sessions") and worker.metric("watermark_delay_seconds"))
    assert worker.metric("commit_seconds_count") > 0
    assert "clickwake_state_bytes" in {sample.name for sample in worker.samples()}
    assert 0 <= worker.metric("model_age_seconds") < 30 * 86_400


def test_json_logs(running):
    site, worker = running
    site.wait_until(lambda: "Ready" in worker.log)
    lines = [json.loads(line) for line in worker.log.splitlines()]
    assert all(line.keys() >= {"time", "level", "message"} for line in lines)
    assert "Ready, with 8 partitions" in [line["message"] for line in lines]


def test_the_groups_offsets_reach_the_ends_of_the_input(running):
    site, _ = running
    ends = {(topic, n): end for topic in site.topics.inputs for n, end in enumerate(site.offsets(topic))}

    def committed():
        found = site.admin.list_group_offsets(site.topics.prefix)[site.topics.prefix]
        return {tuple(partition): at.offset for partition, at in found.items() if partition.topic in site.topics.inputs}

    assert site.wait_until(lambda: committed() == ends)


def test_status_of_a_worker_that_keeps_up(running):
    site, _ = running
    status = site.wait_until(lambda: (text := site.status()).startswith("Keeping up: 1 worker") and text)
    for part in ("12,000 events accepted, up to 20", "1 message rejected", "wishlist", "Model "):
        assert part in status


def test_status_of_a_static_member_that_has_stopped(site):
    site.create_inputs()
    site.start_ready().stop()
    assert site.members() == 1
    assert site.status().startswith("Not running")


def test_status_of_an_unknown_prefix(site):
    assert "No worker has ever run" in site.command("status", "--prefix", site.topics.prefix, exit_code=2)


def test_not_ready_while_restoring(site):
    """A transaction that is open on a changelog keeps its shard restoring."""
    site.create_inputs()
    site.start_ready().stop()
    with clients.transaction_to_abort(site.broker.address, site.topics.changelog("items"), b""):
        worker = site.start()
        assert site.wait_until(lambda: worker.get("/readyz") == (503, f"waiting for {site.topics.inbox('items')}-0\n"))
        assert worker.get("/healthz")[0] == 200
    site.wait_until(worker.is_ready)
