"""The OpenAPI description of the API."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from streams.http import limits
from streams.http.answers import Error, NextItems, Posted, Probe, Trends
from streams.http.api import LIST_SIZE, NEXT_SIZE
from streams.http.view.records import KINDS, Recommendations
from streams.http.view.visits import Score

_Json = dict[str, Any]
_REFERENCE = "#/components/schemas/{name}"
_TEXT, _ID = {"type": "string"}, {"type": "string", "minLength": 1}
_EVENT = {
    "type": "object",
    "description": "Messages in the other formats that Clickwake reads are taken too.",
    "required": ["session", "time"],
    "properties": {
        "session": {"type": ["string", "integer"]},
        "time": {"type": ["string", "number"], "description": "ISO 8601, or epoch seconds, ms or µs."},
        "type": {"type": ["string", "null"], "description": "click (the default), cart, buy, or an alias."},
        **{name: {"type": ["string", "integer", "null"]} for name in ("item", "user", "category")},
        **{name: {"type": ["number", "string", "null"]} for name in ("price", "quantity")},
    },
    "examples": [{"session": "s-81", "time": "2014-04-01T03:02:21.719Z", "type": "click", "item": "214821026"}],
}
_REFUSALS = {
    400: "A parameter or the body is not valid.",
    401: "The token is missing or wrong.",
    403: "The token, the host name or the origin is not allowed this.",
    404: "No such session is open, or the id is empty.",
    408: "The body came too slowly.",
    409: "The server does not do this in its mode, or the Idempotency-Key came with another body before.",
    413: "The body has too many bytes or events.",
    429: "Too many posts are waiting, or too many clients follow the stream.",
    503: "The server is starting, or could not commit. Try again.",
}


@cache
def description() -> _Json:
    answers = (Error, NextItems, Posted, Probe, Recommendations, Score, Trends)
    _, schemas = msgspec.json.schema_components(answers, ref_template=_REFERENCE)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Clickwake", "version": version("clickwake")},
        "security": [{"token": []}, {}],
        "paths": _reading_paths() | {"/v1/events": {"post": _posting()}} | _operating_paths(),
        "components": {
            "schemas": schemas | {"Event": _EVENT},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _reading_paths() -> _Json:
    clicked = {"type": "array", "items": _TEXT, "maxItems": limits.CLICKED_ITEMS}
    operations = {
        "/v1/items/{item}/recommendations": _operation(
            "An item's lists. An unknown item gets trending suggestions.",
            _json(Recommendations),
            (400, 404),
            _parameter("item", _ID, "Percent-encoded.", "path"),
            _parameter("kind", {"enum": list(KINDS), "default": KINDS[0]}, "Viewed or bought together."),
            _size(LIST_SIZE),
        ),
        "/v1/next": _operation(
            "The likeliest next clicks.",
            _json(NextItems),
            (400, 404, 409),
            _parameter("item", clicked, "The items clicked so far, oldest first."),
            _parameter("session", _TEXT, "An open session, whose clicks come first. It needs the full token."),
            _parameter("unseen", {"type": "boolean", "default": False}, "Leave out the items already clicked."),
            _size(NEXT_SIZE),
        ),
        "/v1/sessions/{session}": _operation(
            "An open session's latest score.",
            _json(Score),
            (404, 409),
            _parameter("session", _ID, "Percent-encoded.", "path"),
        ),
        "/v1/trending": _operation(
            "The most popular and the fastest-rising items.",
            _json(Trends),
            (400,),
            _parameter("day", _TEXT | {"format": "date"}, "The period's last day. Default: the latest."),
            _parameter("days", _count(limits.TRENDING_DAYS), "Default: as many as it takes for enough sessions."),
            _size(LIST_SIZE),
        ),
        "/v1/stream": _operation("An `overview` event every second.", {"text/event-stream": {}}, (429,)),
    }
    return {path: {"get": operation} for path, operation in operations.items()}


def _posting() -> _Json:
    key = _parameter("Idempotency-Key", _ID | {"maxLength": limits.KEY_LENGTH}, "Makes a retry safe.", "header")
    operation = _operation(
        "Send events. They are durable once answered.", _json(Posted), (400, 408, 409, 413, 429), key
    )
    operation["responses"]["422"] = {"description": "Every event was rejected.", "content": _json(Posted)}
    event = {"$ref": _REFERENCE.format(name="Event")}
    events = {"type": "array", "items": event, "maxItems": limits.MESSAGES_IN_A_POST}
    content = {"application/json": {"schema": {"oneOf": [event, events]}}, "application/x-ndjson": {"schema": _TEXT}}
    return operation | {"requestBody": {"required": True, "content": content}}


def _operating_paths() -> _Json:
    without_token = {
        "/healthz": _operation("Whether the server answers.", _json(Probe), ()),
        "/readyz": _operation("Whether it has loaded what it answers from.", _json(Probe), ()),
        "/openapi.json": _operation("This description.", {"application/json": {}}, ()),
        "/": _operation("The dashboard.", {"text/html": {}}, ()),
    }
    paths: _Json = {path: {"get": operation | {"security": []}} for path, operation in without_token.items()}
    return paths | {"/metrics": {"get": _operation("Prometheus metrics.", {"text/plain": {}}, ())}}


def _operation(summary: str, content: _Json, refusals: tuple[int, ...], *parameters: _Json) -> _Json:
    responses = {"200": {"description": "The answer.", "content": content}}
    for status in sorted({*refusals, 401, 403, 503}):
        responses[str(status)] = {"description": _REFUSALS[status], "content": _json(Error)}
    return {"summary": summary, "parameters": list(parameters), "responses": responses}


def _json(answer: type) -> _Json:
    return {"application/json": {"schema": {"$ref": _REFERENCE.format(name=answer.__name__)}}}


def _parameter(name: str, schema: _Json, meaning: str, place: str = "query") -> _Json:
    return {"name": name, "in": place, "required": place == "path", "schema": schema, "description": meaning}


def _count(most: int) -> _Json:
    return {"type": "integer", "minimum": 1, "maximum": most}


def _size(default: int) -> _Json:
    return _parameter("n", _count(limits.LIST_SIZE) | {"default": default}, "The longest list.")
