"""Runs `clickwake` in this process, and writes and reads its files."""

import csv
import json
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
from click.testing import CliRunner

from state.store import Store
from streams.cli.main import main
from tests.driving import pairs_of, popularity_of, sessions_of
from tests.reference import EPOCH, Counted, Event


def invoke(*args, env=None):
    return CliRunner().invoke(main, [str(arg) for arg in args], env=env, catch_exceptions=False)


def succeed(*args, env=None):
    """Returns standard output."""
    result = invoke(*args, env=env)
    assert result.exit_code == 0, result.output
    return result.stdout


def refusal(*args, env=None):
    """Returns standard error."""
    result = invoke(*args, env=env)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    assert "Traceback" not in result.stderr
    return result.stderr


def iso(time):
    return (EPOCH + timedelta(microseconds=time)).isoformat().replace("+00:00", "Z")


def write_events(path, events):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [Event._fields, *(e._replace(time=iso(e.time)) for e in events)]
        )
    return Path(path)


def records(out, name):
    return pq.read_table(Path(out, f"{name}.parquet")).to_pylist()


def summary(out):
    return json.loads(Path(out, "summary.json").read_text())


def counted_in(out):
    """Without the rejected rows, which a file holds as text."""
    tables = pairs_of(records(out, "pairs")), popularity_of(records(out, "popularity"))
    return Counted(sessions_of(records(out, "sessions")), *tables, summary(out)["expired"], [])


def outputs(out):
    """Every file of a folder, less what depends on how the work was split into runs."""
    totals = {name: value for name, value in summary(out).items() if name not in ("seconds", "last_replay")}
    tables = {path.name: pq.read_table(path) for path in Path(out).iterdir() if path.name != "summary.json"}
    return tables | {"summary.json": totals}


def stored(state):
    with Store(Path(state), read_only=True) as store:
        return store.read("")


def simulated_log(path, events=12_000):
    """About a week of a small shop: enough for several models, and for lists."""
    succeed("simulate", "--out", path, "--events", events, "--seed", 2, "--items", 500, "--clicks-per-day", 1700)
    return path
