"""The routes that storefronts and scripts call."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import islice

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from streams.events.schema import USER_PREFIX
from streams.http import limits
from streams.http.access import SESSIONS
from streams.http.answers import PopularItem, Posted, Probe, RisingItem, RisingItems, Trends
from streams.http.backends.backend import Backend
from streams.http.guard import GRANTS, require
from streams.http.posts import post_of
from streams.http.replies import Refusal, choice_parameter, count_parameter, parameter, reply
from streams.http.view.records import KINDS
from streams.http.view.trending import Day
from streams.http.view.view import View
from streams.http.view.visits import Visit, decode_score

LIST_SIZE, NEXT_SIZE = 10, 20


class Api:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._view = backend, backend.view

    async def recommendations(self, request: web.Request) -> web.Response:
        kind = choice_parameter(request, "kind", KINDS)
        n = count_parameter(request, "n", limits.LIST_SIZE) or LIST_SIZE
        return reply(when_ready(self._view).items.recommendations_as_json(request.match_info["item"], kind, n))

    async def next(self, request: web.Request) -> web.Response:
        n = count_parameter(request, "n", limits.LIST_SIZE) or NEXT_SIZE
        unseen = choice_parameter(request, "unseen", ("false", "true")) == "true"
        clicked: Sequence[str] = request.query.getall("item", ())
        if len(clicked) > limits.CLICKED_ITEMS:
            raise Refusal(400, f"Give at most {limits.CLICKED_ITEMS} items: the latest ones.")
        if (session := parameter(request, "session")) is not None:
            require(request[GRANTS], SESSIONS)
            clicked = (*open_visit(self._view, session).trail, *clicked)
        return reply({"items": when_scoring(self._view).items.next_clicks(clicked, n, unseen=unseen)})

    async def session(self, request: web.Request) -> web.Response:
        return reply(open_visit(self._view, request.match_info["session"]).latest)

    async def trending(self, request: web.Request) -> web.Response:
        days, n = (
            count_parameter(request, "days", limits.TRENDING_DAYS),
            count_parameter(request, "n", limits.LIST_SIZE),
        )
        day, trending = _day(parameter(request, "day")), when_ready(self._view).trending
        period = trending.period(day, days) if day or days else trending.latest()
        return reply(trends(self._view, *period, n or LIST_SIZE))

    async def events(self, request: web.Request) -> web.Response:
        if not when_ready(self._view).takes_posts:
            raise Refusal(409, "This server plays a log, and takes no events. `clickwake serve --state DIR` does.")
        receipt = await self._backend.post(post_of(await _body(request), request.headers.get("Idempotency-Key")))
        if receipt is None:
            raise Refusal(409, "This Idempotency-Key has been used with another body.")
        scores = None if receipt.scores is None else list(map(decode_score, receipt.scores))
        if scores and SESSIONS not in request[GRANTS]:
            # Anyone can name a user, whose next order then joins that session. Its scores would tell of the order.
            scores = [s for s in scores if not (s.type == "buy" or s.user or s.session.startswith(USER_PREFIX))]
            for score in scores:
                score.clicks = None
        all_rejected = receipt.rejected and not (receipt.accepted or receipt.waiting or receipt.skipped)
        posted = Posted(receipt.accepted, receipt.waiting, receipt.skipped, receipt.rejected, scores)
        return reply(posted, 422 if all_rejected else 200)

    async def health(self, _: web.Request) -> web.Response:
        return reply(Probe("alive"))

    async def readiness(self, _: web.Request) -> web.Response:
        when_ready(self._view)
        return reply(Probe("ready"))


def when_ready(view: View) -> View:
    if view.starting:
        raise Refusal(503, f"Not ready yet. {view.starting}")
    return view


def when_scoring(view: View) -> View:
    if not when_ready(view).activity.progress.scoring:
        raise Refusal(409, "With --counts-only there are no scores and no next clicks.")
    return view


def open_visit(view: View, session: str) -> Visit:
    if (visit := when_scoring(view).visits.open.get(session)) is None:
        raise Refusal(404, "No session of this id is open.")
    return visit


def trends(view: View, last: date | None, days: int, found: Day, n: int) -> Trends:
    entry = view.items.entry
    leading = islice((row for row in found.items if entry(row.item).available), n)
    popular = [PopularItem(item=row.item, sessions=row.sessions) for row in leading]
    risen = islice((row for row in found.rising if entry(row.item).available), n)
    rising = [RisingItem(item=row.item, sessions=row.sessions, ratio=row.ratio) for row in risen]
    view.items.add_titles([*popular, *rising])
    offered = [pair for pair in found.rising_pairs if entry(pair.item).available and entry(pair.other).available]
    pairs = [
        RisingItems(
            pair.kind, pair.item, entry(pair.item).title, pair.other, entry(pair.other).title, pair.count, pair.ratio
        )
        for pair in offered[:n]
    ]
    return Trends(last, days, popular, rising, pairs)


def _day(text: str | None) -> date | None:
    if text is None:
        return None
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            return date.fromisoformat(text)
    raise Refusal(400, "`day` must be a date such as 2014-04-01.")


async def _body(request: web.Request) -> bytes:
    too_large = Refusal(413, f"A body holds at most {limits.BODY_BYTES:,} bytes. Split the events.")
    if (request.content_length or 0) > limits.BODY_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except TimeoutError:
        raise Refusal(408, f"The body did not arrive within {limits.BODY_SECONDS} seconds.") from None
    except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
        raise Refusal(400, "The body is cut short, or does not have its Content-Encoding.") from None
