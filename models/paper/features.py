"""The paper's feature groups, side by side in one sparse matrix."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, hstack, vstack

from models.kernels import Array
from models.learners import Matrix
from models.paper.collaborative import CollaborativeFeatures
from models.paper.popular import PopularItems
from models.paper.sessions import WholeSessions, batches
from models.paper.trend import TrendFeatures
from models.purchase_features import temporal_features


class Features:
    def __init__(self, sessions: WholeSessions, train: Array, popularity_from: Array) -> None:
        """Only the buys of `train` are looked at. Each group is worked out when it is first asked for."""
        self.sessions, self._train, self._popularity_from = sessions, train, popularity_from

    def matrix(self, groups: tuple[str, ...], k: int, rows: Array) -> csr_matrix:
        builders: dict[str, Callable[[Array], Matrix]] = {
            "B": lambda batch: self.sessions.basic[batch],
            "TD": lambda batch: temporal_features(self.sessions.last_click_us[batch]),
            "CF": lambda batch: self._collaborative.matrix(batch),
            "TPI": lambda batch: self._popular.matrix(batch, k),
            "ALL": lambda batch: self.sessions.clicked[batch],
            "TREND": lambda batch: self._trend.matrix(batch),
        }
        blocks = [hstack([csr_matrix(builders[group](batch)) for group in groups], "csr") for batch in batches(rows)]
        return vstack(blocks, "csr", np.float32)

    @cached_property
    def _collaborative(self) -> CollaborativeFeatures:
        return CollaborativeFeatures(self.sessions, self._train)

    @cached_property
    def _popular(self) -> PopularItems:
        return PopularItems(self.sessions, self._popularity_from)

    @cached_property
    def _trend(self) -> TrendFeatures:
        return TrendFeatures(self.sessions, self._train)
