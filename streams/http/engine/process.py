"""Starting the engine. This imports nothing heavy, so that the two processes load side by side."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from streams.http.engine.messages import Job, framed


@contextmanager
def running_engine(job: Job) -> Iterator[socket.socket]:
    """Gives the socket to it. The engine ends when that closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.set_inheritable(True)
        # Without -P, a directory named `state` or `models` here would be imported.
        command = [sys.executable, "-P", "-m", "streams.http.engine", str(theirs.fileno())]
        # It is out of reach of Ctrl-C, and has our open files, since a log can be a pipe.
        engine = subprocess.Popen(command, close_fds=False, process_group=0)
    try:
        with ours:
            ours.sendall(framed(job))
            yield ours
    finally:
        engine.wait()
