"""The options of the commands that talk to Kafka."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from streams.cli.options import Parsed, group_of, setting
from streams.errors import InputError
from streams.kafka.connection import Connection
from streams.kafka.topics import Topics

PASSWORD_VARIABLE = "CLICKWAKE_SASL_PASSWORD"
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_DEFAULTS = Topics()


def _addresses(text: str) -> str:
    for address in text.split(","):
        found = re.fullmatch(r"\s*(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})\s*", address)
        if not found or not 0 < int(found[1]) < 65_536:
            # The text is not repeated: it could be a URL with a password in it.
            raise ValueError("write it as HOST:PORT, or several with commas between")
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,200}", text, re.ASCII) or not text.strip("."):
        raise ValueError(f"{text!r} is not a Kafka name: up to 200 letters, digits, dots, hyphens and underscores")
    return text


NAME = Parsed(_name)

_broker_option = partial(
    setting, "--broker", type=Parsed(_addresses), metavar="HOST:PORT", help="Commas separate several."
)
_security_options = group_of(
    setting("--tls/--no-tls", default=None, help="Default: on if any other TLS or SASL option is given."),
    setting("--tls-ca", type=_FILE, help="The authorities to trust, in place of the system's."),
    setting("--tls-cert", type=_FILE, help="The client's certificate."),
    setting("--tls-key", type=_FILE, help="Its key, unless that is in the same file."),
    setting("--sasl-mechanism", type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], case_sensitive=False)),
    setting("--sasl-username"),
    setting("--sasl-password-file", type=_FILE, help=f"Or put the password in {PASSWORD_VARIABLE}."),
)
connection_options = group_of(_broker_option(required=True), _security_options)
optional_connection_options = group_of(_broker_option(), _security_options)
prefix_option = setting("--prefix", type=NAME, default=_DEFAULTS.prefix, help="Names the group and its topics.")
input_topic_options = group_of(
    setting("--clicks-topic", type=NAME, default=_DEFAULTS.clicks),
    setting("--buys-topic", type=NAME, default=_DEFAULTS.buys),
)
items_topic_option = setting("--items-topic", type=NAME, default=_DEFAULTS.items, help="The catalogue, if it exists.")


def connection_from(options: dict[str, Any]) -> Connection:
    names = ("tls_ca", "tls_cert", "tls_key", "sasl_mechanism", "sasl_username")
    given = {name: options[name] for name in names}
    password_file = options["sasl_password_file"]
    password = _password_in(password_file) if password_file else os.environ.get(PASSWORD_VARIABLE)
    if given["tls_key"] and not given["tls_cert"]:
        raise click.UsageError("--tls-key needs --tls-cert.")
    if options["tls"] is False and (given["tls_ca"] or given["tls_cert"]):
        raise click.UsageError("With --no-tls, --tls-ca and --tls-cert would protect nothing.")
    if (given["sasl_mechanism"] or given["sasl_username"] or password_file) and not (
        given["sasl_mechanism"] and given["sasl_username"] and password
    ):
        raise click.UsageError(
            f"SASL needs --sasl-mechanism, --sasl-username, and --sasl-password-file or {PASSWORD_VARIABLE}."
        )
    tls = any(given.values()) if options["tls"] is None else options["tls"]
    return Connection(options["broker"], tls, sasl_password=password, **given)


def _password_in(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        # The error's own text quotes a byte of the password.
        raise click.UsageError(f"--sasl-password-file {path} is not text in UTF-8.") from None


def topics_from(options: dict[str, Any]) -> Topics:
    prefix, items = options.get("prefix", _DEFAULTS.prefix), options.get("items_topic", _DEFAULTS.items)
    return Topics(prefix, options["clicks_topic"], options["buys_topic"], items)


@contextmanager
def explaining_kafka_errors(connection: Connection) -> Iterator[None]:
    from streams.kafka.failures import KAFKA_ERRORS

    try:
        yield
    except (*KAFKA_ERRORS, TimeoutError) as error:
        cause = error.__cause__ or error
        # Each client has its own classes for these, under the same names.
        hint = ". Check this user's ACLs." if "AuthorizationFailed" in type(cause).__name__ else ""
        raise InputError(f"Kafka at {connection.broker} failed: {cause!r}{hint}") from error
