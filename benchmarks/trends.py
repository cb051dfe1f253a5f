"""How many of the rising items and pairs are false, on simulated shops: `python -m benchmarks.trends`."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from models.kernels import Array
from models.shop.promotions import offer_on
from models.shop.rhythm import DAY_MS
from models.shop.shape import ShopShape
from models.shop.traffic import CLICK, Shop
from models.trends import MIN_RISE, Rises, discoveries, periods, rising_items, rising_pairs
from streams.settings import Settings

SHOPS = {
    "busy": (ShopShape(), 15),
    "small": (ShopShape(items=2000, clicks_per_day=2000), 120),
    "sparse": (ShopShape(items=1000, clicks_per_day=30), 900),
}


def sessions_of(shop: Shop, days: int) -> pl.DataFrame:
    """A row for each `item` that a `session` clicked, with the `day` on which it began."""
    pieces = []
    for events in shop.events():
        pieces.append(pl.DataFrame(events._asdict()).filter(type=CLICK))
        if events.time_ms[-1] >= days * DAY_MS:
            break
    clicks = pl.concat(pieces).select("session", "item", day=pl.min("time_ms").over("session") // DAY_MS).unique()
    return clicks.filter(pl.col("day") < days, pl.len().over("session") <= Settings.max_viewed).sort("session", "item")


def shuffled(sessions: pl.DataFrame) -> pl.DataFrame:
    """The same sessions on random days, so that nothing rises."""
    days = sessions.unique("session", maintain_order=True).select("session", pl.col("day").shuffle(seed=1))
    return sessions.drop("day").join(days, on="session")


def each_day(sessions: pl.DataFrame) -> Iterator[tuple[slice, slice, Array, Array]]:
    """The recent days and the past ones, and the items and pairs found rising, at the end of each day with a past."""
    day, item = sessions["day"].to_numpy(), sessions["item"].to_numpy()
    popularity = np.zeros((day.max() + 1, item.max() + 1), np.int64)
    np.add.at(popularity, (day, item), 1)
    pairs = sessions.join(sessions.select("session", other="item"), on="session").filter(
        pl.col("item") < pl.col("other")
    )
    for end in range(1, len(popularity) + 1):
        recent_days, past_days = periods(popularity[:end].sum(axis=1))
        if not past_days:
            continue
        start = end - recent_days
        recent, past = slice(start, end), slice(start - past_days, start)
        now, before = popularity[recent].sum(axis=0), popularity[past].sum(axis=0)
        today, earlier = popularity[end - 1], popularity[: end - 1].sum(axis=0)
        counts = pairs.filter(pl.col("day") < end).group_by("item", "other")
        table = counts.agg(today=(pl.col("day") == end - 1).sum(), ever=pl.len()).filter(pl.col("today") > 0)
        columns = table.to_numpy().T.astype(np.int64)
        both, count, ever = columns[:2], columns[2], columns[3]
        risen = rising_pairs(count, ever - count, today[both], earlier[both], today.sum(), earlier.sum())
        yield recent, past, _found(rising_items(now, before, now.sum(), before.sum())), both.T[_found(risen)]


def _found(rises: Rises) -> Array:
    return np.asarray(rises.places[discoveries(rises.p_values, rises.tests)])


def measure(shop: Shop, days: int) -> dict[str, float]:
    sessions, promotions = sessions_of(shop, days), shop.promotions(days)
    running = ([each for each in promotions if each.first_day <= day <= each.last_day] for day in range(days))
    demand = np.array([np.diff(offer_on(day, shop.catalogue, each).bounds) for day, each in enumerate(running)])
    expected = demand / demand.sum(axis=1, keepdims=True) * np.bincount(sessions["day"], minlength=days)[:, None]
    rows = []
    for recent, past, items, pairs in each_day(sessions):
        now, before = expected[recent].sum(axis=0), expected[past].sum(axis=0)
        rise = now / now.sum() / (before / before.sum())
        clear = np.flatnonzero((rise >= 2 * MIN_RISE) & (now >= 20))
        false = [np.count_nonzero(rise[items] <= most) / max(len(items), 1) for most in (1, MIN_RISE)]
        rows.append((len(items), *false, len(clear), np.isin(clear, items).sum(), len(pairs), len(pairs) > 0))
    items, not_risen, not_doubled, clear, found, pairs, with_pair = np.mean(rows, axis=0)
    return {
        "days": len(rows),
        "items a day": items,
        "FDR: not risen": not_risen,
        "FDR: not doubled": not_doubled,
        "clear rises found": found / clear,
        "pairs a day": pairs,
        "days with a pair": with_pair,
        "shuffled: days with any": float(
            np.mean([len(day[2]) + len(day[3]) > 0 for day in each_day(shuffled(sessions))])
        ),
    }


if __name__ == "__main__":
    for name, (shape, days) in SHOPS.items():
        print(name, *(f"{label} {value:.3g}" for label, value in measure(Shop(shape, 1), days).items()), sep="\n  ")
