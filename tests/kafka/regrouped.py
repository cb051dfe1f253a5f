"""`python -m tests.kafka.regrouped run ...` is a worker alone in another group, so it takes every partition."""

from unittest.mock import patch

from streams.cli.main import start
from streams.kafka import worker
from streams.kafka.app import App

if __name__ == "__main__":
    with patch.object(worker, "App", lambda connection, group, *rest: App(connection, f"{group}-regrouped", *rest)):
        start()
