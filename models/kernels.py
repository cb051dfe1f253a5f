"""How sequential steps are compiled, and the array types they take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # One element of a structured array. Inside a kernel its fields are attributes.

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function that allocates nothing: callers pass in its output arrays.

    That lets Numba leave out reference counting, which otherwise costs an atomic operation for each array of a
    NamedTuple at every call. Inlining spares such calls from passing every field of every array.
    """
    compile_it = numba.njit(cache=True, nogil=True, error_model="numpy", forceinline=True, _nrt=False)
    return cast(_Function, compile_it(function))


def view_kernel(function: _Function) -> _Function:
    """A helper of kernels that returns part of an array, which without reference counts only inlined code can do."""
    return cast(_Function, numba.njit(inline="always")(function))


def offsets_of(lengths: Array) -> Array:
    """Where each of several packed lists starts, and where the last one ends.

    >>> offsets_of(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
