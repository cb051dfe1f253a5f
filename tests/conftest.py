import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("CLICKWAKE_DATA", ROOT.parent / "shared" / "data")).resolve()
NOT_SETTINGS = ("CLICKWAKE_DATA", "CLICKWAKE_TEST_BROKER")

# The first example of a run can take as long as compiling the kernels does.
settings.register_profile(
    "clickwake", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("clickwake")


def pytest_sessionstart(session):
    """Compile the kernels once and on two cores, instead of in every worker of pytest-xdist at the same time."""
    if session.config.getoption("numprocesses", None):
        calls = ("w.warm_up_sessions(w.Settings())", "[step() for step in w.SHARED_STEPS]")
        commands = ([sys.executable, "-c", f"import streams.http.warm_up as w; {call}"] for call in calls)
        for process in list(map(subprocess.Popen, commands)):
            process.wait()


@pytest.fixture(scope="session", autouse=True)
def _without_the_developers_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("CLICKWAKE_") and name not in NOT_SETTINGS:
                patch.delenv(name)
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(autouse=True)
def _in_its_own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    """The folder of real logs, whose licences keep them out of the repository."""
    if not DATA.is_dir():
        pytest.skip(f"no real logs in {DATA}; set CLICKWAKE_DATA to their folder")
    return DATA
