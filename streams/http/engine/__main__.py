"""Started by the server, with the number of a socket to it."""

import os
import signal
import socket
import sys

from streams.errors import InputError
from streams.http.engine.link import Link
from streams.http.engine.messages import Failed, Job, TakePosts
from streams.runtime import tune_process


def _work(job: Job, link: Link) -> None:
    if isinstance(job, TakePosts):
        # A commit is small, and Polars would spend longer waking its threads than they would save.
        os.environ.setdefault("POLARS_MAX_THREADS", "1")
        from streams.http.engine.posting import take_posts

        take_posts(job, link)
    else:
        from streams.http.engine.playback import play

        play(job, link)


if __name__ == "__main__":
    # A service manager signals every process, and this one has to outlast the requests that are under way.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    tune_process()
    server = Link(socket.socket(fileno=int(sys.argv[1])))
    try:
        _work(server.receive(), server)
    except (InputError, ModuleNotFoundError, OSError) as error:
        server.send(Failed(str(error)))
