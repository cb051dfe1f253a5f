import json

import pytest

from tests.commands import records, refusal, succeed, write_events
from tests.driving import NOON
from tests.reference import Event
from tests.test_repeat_buying import WORKED_EXAMPLE


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder, neighbours = tmp_path_factory.mktemp("shop"), {"book": WORKED_EXAMPLE, "misfit": [1] * 5 + [4] * 60 + [40]}
    events = [
        Event(f"{item}-{other}-{visit}", NOON, clicked)
        for item, counts in neighbours.items()
        for other, count in enumerate(counts)
        for visit in range(count)
        for clicked in (item, f"{item}-{other}")
    ]
    events += [Event("buyer", NOON, item, "buy") for item in ("book", "pen")]
    succeed("replay", write_events(folder / "log.csv", events), "--state", folder / "state", "--out", folder / "out")
    return folder / "state"


def record(state, *arguments):
    return json.loads(succeed("recommend", *arguments, "--state", state, "--json"))


def test_the_text_gives_the_list_and_why(state):
    text = succeed("recommend", "book", "--state", state)
    for part in ("viewed together with 101 other items", "w = 1.5556", "q = 0.5626", "12  book-100", "too_few"):
        assert part in text


def test_json_is_the_record_of_the_output_file(state):
    for row in (row for row in records(state.parent / "out", "recommendations") if row["item"] == "book"):
        assert record(state, "book", "--kind", row["kind"]) == row | {"time": "2014-04-01T12:00:00Z"}
    assert record(state, "book")["kind"] == "viewed"


@pytest.mark.parametrize(("cutoff", "listed"), [(1, 5), (2, 11), (3, 14)])
def test_the_cutoff_is_chosen_when_asking(state, cutoff, listed):
    assert len(record(state, "book", "--cutoff", cutoff)["items"]) == listed


def test_strict_lists_only_the_items_that_fit(state):
    assert record(state, "book", "--strict") == record(state, "book")
    lenient = record(state, "misfit")
    assert (lenient["fit"], lenient["items"][0]["count"]) == ("rejected", 40)
    assert record(state, "misfit", "--strict") == lenient | {"items": []}
    assert "--strict needs" in succeed("recommend", "misfit", "--state", state, "--strict")


def test_an_unknown_item_has_no_list_and_is_printed_harmlessly(state):
    assert succeed("recommend", "new\x1b[2J", "--state", state).startswith(r"new\x1b[2J has no list")
    assert record(state, "new")["items"] == []


def test_a_directory_without_a_state_is_refused_and_not_created(tmp_path):
    assert "holds no state" in refusal("recommend", "book", "--state", "nowhere")
    assert list(tmp_path.iterdir()) == []
