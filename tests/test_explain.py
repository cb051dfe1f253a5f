"""`clickwake explain`."""

import json

import polars as pl
import pytest

from models.purchase_features import FEATURES
from tests.commands import records, refusal, simulated_log, succeed


def explained(*arguments):
    return [json.loads(line) for line in succeed("explain", *arguments, "--json").splitlines()]


def test_the_explained_scores_are_those_of_the_replay():
    log = simulated_log("shop.csv")
    succeed("replay", log, "--out", "out")
    scores = pl.read_parquet("out/scores.parquet").filter(pl.col("score") < 1)
    session = scores.filter(pl.col("clicks") == 6)["session"][-1]
    found = explained(session, log)
    assert [one["score"] for one in found] == pytest.approx(scores.filter(session=session)["score"].to_list())
    reasons = found[-1]["reasons"]
    assert reasons
    assert {reason["feature"] for reason in reasons} <= set(FEATURES)
    strengths = [max(reason["odds"], 1 / reason["odds"]) for reason in reasons]
    assert strengths == sorted(strengths, reverse=True)
    assert reasons[0]["meaning"] in succeed("explain", session, log)


def test_an_open_session_is_explained_from_the_state_and_a_closed_one_is_not():
    succeed("replay", simulated_log("shop.csv"), "--state", "state", "--out", "out", "--keep-open")
    last = [score for score in records("out", "scores") if score["score"] < 1][-1]
    (found,) = explained(last["session"], "--state", "state")
    assert (found["score"], found["model"]) == (pytest.approx(last["score"], rel=0.05), last["model"])
    assert "name its log files" in refusal("explain", records("out", "sessions")[0]["session"], "--state", "state")


def test_a_log_without_buys_says_so_and_has_no_reasons(tmp_path):
    (tmp_path / "log.csv").write_text("session,time,item\ns,2014-04-01T12:00:00Z,a\n")
    assert "No closed session has a buy" in succeed("replay", "log.csv")
    assert "no model yet" in succeed("explain", "s", "log.csv")
    assert "no click or cart event" in refusal("explain", "other", "log.csv")
