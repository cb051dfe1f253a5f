from datetime import UTC, datetime

import pyarrow as pa
import pytest

from streams.events.times import parse_times
from tests.reference import HOUR, microseconds

INSTANT = 1_396_321_341_000_000
SPELLINGS = [
    *("1396321341", "1396321341.0", "1396321341000", "1396321341000000", "1396321341000000000", "1.396321341e9"),
    *("2014-04-01T03:02:21Z", "2014-04-01T03:02:21.000000000Z", "2014-04-01t03:02:21z", "2014-04-01 03:02:21 UTC"),
    *("2014-04-01T05:02:21+02:00", "2014-03-31T23:02:21-0400", "2014-04-01 03:02:21+00", "2014-04-01 08:47:21 +05:45"),
    *("2014-04-01T05:02:21", "2014-04-01 05:02:21,000", "2014/4/1 5:02:21", "20140401T030221Z", "20140401050221"),
    *("Tue, 01 Apr 2014 03:02:21 GMT", "Tue, 1 Apr 2014 05:02:21 +0200"),
]


def parse(*texts, timezone="Europe/Berlin", time_format=None):
    times = parse_times(pa.array(texts, pa.large_string()), timezone, [time_format] if time_format else []).tolist()
    return [None if time < 0 else time for time in times]


@pytest.mark.parametrize("text", SPELLINGS)
def test_one_instant_in_every_spelling(text):
    assert parse(text) == [INSTANT]


def test_spellings_may_be_mixed_with_each_other_and_with_rubbish():
    assert parse(None, *SPELLINGS, "soon") == [None, *[INSTANT] * len(SPELLINGS), None]


@pytest.mark.parametrize("text", ["1396321341.719001", "1396321341719.001", "2014-04-01T03:02:21.719001Z"])
def test_a_microsecond_survives(text):
    assert parse(text) == [INSTANT + 719_001]


@pytest.mark.parametrize(
    "text", ["NaN", "inf", "-5", "1.39632E+12", "9" * 30, "01-04-14", "2014-02-30", "0000-00-00 00:00:00", "03:02:21"]
)
def test_what_names_no_instant_is_null(text):
    assert parse(text) == [None]


def test_a_repeated_hour_is_its_first_and_a_skipped_hour_is_null():
    first = microseconds(datetime(2014, 10, 26, 0, 30, tzinfo=UTC))
    assert parse("2014-10-26 02:30:00", "2014-10-26 03:30:00", "2014-03-30 02:30:00") == [first, first + 2 * HOUR, None]


@pytest.mark.parametrize(
    ("text", "time_format"),
    [
        ("1.4.14 5:02:21", "%d.%m.%y %H:%M:%S"),
        ("01/Apr/2014:04:02:21 +0100", "%d/%b/%Y:%H:%M:%S %z"),
        ("1396321341", "%s"),
        ("2014-04-01T03:02:21+00:00", "%+"),
    ],
)
def test_a_named_format_is_local_unless_it_holds_a_zone(text, time_format):
    assert parse(text, time_format=time_format) == [INSTANT]
