import json
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import msgspec
import numpy as np
import pytest

from state.item_tables import Shard
from state.packing import prefixed
from state.store import Store
from streams.engine.item_stage import ItemStage
from streams.engine.records import BASKETS, table_of
from streams.settings import DAY_US, Settings
from streams.state_keys import DEPLOYMENT_KEY, shard_prefix
from tests.commands import records, refusal, simulated_log, succeed
from tests.test_evaluate_together import write_baskets
from tests.test_repeat_buying import WORKED_EXAMPLE


class Page(HTMLParser):
    def __init__(self, state, *options):
        super().__init__()
        self.tags, self.rows, self.figures, self.text, self._inside = Counter(), [], [], "", None
        self.links = []
        succeed("report", "--state", state, "--out", "page.html", *options)
        self.feed(Path("page.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self._inside = tag
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.figures += [json.loads(value) for name, value in attributes if name == "data-figure"]
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, text):
        if self._inside in ("td", "th"):
            self.rows[-1].append(text.strip())
        if self._inside not in ("script", "style"):
            self.text += text

    def row(self, start):
        return next(row[1:] for row in self.rows if row[0].startswith(start))


def replayed(log, *options):
    succeed("replay", log, "--state", "state", "--counts-only", *options)
    return "state"


def worked_example():
    return [["x", f"n{number:03}"] for number, count in enumerate(WORKED_EXAMPLE) for _ in range(count)]


def test_figure_3_of_the_papers_worked_example():
    page = Page(replayed(write_baskets(worked_example())), "--item", "x")
    lines = {line["name"]: dict(zip(line["x"], line["y"], strict=True)) for line in page.figures[0]["data"]}
    assert lines["observed"] == Counter(WORKED_EXAMPLE)
    assert lines["chance"][1] == pytest.approx(68.7, abs=0.1)
    assert list(lines)[-3:] == [f"cut-off {c}: r ≥ {r}, passes {n}" for c, r, n in ((1, 6, 5), (2, 4, 11), (3, 3, 14))]
    assert (page.row("n096"), page.row("n090")[-1]) == (["6", "1.3", "1, 2, 3"], "2, 3")


def test_the_funnel_agrees_with_the_published_records_of_both_kinds():
    page = Page(replayed(simulated_log("shop.csv", 6000), "--out", "out"))
    for kind, column in (("viewed", 0), ("bought", 2)):
        published = [record for record in records("out", "recommendations") if record["kind"] == kind]
        wanted = {
            "With another item": len(published),
            "With 10 or more": sum(record["fit"] != "too_few" for record in published),
            "The test accepts": sum(record["fit"] == "fits" for record in published),
            "The test rejects": sum(record["fit"] == "rejected" for record in published),
            "With a list": sum(bool(record["items"]) for record in published),
        }
        assert {step: int(page.row(step)[column]) for step in wanted} == wanted


def test_a_period_that_repeats_the_one_before_is_forecast():
    week = worked_example() + [["y"]] * (7 * 24 - sum(WORKED_EXAMPLE) + 24)
    page = Page(replayed(write_baskets(week + week)), "--item", "x", "--period", 8)
    assert page.row("Figure")[:2] == ["2014-05-14 to 2014-05-21", "2014-05-22 to 2014-05-29"]
    assert (page.row("Neighbours with count 1"), page.row("Neighbours kept")) == (
        ["73", "73", "69", "69", "69"],
        ["-", "101", "46", "46", "46"],
    )
    assert page.row("Error")[2] == f"{(4 + 5 + 4 + 1 + 3 + 1) / 101:.1%}"
    assert page.row("Penetration")[0] == f"{101 / 102:.1%}"


def test_ids_and_titles_stay_text_and_nothing_is_fetched():
    hostile = "</script><img src=x onerror=alert(1)>"
    state = replayed(write_baskets([[hostile, "b"], ["c"]]))
    Path("items.csv").write_text("item,title,available\nb,<a href=//x>B &amp; Co</a>,false\n")
    page = Page(state, "--items", "items.csv")
    assert hostile in page.text
    assert "<a href=//x>B &amp; Co</a> [b] (unavailable)" in page.text
    assert (page.tags["script"], page.tags["img"]) == (2, 0)
    assert all(link.startswith("#") for link in page.links)
    assert "no session viewed it with another item" in page.text


def test_a_workers_shards_add_up_to_the_whole_while_it_writes():
    baskets = worked_example()
    table = table_of(BASKETS, kind=[0] * len(baskets), day=np.full(len(baskets), 16_000, np.int32), items=baskets)
    for state, numbers in (("first", [0, 2]), ("second", [1])):
        with Store(Path(state)) as store:
            store.write({DEPLOYMENT_KEY: msgspec.json.encode({"shards": 3})})
            for number in numbers:
                stage = ItemStage(Settings(), {}, Shard(number, 3))
                stage.advance(16_000 * DAY_US)
                stage.add_baskets(table)
                store.write(prefixed(shard_prefix("items", number), stage.take_delta()))
            assert f"holds shards {', '.join(map(str, numbers))} of 3, so the page covers only" in Page(state).text
    pages = {state: Page(state) for state in ("first", "second")}
    for step, total in (("Items in a session", 102), ("With another item", 102), ("With a list", 1)):
        assert sum(int(page.row(step)[0]) for page in pages.values()) == total
    (other,) = (state for state, page in pages.items() if "passes the 5 with 6 or more" not in page.text)
    assert "Another worker holds x" in refusal("report", "--state", other, "--out", "page.html", "--item", "x")


def test_refusals():
    assert "holds no state" in refusal("report", "--state", "nothing", "--out", "page.html")
    state = replayed(write_baskets(["ab"]), "--keep-open")
    assert "nothing to report yet" in refusal("report", "--state", state, "--out", "page.html")
    assert "there is no folder" in refusal("report", "--state", state, "--out", "missing/page.html")
    succeed("replay", "log.csv", "--state", "closed", "--counts-only")
    assert "has the item 'z'" in refusal("report", "--state", "closed", "--out", "page.html", "--item", "z")


def test_epub_with_its_titles(data):
    page = Page(replayed(data / "epub/downloads.csv"), "--items", data / "epub/titles-as-published.csv")
    assert [page.row(step)[0] for step in ("The test accepts", "The test rejects", "With a list")] == [
        "180",
        "60",
        "573",
    ]
    assert "WTO dispute settlement from an economic perspective [doc_256]" in page.text
