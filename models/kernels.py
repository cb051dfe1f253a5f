"""How sequential steps are compiled, and the array types they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # One element of a structured array. Inside a kernel its fields are attributes.

_Function = TypeVar("_Function", bound=Callable[..., Any])


# Kernels allocate nothing: callers pass in their output arrays. That lets Numba leave out reference counting, which
# otherwise costs an atomic operation for each array of a NamedTuple at every call.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def kernel(function: _Function) -> _Function:
    """Compile a function for Python to call."""
    return cast(_Function, numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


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
