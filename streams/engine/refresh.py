"""The points at which a pipeline's knowledge changes. They depend on the log alone, never on its batches."""

import math

import msgspec
import numpy as np

from models.kernels import Array
from streams.engine.clock import NEVER
from streams.settings import MINUTE_US

# A point comes after this much event time, but after no fewer and no more events than these. Both limits start small
# and grow with the log: the lower one slowly, until this many events have made the statistics steady.
_AFTER_US = 10 * MINUTE_US
_FEWEST_EVENTS, _MOST_EVENTS = 32_768, 131_072
_STEADY_EVENTS = 1_000_000


class Refresh(msgspec.Struct):
    """The last such point."""

    events_before: int = 0
    events_since: int = 0
    clock_us: int = NEVER
    popular: list[str] = []  # as of this point. They count from the next, so that no score waits for the item stage.

    def events_until_next(self, clocks: Array) -> int:
        """How many of the events with these clocks come before the next point. It can be more than there are."""
        before = self.events_before
        fewest = min(_FEWEST_EVENTS, 4 * math.isqrt(before) + max(before - _STEADY_EVENTS, 0) // 32, before // 8) + 1
        most = min(_MOST_EVENTS, before // 2 + 1)
        by_time = int(np.searchsorted(clocks, self.clock_us + _AFTER_US)) + 1
        return min(max(fewest - self.events_since, by_time), most - self.events_since)
