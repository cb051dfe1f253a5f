"""The wheel holds the whole product, and runs without the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.commands import simulated_log, succeed
from tests.conftest import ROOT

PACKAGES = ("models", "state", "streams")


def files_in(folder):
    found = (path for package in PACKAGES for path in (folder / package).rglob("*"))
    return {path.relative_to(folder) for path in found if path.is_file() and "__pycache__" not in path.parts}


def test_the_wheel_has_every_file_and_its_command_reads_a_log(tmp_path, monkeypatch):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", source], check=True)
    subprocess.run(
        [*pip, "install", *offline, "--no-compile", "--target", installed, *Path().glob("*.whl")], check=True
    )
    assert files_in(installed) == files_in(ROOT)

    monkeypatch.setenv("PYTHONPATH", str(installed))
    found = subprocess.check_output([sys.executable, "-c", "import streams; print(streams.__file__)"], text=True)
    assert found.startswith(str(installed))
    log = simulated_log(tmp_path / "log.csv", 100)
    assert subprocess.check_output([installed / "bin" / "clickwake", "inspect", log], text=True) == succeed(
        "inspect", log
    )
