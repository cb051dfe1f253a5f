"""How many baskets each item is in. Every shard has this for all items, because its rows have all items as columns."""

import numpy as np

from models.association import FULL_WEIGHT, RECENT_HALF_LIFE_DAYS, Standing, growth, lasting_growth, standing_of
from models.kernels import Array
from state.ids import IdTable
from state.item_tables import Baskets, DailyTable
from state.journal import Increments
from state.pool import grown

# The recent weights would overflow within years, so they start again from a new day after this many doublings.
_DOUBLINGS = 256
_ERA_DAYS = _DOUBLINGS * RECENT_HALF_LIFE_DAYS
_MOST_DAYS_AHEAD = 60  # keeps the weight of a basket after a long silence finite


class BasketShares(DailyTable):
    def __init__(self, ids: IdTable, *, expires: bool) -> None:
        super().__init__(ids, expires=expires)
        self._ids = ids
        self.latest_day = 0
        self._baskets, self._latest_baskets, self._lasting, self._recent = np.zeros((4, 0))
        self._total, self._weight_by_day = 0.0, np.zeros(0, np.int64)

    def add_baskets(self, baskets: Baskets) -> None:
        sizes = np.diff(baskets.offsets)
        # Each basket's weight is noted once more, with its first item, so that all baskets can be summed.
        once = np.zeros(len(baskets.items), np.int32)
        once[baskets.offsets[:-1]] = baskets.weights
        days, weights, ones = np.repeat(baskets.days, sizes), np.repeat(baskets.weights, sizes), np.ones_like(once)
        self.add({"day": days, "item": baskets.items, "count": ones, "weight": weights, "basket_weight": once})

    def counts(self) -> tuple[Array, Array]:
        """Each item's baskets: all, and those of the latest day."""
        self._make_room()
        return self._baskets[: self._ids.code_limit], self._latest_baskets[: self._ids.code_limit]

    @property
    def today(self) -> int:
        """About the day of the latest basket but one, so that no single visitor's clock makes everything else old."""
        days = np.flatnonzero(self._weight_by_day)[::-1]
        confirmed = days[np.cumsum(self._weight_by_day[days]) > FULL_WEIGHT]
        return int(confirmed[0]) if len(confirmed) else self.latest_day

    def standing(self) -> Standing:
        is_held = self.counts()[0] > 0
        strengths, recent = (np.maximum(sums[: len(is_held)], 0) * is_held for sums in (self._lasting, self._recent))
        today = self.today
        lasting = strengths / FULL_WEIGHT / lasting_growth(today)
        recent /= FULL_WEIGHT * self._recent_growth(np.array(max(today, self.latest_day - _MOST_DAYS_AHEAD)))
        return standing_of(strengths, self._total, lasting, recent)

    def _apply(self, increments: Increments) -> None:
        days, items, weights = increments["day"], increments["item"], increments["weight"]
        self._make_room()
        self._advance(int(days.max(initial=0)))
        counts, lasting = increments["count"].astype(np.float64), lasting_growth(days).astype(np.float64)
        np.add.at(self._baskets, items, counts)
        np.add.at(self._latest_baskets, items, counts * (days == self.latest_day))
        np.add.at(self._lasting, items, weights * lasting)
        np.add.at(self._recent, items, weights * self._recent_growth(days))
        self._total += float((increments["basket_weight"] * lasting).sum())
        self._weight_by_day = grown(self._weight_by_day, self.latest_day + 1)
        np.add.at(self._weight_by_day, days, increments["basket_weight"].astype(np.int64))

    def _recent_growth(self, days: Array) -> Array:
        return growth(days - self.latest_day // _ERA_DAYS * _ERA_DAYS, RECENT_HALF_LIFE_DAYS)

    def _advance(self, day: int) -> None:
        if day > self.latest_day:
            if eras := day // _ERA_DAYS - self.latest_day // _ERA_DAYS:
                self._recent = np.ldexp(self._recent, -_DOUBLINGS * eras)
            self.latest_day, self._latest_baskets[:] = day, 0

    def _make_room(self) -> None:
        sums = self._baskets, self._latest_baskets, self._lasting, self._recent
        self._baskets, self._latest_baskets, self._lasting, self._recent = (
            grown(of_items, self._ids.code_limit) for of_items in sums
        )
