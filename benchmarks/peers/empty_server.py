"""The cheapest answer that aiohttp can give, as the yardstick for a request's CPU time."""

import socket

from aiohttp import web


async def nothing(_: web.Request) -> web.Response:
    return web.Response()


if __name__ == "__main__":
    application, listener = web.Application(), socket.create_server(("127.0.0.1", 0))
    application.router.add_get("/", nothing)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(application, sock=listener, access_log=None, print=None)
