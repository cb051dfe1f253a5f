"""The options of the commands that serve HTTP."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from streams.cli.options import FILE, Parsed, group_of, setting
from streams.http.access import TOKEN_VARIABLE, Access

_TOKENS = {"token": "do everything", "read_token": "read lists and metrics", "post_token": "post events"}
_SHORTEST_TOKEN, _HIGHEST_SPEED = 16, 10**9
_PORT = click.IntRange(0, 65_535)


def _origin(text: str) -> str:
    """As a browser sends it.

    >>> _origin("https://Shop.example:443/")
    'https://shop.example'
    """
    found = re.fullmatch(r"(https?)://([a-z\d.-]+|\[[\da-f:]+\])(:\d+)?/?", text.strip().lower())
    if not found:
        raise ValueError(f"{text!r} is not an origin such as https://shop.example")
    scheme, host, port = found.groups("")
    return f"{scheme}://{host}{'' if port == {'http': ':80', 'https': ':443'}[scheme] else port}"


def _speed(text: str) -> float:
    if not 0 < (speed := float(text)) <= _HIGHEST_SPEED:
        raise ValueError(f"it must be above 0 and at most {_HIGHEST_SPEED:,}")
    return speed


def _token_option(name: str, may: str) -> Callable[[Any], Any]:
    description = f"A token that may {may}. Or put it in CLICKWAKE_{name.upper()}."
    return setting(f"--{name.replace('_', '-')}-file", type=FILE, help=description)


speed_option = click.option(
    "--speed", type=Parsed(_speed), default=60, metavar="X", help="How much faster than real time. Default: 60."
)
free_port_option = click.option("--port", type=_PORT, default=0, help="Of the dashboard. Default: any free one.")
access_options = group_of(
    setting("--host", default=Access.host, help=f"Any address but loopback needs {TOKEN_VARIABLE} or another token."),
    setting("--port", type=_PORT, default=8000, help="0 takes any free one."),
    *(_token_option(name, may) for name, may in _TOKENS.items()),
    setting("--allow-origin", type=Parsed(_origin), multiple=True, help="A site whose pages may call. Repeatable."),
)


def access_from(options: dict[str, Any]) -> Access:
    tokens = {name: _token(name, options[f"{name}_file"]) for name in _TOKENS}
    if tokens["token"] and tokens["token"] in (tokens["read_token"], tokens["post_token"]):
        raise click.UsageError("A storefront's token must differ from the one that may see sessions.")
    return Access(options["host"], options["port"], origins=frozenset(options["allow_origin"]), **tokens)


def _token(name: str, file: Path | None) -> str | None:
    variable = f"CLICKWAKE_{name.upper()}"
    token = (file.read_text("utf-8-sig", errors="replace") if file else os.environ.get(variable, "")).strip()
    if (file or token) and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", token):
        raise click.UsageError(
            f"{file or variable} must hold at least {_SHORTEST_TOKEN} ASCII characters, without spaces. "
            "`openssl rand -hex 24` makes a token."
        )
    return token or None
