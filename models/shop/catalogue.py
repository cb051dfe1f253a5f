"""What the shop sells: items on shelves, with long-tailed demand, seasons and planted bundles."""

from dataclasses import dataclass

import numpy as np

from models.shop.arrays import Floats, Ints
from models.shop.shape import MAX_BUNDLE_SIZE, SHELF_SIZE, ShopShape

CATEGORIES = 12
UNCATEGORISED_SHARE = 0.3
NO_BUNDLE = -1

# Standard deviations of log demand, between shelves and between the items of one shelf.
SHELF_SPREAD = 0.9
ITEM_SPREAD = 1.4

# A shop shows far fewer items in a week than in half a year.
SEASON_CYCLE_DAYS = 240
SEASON_DAYS = 110
OFF_SEASON_DEMAND = 0.001

# Bundles are planted among the items with most demand, where a log of modest length can reveal them.
BUNDLE_POOL_SHARE = 0.1


@dataclass(frozen=True)
class Catalogue:
    """One entry an item, apart from `bundle_items` and `bundle_sizes`. Item i is on shelf i // SHELF_SIZE."""

    demand: Floats
    season_start_day: Ints
    appeal: Floats
    category: Ints
    price_cents: Ints
    bundle: Ints
    bundle_items: Ints
    bundle_sizes: Ints

    def demand_on(self, day: int) -> Floats:
        """Each item's share of the day's demand, promotions aside. Bundles are always in season."""
        in_season = ((day - self.season_start_day) % SEASON_CYCLE_DAYS < SEASON_DAYS) | (self.bundle != NO_BUNDLE)
        demand = np.where(in_season, self.demand, self.demand * OFF_SEASON_DEMAND)
        return demand / float(demand.sum())

    def bundles(self) -> list[Ints]:
        return [np.sort(items[:size]) for items, size in zip(self.bundle_items, self.bundle_sizes, strict=True)]


def draw_catalogue(rng: np.random.Generator, shape: ShopShape) -> Catalogue:
    shelf = np.arange(shape.items) // SHELF_SIZE
    shelves = int(shelf[-1]) + 1
    demand = rng.lognormal(0, SHELF_SPREAD, shelves)[shelf] * rng.lognormal(0, ITEM_SPREAD, shape.items)
    category = np.where(rng.random(shelves) < UNCATEGORISED_SHARE, 0, rng.integers(1, CATEGORIES + 1, shelves))
    price = rng.lognormal(3, 0.9, shelves)[shelf] * rng.lognormal(0, 0.4, shape.items)

    slots = shape.bundle_count * MAX_BUNDLE_SIZE
    pool = np.argsort(-demand, kind="stable")[: max(slots, int(shape.items * BUNDLE_POOL_SHARE))]
    bundle_items = rng.choice(pool, (shape.bundle_count, MAX_BUNDLE_SIZE), replace=False)
    bundle_sizes = rng.integers(2, MAX_BUNDLE_SIZE + 1, shape.bundle_count)
    owner, slot = np.nonzero(np.arange(MAX_BUNDLE_SIZE) < bundle_sizes[:, None])
    bundle = np.full(shape.items, NO_BUNDLE)
    bundle[bundle_items[owner, slot]] = owner

    return Catalogue(
        demand=demand,
        season_start_day=rng.integers(0, SEASON_CYCLE_DAYS, shape.items),
        appeal=rng.standard_normal(shape.items),
        category=category[shelf],
        price_cents=np.ceil(price).astype(np.int64) * 100 - 1,
        bundle=bundle,
        bundle_items=bundle_items,
        bundle_sizes=bundle_sizes,
    )
