"""States of every format version open whole, and a damaged one is refused and left as it is.

`python -m tests.test_stored_states` stores the present version's. An archive is never made again after its release.
"""

import json
import random
import shutil
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest

from state.store import FORMAT_VERSION, Store
from tests.commands import invoke, records, refusal, simulated_log, succeed

STATES = Path(__file__).parent / "states"
EVENTS, STORED_EVENTS = 3600, 3000


def archive_of(version):
    return STATES / f"format-{version}.tar.xz"


def contents():
    """What the state in this folder shows, and what it gives once the rest of its log has been replayed."""
    lists = succeed("recommend", "--all", "--json", "--state", "state")
    open_session = Path("first.csv").read_text().splitlines()[-1].split(",")[0]
    explained = json.loads(succeed("explain", open_session, "--state", "state", "--json"))
    succeed("replay", "rest.csv", "--state", "state", "--out", "out")
    counted = {name: records("out", name) for name in ("pairs", "popularity")}
    counted["sessions"] = [session | {"final_score": None} for session in records("out", "sessions")]
    counted["lists"] = [(r["kind"], r["item"], r["n"], r["items"]) for r in map(json.loads, lists.splitlines())]
    texts = {name: sorted(json.dumps(row, default=str) for row in rows) for name, rows in counted.items()}
    return texts | {"score": round(explained["score"], 4), "model": records("out", "scores")[0]["model"]}


@pytest.fixture
def unpack():
    return lambda version=FORMAT_VERSION: shutil.unpack_archive(archive_of(version), filter="data")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_state_opens_whole(unpack, version):
    unpack(version)
    expected = json.loads(Path("contents.json").read_text())
    assert all(expected.values())
    assert contents() == expected


def files():
    return {path: path.read_bytes() for path in Path("state/rocksdb").iterdir()}


DAMAGES = {
    "deleted": lambda path, _: path.unlink(),
    "cut off": lambda path, data: path.write_bytes(data[: len(data) // 2]),
    "changed": lambda path, data: path.write_bytes(data[: len(data) // 2] + b"damage" + data[len(data) // 2 + 6 :]),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("pattern", ["*.sst", "*.blob", "MANIFEST-*", "CURRENT"])
def test_a_damaged_state_is_refused_with_the_remedy_and_left_untouched(unpack, pattern, damage):
    unpack()
    with Store(Path("state")) as store:
        store.write({"large enough for a blob file": random.Random(1).randbytes(100_000)})
    path = max(Path("state/rocksdb").glob(pattern), key=lambda path: path.stat().st_size)
    DAMAGES[damage](path, path.read_bytes())
    before = files()
    assert "Restore a copy" in refusal("replay", "rest.csv", "--state", "state")
    assert files() == before


def test_other_counting_settings_leave_a_state_as_it_was(unpack):
    unpack()
    assert invoke("replay", "rest.csv", "--state", "state", "--gap", "5m").exit_code == 2
    assert contents() == json.loads(Path("contents.json").read_text())


def store_present_version():
    header, *rows = simulated_log(Path("log.csv"), EVENTS).read_text().splitlines(keepends=True)
    Path("first.csv").write_text("".join([header, *rows[:STORED_EVENTS]]))
    Path("rest.csv").write_text("".join([header, *rows[STORED_EVENTS:]]))
    succeed("replay", "first.csv", "--state", "state", "--keep-open")
    # It names the machine and its paths.
    Path("state/rocksdb/LOG").unlink()
    with tarfile.open(archive_of(FORMAT_VERSION), "w:xz") as archive:
        for name in ("state", "first.csv", "rest.csv"):
            archive.add(name)
        Path("contents.json").write_text(json.dumps(contents()))
        archive.add("contents.json")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        store_present_version()
