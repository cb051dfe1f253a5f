"""The demo's simulated shop, with made-up product names."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from itertools import chain, product

import numpy as np
import polars as pl
import pyarrow as pa

from models.shop.shape import SHELF_SIZE, ShopShape
from models.shop.traffic import Shop
from state.columns import CLICK, TEXT, numbers_of
from streams.engine.catalogue import Catalogue
from streams.events.catalogue import CATALOGUE
from streams.events.fields import to_events
from streams.settings import DAY_US, HOUR_US, SECOND_US, Settings
from streams.simulation import FIRST_ITEM_ID, rows_of

_HISTORY_DAYS = 3
_SHELVES = {
    "Kitchen": "Kettle, Frying Pan, Mug, Teapot, Mixing Bowl, Apron",
    "Living": "Cushion, Wool Throw, Table Lamp, Rug, Vase, Armchair",
    "Outdoors": "Tent, Backpack, Sleeping Bag, Water Bottle, Lantern, Hammock",
    "Clothing": "Rain Jacket, Jumper, Scarf, Trainers, Beanie, Hiking Boots",
    "Office": "Notebook, Desk Chair, Fountain Pen, Laptop Sleeve, Desk Mat, Headphones",
}
_LINES = ("Alder", "Classic", "Coastal", "Everyday", "Harbour", "Meadow", "Studio", "Summit")
_COLOURS = ("Charcoal", "Forest Green", "Navy", "Sand", "Terracotta")
_PRODUCTS = [(category, name) for category, names in _SHELVES.items() for name in names.split(", ")]
_SHAPE = ShopShape(items=len(_PRODUCTS) * SHELF_SIZE, clicks_per_day=9000, bundles=20, start=date(2026, 3, 2))
_SEED = 1
_LIVE_FROM_US = int(datetime.combine(_SHAPE.start, time(15), UTC).timestamp()) * SECOND_US + _HISTORY_DAYS * DAY_US
# A few phones send their events hours late, so that there are rejections to show.
_LATE_ONE_IN = 2000


def catalogue() -> Catalogue:
    entries = [
        {"item": str(item), "title": f"{line} {name}, {colour}", "category": category}
        for item, ((category, name), line, colour) in enumerate(product(_PRODUCTS, _LINES, _COLOURS), FIRST_ITEM_ID)
    ]
    made = Catalogue()
    made.put(pa.Table.from_pylist(entries, CATALOGUE))
    return made


def history_and_future(settings: Settings) -> tuple[list[pa.Table], Iterator[pa.Table]]:
    """The future has no end."""
    pieces, history = _events(settings), []
    while not (is_live := numbers_of((piece := next(pieces))["time"]) >= _LIVE_FROM_US).any():
        history.append(piece)
    first = int(is_live.argmax())
    return [*history, piece.slice(0, first)], chain([piece.slice(first)], pieces)


def _events(settings: Settings) -> Iterator[pa.Table]:
    shop = Shop(_SHAPE, _SEED)
    for piece in shop.events():
        positions = np.arange(1, len(piece.time_ms) + 1)
        piece.time_ms[positions % _LATE_ONE_IN == 0] -= 2 * HOUR_US // 1000
        fields = rows_of(shop, piece).cast(pl.String).to_arrow(compat_level=pl.CompatLevel.oldest())
        events = to_events(fields.append_column("position", [positions]), CLICK, settings).events
        yield events.append_column("source", pa.repeat(pa.scalar("the simulated shop", TEXT), len(events)))
