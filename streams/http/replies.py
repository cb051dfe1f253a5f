"""Answers and refusals as JSON, and the query parameters that can earn a refusal."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec
from aiohttp import web

_Choice = TypeVar("_Choice", bound=str)
_encode = msgspec.json.Encoder().encode
_HEADERS = {"Content-Type": "application/json", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Refusal(Exception):  # noqa: N818 - most are the client's to cure, and no error here
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def reply(answer: object, status: int = 200) -> web.Response:
    return web.Response(body=_encode(answer), status=status, headers=_HEADERS)


def parameter(request: web.Request, name: str) -> str | None:
    given = request.query.getall(name, ())
    if len(given) > 1:
        raise Refusal(400, f"Give `{name}` only once.")
    return given[0] if given else None


def count_parameter(request: web.Request, name: str, most: int) -> int | None:
    if (text := parameter(request, name)) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
        raise Refusal(400, f"`{name}` must be a whole number from 1 to {most}.")
    return int(text)


def choice_parameter(request: web.Request, name: str, choices: Sequence[_Choice]) -> _Choice:
    """The first choice is the default."""
    if (text := parameter(request, name)) is None:
        return choices[0]
    if text not in choices:
        raise Refusal(400, f"`{name}` must be {' or '.join(choices)}.")
    return choices[choices.index(text)]
