import csv
import io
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


def sheet(*arguments):
    text = succeed("recommend", "--all", "--csv", *arguments)
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:])))


def test_the_text_gives_the_list_and_why(state):
    text = succeed("recommend", "book", "--state", state)
    for part in (
        "viewed together with 101 other items",
        "w = 1.5556",
        "q = 0.5626",
        "12      0.021  book-100",
        "too_few",
    ):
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
    strict = record(state, "misfit", "--strict")
    assert strict == lenient | {"items": [], "suggestions": strict["suggestions"]}
    assert {entry["source"] for entry in strict["suggestions"]} == {"pair"}
    assert "--strict needs" in succeed("recommend", "misfit", "--state", state, "--strict")


def test_an_unknown_item_has_no_list_and_is_printed_harmlessly(state):
    assert succeed("recommend", "new\x1b[2J", "--state", state).startswith(r"new\x1b[2J has no list")
    assert record(state, "new")["items"] == []


def test_a_directory_without_a_state_is_refused_and_not_created(tmp_path):
    assert "holds no state" in refusal("recommend", "book", "--state", "nowhere")
    assert list(tmp_path.iterdir()) == []


def test_the_fit_is_chosen_when_asking(state):
    assert record(state, "book", "--trim", 0)["w"] == pytest.approx(sum(WORKED_EXAMPLE) / 101)
    assert record(state, "book", "--alpha", 0.999)["fit"] == "rejected"
    assert "needs 102 items" in succeed("recommend", "book", "--state", state, "--min-neighbours", 102)
    assert "not a number" in refusal("recommend", "book", "--state", state, "--alpha", "nan")


def test_the_catalogue_gives_titles_and_takes_unavailable_items_out_of_the_suggestions(state, tmp_path):
    (tmp_path / "items.csv").write_text(
        "SKU;Name;Availability\nbook-100;Sequel;out of stock\nbook-99;Prequel;in stock\n"
    )
    before, after = record(state, "book"), record(state, "book", "--items", "items.csv")
    assert [entry["item"] for entry in before["suggestions"][:2]] == ["book-100", "book-99"]
    assert (after["items"], after["suggestions"][:19]) == (before["items"], before["suggestions"][1:])
    assert len(after["suggestions"]) == 20
    text = succeed("recommend", "book", "--state", state, "--items", "items.csv")
    assert "book-100 (Sequel; unavailable)" in text
    assert "outlier  book-99 (Prequel)" in text


def test_a_replay_stores_its_catalogue_until_another_replaces_it(tmp_path):
    log = write_events("log.csv", [Event("s", NOON, item) for item in "abc"])
    for catalogue, expected in (("id,available\nb,no\n", ["c"]), (None, ["c"]), ("id,available\nc,no\n", ["b"])):
        (tmp_path / "items.csv").write_text(catalogue or "")
        succeed("replay", log, "--state", "state", "--out", "out", *(["--items", "items.csv"] if catalogue else []))
        for found in (record("state", "a"), records("out", "recommendations")[0]):
            assert [entry["item"] for entry in found["suggestions"]] == expected


def test_all_lists_as_json_are_those_of_the_output_file(state):
    lines = succeed("recommend", "--all", "--json", "--state", state).splitlines()
    rows = records(state.parent / "out", "recommendations")
    assert list(map(json.loads, lines)) == [row | {"time": "2014-04-01T12:00:00Z"} for row in rows]


def test_the_sheet_has_every_entry_with_titles(state, tmp_path):
    (tmp_path / "items.csv").write_text('id,title\nbook,"Böhm, ""collected"""\nbook-100,Sequel\n', encoding="utf-8")
    rows = sheet("--state", state, "--items", "items.csv")
    stored = records(state.parent / "out", "recommendations")
    assert len(rows) == sum(len(row["items"]) + len(row["suggestions"]) for row in stored)
    assert list(rows[0].values()) == [
        "viewed",
        "book",
        'Böhm, "collected"',
        "items",
        "1",
        "book-100",
        "Sequel",
        "",
        "12",
    ]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        *((text, "'" + text) for text in ("=1+1", "+1", "-1", "@x", "007", "2103810000000000123", "12E3", "1-2")),
        *((text, "'" + text) for text in ("MAR1", "SEPT2", "1 Jan", "50%", "$5", "(12)", "TRUE")),
        ("a\x1b[2J", "a\ufffd[2J"),
        ("a;=1", "a;'=1"),
        ("a\n=1", "a\n'=1"),
        *((text, text) for text in ("214821277", "T-shirt", "a=b", "Marble")),
    ],
)
def test_the_sheet_keeps_ids_and_titles_as_text(tmp_path, text, written):
    succeed("replay", write_events("log.csv", [Event("s", NOON, item) for item in (text, "z")]), "--state", "state")
    (tmp_path / "items.jsonl").write_text(json.dumps({"id": "z", "title": text}))
    row = sheet("--state", "state", "--items", "items.jsonl")[0]
    assert (row["item"], row["other_title"]) == (written, written)


@pytest.mark.parametrize("arguments", [[], ["--all"], ["book", "--all", "--csv"], ["book", "--csv", "--json"], [""]])
def test_what_to_print_must_be_clear(state, arguments):
    assert "Error" in refusal("recommend", *arguments, "--state", state)
