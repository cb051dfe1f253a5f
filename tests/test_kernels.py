"""Compiled kernels are never stale, need no writable folder, and may first be called from any thread."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT

KERNEL = """
from models.kernels import kernel
from state.limits import LIMIT

@kernel
def limit():
    return LIMIT
"""


def compiled_limit(value, **environment):
    """The kernel's answer, and whether it came from the cache."""
    shutil.copytree(ROOT / "models", "models", dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    Path("state").mkdir(exist_ok=True)
    for name, text in {"__init__": "", "limits": f"LIMIT = {value}", "example": KERNEL}.items():
        Path("state", f"{name}.py").write_text(text)
    program = "from state.example import limit; print(limit(), bool(limit.stats.cache_hits))"
    return subprocess.check_output(
        [sys.executable, "-B", "-c", program], text=True, env=os.environ | environment
    ).split()


def test_a_change_in_another_file_reaches_a_cached_kernel():
    assert [compiled_limit(value) for value in (1, 1, 2)] == [["1", "False"], ["1", "True"], ["2", "False"]]


def test_a_kernel_runs_where_no_cache_can_be_written():
    Path("file").touch()
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "file/cache"}
    assert compiled_limit(3, **nowhere) == ["3", "False"]


def test_the_first_call_of_a_kernel_registers_no_type():
    program = (
        "from numba.core.typing.typeof import typeof_impl as types; from state import texts; import pyarrow as pa;"
        "before = len(types.registry); texts.shards_of(pa.array(['a'], texts.TEXT), 2);"
        "print(len(types.registry) - before)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"
