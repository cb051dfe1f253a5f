import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from streams.cli.main import main
from tests.commands import refusal, write_events
from tests.driving import NOON
from tests.reference import Event

HEAVY = {"aiokafka", "faust", "kafka", "numba", "numpy", "polars", "pyarrow", "rocksdict", "scipy", "xgboost"}


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_imports_no_heavy_library(command):
    program = "import sys; from streams.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    arguments = [sys.executable, "-c", program, *command.split(), "--help"]
    words = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split()
    assert words[0] == "Usage:"
    assert "click" in words
    assert HEAVY.isdisjoint(words[words.index("builtins") :])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name at least one file"),
        ("missing.csv", "does not exist"),
        ("empty.csv", "no events in empty.csv"),
        ("header.csv", "no events in header.csv"),
        ("picture.png", "has no header"),
        ("cut.csv.gz", "cut.csv.gz cannot be read"),
        ("plain.csv.gz", "plain.csv.gz cannot be read"),
        ("log.csv --keep-open", "needs --state"),
        ("log.csv --gap 30", "not a duration"),
        ("log.csv --window 36h", "whole days"),
        ("log.csv --timezone Mars", "not a time zone"),
        ("log.csv --type view", "NAME=click"),
        ("log.csv --encoding klingon", "not an encoding"),
        ("log.csv --encoding utf-16", "log.csv cannot be read"),
        ("log.csv --time-format %H", "--time-format"),
        ("slashes.csv --time-format %Q", "--time-format"),
        ("log.csv --out log.csv/out", "log.csv/out"),
        ("log.csv --state log.csv/state", "log.csv/state"),
    ],
)
def test_a_usage_or_input_error_exits_2_and_names_its_cause(arguments, message):
    log = write_events("log.csv", [Event("s", NOON, "a")]).read_bytes()
    Path("empty.csv").touch()
    Path("slashes.csv").write_text("session,time,item\ns,4/1/14 3:02,a\n")
    Path("header.csv").write_text("session,time,item")
    Path("picture.png").write_bytes(b"\x89PNG\r\n" + bytes(range(256)))
    Path("cut.csv.gz").write_bytes(gzip.compress(log)[:-12])
    Path("plain.csv.gz").write_bytes(log)
    assert message in refusal("replay", *arguments.split())


@pytest.mark.parametrize("command", ["recommend", "explain", "report --out page.html --item"])
def test_an_id_that_is_not_utf_8_is_refused(command):
    assert "utf-8" in refusal(*command.split(), "caf\udce9", "--state", "state")
