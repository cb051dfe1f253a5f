"""Dates as spreadsheets save them, where only the file as a whole can tell the day from the month."""

import pyarrow as pa

from streams.errors import InputError

YEAR_LAST = r"^\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d{4}"
_DATES = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y")
_TIMES = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p", "")


def spreadsheet_format(column: pa.ChunkedArray, name: str) -> str:
    """The one format that reads the most of these times, which all match YEAR_LAST."""
    import polars as pl

    times = pl.Series(column)
    # One time of each date is enough, and keeps trying every format cheap.
    texts = times.filter(times.str.extract(f"({YEAR_LAST})").is_first_distinct())
    readings = {
        date + time: texts.str.to_datetime(date + time, strict=False, cache=False) for date in _DATES for time in _TIMES
    }
    most = max(reading.count() for reading in readings.values())
    best = [form for form, reading in readings.items() if reading.count() == most]
    if any(not readings[form].equals(readings[best[0]]) for form in best):
        raise InputError(
            f"In {name}, the time {texts[0]!r} could have the day or the month first. "
            f"Say which with --time-format {best[0]!r} or --time-format {best[-1]!r}."
        )
    return best[0]
