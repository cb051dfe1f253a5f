"""How sequential steps are compiled, and the array types they take."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # One element of a structured array. Inside a kernel its fields are attributes.

_Function = TypeVar("_Function", bound=Callable[..., Any])


# Kernels allocate nothing: callers pass in their output arrays. That lets Numba leave out reference counting, which
# otherwise costs an atomic operation for each array of a NamedTuple at every call.
_OPTIONS = {"error_model": "numpy", "_nrt": False}

# Numba's cache looks only at a kernel's own file, and would outlive an upgrade of the functions and constants that it
# takes from these packages. So their digest is part of its name.
_SOURCES = sorted(
    path for package in ("models", "state") for path in Path(__file__).parents[1].glob(f"{package}/**/*.py")
)
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]

# Numba would register its last types at the first call of a kernel, and crash another thread that is looking one up.
cpu_target.target_context.refresh()


def kernel(function: _Function) -> _Function:
    """Compile a function for Python to call."""
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    # Where neither the install folder nor the user's cache can be written, each process compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(_Function, compiled)


def subkernel(function: _Function) -> _Function:
    """Compile a function into the kernels that call it. It needs no wrapper, which is the slowest part to compile."""
    return cast(_Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def view_subkernel(function: _Function) -> _Function:
    """One that returns part of an array, which without reference counts needs Numba's own inlining."""
    return cast(_Function, numba.njit(inline="always")(function))


def offsets_of(lengths: Array) -> Array:
    """Where each of several packed lists starts, and where the last one ends.

    >>> offsets_of(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
