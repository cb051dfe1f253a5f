"""Stops a replay at a chosen step. As a program: `crashing.py STEP CALL ARGUMENT...` kills itself there."""

import os
import signal
import sys
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

from state.store import Store
from streams.cli.main import main
from streams.replay import run
from streams.replay.out_folder import OutFolder
from streams.replay.spool import Spool

STEPS = {
    "batch": (run.Pipeline, "feed"),
    "spool": (Spool, "sync"),
    "checkpoint": (Store, "write"),
    "closing": (run.Pipeline, "finish"),
    "file": (OutFolder, "_write"),
    "renaming": (sys.modules[OutFolder.__module__], "sync_path"),
    "summary": (OutFolder, "write_summary"),
    "tidying": (Spool, "remove"),
}


@contextmanager
def stopping(step, call, stop, checkpoint_seconds=0):
    """Replay in small batches, and run `stop` just before this call of the step."""
    owner, name = STEPS[step]
    original, calls = getattr(owner, name), count(1)

    def counted(*args, **keywords):
        if next(calls) == call:
            stop()
        return original(*args, **keywords)

    with small_batches(checkpoint_seconds), patch.object(owner, name, counted):
        yield


def small_batches(checkpoint_seconds=0):
    return patch.multiple(run, BATCH_EVENTS=1000, CHECKPOINT_SECONDS=checkpoint_seconds)


if __name__ == "__main__":
    with stopping(sys.argv[1], int(sys.argv[2]), lambda: os.kill(os.getpid(), signal.SIGKILL)):
        main(sys.argv[3:])
