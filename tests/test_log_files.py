"""Where logs come from, what is refused, and what `inspect` shows."""

import gzip
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from streams.cli.main import main
from tests.commands import refusal, succeed

ISO = "2014-04-01T12:00:00Z"
CSV = f"session,time,item\ns,{ISO},a\n"
RECORD = {"session": "s", "time": ISO, "item": "a"}


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def parquet(*records):
    pq.write_table(pa.Table.from_pylist(list(records)), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


CONTENTS = {
    "CSV": CSV.encode(),
    "gzip": gzip.compress(CSV.encode()),
    "zstd": zstd(json.dumps(RECORD).encode()),
    "array": json.dumps([RECORD], indent=2).encode(),
    "Parquet": parquet(RECORD),
}


@pytest.mark.parametrize("kind", CONTENTS)
def test_the_content_tells_the_kind_in_a_file_and_on_standard_input(kind):
    from_file = succeed("inspect", write("log", CONTENTS[kind]))
    assert f"1 event from {ISO}" in from_file
    assert CliRunner().invoke(main, ["inspect", "-"], input=CONTENTS[kind]).stdout == "standard input" + from_file[3:]


@pytest.mark.parametrize("kind", ["gzip", "zstd", "array", "Parquet"])
def test_a_damaged_file_is_refused(kind):
    whole = CONTENTS[kind]
    for damaged in (whole[:-9], whole[:4] + b"\xff" * (len(whole) - 4)):
        assert "Error: log " in refusal("inspect", write("log", damaged))


def test_folders_and_patterns_give_their_files_without_the_hidden_ones():
    for name in ("logs/day=1/a.csv", "logs/day=2/b.csv", "logs/_SUCCESS", "logs/.a.csv.crc", "logs/buys.txt"):
        write(name, CSV)

    def shown(*arguments):
        return [line.split(":")[0] for line in succeed("inspect", *arguments).splitlines() if ": CSV" in line]

    assert shown("logs/**/*.csv") == ["logs/day=1/a.csv", "logs/day=2/b.csv"]
    assert shown("logs", "--buys", "logs/buys.txt") == ["logs/day=1/a.csv", "logs/day=2/b.csv", "logs/buys.txt"]
    assert "does not exist" in refusal("inspect", "logs/*.tsv")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (f"uid,timestamp,sid\n1,{ISO},2", "--column session=uid --column item=sid"),
        (f"session,time,item,event,event_name\ns,{ISO},a,view,view", "--column type=event"),
        (f"session,time,item,what\ns,{ISO},a,purchase", "--column type=what"),
        (
            "session,time,item,what\n" + "".join(f"s,{ISO},a,{t}\n" for t in ["pv", "buy", *"qwertzuiop"]),
            "--column type=what",
        ),
        ("sid,Date,Time of day,item\ns,2014-04-01,09:00:00,a", "--column time=Date+timeofday"),
        (f"session,time,Artikel Nr\ns,{ISO},a", "--column item=artikelnr"),
        (f"session,time,note\ns,{ISO},a", "--column item="),
        (json.dumps({"session": "s", "time": ISO, "thing": "a"}), "--column item=thing"),
        (json.dumps({"who": "s", "time": ISO, "item": "a"}), "--column session=who"),
        (f"session,time,item,category\ns,{ISO},a,1\ns,{ISO},a,2.10381E+18", "--column category="),
        (f"s,{ISO},a", "--column session=1 --column time=2 --column item=3"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(content, options):
    assert options in refusal("inspect", write("log", content))
    assert "No problems" in succeed("inspect", "log", *options.split())


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("session,time,item\ns,526309,a", "", "gives 1970"),
        ("session,time,item\ns,41730.5,a", "", "gives 1970"),
        (parquet(RECORD | {"item": 2.0**60}), "", "rounded the item ids"),
        (CSV, "--column item=skuu", "no column for --column item=skuu"),
        (json.dumps(RECORD), "--column item=item.skuu", "has a value for --column item=item.skuu"),
        (CSV, "--column itme=3", "FIELD=COLUMN"),
        (CSV, "--column item=a[", "not a name"),
        (json.dumps(RECORD, indent=2), "", "jq -c ."),
        (b"PK\3\4", "", "save it as CSV"),
        ("session,time,item\ns,01/04/2014,a\ns,13/04/2014,a\ns,04/14/2014,a\ns,04/15/2014,a", "", "mixes orders"),
        (f"session,time,item,user\ns,{ISO},a,u\nsession,time,user,item\ns,{ISO},u,a", "", "Line 3 of log is another"),
        (f"s,{ISO},buy,214", "", "has no header"),
        (f"session_id,timestamp,name,items\ns,{ISO},Mug,3", "", "--column item=NAME"),
    ],
    ids=range(13),
)
def test_what_cannot_be_read_rightly_is_refused_with_its_cause(content, options, message):
    assert message in refusal("replay", write("log", content), *options.split())


def test_buys_that_match_no_clicked_session_are_refused_unless_they_are_said_to_be_unrelated():
    files = write("clicks", CSV), "--buys", write("buys", CSV.replace("\ns,", "\norder-1,"))
    assert "'order-1', and the clicks' like 's'" in refusal("replay", *files, "--state", "state")
    assert not Path("state").exists()
    assert "2 events" in succeed("replay", *files, "--unrelated-buys", "--counts-only")


def test_inspect_shows_the_mapping_events_types_and_problems_and_writes_nothing():
    rows = f"\x1b[2J,{ISO},View,a\ns,2014-04-02T00:00:00Z,buy,\ns,{ISO},scroll,a\ns,soon,view,a\n"
    write("log.csv", "Export\nVisit ID,Timestamp,Action,SKU\n" + rows)
    shown = succeed("inspect", "log.csv", env={"CLICKWAKE_STATE": "state"})
    assert {" ".join(line.split()) for line in shown.splitlines()} >= {
        "session Visit ID",
        f"2 events from {ISO} to 2014-04-02T00:00:00Z",
        f"3 \\x1b[2J {ISO} click a",
        "buy 1 used",
        "scroll 1 skipped",
        "line 6: s,soon,view,a",
    }
    assert list(Path().iterdir()) == [Path("log.csv")]
