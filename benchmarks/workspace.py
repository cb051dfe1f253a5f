"""The benchmarks' working files, all under .bench/."""

import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.process import measure
from benchmarks.report import progress
from streams.simulation import write_log

PROJECT = Path(__file__).resolve().parent.parent
WORKSPACE = PROJECT / ".bench"
PEERS = PROJECT / "benchmarks" / "peers"
SEED = 1

# Long enough to close sessions, train a model and cross a day, so that every Numba kernel gets compiled.
WARM_UP_EVENTS = 250_000


@contextmanager
def scratch() -> Iterator[Path]:
    WORKSPACE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORKSPACE) as folder:
        yield Path(folder)


@contextmanager
def simulated_log(events: int) -> Iterator[Path]:
    """Every log has the same seed, so a shorter one is the start of a longer one."""
    with scratch() as folder:
        write_log(folder / "shop.csv", events, SEED)
        yield folder / "shop.csv"


def peers_python() -> Path:
    """The peers have an environment of their own, made again whenever their requirements or Python change."""
    environment, requirements = WORKSPACE / "peers", PEERS / "requirements.txt"
    python, stamp = environment / "bin" / "python", environment / "installed.txt"
    wanted = f"{sys.version}\n{requirements.read_text()}"
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
        progress("Installing the peers")
        venv.create(environment, clear=True, symlinks=True, with_pip=True)
        measure(environment, python, "-m", "pip", "install", "--quiet", "--requirement", requirements)
        stamp.write_text(wanted)
    return python
