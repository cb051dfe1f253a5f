"""Times in microseconds since 1970, and the shop's own calendar."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from state.columns import numbers_of
from streams.settings import DAY_US

TIME = pa.timestamp("us", "UTC")
_EPOCH_UNITS_US = {10: 1_000_000, 13: 1000, 16: 1}  # by the number of digits
_ISO_LOCAL = re.compile(r"[\d-]{10}([ T][\d:.]+)?")
YEAR_10000_US = 253_402_300_800_000_000


def parse_times(texts: pa.Array, timezone: str, time_formats: Sequence[str] = ()) -> NDArray[np.int64]:
    """Negative where there is no time from 1970 to 9999.

    >>> spellings = ["1396321341.719", "1396321341719", "2014-04-01T03:02:21.719Z", "2014-04-01 05:02:21,719"]
    >>> set(parse_times(pa.array(spellings), "Europe/Berlin").tolist())
    {1396321341719000}
    """
    times = None if time_formats else _all_alike(texts, timezone)
    if times is None:
        import polars as pl

        from streams.events.spellings import parse_spellings

        times = parse_spellings(pl.Series(texts), timezone, time_formats).to_arrow()
    times_us = numbers_of(times.fill_null(-1))
    times_us[times_us >= YEAR_10000_US] = -1
    return times_us


def format_time(time_us: int) -> str:
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=time_us)).isoformat().replace("+00:00", "Z")


def local_times(times_us: NDArray[np.int64], timezone: str) -> NDArray[np.int64]:
    """What the shop's wall clock showed, in microseconds since 1970."""
    if timezone == "UTC":
        return times_us
    # Polars brings its own zone rules, where Arrow would need the system's.
    import polars as pl

    local = pl.Series(times_us).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    return np.asarray(np.maximum(local.to_physical().to_numpy(), 0))


def local_day(time_us: int, timezone: str) -> int:
    """Days since 1970. A clock that has not started yet is on day 0."""
    return int(local_times(np.array([max(time_us, 0)]), timezone)[0] // DAY_US)


def _from_local(times: pa.Array, timezone: str) -> pa.Array:
    if timezone == "UTC":
        return times
    import polars as pl

    return pl.Series(times).dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null").to_arrow()


def _all_alike(texts: pa.Array, timezone: str) -> pa.Array | None:
    """Arrow reads the commonest spellings several times faster than Polars, but only if it can read them all."""
    # Failing on every row is slow, so the first one chooses the spelling.
    first = (texts[0].as_py() or "") if len(texts) else ""
    shortest, longest = pc.min_max(pc.binary_length(texts)).as_py().values()
    with suppress(pa.ArrowInvalid):
        if first.isdecimal() and shortest == longest and longest in _EPOCH_UNITS_US:
            numbers = texts.cast(pa.int64())
            return pc.multiply(numbers, _EPOCH_UNITS_US[longest]) if pc.min(texts).as_py() >= "1" else None
        if first.endswith(" UTC"):
            texts, first = pc.replace_substring(texts, " UTC", "Z"), first.replace(" UTC", "Z")
        is_local = bool(_ISO_LOCAL.fullmatch(first))
        # Arrow would also take a time that is cut off after its hour.
        if (shortest or 0) >= len("2014-04-01T03:02:21Z") - is_local or shortest == longest == len("2014-04-01"):
            pa.array([first]).cast(kind := pa.timestamp("us") if is_local else TIME)
            return (_from_local(texts.cast(kind), timezone) if is_local else texts.cast(kind)).view(pa.int64())
    return None
