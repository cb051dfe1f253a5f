"""The view and the stream, in this process."""

import asyncio
import json
import socket

import numpy as np
import pyarrow as pa
import pytest
from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer
from hypothesis import given
from hypothesis import strategies as st

from models import metrics
from streams.events.catalogue import CATALOGUE
from streams.events.times import format_time
from streams.http import limits, stream
from streams.http.api import trends
from streams.http.view import visits
from streams.http.view.view import View
from tests.driving import NOON


def score(session, second, clicks=1, value=0.1, item="tea"):
    record = {"session": session, "user": None, "time": format_time(NOON + second * 10**6), "type": "click"}
    return json.dumps(record | {"item": item, "clicks": clicks, "score": value, "likely": value > 0.5, "model": 1})


def ending(session, second, purchased=False):
    return json.dumps({"session": session, "end": format_time(NOON + second * 10**6), "purchased": purchased})


def test_closing_a_session_leaves_the_next_one_of_its_id_open():
    view = View("")
    view.take("scores", [], [score("a", 0, 1, item="x"), score("a", 9, 2, item="y"), score("a", 1850, 1, item="z")])
    assert view.visits.open["a"].trail == ("z",)
    view.take("sessions", [], [ending("a", 9)])
    assert [found.item for found in view.visits.open["a"].scores] == ["z"]
    view.take("sessions", [], [ending("a", 1850), ending("never seen", 0)])
    assert view.open_sessions == 0


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), min_size=1)))
def test_the_scores_held_are_bounded_and_the_latest_is_kept(batches):
    held = visits.Visits()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(visits, "SCORES_OF_A_SESSION", 3)
        patch.setattr(visits, "MOST_SCORES", 10)
        for second, sessions in enumerate(batches):
            held.add([score(session, second, second) for session in sessions])
            assert sum(len(visit.scores) for visit in held.open.values()) <= 10
            assert held.open[max(sessions)].latest.clicks == second


def test_quality_agrees_with_the_exact_measures():
    random, view = np.random.default_rng(1), View("")
    values = random.beta(1, 5, 4000)
    bought = random.random(4000) < values
    view.take("scores", [], [score(str(n), n, value=value) for n, value in enumerate(values.tolist())])
    view.take("sessions", [], [ending(str(n), n, label) for n, label in enumerate(bought.tolist()[:1])])
    view.take("sessions", [], [ending(str(n), n, label) for n, label in enumerate(bought.tolist()[1:], 1)])
    (period,), swept = view.quality.periods, metrics.sweep(values, bought)
    assert (period.auc, period.predicted, period.observed) == pytest.approx(
        (metrics.area_under_roc(swept), values.mean(), bought.mean()), abs=0.002
    )
    assert (period.precision, period.recall) == pytest.approx(metrics.decisions(values > 0.5, bought)[:2])
    assert view.quality.calibration()["observed"] == pytest.approx(metrics.calibration(swept).observed, abs=0.02)


def test_a_client_that_stops_reading_is_dropped_while_another_goes_on(monkeypatch):
    monkeypatch.setattr(stream, "INTERVAL_S", 0.01)
    monkeypatch.setattr(limits, "STREAM_PATIENCE_S", 1)

    async def follow():
        events, application = stream.Stream(View("x" * 50_000)), web.Application()
        application.router.add_get("/", events.handle)
        async with TestServer(application) as server, ClientSession() as client:
            running, seen = asyncio.create_task(events.run()), set()
            with socket.create_connection((server.host, server.port)) as stalled:
                stalled.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
                async with client.get(server.make_url("/")) as response:
                    while 2 not in seen or events.clients == 2:
                        seen.add(events.clients)
                        assert await response.content.readany()
                    assert len(await response.content.readexactly(500_000)) == 500_000
            running.cancel()
            events.end()

    asyncio.run(follow())


def test_trending_leaves_out_what_is_unavailable():
    view = View("")
    view.items.catalogue.put(pa.Table.from_pylist([{"item": "tea", "available": False}], CATALOGUE))
    items = [{"item": "tea", "sessions": 9}, {"item": "mug", "sessions": 5}]
    view.take("trending", ["2014-04-01"], [json.dumps({"day": "2014-04-01", "items": items}).encode()])
    assert [entry.item for entry in trends(view, *view.trending.latest(), 1).items] == ["mug"]
