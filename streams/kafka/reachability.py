"""Whether the brokers can be reached, and in plain words why not."""

import asyncio
import socket
import ssl
import time
from contextlib import closing

from aiokafka import errors as async_errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from streams.errors import InputError
from streams.kafka.connection import Connection

CONNECT_TIMEOUT_S = 8
_REFUSALS = (
    ssl.SSLError,
    async_errors.IllegalSaslStateError,
    async_errors.SaslAuthenticationFailed,
    async_errors.UnsupportedSaslMechanismError,
)

_Address = tuple[str, int]


async def refuse_if_unreachable(connection: Connection) -> None:
    """Both clients retry even a wrong password, and then raise only that they gave up. One connection tells why."""
    given = [(host, port) for host, port, _ in collect_hosts(connection.servers, randomize=False)]
    if advertised := await _brokers_known_to(given, connection, f"Cannot connect to {connection.broker}"):
        names = ",".join(f"{host}:{port}" for host, port in advertised)
        failure = f"{connection.broker} sends its clients on to {names} (its advertised.listeners). Cannot connect"
        await _brokers_known_to(advertised, connection, failure)


async def _brokers_known_to(addresses: list[_Address], connection: Connection, failure: str) -> list[_Address]:
    """Asks the first that answers. A broker that is just starting gets a few seconds."""
    options = {name: value for name, value in connection.client_options().items() if name != "bootstrap_servers"}
    deadline = time.monotonic() + CONNECT_TIMEOUT_S
    while True:
        causes: list[BaseException] = []
        for address in addresses:
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT_S):
                    with closing(await create_conn(*address, **options)) as link:
                        return [(host, port) for _, host, port, *_ in (await link.send(MetadataRequest([]))).brokers]
            except (OSError, ValueError, async_errors.KafkaError) as error:
                causes.append(error.__cause__ if isinstance(error.__cause__, ssl.SSLError) else error)
        refusals = [cause for cause in causes if isinstance(cause, _REFUSALS)]
        if refusals or time.monotonic() > deadline:
            raise InputError(f"{failure}: {_explained((refusals or causes)[0], connection)}")
        await asyncio.sleep(0.5)


def _explained(error: BaseException, connection: Connection) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            reason = error.verify_message.rstrip(".")
            return f"its certificate is not trusted ({reason}). Check --tls-ca and the host name."
        case ssl.SSLError():
            return f"TLS failed ({error.reason}). Check that this port speaks TLS, and --tls-cert if it wants one."
        case async_errors.SaslAuthenticationFailed():
            return f"it refused the SASL user name or password of {connection.sasl_username}."
        case async_errors.UnsupportedSaslMechanismError() | async_errors.IllegalSaslStateError():
            return f"it does not offer SASL {connection.sasl_mechanism} on this port. Check --sasl-mechanism."
        case ConnectionRefusedError():
            return "connection refused. Check the address, and that the broker is running."
        case socket.gaierror():
            return f"the host name does not resolve ({error.strerror})."
        case TimeoutError():
            return f"no answer in {CONNECT_TIMEOUT_S} s. Check the address and the firewall."
        case ConnectionError() | async_errors.KafkaConnectionError():
            # A broker gives no reason to a client that speaks the wrong protocol.
            wishes = ["a client certificate (--tls-cert)", "no TLS (--no-tls)"] if connection.tls else ["TLS (--tls)"]
            wishes += [] if connection.sasl_mechanism else ["SASL (--sasl-mechanism)"]
            return f"it closed the connection. It may want {' or '.join(wishes)}."
    return f"{error}. Check the address, and the TLS and SASL settings."
