"""The routes, against a server that has continued a replayed state."""

import gzip
import json
from collections import Counter
from datetime import date

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import negative_data_rejection, positive_data_acceptance

from streams.http import limits
from tests.commands import records, succeed
from tests.http.conftest import MARKUP


def event(shop, session, item="100000001", seconds=1, **more):
    return {"session": session, "time": shop.latest + seconds, "item": item} | more


def test_an_item_has_the_lists_that_the_replay_wrote_with_titles(shop):
    served, written = shop.server.lists(shop.best, n=3), shop.lists[shop.best]
    assert served.keys() >= written.keys()
    assert [(entry["item"], entry["count"]) for entry in served["items"]] == [
        (entry["item"], entry["count"]) for entry in written["items"][:3]
    ]
    assert (served["q"], served["histogram"]) == (pytest.approx(written["q"]), written["histogram"])
    assert len(served["suggestions"]) == 3
    for entry in (served, *served["items"], *served["suggestions"]):
        assert entry["title"] == f"Product {int(entry['item']) % 1000}"


def test_an_unknown_item_gets_trending_suggestions_and_an_unsafe_link_is_dropped(shop):
    record = shop.server.lists("a/b <c>")
    assert (record["item"], record["title"], record["url"], record["items"]) == ("a/b <c>", MARKUP, None, [])
    assert [entry["source"] for entry in record["suggestions"]] == ["trending"] * 10


def test_trending_adds_up_the_days_and_widens_by_itself(shop):
    rows = records(shop.folder / "out", "popularity")
    totals = sum((Counter({r["item"]: r["sessions"]}) for r in rows if r["day"] <= date(2014, 4, 2)), Counter())
    found = shop.server.get("/v1/trending", day="2014-04-02", days=2, n=3).body
    assert [(entry["item"], entry["sessions"]) for entry in found["items"]] == sorted(
        totals.items(), key=lambda entry: (-entry[1], entry[0])
    )[:3]
    # A day after the log has no sessions of its own.
    assert shop.server.get("/v1/trending", day="2014-04-20").body["days"] > 10


def test_the_replays_open_sessions_are_still_open(shop):
    last = next(r for r in reversed(records(shop.folder / "out", "scores")) if r["type"] == "click")
    found = shop.server.session(last["session"]).body
    assert (found["clicks"], found["model"]) == (last["clicks"], last["model"])
    assert shop.server.get("/dashboard/session", id=last["session"]).body["reasons"]


@pytest.mark.parametrize("session", ["a/b", "%2F", "<b>{x}</b>", "javascript:alert(1)", "line\nbreak", "é ?#", "042"])
def test_a_posted_click_is_scored_and_can_be_read_back_under_any_id(shop, session):
    (score,) = shop.server.post(event(shop, session, item=session, user="u-7")).body["scores"]
    assert (score["session"], score["item"], score["user"], score["clicks"]) == (session, session, "u-7", 1)
    assert 0 < score["score"] < 1
    assert shop.server.session(session).body == score
    assert shop.server.lists(session)["item"] == session


def test_next_clicks_are_the_same_by_items_and_by_session(shop):
    clicked = [shop.best, shop.lists[shop.best]["items"][0]["item"]]
    shop.server.post([event(shop, "browser", item, seconds) for seconds, item in enumerate(clicked)])
    by_items = shop.server.get("/v1/next", item=clicked, n=5).body["items"]
    assert len(by_items) == 5
    assert by_items == shop.server.get("/v1/next", session="browser", n=5).body["items"]
    unseen = shop.server.get("/v1/next", item=clicked, n=5, unseen="true").body["items"]
    assert {entry["item"] for entry in by_items} & set(clicked)
    assert not {entry["item"] for entry in unseen} & set(clicked)


