"""`python -m tests.kafka.crashing ROLE STEP run ...` is a worker that dies at that step of a commit with work in it."""

import os
import sys
from contextvars import ContextVar
from unittest.mock import patch

ROLES = ("router", "sessions", "items", "learning")
STEPS = ("half-sent", "sent", "offset-sent", "committed", "stored", "deleted")
# Commits of a session shard's snapshot: the one with its marker, a later one, and the one with its last slice.
SNAPSHOT_POINTS = (
    ("snapshot-start", "sent"),
    ("snapshot-start", "stored"),
    ("snapshot-middle", "committed"),
    ("snapshot-end", "sent"),
    ("snapshot-end", "stored"),
    ("snapshot-end", "deleted"),
)
CRASHED = 77
# More than heartbeats come to.
_WORK_BYTES = 1500


def program(role, step):
    return [sys.executable, "-m", __name__, role, step]


def _arm(role, step):
    from streams.kafka import changelog, commit
    from streams.kafka.outbox import Outbox
    from streams.kafka.router_log import RouterLog
    from streams.kafka.writer import Writer

    is_doomed = ContextVar("is_doomed", default=False)

    def reach(reached):
        if reached == step and is_doomed.get():
            os._exit(CRASHED)

    def wrap(owner, name):
        original = getattr(owner, name)
        return lambda wrapper: setattr(owner, name, lambda *args, **named: wrapper(original, *args, **named))

    @wrap(commit.Committer, "commit_if_due")
    async def commit_if_due(original, committer, fetch, outbox):
        target = committer._target
        its_role = "router" if target.is_input else target.partition[0].rpartition(".")[2]
        is_doomed.set(its_role == role and sum(len(record.value) for record in fetch.records) > _WORK_BYTES)
        await original(committer, fetch, outbox)
        reach("deleted")

    @wrap(changelog.Changelog, "stage")
    def stage(original, log, delta, outbox):
        original(log, delta, outbox)
        if role.startswith("snapshot") and (snapshot := log._snapshot) and "sessions" in log._partition[0]:
            part = "start" if snapshot.marker_offset is None else "end" if snapshot.next_key is None else "middle"
            is_doomed.set(role == f"snapshot-{part}")

    @wrap(Writer, "send")
    async def send(original, writer, outbox):
        if role == "set-up":
            is_doomed.set(True)
        if step == "half-sent" and is_doomed.get():
            half = Outbox({})
            half.messages.update(list(outbox.messages.items())[: (len(outbox.messages) + 1) // 2])
            await original(writer, half)
            reach("half-sent")
        sent = await original(writer, outbox)
        reach("sent")
        return sent

    @wrap(Writer, "send_offset")
    async def send_offset(original, *arguments):
        await original(*arguments)
        reach("offset-sent")

    def committed(original, *arguments):
        reach("committed")
        original(*arguments)
        reach("stored")

    wrap(changelog.Changelog, "committed")(committed)
    wrap(RouterLog, "committed")(committed)
    # So that every commit has every step.
    patch.multiple(commit, _QUIET_INTERVAL_S=0, _DELETE_INTERVAL_S=0).start()
    if role.startswith("snapshot"):
        patch.multiple(changelog, SNAPSHOT_AFTER_BYTES=-(1 << 40), _SLICE_BYTES=1).start()


if __name__ == "__main__":
    from streams.cli.main import start

    _arm(sys.argv.pop(1), sys.argv.pop(1))
    start()
