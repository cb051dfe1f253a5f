"""`python -m tests.kafka.hurried run ...` is a worker with short timers, for tests that would mostly wait for them."""

from unittest.mock import patch

from streams.cli.main import start
from streams.kafka import commit, runner
from streams.kafka.tasks import router

if __name__ == "__main__":
    with (
        patch.multiple(router, IDLE_AFTER_US=500_000, HEARTBEAT_US=150_000),
        patch.multiple(runner, _LONGEST_WAIT_S=0.2),
        patch.multiple(commit, _DELETE_INTERVAL_S=0.5),
    ):
        start()
