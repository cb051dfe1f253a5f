"""The many spellings of a time. Importing this imports Polars, which the usual spelling does not need."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from streams.errors import InputError

_TEXT = pl.col("text")
_ISO_UTC = "%Y-%m-%dT%H:%M:%S%.fZ"
_ISO_WITH_ZONE = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z", "%Y%m%dT%H%M%S%.f%#z")
_ISO_LOCAL = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y%m%dT%H%M%S%.f", "%Y%m%d%H%M%S", "%Y-%m-%d", "%Y%m%d")
_COMPACT_DATE = r"^20\d\d(0[1-9]|1[0-2])[0-3]\d$"
_HOLDS_ZONE = re.compile(r"%([:#]*z|s|\+)")


def parse_spellings(texts: pl.Series, timezone: str, time_formats: Sequence[str] = ()) -> pl.Series:
    """Microseconds since 1970, or null."""
    readings: list[Callable[[], pl.Expr]] = [
        lambda: _parse(_TEXT, _ISO_UTC, "UTC"),
        _epoch,
        lambda: _parse(_TEXT, "%Y-%m-%d %H:%M:%S%.f", timezone),
        lambda: pl.coalesce(_parse(_tidied(), form, timezone) for form in _ISO_WITH_ZONE + _ISO_LOCAL),
        lambda: pl.coalesce(_parse(_TEXT, f"%Y-%m-%d {clock} %p", timezone) for clock in ("%I:%M:%S%.f", "%I:%M")),
        lambda: _parse(_TEXT.str.replace("GMT$", "+0000"), "%a, %d %b %Y %H:%M:%S %z", timezone),
    ]
    readings[:0] = [partial(_parse, _TEXT, form, timezone) for form in time_formats]
    frame = texts.to_frame("text")
    try:
        times = frame.select(readings[0]()).to_series()
    except pl.exceptions.ComputeError as error:
        raise InputError(f"--time-format {time_formats[0]!r} cannot be used. {str(error).splitlines()[0]}") from error
    # Each further spelling is tried only on what is still unread.
    for reading in readings[1:]:
        if times.null_count() == texts.null_count():
            break
        unread = times.is_null().arg_true()
        times = times.scatter(unread, frame[unread].select(reading()).to_series())
    return times


def _parse(text: pl.Expr, form: str, timezone: str) -> pl.Expr:
    parsed = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    if timezone != "UTC" and not _HOLDS_ZONE.search(form):
        parsed = parsed.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    return parsed.to_physical()


def _tidied() -> pl.Expr:
    """The near misses of ISO 8601: slashes, spaces, a decimal comma, lower case, a named UTC."""
    # Without the check for a four-digit year, 01-04-14 would be read as a day of the year 1.
    text = pl.when(_TEXT.str.contains(r"^\s*\d{4}")).then(_TEXT.str.strip_chars().str.to_uppercase())
    return (
        text.str.replace(r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", "${1}-${2}-${3}")
        .str.replace(r"^([\d-]+) +", "${1}T")
        .str.replace(r" *(UTC|GMT)$", "Z")
        .str.replace(r" +([+-]\d)", "${1}")
        .str.replace(",", ".", literal=True)
    )


def _epoch() -> pl.Expr:
    """Seconds, milliseconds, microseconds or nanoseconds: whichever gives a date before the year 5138."""
    # A spreadsheet's 1.39632E+12 has lost its last digits, so an exponent needs a full mantissa.
    text = pl.when(_TEXT.str.contains(r"^(\d+([.,]\d+)?|\d\.\d{8,}[eE]\+?\d+)$")).then(_TEXT)
    whole = text.cast(pl.Int64, strict=False)
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    scale = pl.when(number < 1e11).then(1_000_000).when(number < 1e14).then(1000).otherwise(1)
    fractional = (number * scale).round().cast(pl.Int64, strict=False)
    time = pl.when(number >= 1e17).then(whole // 1000).otherwise(pl.coalesce(whole * scale, fractional))
    # 20140401030221 is a date and a time, not milliseconds into the year 2608; nor is 20140401 seconds into 1970.
    return pl.when(~number.is_between(1970e10, 2100e10) & ~text.str.contains(_COMPACT_DATE)).then(time)
