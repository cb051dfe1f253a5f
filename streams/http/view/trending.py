"""The popular and rising items, from each day's published record."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta

import msgspec
import numpy as np

from models.trends import periods
from streams.http import limits


class Popular(msgspec.Struct, gc=False):
    item: str
    sessions: int


class Rising(msgspec.Struct, gc=False):
    item: str
    sessions: int
    ratio: float


class RisingPair(msgspec.Struct, gc=False):
    kind: str
    item: str
    other: str
    count: int
    ratio: float


class Day(msgspec.Struct, gc=False):
    items: list[Popular] = []
    rising: list[Rising] = []
    rising_pairs: list[RisingPair] = []


_NO_DAY = Day()


class Trending:
    def __init__(self) -> None:
        self._days: dict[date, Day] = {}
        self._latest: tuple[date | None, int, Day] | None = None

    def put(self, days: Sequence[str], records: Sequence[bytes | None]) -> None:
        for day, record in zip(map(date.fromisoformat, days), records, strict=True):
            if record is None:
                self._days.pop(day, None)
            else:
                self._days[day] = msgspec.json.decode(record, type=Day)
        self._latest = None

    def latest(self) -> tuple[date | None, int, Day]:
        self._latest = self._latest or self.period(None, None)
        return self._latest

    def period(self, last: date | None, days: int | None) -> tuple[date | None, int, Day]:
        """The period's last day, its length, and its record. By default it widens until it has enough sessions."""
        if (last := last or max(self._days, default=None)) is None:
            return None, 0, _NO_DAY
        longest = days or min(limits.TRENDING_DAYS, max((last - min(self._days, default=last)).days, 0) + 1)
        found = [self._days.get(last - timedelta(back), _NO_DAY) for back in range(min(longest, last.toordinal()))]
        if not days:
            days, _ = periods(np.array([sum(entry.sessions for entry in day.items) for day in reversed(found)]))
        sessions = Counter[str]()
        for day in found[:days]:
            sessions.update({entry.item: entry.sessions for entry in day.items})
        ranked = [Popular(*entry) for entry in sorted(sessions.items(), key=lambda entry: (-entry[1], entry[0]))]
        return last, days, Day(ranked, found[0].rising, found[0].rising_pairs)
