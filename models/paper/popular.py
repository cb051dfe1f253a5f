"""TPI: a 1 for each clicked item that is among the k most popular of the session's day (equation 1)."""

import numpy as np
from scipy.sparse import csr_matrix

from models.kernels import Array
from models.paper.sessions import WholeSessions, for_each_entry
from models.paper.tally import Tally


class PopularItems:
    def __init__(self, sessions: WholeSessions, counted: Array) -> None:
        """Temporal popularity is the number of `counted` sessions that clicked an item on a day."""
        self._sessions = sessions
        popularity = Tally.by_day(sessions.days(counted), sessions.clicked[counted])
        days, items = popularity.pairs
        ranks = np.empty_like(days)
        ranks[np.lexsort((-popularity.values, days))] = np.arange(1, len(days) + 1) - np.searchsorted(days, days)
        self._ranks = Tally(popularity.keys, ranks)
        self._best_ranks = np.full(sessions.clicked.shape[1], np.inf)
        np.minimum.at(self._best_ranks, items, ranks.astype(float))

    def matrix(self, rows: Array, k: int) -> csr_matrix:
        """Only the items that are popular on some day have a column. If none is, all do: learners need a column."""
        clicked = self._sessions.clicked[rows]
        ranks = self._ranks.at(for_each_entry(self._sessions.days(rows), clicked), clicked.indices)
        clicked.data = ((ranks > 0) & (ranks <= k)).astype(np.float32)
        clicked.eliminate_zeros()
        return clicked[:, np.flatnonzero(self._best_ranks <= max(k, self._best_ranks.min()))]
