"""What the name of an event's type means."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from state.columns import TYPE_NAMES
from streams.events.names import plain
from streams.settings import Settings

SKIP = -1
_ALIASES = {
    "click": "click clicks view views pv page pageview screen screen_view view_item item_view product_view"
    " product_viewed viewed_product detail download",
    "cart": "cart carts add_to_cart add_cart added_to_cart product_added basket add_to_basket",
    "buy": "buy buys purchase purchased order orders transaction transaction_item order_completed completed_order"
    " order_placed bought",
}
_MEANINGS = {plain(alias): name for name, aliases in _ALIASES.items() for alias in aliases.split()}


def type_codes(settings: Settings) -> dict[str, int]:
    meanings = _MEANINGS | {plain(alias): name for alias, name in settings.types.items()}
    return {alias: TYPE_NAMES.index(name) for alias, name in meanings.items() if name != "skip"}


def parse_types(names: pa.Array, default_type: int, settings: Settings) -> NDArray[np.int8]:
    if names.null_count == len(names):
        return np.full(len(names), default_type, np.int8)
    codes, seen = type_codes(settings), names.dictionary_encode(null_encoding="encode")
    meanings = [default_type if name is None else codes.get(plain(name), SKIP) for name in seen.dictionary.to_pylist()]
    return np.asarray(np.array(meanings, np.int8)[seen.indices.to_numpy()])
