"""Server-sent events: one overview a second, made once for all clients."""

import asyncio
import socket
from contextlib import suppress

import msgspec
from aiohttp import web

from streams.http import limits
from streams.http.overview import overview
from streams.http.replies import Refusal
from streams.http.view.view import View

INTERVAL_S = 1.0
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
# The system's own buffer would hide a client that has stopped reading for many minutes.
_BUFFER_BYTES = 64 * 1024


class Stream:
    def __init__(self, view: View) -> None:
        self._view = view
        self.clients = 0
        self._latest: bytes | None = None
        self._next: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        while True:
            if not self._view.starting:
                self._view.activity.sample()
            self._latest = None
            if self.clients:
                self._latest = await self._event()
                sent, self._next = self._next, asyncio.get_running_loop().create_future()
                sent.set_result(self._latest)
            await asyncio.sleep(INTERVAL_S / 4 if self._view.starting else INTERVAL_S)

    def end(self) -> None:
        self._next.set_result(None)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        """A client gets the latest overview when it is ready for one, so nothing queues up for it."""
        if self.clients >= limits.STREAM_CLIENTS:
            raise Refusal(429, f"The stream has {limits.STREAM_CLIENTS} clients already, which is its limit.")
        response = web.StreamResponse(headers=_HEADERS)
        self.clients += 1
        try:
            with suppress(ConnectionError):
                await self._send(request, response)
        finally:
            self.clients -= 1
        return response

    async def _send(self, request: web.Request, response: web.StreamResponse) -> None:
        if not (transport := request.transport):
            return
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        await response.prepare(request)
        event: bytes | None = self._latest or await self._event()
        while event:
            try:
                await asyncio.wait_for(response.write(event), limits.STREAM_PATIENCE_S)
            except TimeoutError:
                transport.abort()
                return
            event = await asyncio.shield(self._next)

    async def _event(self) -> bytes:
        return b"event: overview\ndata: %b\n\n" % msgspec.json.encode(await overview(self._view))
