"""The engine's end of its socket to the server."""

import os
import pickle
import queue
import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from streams.http.engine.messages import LENGTH, Records, framed

# The server answers requests between two messages, so each must be quick to take in.
RECORDS_AT_ONCE = 250


class Link:
    def __init__(self, server: socket.socket) -> None:
        self._server, self._inbox = server, queue.SimpleQueue[Any]()
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self, timeout_s: float | None = None) -> Any:
        """None if nothing came in time."""
        with suppress(queue.Empty):
            return self._inbox.get(timeout=timeout_s)
        return None

    def send(self, message: object) -> None:
        # If the server has gone, `_listen` is about to end this process.
        with suppress(ConnectionError):
            self._server.sendall(framed(message))

    def publish(self, topic: str, values: Sequence[bytes | None], keys: Sequence[str] = ()) -> None:
        for start in range(0, len(values), RECORDS_AT_ONCE):
            some = slice(start, start + RECORDS_AT_ONCE)
            self.send(Records(topic, keys[some], values[some]))

    def publish_keyed(self, topic: str, records: Mapping[str, bytes | None]) -> None:
        self.publish(topic, list(records.values()), list(records))

    def _listen(self) -> None:
        """The engine ends with its server, however that ended. What has been acknowledged is on disk already."""
        with suppress(ConnectionError, EOFError, pickle.UnpicklingError), self._server.makefile("rb") as stream:
            while len(header := stream.read(LENGTH.size)) == LENGTH.size:
                self._inbox.put(pickle.loads(stream.read(*LENGTH.unpack(header))))
        os._exit(0)
