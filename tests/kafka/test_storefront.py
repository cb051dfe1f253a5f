"""What a storefront reads from a worker: suggestions, rising items and next clicks."""

import json

from streams.engine.next_stage import NextFollower
from tests.commands import succeed
from tests.kafka import clients, logs


def visits(name, minute, count, *items):
    return [
        logs.event(f"{name}-{minute}-{visit}", minute + place / 60, item)
        for place, item in enumerate(items)
        for visit in range(count)
    ]


def suggestions(site, item):
    record = site.latest("recommendations").get(f"viewed:{item}", {"suggestions": []})
    return [entry["item"] for entry in record["suggestions"]]


def test_an_item_that_goes_out_of_stock_leaves_every_list_and_they_refill(site, tmp_path):
    (tmp_path / "items.csv").write_text("id,title,available\nspoon,Spoon,no\n")
    site.create_inputs()
    worker = site.start_ready("--list-size", 2, "--items", tmp_path / "items.csv")
    shop = [
        visits(other, 0, count, "tea", other) for other, count in {"spoon": 9, "pot": 5, "cup": 3, "jam": 1}.items()
    ]
    site.send([*(event for part in shop for event in part), *visits("x", 0, 1, "x", "y"), *logs.passers_by(60)])
    site.wait_until(lambda: suggestions(site, "tea") == ["pot", "cup"])

    site.create_topic(site.topics.items, 2, {"cleanup.policy": "compact"})
    messages = [(b"bad", b"{"), (b"pot", b'{"title": "Teapot", "available": false}')]
    clients.send(site.broker.address, [(site.topics.items, 1, *message) for message in messages])
    site.wait_until(lambda: not any("pot" in suggestions(site, item) for item in ("tea", "cup", "jam", "spoon", "y")))
    assert suggestions(site, "tea") == ["cup", "jam"]
    assert {len(record["suggestions"]) for record in site.latest("recommendations").values()} == {2}
    assert f"{site.topics.items}-1 at offset 0" in worker.log
    assert "pot (Teapot; unavailable)" in succeed("recommend", "pot", "--state", worker.state)

    clients.send(site.broker.address, [(site.topics.items, 1, b"pot", None)])
    site.wait_until(lambda: suggestions(site, "tea") == ["pot", "cup"])
    worker.stop()
    lines = succeed("recommend", "--all", "--json", "--state", worker.state).splitlines()
    assert sorted(f"viewed:{json.loads(line)['item']}" for line in lines) == sorted(site.latest("recommendations"))


def test_a_drain_publishes_rising_items_and_what_is_clicked_next(site):
    usual = [("a", "b"), ("b", "c"), *((f"item-{number}",) for number in range(30))]
    days = [[event for items in usual for event in visits(items[0], day * 1440, 40, *items)] for day in range(3)]
    site.create_inputs()
    site.send([*days[0], *days[1], *days[2], *visits("sale", 2881, 40, "sudden")])
    site.drain()

    assert [entry["item"] for entry in site.latest("trending")["2014-04-03"]["rising"]] == ["sudden"]
    assert site.latest("recommendations")["viewed:a"]["suggestions"][1] == {"item": "c", "source": "next"}
    follower = NextFollower()
    for message in site.messages(site.topics.next):
        follower.put(message.key.decode(), message.value)
    assert follower.rank(["a"], 1)[0][0] == "b"
