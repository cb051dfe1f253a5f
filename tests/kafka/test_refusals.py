"""What a worker will not run on, and the remedy that it names."""

import shutil

import pytest

from tests.kafka.logs import event


def visitors(*names):
    return [event(name, 0, item) for name in names for item in "ab"]


def closed(site):
    return sorted(record["session"] for record in site.records("sessions"))


@pytest.fixture
def used(site):
    site.create_inputs(2, 1)
    site.send(visitors("s1", "s2", "s3"))
    site.drain()
    return site


def test_other_settings_and_the_state_of_another_deployment(used):
    assert "--gap 30m, not 10m" in used.refusal("--gap", "10m")
    assert "has 2 shards" in used.refusal("--shards", 3)
    assert "counts the topics" in used.refusal("--buys-topic", used.topics.clicks)
    assert "belongs to another prefix" in used.refusal("--prefix", f"{used.topics.prefix}-other")


def test_trimmed_input(used):
    used.send(visitors("lost"))
    used.trim(used.topics.clicks)
    used.send(visitors("s4"))
    refusal = used.refusal()
    assert f"{used.topics.clicks}-0 was trimmed: offsets 6 to 7" in refusal
    assert "--skip-lost-input" in refusal
    used.drain("--skip-lost-input")
    assert closed(used) == ["s1", "s2", "s3", "s4"]


def test_recreated_input(used):
    def recreate(partitions, *names):
        used.delete_topic(used.topics.clicks)
        used.create_topic(used.topics.clicks, partitions)
        used.send(visitors(*names))

    recreate(2, "a", "b", "c", "d")
    assert f"{used.topics.clicks}-0 was recreated" in used.refusal()

    # Nothing would ever move the clock of the partition that has gone.
    recreate(1, "s4")
    assert f"{used.topics.clicks}-1 has gone" in used.refusal("--skip-lost-input")

    used.admin.create_partitions({used.topics.clicks: 2})
    used.wait_until(lambda: used.partition_count(used.topics.clicks) == 2)
    used.drain("--skip-lost-input")
    assert closed(used) == ["s1", "s2", "s3", "s4"]


def test_a_trimmed_or_recreated_changelog_or_board(used):
    changelog = used.topics.changelog("items")
    used.trim(changelog)
    shutil.rmtree(used.workers[0].state)
    assert f"{changelog} was trimmed or recreated" in used.refusal()

    used.delete_topic(changelog)
    refusal = used.refusal()
    assert f"{changelog} was trimmed or recreated" in refusal
    assert "new --prefix" in refusal

    used.delete_topic(used.topics.board)
    assert f"{used.topics.board} was trimmed or recreated" in used.refusal(name="b")
    assert closed(used) == ["s1", "s2", "s3"]


def test_unsafe_topics_made_beforehand(site):
    topics = site.topics
    site.create_topic(topics.changelog("sessions"), 2, {"retention.ms": "604800000"})
    site.create_topic(topics.changelog("items"), 3, {"retention.ms": "-1", "cleanup.policy": "compact"})
    site.create_topic(topics.board, 1, {"cleanup.policy": "delete"})
    site.create_topic(topics.output("scores"), 1, {"max.message.bytes": "100000"})
    refusal = site.refusal()
    assert f"{topics.changelog('sessions')} has retention.ms=604800000 and needs -1" in refusal
    assert f"{topics.changelog('items')} has cleanup.policy=compact and needs delete" in refusal
    assert f"{topics.changelog('items')} has 3 partitions and needs 2" in refusal
    assert f"{topics.board} has cleanup.policy=delete and needs compact" in refusal
    assert f"{topics.output('scores')} needs max.message.bytes" in refusal


def test_a_second_process_on_one_state_directory_and_more_internal_partitions(site):
    site.create_inputs()
    first = site.start_ready()
    assert f"{first.state} is in use by process {first.process.pid}" in site.refusal()
    assert len(site.workers[-1].log.splitlines()) == 1
    site.send(visitors("s1"))
    assert len(site.wait_for("scores", 2)) == 2

    site.admin.create_partitions({site.topics.inbox("sessions"): 3})
    assert first.exit_code() == 2, first.log
    assert "were given more partitions" in first.log
