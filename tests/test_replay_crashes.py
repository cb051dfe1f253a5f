"""Stopped anywhere and run again, a replay writes what an unbroken one does."""

import math
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests import crashing
from tests.commands import invoke, outputs, refusal, simulated_log, stored, succeed
from tests.crashing import small_batches, stopping

PLACES = ["--state", "state", "--out", "out"]


class CrashError(Exception):
    pass


def crash():
    raise CrashError


def crash_at(step, call, *arguments, checkpoint_seconds=0):
    with stopping(step, call, crash, checkpoint_seconds), pytest.raises(CrashError):
        invoke("replay", *arguments)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Two logs of four batches, each with a bad row; the folders after the first, and the files after both."""
    folder = tmp_path_factory.mktemp("shop")
    header, *rows = simulated_log(folder / "log.csv", 8000).read_text().splitlines(keepends=True)
    for name, part in (("first", rows[:4000]), ("second", rows[4000:])):
        (folder / f"{name}.csv").write_text("".join([header, "a bad row\n", *part]))
    places = ["--state", folder / "both" / "state", "--out", folder / "both" / "out"]
    succeed("replay", folder / "first.csv", "--keep-open", *places)
    shutil.copytree(folder / "both", folder / "first")
    succeed("replay", folder / "second.csv", *places)
    return folder


@pytest.fixture
def first(shop):
    return [shop / "first.csv", "--keep-open", *PLACES]


@pytest.fixture
def second(shop, tmp_path):
    shutil.copytree(shop / "first", tmp_path, dirs_exist_ok=True)
    return [shop / "second.csv", *PLACES]


def finished(arguments):
    with small_batches():
        succeed("replay", *arguments)
    assert not Path("state/.spool").exists()
    return outputs("out")


WHILE_WRITING = [("file", 1), ("file", 4), ("renaming", 2), ("renaming", 6), ("summary", 1), ("tidying", 2)]
WHILE_FEEDING = [("batch", 1), ("batch", 3), ("spool", 2), ("checkpoint", 1), ("checkpoint", 3), ("checkpoint", 5)]


@pytest.mark.parametrize(("step", "call"), WHILE_FEEDING + WHILE_WRITING)
def test_a_crash_in_a_states_first_replay(shop, first, step, call):
    crash_at(step, call, *first)
    assert finished(first) == outputs(shop / "first" / "out")


@pytest.mark.parametrize(("step", "call"), [*WHILE_FEEDING, ("closing", 1), *WHILE_WRITING])
def test_a_crash_in_a_replay_that_continues_its_files(shop, second, step, call):
    crash_at(step, call, *second)
    assert finished(second) == outputs(shop / "both" / "out")


@pytest.mark.parametrize(("step", "call"), [("file", 4), ("summary", 1), ("checkpoint", 1)])
def test_a_crash_in_a_replay_too_short_for_a_checkpoint(shop, second, step, call):
    crash_at(step, call, *second, checkpoint_seconds=math.inf)
    assert finished(second) == outputs(shop / "both" / "out")


def test_a_crash_without_a_state_leaves_nothing_that_a_second_run_picks_up(shop):
    succeed("replay", shop / "first.csv", "--out", "unbroken")
    crash_at("file", 4, shop / "first.csv", "--out", "out")
    succeed("replay", shop / "first.csv", "--out", "out")
    assert outputs("out") == outputs("unbroken")


def test_a_half_done_replay_is_resumed_and_admits_no_other(shop, first):
    # The store's first write is its format.
    crash_at("checkpoint", 4, *first)
    before = stored("state")
    assert "first.csv. Run that replay again" in refusal("replay", shop / "second.csv", *PLACES)
    assert stored("state") == before
    assert "Resumed after 2,000 events" in succeed("replay", *first)
    assert outputs("out") == outputs(shop / "first" / "out")


def test_a_replay_resumed_in_larger_batches_repeats_no_record(shop, first):
    crash_at("checkpoint", 4, *first)
    succeed("replay", *first)
    assert outputs("out") == outputs(shop / "first" / "out")


@pytest.mark.slow
def test_kill_9_again_and_again(shop, second):
    for step, call in [("batch", 2), ("checkpoint", 2), ("renaming", 3), ("tidying", 1)]:
        killed = subprocess.run([sys.executable, crashing.__file__, step, str(call), "replay", *second])
        assert killed.returncode == -signal.SIGKILL
    assert finished(second) == outputs(shop / "both" / "out")
