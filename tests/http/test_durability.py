"""What is acknowledged stays, and a state passes between the server and replay."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import count

from state.store import Store
from streams.http.engine.answered import KEPT_US, Answered
from streams.http.posts import Receipt, post_of
from tests.commands import records, succeed, summary
from tests.http.servers import Server, click, wait_until

SENDERS = 4


def test_kill_9_loses_no_acknowledged_event_and_a_retry_counts_once(tmp_path):
    answers = [[] for _ in range(SENDERS)]

    def send(server, sender, number):
        return server.post([click(f"s{sender}", number / 100, item) for item in "ab"], key=f"{sender}/{number}").body

    def send_until_killed(server, sender):
        with suppress(OSError, HTTPException):
            for number in count():
                answers[sender].append(send(server, sender, number))

    with ThreadPoolExecutor(2 * SENDERS) as threads:
        with Server("serve", "--state", "state") as server:
            server.ready()
            sending = [threads.submit(send_until_killed, server, sender) for sender in range(SENDERS)]
            wait_until(lambda: min(map(len, answers)) >= 10)
        [future.result() for future in sending]
        with Server("serve", "--state", "state") as server:
            server.ready()
            for sender, answered in enumerate(answers):
                assert server.session(f"s{sender}").body["clicks"] in (2 * len(answered), 2 * len(answered) + 2)
                assert send(server, sender, len(answered) - 1) == answered[-1]
                # The one that was cut off, and a new one, each from several clients at once.
                for number in (len(answered), len(answered) + 1):
                    first, *others = threads.map(send, [server] * 3, [sender] * 3, [number] * 3)
                    assert (others, first["scores"][-1]["clicks"]) == ([first] * 2, 2 * number + 2)
            assert server.stop() == (0, "")

    (tmp_path / "later.csv").write_text(f"session,time,item\nlater,{click('', 600)['time']},c\n")
    succeed("replay", "later.csv", "--state", "state", "--out", "out")
    clicks = {f"s{sender}": 2 * len(answered) + 4 for sender, answered in enumerate(answers)} | {"later": 1}
    assert {record["session"]: record["clicks"] for record in records("out", "sessions")} == clicks
    assert summary("out")["events"] == sum(clicks.values())


def test_a_small_server_closes_idle_sessions_holds_strays_and_serves_only_its_own_pages():
    with Server("serve", "--state", "state", "--gap", "1s", "--grace", "0") as server:
        server.ready().post([click("a", 0, "tea"), click("a", 0, "cup")])
        wait_until(lambda: server.lists("tea")["n"] == 1)
        assert server.session("a").status == 404
        assert json.loads(succeed("recommend", "tea", "--state", "state", "--json"))["n"] == 1

        much_later = 100 * 86_400
        server.post(click("b", 1))
        held = server.post(click("c", much_later)).body
        assert (held["accepted"], held["waiting"], held["scores"]) == (0, 1, [])
        confirming = server.post(click("d", much_later)).body
        assert (confirming["accepted"], [score["session"] for score in confirming["scores"]]) == (1, ["d"])

        assert server.get("/v1/trending", {"Host": f"localhost:{server.port}"}).status == 200
        assert server.get("/v1/trending", {"Host": f"other.example:{server.port}"}).status == 403
        assert server.post(click("e", much_later), headers={"Origin": "https://other.example"}).status == 403

        second = Server("serve", "--state", "state")
        log = second.process.communicate()[1]
        assert (second.process.returncode, "is in use by process" in log, "Traceback" in log) == (2, True, False)


def test_keys_are_forgotten_after_a_day(tmp_path):
    with Store(tmp_path / "state") as store:
        answered, posts = Answered(store), [post_of(b"{}", key) for key in ("old", "new")]
        for wall_us, post in enumerate(posts, KEPT_US):
            store.write(answered.remember(post, Receipt(accepted=1), wall_us))
        store.write(answered.forget_old(2 * KEPT_US + 1))
        assert [answered.receipt_of(post) for post in posts] == [None, Receipt(accepted=1)]
        store.write(answered.forget_old(2 * KEPT_US + 2))
        assert not store.holds("served/")
