"""`serve --broker`: several copies answer for the workers, and forward each post once."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from tests.http.servers import Server
from tests.kafka.harness import LAUNCHER


def test_two_servers_answer_for_the_workers_and_forward_a_retried_post_once(site, week):
    events, _ = week
    items_topic = f"{site.topics.prefix}.items"
    options = ["--broker", site.broker.address, "--prefix", site.topics.prefix, "--items-topic", items_topic]
    with Server("serve", *options, *site.input_options, program=LAUNCHER) as early:
        site.wait_until(lambda: "Waiting for the first worker" in early.get("/readyz").body["error"])
        site.create_inputs()
        site.create_topic(items_topic)
        site.spread(events)
        site.send([b"{"])
        site.drain()
        key, record = max(site.latest("recommendations").items(), key=lambda entry: len(entry[1]["items"]))
        site.send([{"item": record["item"], "title": "Teapot"}], topic=items_topic)
        site.start_ready()
        with Server("serve", *options, *site.input_options, program=LAUNCHER) as late:
            servers = early.ready(), late.ready()
            for server in servers:
                site.wait_until(lambda server=server: server.lists(record["item"], kind=record["kind"])["title"])
                site.wait_until(lambda server=server: server.overview()["open_sessions"] == 0)
                served = server.lists(record["item"], kind=record["kind"], n=20)
                assert [entry["item"] for entry in served["items"]] == [entry["item"] for entry in record["items"]], key
                overview = server.overview()
                assert (overview["events"], overview["rejected"]) == (len(events), {"bad_json": 1})
                assert overview["trending"]["items"]
            first, second = (server.get("/v1/next", item=record["item"]).body["items"] for server in servers)
            assert (len(first), first) == (20, second)

            time = datetime.fromisoformat(late.overview()["clock"]).timestamp()
            body = json.dumps([{"session": "a/b", "time": time, "item": record["item"]}, {}]).encode()
            with ThreadPoolExecutor(4) as threads:
                answers = list(threads.map(lambda server: server.post(body, key="k").body, servers * 2))
            assert [(a["accepted"], len(a["rejected"]), a["scores"]) for a in answers] == [(1, 1, None)] * 4
            assert late.post(b"{}", key="k").status == 409
            early.kill()
            late.post(body, key="k")
            late.post({"session": "a/b", "time": time + 1, "type": "cart"})
            site.wait_until(lambda: late.session("a/b").body.get("type") == "cart")
            assert late.session("a/b").body["clicks"] == 1
            assert late.get("/dashboard/session", id="a/b").body["reasons"]
            assert late.stop() == (0, "")
