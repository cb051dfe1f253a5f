"""`python -m tests.kafka.regrouped run ...` is a worker alone in another group, so it takes every partition."""

from unittest.mock import patch

from streams.kafka import worker
from streams.kafka.app import App
from tests.kafka.launcher import launch

if __name__ == "__main__":
    with patch.object(worker, "App", lambda connection, group, *rest: App(connection, f"{group}-regrouped", *rest)):
        launch()
