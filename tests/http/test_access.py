"""Who may do what."""

import pytest

from streams.http import limits
from tests.commands import refusal
from tests.http.conftest import ORIGIN, TOKENS
from tests.http.servers import wait_until

READER, POSTER = ({"Authorization": f"Bearer {TOKENS[f'CLICKWAKE_{name}_TOKEN']}"} for name in ("READ", "POST"))
OF_ITEMS = ["/v1/items/a/recommendations", "/v1/next?item=a", "/v1/trending", "/metrics", "/dashboard/search"]
OF_VISITORS = ["/v1/sessions/a", "/v1/next?session=a", "/v1/stream", "/dashboard/session?id=a"]


def statuses(server, paths, headers):
    return {server.request("GET", path, headers=headers).status for path in paths}


@pytest.mark.parametrize("token", [None, "Bearer wrong", "Bearer ", f"Basic {TOKENS['CLICKWAKE_TOKEN']}", "Bearer é"])
def test_without_a_valid_token_there_are_only_probes_and_the_empty_dashboard(shop, token):
    headers = {"Authorization": token}
    assert statuses(shop.server, OF_ITEMS + OF_VISITORS, headers) == {401}
    assert shop.server.post({}, headers=headers).status == 401
    assert statuses(shop.server, ["/", "/healthz", "/readyz", "/openapi.json"], headers) == {200}
    assert shop.server.request("HEAD", "/healthz", headers=headers).status == 200


def test_a_storefronts_tokens_show_no_visitors(shop):
    server, event = shop.server, {"session": "private", "time": shop.latest}
    assert (statuses(server, OF_ITEMS, READER), statuses(server, OF_VISITORS, READER)) == ({200}, {403})
    assert statuses(server, OF_ITEMS + OF_VISITORS, POSTER) == {403}
    assert server.post(event, headers=READER).status == 403
    (score,) = server.post(event, headers=POSTER).body["scores"]
    assert (score["session"], score["clicks"]) == ("private", None)
    order = {"user": "u-private", "type": "buy", "time": shop.latest}
    for telling in (event | {"user": "u-private"}, order, event, event | {"session": "user:u-other"}):
        assert server.post(telling, headers=POSTER).body["scores"] == []
    assert server.session("private").body["user"] == "u-private"


def test_only_a_listed_origin_may_call_from_a_page(shop):
    asking = {"Authorization": None, "Access-Control-Request-Method": "POST"}
    allowed = shop.server.request("OPTIONS", "/v1/events", headers=asking | {"Origin": ORIGIN})
    assert (allowed.status, allowed.headers["Access-Control-Allow-Origin"]) == (204, ORIGIN)
    assert shop.server.get("/v1/trending", {"Origin": ORIGIN}).headers["Access-Control-Allow-Origin"] == ORIGIN
    for origin in ("https://other.example", ORIGIN + ".other.example", "null", "http://127.0.0.1:1"):
        for method, path in (("OPTIONS", "/v1/events"), ("POST", "/v1/events"), ("GET", "/v1/trending")):
            answer = shop.server.request(method, path, headers={"Origin": origin})
            assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (403, None)


def test_stream_clients_are_limited_and_leave_their_places_when_they_go(shop):
    wait_until(lambda: "clickwake_serve_stream_clients 0.0" in shop.server.get("/metrics").body)
    streams = [shop.server.open_stream() for _ in range(limits.STREAM_CLIENTS)]
    assert shop.server.get("/v1/stream").status == 429
    for stream in streams:
        stream.close()
    wait_until(lambda: "clickwake_serve_stream_clients 0.0" in shop.server.get("/metrics").body)


@pytest.mark.parametrize(
    ("arguments", "env", "reason"),
    [
        ("--state s --host 0.0.0.0", {}, "needs a token"),
        ("--state s", {"CLICKWAKE_TOKEN": "short"}, "at least 16"),
        ("--state s", dict.fromkeys(TOKENS, "x" * 16), "must differ"),
        ("--state s --allow-origin *", {}, "not an origin"),
        ("", {}, "Pass either"),
        ("", {"CLICKWAKE_STATE": "s", "CLICKWAKE_BROKER": "127.0.0.1:1"}, "Pass either"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(arguments, env, reason):
    assert reason in refusal("serve", *arguments.split(), env=env)
