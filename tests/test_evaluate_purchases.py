import csv
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from models.paper import fitting
from streams.evaluation import closed_sessions
from streams.evaluation.whole_sessions import read_sessions
from streams.logs.reader import LogFile, read_log
from streams.logs.timeline import Timeline
from streams.settings import Settings
from tests.commands import records, refusal, simulated_log, succeed

FROM = ("--test-from", "2014-04-06")


@pytest.fixture(autouse=True)
def _with_small_models(monkeypatch):
    choices = {"lr": [{}], "fm": [{"iterations": 15, "draws": 10}], "gb": [{"rounds": 1, "gamma": 1e9}, {"rounds": 20}]}
    monkeypatch.setattr(fitting, "PARAMETER_CHOICES", choices)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return simulated_log(tmp_path_factory.mktemp("log") / "shop.csv")


def evaluated(*arguments):
    succeed("evaluate", "purchases", *arguments, "--json", "figures.json")
    return json.loads(Path("figures.json").read_text())


def rewritten(log, change):
    with log.open() as file:
        rows = change(list(csv.DictReader(file)))
    with Path("changed.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return "changed.csv"


@pytest.mark.parametrize("batch", [1, 100])
def test_a_whole_session_is_described_by_its_clicks_alone(batch, monkeypatch):
    monkeypatch.setattr(closed_sessions, "_BATCH_EVENTS", batch)
    events = "a,10:00,buy,x a,10:01,click,x a,10:03,click,y a,10:04,click,x a,10:20,buy,x b,11:00,buy,x a,12:00,click,y"
    lines = [re.sub(r"\d\d:\d\d", r"2014-04-01T\g<0>:00Z", event) for event in events.split()]
    Path("log.csv").write_text("\n".join(["session,time,type,item", *lines]))
    timeline = Timeline([read_log(LogFile(Path("log.csv"), False, "utf-8", None), Settings())])
    sessions = read_sessions(timeline, Settings())
    assert sessions.basic[:, :5].tolist() == [[3, 2, 180, 120, 2], [1, 1, 0, 0, 1]]
    assert sessions.purchased.tolist() == [True, False]
    assert sessions.clicked.toarray().tolist() == [[1, 1], [0, 1]]
    assert sessions.bought.toarray().tolist() == [[1, 0], [0, 0]]


def test_the_live_figures_are_those_of_replays_own_files(log):
    figures = evaluated(log)
    succeed("replay", log, "--out", "out")
    sessions, scores = records("out", "sessions"), {}
    for score in records("out", "scores"):
        scores.setdefault(score["session"], []).append(score)
    clicks, last_clicks = [], []
    for session in sessions:
        own = [score for score in scores[session["session"]] if session["start"] <= score["time"] <= session["end"]]
        before_buy = own[: [*(score["type"] for score in own), "buy"].index("buy")]
        labelled = [score | {"label": session["purchased"]} for score in before_buy if score["type"] == "click"]
        clicks += labelled
        last_clicks += labelled[-1:]
    second = [click for click in clicks if click["clicks"] == 2]
    views = (
        (figures["all_clicks"], clicks),
        (figures["last_click"], last_clicks),
        (figures["by_click_number"][1], second),
    )
    for row, cases in views:
        labels, values, likely = ([case[name] for case in cases] for name in ("label", "score", "likely"))
        expected = len(cases), roc_auc_score(labels, values), f1_score(labels, likely)
        assert (row["cases"], row["auc"], row["f1"]) == pytest.approx(expected)
    finals = [(session["purchased"], session["final_score"]) for session in sessions]
    finals = [pair for pair in finals if pair[1] is not None]
    assert figures["final_score"]["auc"] == pytest.approx(roc_auc_score(*zip(*finals, strict=True)))


def test_periods_divide_the_sessions_by_their_first_day(log):
    periods = [FROM, (*FROM, "--test-until", "2014-04-06"), ("--test-from", "2014-04-07")]
    both, first, rest = (evaluated(log, *period)["final_score"]["cases"] for period in periods)
    assert both == first + rest


def test_models_are_frozen_once_at_the_start_of_the_period_unless_they_keep_learning(log, monkeypatch):
    clocks = []
    monkeypatch.setattr(
        "streams.engine.pipeline.Pipeline.freeze_models", lambda pipeline: clocks.append(pipeline.clock.last_event_us)
    )
    assert not evaluated(log, *FROM, "--keep-learning")["frozen"]
    assert evaluated(log, *FROM)["frozen"]
    times = [line.split(",")[1].rstrip("Z") for line in log.read_text().splitlines()[1:]]
    assert np.array(clocks, "M8[us]").tolist() == [np.datetime64(max(t for t in times if t < FROM[1])).item()]


def test_the_comparison_is_on_the_same_sessions_and_tuned_without_them(log):
    figures = evaluated(log, *FROM, "--against-paper")
    paper, last_click, final = figures["against_paper"].values()
    assert paper["cases"] == last_click["cases"] == final["cases"] == figures["last_click"]["cases"]
    assert last_click["auc"] == figures["last_click"]["auc"]
    assert final["f1_ratio"] == pytest.approx(final["f1"] / paper["f1"])
    assert 0 < final["p"] <= 1
    fewer = rewritten(log, lambda rows: [r for r in rows if r["type"] != "buy" or r["time"] < "2014-04-07"])
    other = evaluated(fewer, *FROM, "--against-paper")["against_paper"]["paper"]
    assert other["buys"] < paper["buys"]
    assert other["validation_f1"] == paper["validation_f1"]


def test_buys_that_are_pure_chance_cannot_be_predicted(log):
    def with_random_buys(rows):
        clicks = [row for row in rows if row["type"] == "click"]
        random, last_clicks = np.random.default_rng(0), {row["session"]: row for row in clicks}.values()
        return clicks + [row | {"type": "buy"} for row in last_clicks if random.random() < 0.3]

    changed = rewritten(log, with_random_buys)
    (systems,) = evaluated(changed, "--protocol", "paper", "--system", "gb:B+TD+CF+TPI+ALL+TREND")["tables"].values()
    rows = [*systems, *evaluated(changed, *FROM, "--against-paper")["against_paper"].values()]
    assert [row["auc"] for row in rows] == pytest.approx([0.5] * 4, abs=0.07)


def test_the_papers_protocol_gives_its_three_tables_and_its_figure(log):
    tables = evaluated(log, "--protocol", "paper", "--html", "page.html")["tables"]
    assert [(title[:7], len(rows)) for title, rows in tables.items()] == [
        ("Table 3", 3),
        ("Table 4", 9),
        ("Table 5", 9),
    ]
    rows = {row["system"]: row for rows in tables.values() for row in rows}
    assert rows["gb:B"]["auc"] > 0.6
    assert rows["gb:B"]["parameters"] == {"rounds": 20}
    assert (rows["gb:B"]["dimensions"], rows["trend"]["dimensions"]) == (8, 27)
    assert rows["gb:TD"]["p"] < 0.05
    assert "Figure 1" in Path("page.html").read_text()


def test_a_large_log_is_tuned_on_a_sample_and_trained_within_the_limit(log, monkeypatch):
    sizes, train_model = [], fitting.train_model
    monkeypatch.setattr(fitting, "TUNING_SESSIONS", 400)
    monkeypatch.setattr(fitting, "train_model", lambda *given: sizes.append(len(given[2])) or train_model(*given))
    text = succeed("evaluate", "purchases", log, "--protocol", "paper", "--system", "gb:B", "--max-train", 900)
    assert sizes == [400, 400, 900]
    assert "the learners see 900" in text


def test_a_log_without_items_can_be_evaluated(log):
    changed = rewritten(log, lambda rows: [row | {"item": ""} for row in rows])
    tables = evaluated(changed, "--protocol", "paper", "--table", 3, "--system", "lr:CF")["tables"]
    assert [row["auc"] for rows in tables.values() for row in rows if row["system"] != "trend"] == [0.5] * 3


def test_the_page_fetches_nothing_and_escapes_file_names(log):
    named = Path("<img src=x>.csv")
    named.write_bytes(log.read_bytes())
    text = succeed("evaluate", "purchases", named, "--html", "page.html")
    markup = re.sub(r"<script.*?</script>", "", Path("page.html").read_text(), flags=re.DOTALL)
    assert "&lt;img src=x&gt;.csv" in markup
    assert not re.search(r"<[^>]*\b(src|href)=", markup)
    assert markup.count("plotly-graph-div") == 4
    assert re.search(r"final_score +\S+ +\S+ +(\S+)", text)[1] in markup


def test_the_settings_file_applies(log):
    usual = evaluated(log)["final_score"]["cases"]
    Path("clickwake.toml").write_text('gap = "1m"\nprefix = "shop"')
    assert evaluated(log)["final_score"]["cases"] > usual


@pytest.mark.parametrize("protocol", ["live", "paper"])
def test_a_log_without_buys_or_without_clicks_is_refused(log, protocol):
    changed = rewritten(log, lambda rows: [row for row in rows if row["type"] != "buy"])
    assert "no buys" in refusal("evaluate", "purchases", changed, "--protocol", protocol)
    changed = rewritten(log, lambda rows: [row for row in rows if row["type"] == "buy"])
    assert "At least 5 of each" in refusal("evaluate", "purchases", changed, "--protocol", protocol)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--against-paper", "needs --test-from"),
        ("--table 4", "needs --protocol paper"),
        ("--protocol paper --test-from 2014-04-03", "needs --protocol live"),
        ("--protocol paper --system gb:B+X", "MODEL:GROUP"),
        ("--protocol paper --system mf --max-train 3", "to train on"),
        ("--protocol paper --system mf", ".[paper]"),
        ("--learner fm", ".[paper]"),
        ("--test-from 2014-04-03 --test-until 2014-04-02", "is before"),
        ("--test-from 2020-01-01", "from 2020-01-01"),
        ("--test-from 2014-04-01 --against-paper", "to train on"),
        ("--counts-only", "nothing to measure"),
        ("--json missing/figures.json", "no folder"),
        ("--html {log}", "would be overwritten"),
    ],
)
def test_a_request_that_cannot_be_met_exits_2(log, arguments, message, monkeypatch):
    if "[paper]" in message:
        monkeypatch.setitem(sys.modules, "myfm._myfm", None)
    assert message in refusal("evaluate", "purchases", log, *arguments.format(log=log).split())
