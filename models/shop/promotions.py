"""Promotions, which draw visitors to a few items of one shelf for a few days."""

from dataclasses import dataclass

import numpy as np

from models.shop.arrays import Flags, Floats, Ints
from models.shop.catalogue import Catalogue
from models.shop.shape import SHELF_SIZE

MIN_DAYS = 2
MAX_DAYS = 10
STARTS_PER_ITEM_AND_DAY = 1 / 6_000
MIN_STARTS_PER_DAY = 0.3
SHELF_SHARE = 0.3

# The promotions of an average day add this much demand, where the whole catalogue has 1.
PROMOTED_DEMAND = 1.4
PROMOTION_SPREAD = 0.8
ITEM_SPREAD = 0.9


@dataclass(frozen=True)
class Promotion:
    first_day: int
    last_day: int
    items: Ints
    demand: Floats


@dataclass(frozen=True)
class Offer:
    """What visitors find on one day. Item i is drawn for values from `bounds[i]` up to `bounds[i + 1]`."""

    bounds: Floats
    promoted: Flags


def draw_promotions(rng: np.random.Generator, day: int, items: int) -> list[Promotion]:
    """The promotions that start on `day`."""
    starts_per_day = max(MIN_STARTS_PER_DAY, items * STARTS_PER_ITEM_AND_DAY)
    typical_demand = PROMOTED_DEMAND / (starts_per_day * (MIN_DAYS + MAX_DAYS) / 2)
    promotions = []
    for _ in range(rng.poisson(starts_per_day)):
        first = int(rng.integers(items)) // SHELF_SIZE * SHELF_SIZE
        shelf = np.arange(first, min(first + SHELF_SIZE, items))
        chosen = np.sort(rng.choice(shelf, max(1, round(len(shelf) * SHELF_SHARE)), replace=False))
        demand = rng.lognormal(0, ITEM_SPREAD, len(chosen))
        demand *= typical_demand * rng.lognormal(-(PROMOTION_SPREAD**2) / 2, PROMOTION_SPREAD) / demand.sum()
        promotions.append(Promotion(day, day + int(rng.integers(MIN_DAYS, MAX_DAYS + 1)) - 1, chosen, demand))
    return promotions


def offer_on(day: int, catalogue: Catalogue, running: list[Promotion]) -> Offer:
    demand = catalogue.demand_on(day)
    promoted = np.zeros(len(demand), np.bool_)
    for promotion in running:
        demand[promotion.items] += promotion.demand
        promoted[promotion.items] = True
    return Offer(np.concatenate([[0.0], np.cumsum(demand)]), promoted)
