"""Dates as spreadsheets save them, where only the file as a whole can tell the day from the month."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import numbers_of
from streams.errors import InputError

_YEAR_LAST = r"^(\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} \d\d?,? )(\d{4}|\d\d)\b"
_DATES = (
    *(
        date.replace("/", mark)
        for mark in "/-"
        for date in ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d")
    ),
    *("%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"),
)
_TIMES = [
    *(gap + time for gap in (" ", ", ") for time in ("%H:%M:%S", "%H:%M", "%H:%M:%S%.f", "%I:%M:%S%.f %p", "%I:%M %p")),
    *(" %H:%M:%S%.f %z", ""),
]


def has_year_last(times: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return numbers_of(pc.match_substring_regex(times, _YEAR_LAST).fill_null(False))


def spreadsheet_formats(columns: list[pa.ChunkedArray], name: str, after_each: Callable[[], None]) -> list[str]:
    """The formats of the one order of day, month and year that reads the most of these dates, the likeliest first."""
    import polars as pl

    # One time of each date is enough, and keeps trying every format cheap.
    samples = []
    for column in columns:
        times = pl.Series(column)
        samples += times.filter(times.str.head(12).is_first_distinct()).drop_nulls().to_list()
        after_each()
    texts = pl.Series(samples, dtype=pl.String)
    dates = texts.str.extract(_YEAR_LAST, 0).drop_nulls().unique(maintain_order=True)

    def read(texts: pl.Series, form: str) -> pl.Series:
        # %Y would take 14 for the year 14.
        parsed = texts.str.to_datetime(form, strict=False, cache=False)
        return parsed.set(parsed.dt.year().fill_null(0) < 1000, None) if parsed.count() else parsed

    def with_times(date: str) -> list[str]:
        return sorted((date + time for time in _TIMES), key=lambda form: -read(texts.head(1000), form).count())

    readings = {date: read(dates, date) for date in _DATES}
    most = max(reading.count() for reading in readings.values())
    best = [date for date, reading in readings.items() if reading.count() == most]
    if others := [date for date in best if not readings[date].equals(readings[best[0]])]:
        options = " or ".join(f"--time-format {with_times(date)[0]!r}" for date in (best[0], *others))
        raise InputError(
            f"In {name}, the time {texts[0]!r} could have the day or the month first. Say which with {options}."
        )
    chosen = readings[best[0]]
    for reading in readings.values():
        if (reading != chosen).any() and len(unread := dates.filter(chosen.is_null() & reading.is_not_null())):
            usual = dates.filter(chosen.is_not_null() & reading.is_null())[0]
            raise InputError(
                f"{name} mixes orders of day and month, as in {usual!r} and {unread[0]!r}. "
                "Export it again with one, or name the right one with --time-format."
            )
    return with_times(best[0])
