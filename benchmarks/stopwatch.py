"""Run a command, then write its seconds, CPU seconds and peak bytes to a file: `stopwatch.py FILE COMMAND...`.

This is a small process of its own because a child's peak memory starts from its parent's.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[2:])
    seconds = time.perf_counter() - started
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss if sys.platform == "darwin" else usage.ru_maxrss * 1024
    Path(sys.argv[1]).write_text(f"{seconds} {usage.ru_utime + usage.ru_stime} {peak}")
    sys.exit(status)
