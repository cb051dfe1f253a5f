"""Files that can be read, but should not be counted."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from state.columns import numbers_of
from streams.errors import InputError
from streams.settings import SECOND_US

_EVENTS_EXAMINED = 1000
_SPREADSHEET_DAYS = range(36_526, 73_051)  # the years 2000 to 2099


def refuse_if_mostly_unreadable(name: str, readable: int, rejected: pa.Table) -> None:
    if len(rejected) > readable:
        ((reason, _),) = Counter(rejected["reason"].to_pylist()).most_common(1)
        (first,) = rejected.slice(pc.index(rejected["reason"], reason).as_py(), 1).to_pylist()
        hint = " Name another spelling with --time-format." if reason == "bad_time" else ""
        raise InputError(
            f"{len(rejected):,} of the {len(rejected) + readable:,} rows of {name} cannot be read, so nothing was "
            f"counted. Line {first['position']}, {first['raw'][:100]!r}: {first['detail']}.{hint}"
        )


def refuse_if_spoiled_by_spreadsheet(name: str, events: pa.Table) -> None:
    """It saves a long id as 4.00638E+12, which makes one of thousands, and an unformatted time as 41730.1266."""
    events = events.slice(0, _EVENTS_EXAMINED)
    for field in ("session", "item"):
        rounded = events.filter(pc.match_substring_regex(events[field], r"^\d([.,]\d{1,5})?E\+\d\d$"))
        if 2 * len(rounded) > len(events) - events[field].null_count:
            raise InputError(
                f"A spreadsheet has rounded the {field} ids of {name}: line {rounded['position'][0]} has "
                f"{rounded[field][0].as_py()!r}. Export the log again, with that column as text."
            )
    seconds, fractions = divmod(numbers_of(events["time"]), SECOND_US)
    if fractions.any() and int(seconds.min()) in _SPREADSHEET_DAYS and int(seconds.max()) in _SPREADSHEET_DAYS:
        raise InputError(
            f"The times of {name} look like a spreadsheet's day numbers, which would all fall on 1 January 1970. "
            "Export the log again, with that column formatted as a date and time."
        )
