"""Flags, then CLICKWAKE_* variables, then clickwake.toml."""

from pathlib import Path

import pytest

from tests.commands import records, refusal, succeed, summary, write_events
from tests.driving import NOON
from tests.reference import MINUTE, Event


@pytest.fixture(autouse=True)
def _log():
    write_events("log.csv", [Event("s", NOON + minutes * MINUTE, "a") for minutes in (0, 5, 15, 35)])


def write_settings(text):
    Path("clickwake.toml").write_bytes(text.encode())


def sessions(*flags, env=None):
    succeed("replay", "log.csv", "--out", "out", *flags, env=env)
    return summary("out")["sessions"]


def test_a_flag_beats_a_variable_which_beats_the_file():
    assert sessions() == 1
    write_settings('gap = "15m"')
    assert sessions() == 2
    assert sessions(env={"CLICKWAKE_GAP": "7m"}) == 3
    assert sessions("--gap", "1m", env={"CLICKWAKE_GAP": "7m"}) == 4


def test_a_variable_can_turn_off_a_switch_of_the_file():
    write_settings("counts_only = true")
    for env, scored in (({"CLICKWAKE_COUNTS_ONLY": "0"}, True), ({}, False)):
        sessions(env=env)
        assert Path("out/scores.parquet").exists() == scored


@pytest.mark.parametrize("text", ['\ufeffgap = "15m"\r\n', "GAP = '15m' # short", 'gap = "15 m"\nstrict = false'])
def test_the_file_is_read_as_editors_save_it(text):
    write_settings(text)
    assert sessions() == 2


@pytest.mark.parametrize("text", ['type = "click=buy"', 'type = ["pv=skip", "click=buy"]', '[type]\nclick = "buy"'])
def test_types_are_text_a_list_or_a_table(text):
    write_settings(text)
    assert sessions() == 1
    assert records("out", "sessions")[0]["bought"] == ["a"]


def test_a_state_named_in_the_file_serves_every_command_and_may_start_at_home(tmp_path):
    write_settings('state = "~/shop"')
    env = {"HOME": str(tmp_path / "home")}
    sessions(env=env)
    assert "a has no list" in succeed("recommend", "a", env=env)
    assert (tmp_path / "home" / "shop").is_dir()


def test_an_empty_value_sets_nothing():
    write_settings('state = ""')
    assert "Missing option '--state'" in refusal("recommend", "a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max-veiwed = 5", "unknown key `max-veiwed`. Did you mean `max-viewed`?"),
        ('[replay]\ngap = "1m"', "unknown key `replay`"),
        ("gap = 30m", "line 1"),
        ("gap = 30", "clickwake.toml"),
        ("max-viewed = 0", "clickwake.toml"),
        ("max-viewed = 5\nmax_viewed = 6", "`max-viewed` twice"),
        ('state = ["one", "two"]', "`state` takes one value"),
        ('[state]\npath = "shop"', "`state` takes one value"),
    ],
)
def test_a_mistake_in_the_file_is_an_error(text, message):
    write_settings(text)
    assert message in refusal("replay", "log.csv")
