import os
import subprocess
import sys

import pytest

from state.store import FORMAT_VERSION, Store, StoreError


def test_writes_and_deletions_outlast_the_process_that_made_them(tmp_path):
    with Store(tmp_path) as store:
        store.write({"a/1": b"x", "a/2": b"y" * 100_000, "a/é": b"", "a0": b"z"})
        store.write({"a/1": None, "a/never": None})
    with Store(tmp_path) as store:
        assert store.read("a/") == {"2": b"y" * 100_000, "é": b""}
        assert [key for key, _ in store.scan("a/", start="3")] == ["é"]
        assert (store.get("a/1"), store.holds("a/"), store.holds("b")) == (None, True, False)


def test_replacing_clears_its_prefix_alone(tmp_path):
    with Store(tmp_path) as store:
        store.write({"a/1/old": b"1", "a/1/😀": b"2", "a/10/kept": b"3"})
        store.write({"a/1/new": b"4"}, replacing="a/1/")
        assert store.read("a/") == {"1/new": b"4", "10/kept": b"3"}


@pytest.mark.parametrize("read_only", [False, True])
def test_another_format_version_is_refused_and_left_unlocked(tmp_path, read_only):
    with Store(tmp_path) as store:
        assert int(store.get("format")) == FORMAT_VERSION
        store.write({"format": b"%d" % (FORMAT_VERSION + 1)})
    for _ in range(2):
        with pytest.raises(StoreError, match=f"format {FORMAT_VERSION + 1}.*Upgrade"):
            Store(tmp_path, read_only=read_only)


def test_a_reader_sees_what_a_running_writer_has_written(tmp_path):
    with Store(tmp_path) as writer:
        writer.write({"key": b"value"})
        with Store(tmp_path, read_only=True) as reader:
            assert reader.get("key") == b"value"


def test_a_second_process_exits_with_one_line_and_the_first_goes_on(tmp_path):
    (tmp_path / "log.csv").write_text("session,time,item\ns,2014-04-01T12:00:00Z,a\n")
    command = [
        sys.executable,
        "-c",
        "from streams.cli.main import main; main()",
        "replay",
        "log.csv",
        "--state",
        "shop",
    ]
    with Store(tmp_path / "shop") as first:
        second = subprocess.run(command, capture_output=True, text=True)
        first.write({"key": b"value"})
        assert first.get("key") == b"value"
    (line,) = second.stderr.splitlines()
    assert second.returncode == 2
    assert f"shop is in use by process {os.getpid()}" in line
