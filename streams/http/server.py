"""The routes, what each needs to be granted, and the server's life."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest

from streams.http import limits
from streams.http.access import POST, READ, SESSIONS, Access
from streams.http.api import Api
from streams.http.backends.backend import Backend, until_one_ends
from streams.http.dashboard import Dashboard, static_file
from streams.http.description import description
from streams.http.guard import Guard
from streams.http.metrics import ServerCollector
from streams.http.replies import reply
from streams.http.stream import Stream

# By default a part of a path may hold neither a slash nor a brace, and an id may hold anything.
_ANY_TEXT = r"[\s\S]+"
_SHUTDOWN_S = 5


def serve(backend: Backend, access: Access, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Returns after SIGTERM or SIGINT. `announce` is given the address."""
    # A thread that searches or explains must hand the interpreter back to the requests quickly.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    asyncio.run(_serve(backend, access, listener, announce))


async def _serve(backend: Backend, access: Access, listener: socket.socket, announce: Callable[[str], None]) -> None:
    stopping, stream = asyncio.Event(), Stream(backend.view)
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
    runner = web.AppRunner(_application(backend, access, stream), access_log=None, shutdown_timeout=_SHUTDOWN_S)
    await runner.setup()
    await web.SockSite(runner, listener, backlog=1024).start()
    host, port = listener.getsockname()[:2]
    announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    working = asyncio.create_task(backend.run())
    try:
        await until_one_ends(asyncio.shield(working), stream.run(), stopping.wait())
    finally:
        stream.end()
        # The posts that are under way still get their commit.
        await runner.cleanup()
        working.cancel()
        await asyncio.wait([working])


def _application(backend: Backend, access: Access, stream: Stream) -> web.Application:
    api, dashboard, registry = Api(backend), Dashboard(backend), CollectorRegistry()

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def openapi(_: web.Request) -> web.Response:
        return reply(description())

    routes: list[tuple[str, str, Handler, str | None]] = [
        ("GET", f"/v1/items/{{item:{_ANY_TEXT}}}/recommendations", api.recommendations, READ),
        ("GET", "/v1/next", api.next, READ),
        ("GET", "/v1/trending", api.trending, READ),
        ("GET", f"/v1/sessions/{{session:{_ANY_TEXT}}}", api.session, SESSIONS),
        ("POST", "/v1/events", api.events, POST),
        ("GET", "/v1/stream", stream.handle, SESSIONS),
        ("GET", "/dashboard/search", dashboard.search, READ),
        ("GET", "/dashboard/item", dashboard.item, READ),
        ("GET", "/dashboard/session", dashboard.session, SESSIONS),
        ("GET", "/metrics", metrics, READ),
        ("GET", "/healthz", api.health, None),
        ("GET", "/readyz", api.readiness, None),
        ("GET", "/openapi.json", openapi, None),
        ("GET", "/static/{name}", static_file, None),
        ("GET", "/", static_file, None),
    ]
    guard = Guard(access, {handler: need for _, _, handler, need in routes})
    registry.register(ServerCollector(backend.view, stream, guard.answered))
    ProcessCollector(registry=registry)
    application = web.Application(middlewares=[guard.middleware], client_max_size=limits.BODY_BYTES)
    application.on_response_prepare.extend([guard.share] if access.origins else [])
    for method, path, handler, _ in routes:
        application.router.add_route(method, path, handler)
    for path, probe in (("/healthz", api.health), ("/readyz", api.readiness)):
        application.router.add_head(path, probe)
    return application
