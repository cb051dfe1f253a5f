"""The dashboard in Chromium."""

import re
import signal
from urllib.parse import urlencode

from tests.commands import refusal
from tests.http.conftest import MARKUP
from tests.http.servers import Server, click, wait_until


def card(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_demo_updates_finds_an_item_opens_a_session_and_leaves_nothing(page, tmp_path):
    with Server("demo", env={"TMPDIR": str(tmp_path)}, port=None) as demo:
        page.goto(demo.address)
        page.get_by_text("Simulated data").wait_for()
        total = page.get_by_text(re.compile(r"^[\d,]+ in all$"))
        before = total.inner_text()
        wait_until(lambda: total.inner_text() != before)
        card(page, "Rejections").get_by_role("cell", name=re.compile("^late more than")).wait_for()

        card(page, "Rising").get_by_role("link").first.wait_for()
        popular = card(page, "Popular today").get_by_role("link").first.inner_text()
        page.keyboard.press("/")
        page.keyboard.type(popular.lower())
        page.get_by_role("heading", name=f"Items matching “{popular.lower()}”").wait_for()
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        page.get_by_role("heading", name=popular).wait_for()
        card(page, "Viewed together").get_by_role("link").first.wait_for()
        page.get_by_text("Expected by chance").first.wait_for()

        page.set_viewport_size({"width": 360, "height": 700})
        page.emulate_media(color_scheme="dark")
        for view, sign in (("Items", "Rising"), ("Model", "Each tenth of the scores"), ("Now", "Most likely to buy")):
            page.get_by_role("link", name=view, exact=True).click()
            page.get_by_text(sign, exact=True).wait_for()
            assert fits_the_window(page)
        card(page, "Most likely to buy").get_by_role("link").first.click()
        card(page, "Why").or_(card(page, "Why, just before the buy")).get_by_text("▲").first.wait_for()
        card(page, "Score, click by click").locator(".point").first.wait_for()
        assert (page.faults, fits_the_window(page)) == ([], True)

        assert demo.post(click("a", 0)).status == 409
        status, log = demo.stop(signal.SIGINT)
        assert (status, "Traceback" in log, list(tmp_path.iterdir())) == (0, False, [])

    page.get_by_text("Reconnecting").wait_for()
    (tmp_path / "own.csv").write_text("session,time,item\na,2014-04-01T10:00Z,tea\nb,2014-04-20T10:00Z,cup\nb,,cup\n")
    with Server("replay", "own.csv", "--serve", "--speed", 600, port=demo.port) as playing:
        page.get_by_text("The log has ended").wait_for()
        overview = playing.overview()
        assert (overview["events"], overview["rejected"], overview["open_sessions"]) == (2, {"bad_time": 1}, 0)
        assert page.get_by_text("Simulated data").count() == 0


def test_the_dashboard_asks_for_the_token_and_shows_markup_as_text(page, shop):
    shop.server.post({"session": MARKUP, "user": MARKUP, "item": "a/b <c>", "time": shop.server.overview()["clock"]})
    page.goto(f"{shop.server.address}/#/session?{urlencode({'id': MARKUP})}")
    page.get_by_label("Token", exact=True).fill(shop.server.token)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name=f"Session {MARKUP}").wait_for()
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_text("Item a/b <c>").wait_for()
    assert page.locator("main img, main a:not([href^='#/'])").count() == 0
    assert [fault for fault in page.faults if "401" not in str(fault)] == []


def test_replay_refuses_options_that_do_not_go_with_serving(tmp_path):
    (tmp_path / "log.csv").write_text("session,time,item\n")
    assert "stores nothing" in refusal("replay", "log.csv", "--serve", "--out", "out")
    assert "needs --serve" in refusal("replay", "log.csv", "--speed", 10)
    assert "above 0" in refusal("replay", "log.csv", "--serve", "--speed", "nan")
