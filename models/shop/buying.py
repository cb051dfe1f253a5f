"""Who buys what, given how they browsed."""

from dataclasses import dataclass

import numpy as np

from models.shop.arrays import Flags, Floats, Ints
from models.shop.browsing import Visits
from models.shop.catalogue import NO_BUNDLE, Catalogue
from models.shop.promotions import Offer

# Log odds that a session buys. The base is set so that about 5.5% do.
BASE_LOG_ODDS = -4.63
PER_LOG_CLICK = 0.55
PER_LOG_RETURN = 0.8
PER_PACE = 0.55
IF_PROMOTED = 0.5
PER_APPEAL = 0.7

EXTRA_ITEM_CHANCE = 0.22
BUNDLE_ITEM_CHANCE = 0.85
CART_BEFORE_BUY_CHANCE = 0.4
ABANDONED_CARTS_PER_BUYER = 1.0
MEAN_CHECKOUT_MS = 150_000
MAX_CHECKOUT_MS = 900_000


@dataclass(frozen=True)
class Orders:
    """Carts and buys, each given as the first click on its item in its session."""

    carted: Ints
    cart_time_ms: Ints
    bought: Ints
    buy_time_ms: Ints


def draw_orders(rng: np.random.Generator, visits: Visits, catalogue: Catalogue, offer: Offer) -> Orders:
    # From here on, one entry for each distinct item of a session.
    keys = visits.session * len(catalogue.demand) + visits.item
    _, click, views = np.unique(keys, return_index=True, return_counts=True)
    session, item = visits.session[click], visits.item[click]
    distinct = np.bincount(session)

    desire = catalogue.appeal[item] + views + rng.gumbel(size=len(item))
    favourite = desire == np.maximum.reduceat(desire, np.cumsum(distinct) - distinct)[session]
    favourite_bundle = np.full(len(distinct), NO_BUNDLE)
    favourite_bundle[session[favourite]] = catalogue.bundle[item[favourite]]
    completes_bundle = (catalogue.bundle[item] == favourite_bundle[session]) & (catalogue.bundle[item] != NO_BUNDLE)
    wanted = favourite | _happens(rng, np.where(completes_bundle, BUNDLE_ITEM_CHANCE, EXTRA_ITEM_CHANCE))

    chance = _buy_chance(visits, distinct, catalogue, offer)
    bought = wanted & _happens(rng, chance)[session]
    abandoned = favourite * chance[session] * ABANDONED_CARTS_PER_BUYER
    carted = _happens(rng, np.where(bought, CART_BEFORE_BUY_CHANCE, abandoned))

    checkout_ms = np.minimum(rng.exponential(MEAN_CHECKOUT_MS, len(distinct)), MAX_CHECKOUT_MS).astype(np.int64) + 1
    last = visits.first + visits.length - 1
    until_next_ms = visits.dwell_ms.copy()
    until_next_ms[last] = checkout_ms
    return Orders(
        carted=click[carted],
        cart_time_ms=visits.time_ms[click[carted]] + until_next_ms[click[carted]] // 2,
        bought=click[bought],
        buy_time_ms=(visits.time_ms[last] + checkout_ms)[session[bought]],
    )


def _buy_chance(visits: Visits, distinct: Ints, catalogue: Catalogue, offer: Offer) -> Floats:
    log_odds = (
        BASE_LOG_ODDS
        + PER_LOG_CLICK * np.log(visits.length)
        + PER_LOG_RETURN * np.log1p(visits.length - distinct)
        + PER_PACE * visits.pace
        + IF_PROMOTED * np.logical_or.reduceat(offer.promoted[visits.item], visits.first)
        + PER_APPEAL * np.add.reduceat(catalogue.appeal[visits.item], visits.first) / visits.length
    )
    chance: Floats = 1 / (1 + np.exp(-log_odds))
    return chance


def _happens(rng: np.random.Generator, chance: Floats) -> Flags:
    return rng.random(len(chance)) < chance
