"""The settings of a simulated shop. The command line reads its defaults here, so this imports nothing heavy."""

from dataclasses import dataclass
from datetime import date

SHELF_SIZE = 40
MAX_BUNDLE_SIZE = 4
ITEMS_PER_BUNDLE = 250
MAX_ITEMS = 10_000_000


@dataclass(frozen=True)
class ShopShape:
    """The defaults have the size of the full YOOCHOOSE log.

    `bundles` of None plants one for every 250 items. `same_shelf` is the chance that a visitor who looks for another
    item stays on the shelf; at 0, and without bundles, a session's items are drawn independently.
    """

    items: int = 53_000
    clicks_per_day: int = 180_000
    bundles: int | None = None
    same_shelf: float = 0.83
    start: date = date(2014, 4, 1)

    def __post_init__(self) -> None:
        if not MAX_BUNDLE_SIZE <= self.items <= MAX_ITEMS:
            raise ValueError(f"a shop has {MAX_BUNDLE_SIZE} to {MAX_ITEMS:,} items, not {self.items:,}")
        if self.clicks_per_day < 1:
            raise ValueError(f"a shop has at least 1 click a day, not {self.clicks_per_day}")
        room = self.items // MAX_BUNDLE_SIZE
        if not 0 <= self.bundle_count <= room:
            raise ValueError(f"{self.items:,} items have room for 0 to {room:,} bundles, not {self.bundle_count:,}")
        if not 0 <= self.same_shelf <= 1:
            raise ValueError(f"the chance of staying on a shelf is between 0 and 1, not {self.same_shelf}")

    @property
    def bundle_count(self) -> int:
        return max(1, self.items // ITEMS_PER_BUNDLE) if self.bundles is None else self.bundles