def test_each_message_of_json_lines_gets_its_own_verdict(shop):
    events = [event(shop, "mixed"), event(shop, "mixed", type="wish"), event(shop, "slow", seconds=-7200)]
    events += [event(shop, "mixed", type="buy"), event(shop, "mixed", type="buy", item="other")]
    body = "\r\n".join(["{", *map(json.dumps, events)]).encode()
    status, posted, _ = shop.server.post(gzip.compress(b"\xef\xbb\xbf" + body), headers={"Content-Encoding": "gzip"})
    assert (status, posted["accepted"], posted["skipped"]) == (200, 3, 1)
    assert [(entry["index"], entry["reason"]) for entry in posted["rejected"]] == [(0, "bad_json"), (3, "late")]
    assert [score["type"] for score in posted["scores"]] == ["click", "buy"]
    assert shop.server.post(b"{").status == 422


def test_a_key_counts_its_events_once_and_only_for_one_body(shop):
    first = shop.server.post(event(shop, "retried"), key="k-1")
    assert shop.server.post(event(shop, "retried"), key="k-1")[:2] == first[:2]
    assert shop.server.post(event(shop, "retried", "other"), key="k-1").status == 409
    assert shop.server.session("retried").body["clicks"] == 1


def test_commands_read_the_state_while_the_server_writes_it(shop):
    score = shop.server.post(event(shop, "explained")).body["scores"][0]["score"]
    explained = json.loads(succeed("explain", "explained", "--state", shop.folder / "state", "--json"))
    assert explained["score"] == pytest.approx(score, rel=0.1)
    assert explained["reasons"] == shop.server.get("/dashboard/session", id="explained").body["reasons"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "reason"),
    [
        ("GET", "/v1/next?n=201", None, 400, "from 1 to 200"),
        ("GET", "/v1/next?" + "item=a&" * 101, None, 400, "at most 100"),
        ("GET", "/v1/next?session=nobody", None, 404, "is open"),
        ("GET", "/v1/items/a/recommendations?kind=liked", None, 400, "viewed or bought"),
        ("GET", "/v1/trending?day=2014-02-30", None, 400, "a date"),
        ("GET", "/static/..%2Fapi.py", None, 404, "no such file"),
        ("POST", "/v1/events", b" ", 400, "empty"),
        ("POST", "/v1/events", b"[{},", 400, "cannot be read"),
        ("POST", "/v1/events", b"[" * 100_000, 400, "cannot be read"),
        ("POST", "/v1/events", b"{}\n" * (limits.MESSAGES_IN_A_POST + 1), 413, "5,000 events"),
        ("POST", "/v1/events", (b'{"items":[' + b'"a",1,' * 4000 + b"1]}\n") * 3, 413, "20,000 entries"),
        ("POST", "/v1/events", b" " * (limits.BODY_BYTES + 1), 413, "800,000 bytes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_past_a_limit_is_refused_with_the_reason(shop, method, path, body, status, reason):
    answer = shop.server.request(method, path, body)
    assert (answer.status, reason in answer.body["error"]) == (status, True), answer.body


def test_the_body_limit_holds_for_what_a_body_unpacks_to(shop):
    assert shop.server.post(gzip.compress(b" " * 50_000_000), headers={"Content-Encoding": "gzip"}).status == 413
    assert shop.server.post(b"not gzip", headers={"Content-Encoding": "gzip"}).status == 400


def test_the_server_does_what_its_description_says(shop):
    schema = schemathesis.openapi.from_url(f"{shop.server.address}/openapi.json")
    schema.validate()
    operations = [found.ok() for found in schema.exclude(path="/v1/stream").get_all_operations()]
    assert len(operations) == 9
    for operation in operations:
        # An event can have the right shape and still be late, and a bad one does not spoil the others of its request.
        judged_one_by_one = [positive_data_acceptance, negative_data_rejection] if operation.method == "post" else []

        @settings(max_examples=20)
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode))
        def check(excluded, case):
            case.call_and_validate(headers={"Authorization": f"Bearer {shop.server.token}"}, excluded_checks=excluded)

        check(judged_one_by_one)
