"""What has been learned from closed sessions, and is all that a score needs besides its own session."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa

from models.kernels import Array
from models.purchase_features import Visits
from state.columns import TEXT

if TYPE_CHECKING:
    from models.purchase_model import PurchaseModel


class StoredModel(msgspec.Struct, frozen=True, dict=True):
    version: int
    trained_at_us: int  # in event time
    trees: bytes
    items: list[str]  # that have a column of their own, in order
    threshold: float

    @cached_property
    def loaded(self) -> "PurchaseModel":
        # Importing XGBoost takes longer than a small log's counts, which do not need it.
        from models.purchase_model import PurchaseModel

        return PurchaseModel.from_trees(self.trees, len(self.items), self.threshold)


@dataclass(frozen=True)
class Knowledge:
    buy_rate: float = 0.0
    popular: pa.Array = field(default_factory=lambda: pa.array([], TEXT))  # the temporally popular items
    model: StoredModel | None = None

    def predict(self, visits: Visits) -> tuple[Array, Array]:
        """Each visit's score, and whether that makes a buy likely."""
        count = len(visits.basic)
        if self.model is None or not count:
            return np.full(count, self.buy_rate, np.float32), np.zeros(count, np.bool_)
        scores = self.model.loaded.predict(visits)
        return scores, scores >= self.model.threshold
