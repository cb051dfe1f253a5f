"""What visitors click, and when."""

from dataclasses import dataclass

import numpy as np

from models.shop.arrays import Floats, Ints
from models.shop.catalogue import NO_BUNDLE, Catalogue
from models.shop.promotions import Offer
from models.shop.shape import SHELF_SIZE

MEAN_CLICKS = 3.6
MAX_CLICKS = 200
ONE_CLICK_SHARE = 0.135
LENGTH_SPREAD = 1.0

RETURN_CHANCE = 0.17
BUNDLE_CHANCE = 0.7

MEDIAN_DWELL_MS = 54_000
PACE_SPREAD = 0.7
DWELL_SPREAD = 1.1


@dataclass(frozen=True)
class Visits:
    """`first` (click), `length` and `pace` have one entry a session; the rest one a click, session by session."""

    first: Ints
    length: Ints
    pace: Floats
    session: Ints
    time_ms: Ints
    dwell_ms: Ints
    item: Ints


def draw_visits(
    rng: np.random.Generator, start_ms: Ints, catalogue: Catalogue, offer: Offer, same_shelf: float
) -> Visits:
    length = _draw_lengths(rng, len(start_ms))
    first = np.cumsum(length) - length
    session = np.repeat(np.arange(len(length)), length)
    step = np.arange(len(session)) - first[session]

    pace = rng.standard_normal(len(length))
    dwell_ms = 1 + (MEDIAN_DWELL_MS * rng.lognormal(PACE_SPREAD * pace[session], DWELL_SPREAD)).astype(np.int64)
    elapsed_ms = np.cumsum(dwell_ms) - dwell_ms
    time_ms = (start_ms - elapsed_ms[first])[session] + elapsed_ms

    item = _add_bundle_mates(rng, step, _draw_items(rng, step, catalogue, offer, same_shelf), catalogue)
    return Visits(first, length, pace, session, time_ms, dwell_ms, _add_returns(rng, step, item))


def _draw_lengths(rng: np.random.Generator, sessions: int) -> Ints:
    """One click, or two and a geometric number more, whose mean differs between visitors to give a long tail."""
    mean_extra = (MEAN_CLICKS - ONE_CLICK_SHARE) / (1 - ONE_CLICK_SHARE) - 2
    own_mean = mean_extra * rng.lognormal(-(LENGTH_SPREAD**2) / 2, LENGTH_SPREAD, sessions)
    length = np.minimum(1 + rng.geometric(1 / (1 + own_mean)), MAX_CLICKS)
    return np.where(rng.random(sessions) < ONE_CLICK_SHARE, 1, length)


def _draw_items(rng: np.random.Generator, step: Ints, catalogue: Catalogue, offer: Offer, same_shelf: float) -> Ints:
    """A visitor lands on an item of the whole shop and looks around it, until landing somewhere else."""
    clicks, items = len(step), len(catalogue.demand)
    lands = (step == 0) | (rng.random(clicks) >= same_shelf)
    item = np.zeros(clicks, np.int64)
    item[lands] = _draw_between(rng, offer, np.zeros(lands.sum(), np.int64), np.full(lands.sum(), items))
    landing = item[np.maximum.accumulate(np.where(lands, np.arange(clicks), 0))]

    shelf_start = landing[~lands] // SHELF_SIZE * SHELF_SIZE
    item[~lands] = _draw_between(rng, offer, shelf_start, np.minimum(shelf_start + SHELF_SIZE, items))
    return item


def _add_bundle_mates(rng: np.random.Generator, step: Ints, item: Ints, catalogue: Catalogue) -> Ints:
    """Follow some clicks on a bundle's item by another item of that bundle."""
    previous = np.roll(item, 1)
    tempted = (step > 0) & (catalogue.bundle[previous] != NO_BUNDLE) & (rng.random(len(step)) < BUNDLE_CHANCE)
    # A click that has itself been replaced no longer tempts.
    tempted &= ~np.roll(tempted, 1)
    bundle = catalogue.bundle[previous[tempted]]
    last_slot = catalogue.bundle_sizes[bundle] - 1
    mate = catalogue.bundle_items[bundle, rng.integers(last_slot)]
    item = item.copy()
    item[tempted] = np.where(mate == previous[tempted], catalogue.bundle_items[bundle, last_slot], mate)
    return item


def _draw_between(rng: np.random.Generator, offer: Offer, first: Ints, end: Ints) -> Ints:
    """One item from each range, in proportion to demand."""
    position = rng.uniform(offer.bounds[first], offer.bounds[end])
    return np.clip(np.searchsorted(offer.bounds, position, side="right") - 1, first, end - 1)


def _add_returns(rng: np.random.Generator, step: Ints, item: Ints) -> Ints:
    """Replace some clicks by an earlier click of their session, which may itself be a return."""
    returns = (step > 0) & (rng.random(len(step)) < RETURN_CHANCE)
    source = np.arange(len(step))
    source[returns] -= 1 + rng.integers(step[returns])
    while returns[source].any():
        source = source[source]
    return item[source]
