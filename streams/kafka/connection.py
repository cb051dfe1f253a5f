"""How to reach the brokers."""

import ssl
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from streams.errors import InputError


@dataclass(frozen=True)
class Connection:
    broker: str  # one HOST:PORT, or several with commas between
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.broker.split(",")]

    @cached_property
    def tls_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                # Without a password of ours, OpenSSL would ask for one on the terminal.
                context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError as error:
            raise InputError(f"--tls-ca, --tls-cert and --tls-key must be unencrypted PEM files: {error}") from error
        return context

    def client_options(self) -> dict[str, Any]:
        """aiokafka and kafka-python call these by the same names."""
        options: dict[str, Any] = {"bootstrap_servers": self.servers, "client_id": "clickwake"}
        protocol = "SSL" if self.tls else "PLAINTEXT"
        if self.sasl_mechanism:
            protocol = f"SASL_{protocol}"
            options |= {
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.sasl_username,
                "sasl_plain_password": self.sasl_password,
            }
        return options | {"security_protocol": protocol, "ssl_context": self.tls_context}
