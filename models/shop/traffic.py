"""A shop's endless stream of events, in time order and in pieces of bounded size."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.shop.arrays import Flags, Ints
from models.shop.browsing import MEAN_CLICKS, draw_visits
from models.shop.buying import draw_orders
from models.shop.catalogue import draw_catalogue
from models.shop.promotions import MAX_DAYS, Offer, Promotion, draw_promotions, offer_on
from models.shop.rhythm import DAY_MS, WEEKDAY, time_of_day_ms
from models.shop.shape import ShopShape

TYPE_NAMES = ("click", "cart", "buy")
CLICK, CART, BUY = range(3)
SESSIONS_PER_PIECE = 20_000
SINGLE_UNIT_CHANCE = 0.85

# Independent random streams, so that a day's promotions can be asked for without generating its traffic.
_CATALOGUE, _PROMOTIONS, _VISITORS = range(3)


class ShopEvents(NamedTuple):
    session: Ints
    time_ms: Ints
    type: Ints
    item: Ints
    promoted: Flags
    quantity: Ints

    def take(self, rows: Ints | slice) -> "ShopEvents":
        return ShopEvents._make(column[rows] for column in self)


class Shop:
    def __init__(self, shape: ShopShape, seed: int) -> None:
        self.shape = shape
        self.seed = seed
        self.catalogue = draw_catalogue(np.random.default_rng([seed, _CATALOGUE]), shape)

    def promotions(self, last_day: int) -> list[Promotion]:
        """Every promotion that runs at some time from day 0 to `last_day`."""
        started = (promotion for day in range(-MAX_DAYS, last_day + 1) for promotion in self._starting_on(day))
        return [promotion for promotion in started if promotion.last_day >= 0]

    def events(self) -> Iterator[ShopEvents]:
        rng = np.random.default_rng([self.seed, _VISITORS])
        held: list[ShopEvents] = []
        next_session = 1
        for offer, start_ms in self._arrivals(rng):
            fresh = self._draw_sessions(rng, offer, start_ms, next_session)
            next_session += len(start_ms)
            events = ShopEvents._make(np.concatenate(columns) for columns in zip(*held, fresh, strict=True))
            order = np.argsort(events.time_ms, kind="stable")
            # Sessions still to come start after the last one here, so only what precedes it is final.
            final = int(np.count_nonzero(events.time_ms <= start_ms[-1]))
            held = [events.take(order[final:])]
            yield events.take(order[:final])

    def _starting_on(self, day: int) -> list[Promotion]:
        return draw_promotions(np.random.default_rng([self.seed, _PROMOTIONS, day + MAX_DAYS]), day, self.shape.items)

    def _arrivals(self, rng: np.random.Generator) -> Iterator[tuple[Offer, Ints]]:
        """The ascending start times of each piece's sessions, with what those visitors are offered."""
        running = self.promotions(last_day=-1)
        for day in itertools.count():
            running = [promotion for promotion in running if promotion.last_day >= day] + self._starting_on(day)
            offer = offer_on(day, self.catalogue, running)
            expected = self.shape.clicks_per_day / MEAN_CLICKS * WEEKDAY[(self.shape.start.weekday() + day) % 7]
            pieces = math.ceil(expected / SESSIONS_PER_PIECE)
            for piece in range(pieces):
                if sessions := rng.poisson(expected / pieces):
                    yield offer, day * DAY_MS + time_of_day_ms((piece + np.sort(rng.random(sessions))) / pieces)

    def _draw_sessions(self, rng: np.random.Generator, offer: Offer, start_ms: Ints, first_session: int) -> ShopEvents:
        visits = draw_visits(rng, start_ms, self.catalogue, offer, self.shape.same_shelf)
        orders = draw_orders(rng, visits, self.catalogue, offer)
        click = np.concatenate([np.arange(len(visits.item)), orders.carted, orders.bought])
        # Drawn by click, so that a cart and the buy that follows it agree.
        quantity = rng.geometric(SINGLE_UNIT_CHANCE, len(visits.item))
        return ShopEvents(
            session=first_session + visits.session[click],
            time_ms=np.concatenate([visits.time_ms, orders.cart_time_ms, orders.buy_time_ms]),
            type=np.repeat([CLICK, CART, BUY], [len(visits.item), len(orders.carted), len(orders.bought)]),
            item=visits.item[click],
            promoted=offer.promoted[visits.item[click]],
            quantity=quantity[click],
        )
