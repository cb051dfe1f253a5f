"""Where the server listens, and who may do what."""

import hashlib
import ipaddress
import re
import socket
from dataclasses import dataclass, field
from functools import cached_property

from streams.errors import InputError

READ, POST, SESSIONS = "read", "post", "sessions"
EVERYTHING, STOREFRONT = frozenset({READ, POST, SESSIONS}), frozenset({READ, POST})
TOKEN_VARIABLE = "CLICKWAKE_TOKEN"
LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    port: int = 0  # any free one
    token: str | None = field(default=None, repr=False)
    read_token: str | None = field(default=None, repr=False)
    post_token: str | None = field(default=None, repr=False)
    origins: frozenset[str] = frozenset()

    @cached_property
    def needs_token(self) -> bool:
        return bool(self.token or self.read_token or self.post_token)

    def grants_of(self, token: str) -> frozenset[str] | None:
        # Looking up a digest tells nothing of the token by how long it takes.
        return self._grants.get(_digest(token))

    def listen(self) -> socket.socket:
        try:
            family, *_, address = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)[0]
            if not (self.needs_token or ipaddress.ip_address(address[0]).is_loopback):
                raise InputError(
                    f"Other machines could reach {self.host}, so it needs a token. Set {TOKEN_VARIABLE} or "
                    "--token-file; `openssl rand -hex 24` makes one."
                )
            return socket.create_server(address, family=family, backlog=1024)
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot listen on {self.host}:{self.port}: {error}. Check --host and --port.") from error

    @cached_property
    def _grants(self) -> dict[bytes, frozenset[str]]:
        grants: dict[bytes, frozenset[str]] = {}
        for token, granted in ((self.token, EVERYTHING), (self.read_token, {READ}), (self.post_token, {POST})):
            if token:
                grants[_digest(token)] = grants.get(_digest(token), frozenset()) | granted
        return grants


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
