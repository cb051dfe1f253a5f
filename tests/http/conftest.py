import csv
import os
import shutil
from typing import Any, NamedTuple

import pytest

from tests.commands import records, simulated_log, succeed
from tests.http.servers import Server

TOKENS = {
    name: f"{name.lower()}-for-the-tests"
    for name in ("CLICKWAKE_TOKEN", "CLICKWAKE_READ_TOKEN", "CLICKWAKE_POST_TOKEN")
}
ORIGIN = "https://shop.example"
MARKUP = '<img src=x onerror="alert(1)">'


class Shop(NamedTuple):
    server: Server
    folder: Any
    lists: dict  # the viewed records that the replay wrote
    best: str  # the item with the longest list
    latest: int  # the time of the log's last event, in seconds


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A server with tokens, on a replayed week whose last sessions are still open."""
    folder = tmp_path_factory.mktemp("shop")
    log, state, items = simulated_log(folder / "shop.csv"), folder / "state", folder / "items.csv"
    with items.open("w", newline="") as file:
        rows = [(100_000_000 + n, f"Product {n}", f"https://shop.example/{n}") for n in range(500)]
        csv.writer(file).writerows([("item", "title", "url"), *rows, ("a/b <c>", MARKUP, "javascript:alert(1)")])
    succeed("replay", log, "--state", state, "--out", folder / "out", "--keep-open")
    lists = {r["item"]: r for r in records(folder / "out", "recommendations") if r["kind"] == "viewed"}
    best = max(lists, key=lambda item: len(lists[item]["items"]))
    latest = int(records(folder / "out", "scores")[-1]["time"].timestamp())
    with Server("serve", "--state", state, "--items", items, "--allow-origin", ORIGIN, env=TOKENS) as server:
        yield Shop(server.ready(), folder, lists, best, latest)


@pytest.fixture(scope="session")
def browser():
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    if not (executable := os.environ.get("CHROMIUM") or next(filter(None, found), None)):
        reason = "the dashboard's tests need Chromium: install it, or set CHROMIUM to its path"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return executable


@pytest.fixture
def page(browser):
    """`page.faults` collects console errors, uncaught exceptions, dialogs, and requests to other hosts."""
    from playwright.sync_api import sync_playwright

    # Playwright runs an event loop on this thread, which would be in the way of any later test's.
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.set_default_timeout(120_000)
        page.faults = []
        page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))
        page.on("pageerror", page.faults.append)
        page.on("dialog", lambda dialog: (page.faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "request", lambda request: request.url.startswith("http://127.0.0.1:") or page.faults.append(request.url)
        )
        yield page
