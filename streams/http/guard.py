"""What every request passes through: the checks of host, origin and token, and refusals as JSON."""

import logging
from collections import Counter
from collections.abc import Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from streams.http.access import EVERYTHING, LOOPBACK_HOST, POST, READ, SESSIONS, STOREFRONT, Access
from streams.http.replies import Refusal, reply

GRANTS = web.RequestKey("grants", frozenset[str])
_DEEDS = {READ: "read recommendations", POST: "post events", SESSIONS: "see sessions"}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Encoding, Content-Type, Idempotency-Key",
    "Access-Control-Max-Age": "7200",
}
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}

logger = logging.getLogger(__name__)


class Guard:
    def __init__(self, access: Access, needs: Mapping[Handler, str | None]) -> None:
        """`needs` names the grant that each handler needs, if any."""
        self._access, self._needs = access, needs
        self.answered = Counter[int]()  # by status

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        try:
            self._check_site(request, origin)
            if request.method == "OPTIONS" and origin in self._access.origins:
                response: web.StreamResponse = web.Response(status=204, headers=_PREFLIGHT)
            else:
                if need := self._needs.get(request.match_info.handler):
                    request[GRANTS] = self._check_grant(request, origin, need)
                response = await handler(request)
        except Refusal as refusal:
            response = reply({"error": str(refusal)}, refusal.status)
            response.headers.update(_HEADERS_OF_STATUS.get(refusal.status, {}))
        except web.HTTPClientError as error:
            response = reply({"error": f"{error.reason}. /openapi.json lists the routes."}, error.status)
            response.headers.update({name: value for name, value in error.headers.items() if name == "Allow"})
        except Exception:
            logger.exception("Failed to answer %s %s", request.method, request.raw_path)
            response = reply({"error": "The server failed, and has logged why."}, 500)
        self.answered[response.status] += 1
        return response

    async def share(self, request: web.Request, response: web.StreamResponse) -> None:
        """Let a listed origin read the response."""
        if (origin := request.headers.get("Origin")) in self._access.origins:
            response.headers.update({"Access-Control-Allow-Origin": origin, "Vary": "Origin"})

    def _check_site(self, request: web.Request, origin: str | None) -> None:
        host = request.headers.get("Host", "")
        # Another site can point its own name at this machine, and its pages would then count as this server's.
        if not (self._access.needs_token or LOOPBACK_HOST.fullmatch(host)):
            raise Refusal(403, "Without a token, this server answers only as localhost, 127.0.0.1 or [::1].")
        if origin and origin not in self._access.origins and origin.partition("://")[2] != host:
            raise Refusal(403, "Pages of this origin may not call the server. --allow-origin lists those that may.")

    def _check_grant(self, request: web.Request, origin: str | None, need: str) -> frozenset[str]:
        grants: frozenset[str] | None = STOREFRONT if origin in self._access.origins else EVERYTHING
        if self._access.needs_token:
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            grants = self._access.grants_of(token.strip()) if scheme.lower() == "bearer" else None
        if grants is None:
            raise Refusal(401, "Send a valid token, as `Authorization: Bearer TOKEN`.")
        require(grants, need)
        return grants


def require(grants: frozenset[str], need: str) -> None:
    if need not in grants:
        raise Refusal(403, f"This needs a token that may {_DEEDS[need]}.")
