"""Write a simulated shop's events as a log, and what was planted in it as JSON."""

import gzip
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import IO, cast

import polars as pl

from models.shop.arrays import Ints
from models.shop.catalogue import CATEGORIES
from models.shop.rhythm import DAY_MS
from models.shop.shape import SHELF_SIZE, ShopShape
from models.shop.traffic import CLICK, TYPE_NAMES, Shop, ShopEvents
from streams.errors import InputError

__all__ = ["FIRST_ITEM_ID", "ShopShape", "rows_of", "write_log"]

HEADER = b"session,time,type,item,category,price,quantity\n"
# Nine digits, as in YOOCHOOSE, and a multiple of the shelf size.
FIRST_ITEM_ID = 100_000_000
DEFAULT_SHAPE = ShopShape()

_CATEGORY_NAMES = pl.Series([*map(str, range(CATEGORIES + 1)), "S"])
_SPECIAL_OFFER = CATEGORIES + 1


def write_log(
    path: Path, events: int, seed: int, shape: ShopShape = DEFAULT_SHAPE, *, truth: Path | None = None
) -> None:
    """Write exactly `events` rows in time order. With one seed and shape, a shorter log starts a longer one."""
    # Twice the expected days and a year more leave room for chance.
    if 2 * events // shape.clicks_per_day + 365 > (date.max - shape.start).days:
        raise InputError("The log could run past the year 9999. Start earlier, or ask for more clicks a day.")
    if truth is not None and truth.resolve() == path.resolve():
        raise InputError(f"The log and its truth cannot both be written to {path}. Name two files.")

    shop = Shop(shape, seed)
    with ExitStack() as files:
        # Opened first, so that a bad path fails before the work is done.
        truth_file = files.enter_context(truth.open("w", encoding="utf-8")) if truth else None
        last_day = _write_events(files.enter_context(_open_log(path)), shop, events)
        if truth_file:
            truth_file.write(json.dumps(_planted(shop, last_day)) + "\n")


@contextmanager
def _open_log(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        # A name or time in the gzip header would make equal logs differ.
        with gzip.GzipFile(filename="", mode="wb", compresslevel=1, fileobj=file, mtime=0) as compressed:
            yield cast(IO[bytes], compressed)


def _write_events(log: IO[bytes], shop: Shop, remaining: int) -> int:
    """Returns the day of the last event."""
    log.write(HEADER)
    pieces = shop.events()
    last_day = 0
    while remaining > 0:
        piece = next(pieces).take(slice(remaining))
        log.write(rows_of(shop, piece).write_csv(include_header=False).encode())
        remaining -= len(piece.time_ms)
        last_day = int(piece.time_ms[-1]) // DAY_MS
    return last_day


def rows_of(shop: Shop, events: ShopEvents) -> pl.DataFrame:
    start_ms = (shop.shape.start - date(1970, 1, 1)).days * DAY_MS
    category = shop.catalogue.category[events.item]
    category[events.promoted] = _SPECIAL_OFFER
    is_order = pl.Series(events.type != CLICK)
    return pl.select(
        session=pl.Series(events.session),
        time=pl.Series(start_ms + events.time_ms).cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"),
        type=pl.Series(TYPE_NAMES).gather(events.type),
        item=pl.Series(FIRST_ITEM_ID + events.item),
        category=_CATEGORY_NAMES.gather(category),
        price=pl.when(is_order).then(pl.Series(shop.catalogue.price_cents[events.item] / 100)),
        quantity=pl.when(is_order).then(pl.Series(events.quantity)),
    )


def _planted(shop: Shop, last_day: int) -> dict[str, object]:
    def ids(items: Ints) -> list[str]:
        return [str(FIRST_ITEM_ID + item) for item in items.tolist()]

    def iso(day: int) -> str:
        return (shop.shape.start + timedelta(days=max(day, 0))).isoformat()

    return {
        "shelf_size": SHELF_SIZE,
        "bundles": [ids(items) for items in shop.catalogue.bundles()],
        "promotions": [
            {"first_day": iso(promotion.first_day), "last_day": iso(promotion.last_day), "items": ids(promotion.items)}
            for promotion in shop.promotions(last_day)
        ],
    }
