"""The dashboard's files, and the requests that its pages make besides the stream."""

import asyncio
from importlib.resources import files
from pathlib import Path

import numpy as np
from aiohttp import web

from models.repeat_buying import by_chance
from streams.http import limits
from streams.http.api import LIST_SIZE, when_ready
from streams.http.backends.backend import Backend
from streams.http.replies import Refusal, parameter, reply
from streams.http.view.records import KINDS, Recommendations

_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_FILES["plotly.min.js"] = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
_HEADERS = {
    # Plotly writes style elements.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_FOUND_SHOWN, _LONGEST_SEARCH, _POINTS_OF_A_CURVE = 50, 600, 100


async def static_file(request: web.Request) -> web.FileResponse:
    if path := _FILES.get(request.match_info.get("name", "index.html")):
        return web.FileResponse(path, headers=_HEADERS)
    raise Refusal(404, "The dashboard has no such file.")


class Dashboard:
    """Ids come in the query here, because a browser would resolve an id such as `..` in a path."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._view = backend, backend.view
        # A search reads every title, and an explanation runs the model.
        self._one_at_a_time = asyncio.Lock()

    async def search(self, request: web.Request) -> web.Response:
        items, text = when_ready(self._view).items, parameter(request, "q") or ""
        if len(text) > _LONGEST_SEARCH:
            raise Refusal(400, f"A search has at most {_LONGEST_SEARCH} characters.")
        popular = [entry.item for entry in self._view.trending.latest()[2].items]
        async with self._one_at_a_time:
            found = await asyncio.to_thread(items.search, text, _FOUND_SHOWN + 1, popular)
        rows = [
            {
                "item": item,
                "entry": items.shown_entry(item),
                "listed": len(items.recommendations(item, "viewed", limits.LIST_SIZE).items),
            }
            for item in found[:_FOUND_SHOWN]
        ]
        return reply({"items": rows, "more": len(found) > _FOUND_SHOWN})

    async def item(self, request: web.Request) -> web.Response:
        items, item = when_ready(self._view).items, parameter(request, "id") or ""
        records = [items.recommendations(item, kind, limits.LIST_SIZE) for kind in KINDS]
        lists: dict[str, object] = {
            record.kind: {"record": record, "expected": _expected(record)} for record in records
        }
        return reply({"item": item, "entry": items.shown_entry(item), **lists})

    async def session(self, request: web.Request) -> web.Response:
        view, session = when_ready(self._view), parameter(request, "id") or ""
        if not (visit := view.visits.open.get(session) or view.visits.closed.get(session)):
            return reply(None)
        async with self._one_at_a_time:
            explanation = await asyncio.to_thread(self._backend.explain, visit)
        return reply(
            {
                "closed": session not in view.visits.open,
                "scores": visit.scores,
                "titles": [view.items.entry(score.item).title for score in visit.scores],
                "reasons": explanation["reasons"] if explanation else [],
                "next": view.items.next_clicks(visit.trail, LIST_SIZE // 2, unseen=True),
            }
        )


def _expected(record: Recommendations) -> dict[str, list[float]] | None:
    """How many neighbours chance would give each count."""
    if record.q is None or not record.histogram:
        return None
    counts = np.unique(np.geomspace(1, record.histogram[-1].count, _POINTS_OF_A_CURVE).round().astype(np.int64))
    return {"counts": counts.tolist(), "items": by_chance(record.n, record.q, counts)[0].tolist()}
