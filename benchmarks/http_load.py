"""A load generator that is light enough to share two cores with the server."""

import asyncio
import re
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.process import BenchmarkError
from models.kernels import Array

_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Timed(NamedTuple):
    due: Array
    delays_ms: Array


def request(path: str, body: bytes = b"") -> bytes:
    start = f"POST {path} HTTP/1.1\r\nContent-Length: {len(body)}" if body else f"GET {path} HTTP/1.1"
    return f"{start}\r\nHost: 127.0.0.1\r\n\r\n".encode() + body


class Client:
    """It opens another connection whenever all are busy, so a slow answer holds back no later request."""

    def __init__(self, port: int) -> None:
        self._port, self._idle = port, list[_Connection]()

    async def ask(self, sent: bytes) -> bytes:
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(sent)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise BenchmarkError(f"{sent[:60]!r} was answered with {body[:300]!r}")
        self._idle.append((reader, writer))
        return body

    async def flat_out(self, requests: Sequence[bytes], connections: int = 4) -> None:
        async def in_turn(some: Iterable[bytes]) -> None:
            for sent in some:
                await self.ask(sent)

        await asyncio.gather(*(in_turn(requests[first::connections]) for first in range(connections)))

    async def steadily(self, requests: Sequence[bytes], a_second: float, *, in_order: bool = False) -> Timed:
        """A delay counts from when its request was due, also if this sender was behind."""
        timed = Timed(time.monotonic() + np.arange(len(requests)) / a_second, np.zeros(len(requests)))

        async def one(number: int) -> None:
            await self.ask(requests[number])
            timed.delays_ms[number] = 1000 * (time.monotonic() - timed.due[number])

        async with asyncio.TaskGroup() as tasks:
            for number, due in enumerate(timed.due.tolist()):
                await asyncio.sleep(due - time.monotonic())
                asking = tasks.create_task(one(number))
                if in_order:
                    await asking
        return timed
