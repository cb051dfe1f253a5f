"""Settings of the interpreter and its libraries, for a process that is Clickwake's alone."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # glibc's malloc.h


def tune_process() -> None:
    """Before NumPy and Arrow are imported."""
    # Nothing here multiplies matrices, and the idle threads of two OpenBLAS copies spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and fetches make objects by the ten thousand, and the collector would walk them again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if sys.platform == "linux":
        # With one heap for all threads and libraries, a batch reuses the last one's pages, and faults none in.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        for option, value in ((_M_TRIM_THRESHOLD, 1 << 28), (_M_MMAP_THRESHOLD, 1 << 25), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
