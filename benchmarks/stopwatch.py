"""Run a command, then write its seconds and peak memory in bytes to a file: `stopwatch.py FILE COMMAND...`.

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
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    Path(sys.argv[1]).write_text(f"{seconds} {peak if sys.platform == 'darwin' else peak * 1024}")
    sys.exit(status)
