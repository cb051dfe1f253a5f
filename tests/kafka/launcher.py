"""`python -m tests.kafka.launcher ...` is `clickwake ...`, able to read past an abort on the test broker."""

from streams.cli.main import start
from tests.kafka import aborted_lists


def launch():
    aborted_lists.correct()
    start()


if __name__ == "__main__":
    launch()
