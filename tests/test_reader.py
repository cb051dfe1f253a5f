"""CSV as people, Windows and spreadsheets save it."""

import csv
import io
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.errors import InputError
from streams.logs import opening
from streams.logs.reader import LogFile, read_log
from tests.driving import DEFAULTS, NOON, events_of
from tests.reference import DAY, Event

HEADED = "session,time,item\n042,2014-04-01T12:00:00Z,café\n42,2014-04-13T12:00:00Z,NA\n"
EVENTS = [Event("042", NOON, "café"), Event("42", NOON + 12 * DAY, "NA")]
CLICKS = "1,2014-04-01T12:00:00.000Z,301,0\n2,2014-04-01T12:00:00.000Z,302,S\n"
BUYS = "1,2014-04-01T12:00:00.000Z,301,1250,1\n2,2014-04-01T12:00:00.000Z,302,0,0\n"


def read(text, saved_in="utf-8", **options):
    Path("log.csv").write_bytes(text if isinstance(text, bytes) else text.encode(saved_in))
    return read_log(LogFile(Path("log.csv"), **options), DEFAULTS)


def problems(log):
    return [(row["position"], row["reason"]) for row in log.rejected.to_pylist()]


def with_times(*times):
    return "session,time,item\n" + "".join(f"s,{time},a\n" for time in times)


SAVED_AS = {
    "written": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "trailing empty columns": lambda text: text.replace("\n", ",,,\n"),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize(
    ("text", "events"),
    [
        (HEADED, EVENTS),
        (CLICKS, [Event("1", NOON, "301", category="0"), Event("2", NOON, "302", category="S")]),
        (BUYS, [Event("1", NOON, "301", "buy"), Event("2", NOON, "302", "buy")]),
    ],
    ids=["headed", "clicks", "buys"],
)
def test_every_layout_is_read_however_it_was_saved(text, events, form):
    log = read(SAVED_AS[form](text))
    assert (events_of(log.events), problems(log)) == (events, [])


@pytest.mark.parametrize("header", ["Session ID,Timestamp,Item ID", "Export, April\n\nsessionId,event_time,product_id"])
def test_a_header_may_use_the_usual_other_names_and_stand_below_a_title(header):
    assert events_of(read(HEADED.replace("session,time,item", header)).events) == EVENTS


def test_a_header_alone_is_an_empty_log():
    log = read("session,time,item\n")
    assert (len(log.events), problems(log)) == (0, [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_it_is_named(encoding):
    assert events_of(read(HEADED, encoding, encoding=encoding).events) == EVENTS


def test_bytes_of_another_encoding_cost_their_row():
    log = read(HEADED, "cp1252")
    assert (events_of(log.events), problems(log)) == (EVENTS[1:], [(2, "bad_encoding")])


@pytest.mark.parametrize(
    "times",
    [
        ("01.04.2014 12:00", "13.04.2014 12:00"),
        ("01/04/2014 12:00:00", "13/04/2014 12:00:00"),
        ("4/1/2014 12:00 PM", "4/13/2014 12:00 PM"),
        ("01-Apr-2014 12:00", "13-Apr-2014 12:00"),
    ],
)
def test_the_whole_file_tells_the_day_from_the_month(times):
    assert read(with_times(*times)).events["time"].to_pylist() == [NOON, NOON + 12 * DAY]


def test_a_time_format_settles_an_ambiguous_date():
    assert read(with_times("01/04/2014 12:00"), time_format="%d/%m/%Y %H:%M").events["time"].to_pylist() == [NOON]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_times("01/04/2014 12:00"), "day or the month first"),
        (with_times("4/1/14 12:00"), "--time-format '%m/%d/%y %H:%M'"),
        (with_times("1.39635E+12"), "Line 2"),
        (HEADED.encode("utf-16"), "--encoding"),
        (HEADED.replace("item", "thing"), "--column item=thing"),
        ("session,time,item,Item\n", "several columns"),
        ("who,when,what,shelf,price\n" + BUYS, "known as the time or the session"),
        (f"session,time,item\ns,{NOON},4.00638E+12\n", "rounded the item ids.*line 2"),
        (f"session;time;item\n1,60633E+12;{NOON};a\n", "rounded the session ids"),
    ],
)
def test_a_file_that_would_have_to_be_guessed_at_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_price_is_right_or_missing_and_never_costs_its_event():
    prices = dict.fromkeys(["1299.5", "1299,50", "1,299.50", "1.299,50", "1\xa0299,5 €", "$1299.50"], 1299.5)
    prices |= dict.fromkeys(["1,299", "NaN", "inf", "n/a", ""])
    log = read("session;time;item;price\n" + "".join(f"s;{NOON};a;{price}\n" for price in prices))
    assert log.events["price"].to_pylist() == list(prices.values())


@pytest.mark.parametrize("bad", [f's,{NOON},"never closed', f"s,{NOON},a,b", "s,2014-04-0"])
def test_a_broken_row_costs_that_row_alone(bad):
    good = f's,{NOON},"a"\ns,{NOON},12" disc\n'
    log = read(f"session,time,item\n{good}{bad}\n{good}")
    assert (log.events["item"].to_pylist(), problems(log)) == (["a", '12" disc'] * 2, [(4, "bad_row")])


def test_two_stray_quotes_do_not_swallow_the_rows_between_them():
    log = read(f'session,time,item\n"s,{NOON},a\ns,{NOON},b\ns,{NOON},disc 12"\n')
    assert (log.events["item"].to_pylist(), problems(log)) == (["b", 'disc 12"'], [(2, "bad_row")])


cells = st.text('a,;"\né ', min_size=1, max_size=6).filter(lambda text: text == text.strip(" "))


@settings(max_examples=150)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from([20, 50, 1 << 22]))
def test_what_the_csv_module_writes_is_read_back_with_its_lines_in_blocks_of_any_size(rows, block):
    text, lines = io.StringIO("session,time,item\n"), []
    for session, item in rows:
        lines.append(text.getvalue().count("\n") + 1)
        text.seek(0, io.SEEK_END)
        csv.writer(text, lineterminator="\n").writerow([session, NOON, item])
    with patch.object(opening, "_BLOCK_CHARACTERS", block):
        log = read(text.getvalue())
    assert events_of(log.events) == [Event(session, NOON, item) for session, item in rows]
    assert log.events["position"].to_pylist() == lines


junk = st.lists(st.sampled_from([b",", b'"', b"\n", b"\r", b" ", b"a", b"1", b"\0", b"\xff", b"\xef\xbb\xbf", b"\\"]))


@settings(max_examples=200)
@given(junk, junk)
def test_junk_between_good_rows_never_crashes_the_reader(first, second):
    good = f"\ngood,{NOON},a".encode() * 40 + b"\n"
    # With a quote on both sides, the good rows could rightly be one quoted field.
    second = [part for part in second if part != b'"' or b'"' not in first]
    log = read(b"session,time,item\n" + b"".join(first[:20]) + good + b"".join(second[:20]))
    assert log.events["session"].to_pylist().count("good") == 40
