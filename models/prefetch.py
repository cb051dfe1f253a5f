"""Asks the processor for memory that a kernel will soon need. It never faults, and changes no result."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from models.kernels import Array, subkernel

_CACHE_LINE_BYTES = 64
_FOR_WRITING, _KEEP_CLOSE, _AS_DATA = 1, 3, 1


@subkernel
def prefetch(array: Array, index: int) -> None:
    _prefetch(array.ctypes.data + index * array.strides[0])


@subkernel
def prefetch_row(array: Array, row: int) -> None:
    for offset in range(0, array.strides[0], _CACHE_LINE_BYTES):
        _prefetch(array.ctypes.data + row * array.strides[0] + offset)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing: Any, _address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        hints = [cgutils.int32_t(hint) for hint in (_FOR_WRITING, _KEEP_CLOSE, _AS_DATA)]
        kind = cgutils.ir.FunctionType(cgutils.ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *hints])

    return types.void(types.int64), generate
