"""What has been learned from closed sessions. With the item statistics, it is all that a score needs."""

import msgspec
import numpy as np

from models.calibration import Drift, probabilities
from models.item_statistics import STATISTICS
from models.kernels import Array
from models.purchase_model import PurchaseModel


class StoredModel(msgspec.Struct, frozen=True):
    version: int
    trained_at_us: int  # in event time
    click: PurchaseModel  # for a visit that is still going on
    final: PurchaseModel  # for one that is known to be over


class Outlook(msgspec.Struct, frozen=True):
    """The small part of knowledge, which changes at every refresh."""

    buy_rate: float = 0.0
    shop: bytes = bytes(STATISTICS.itemsize)  # the item statistics, summed
    popular: list[str] = []  # the temporally popular items
    click_drift: Drift = Drift()
    final_drift: Drift = Drift()
    sample_one_in: int = 1  # of the sessions without a buy


class Knowledge(msgspec.Struct, frozen=True):
    outlook: Outlook = Outlook()
    model: StoredModel | None = None

    def score_clicks(self, features: Array) -> tuple[Array, Array]:
        """Each row's score, and whether that makes a buy likely."""
        scores = self._scores(self.model.click if self.model else None, self.outlook.click_drift, features)
        return scores, scores >= (self.model.click.threshold if self.model else np.inf)

    def score_finished(self, features: Array) -> Array:
        return self._scores(self.model.final if self.model else None, self.outlook.final_drift, features)

    def _scores(self, model: PurchaseModel | None, drift: Drift, features: Array) -> Array:
        if model is None:
            return np.full(len(features), self.outlook.buy_rate, np.float32)
        return probabilities(model.log_odds(features) + drift.offset)
