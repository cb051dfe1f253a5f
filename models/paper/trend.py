"""The trend model of Bogina, Kuflik and Mokryn (2016), with the features that Chen et al. list for it.

The formula for trendiness is ours: the chance that at least one clicked item is bought, if each is bought at its rate
of the last few days.
"""

import numpy as np

from models.kernels import Array
from models.paper.sessions import HOUR_US, WholeSessions, for_each_entry, pooled
from models.paper.tally import Tally
from models.purchase_features import CLICKS, TIME_SPAN

_RECENT_DAYS = 3
_PRIOR_SESSIONS = 20


class TrendFeatures:
    def __init__(self, sessions: WholeSessions, train: Array) -> None:
        self._sessions = sessions
        days, clicked = sessions.days(train), sessions.clicked[train]
        self._visitors = Tally.by_day(days, clicked)
        self._buyers = Tally.by_day(days, clicked.multiply(sessions.bought[train]))

    def matrix(self, rows: Array) -> Array:
        """Trendiness, clicks, dwell time, and a column for each starting hour: the paper's 27 dimensions."""
        sessions = self._sessions
        hours = np.eye(24, dtype=np.float32)[sessions.first_click_us[rows] // HOUR_US % 24]
        return np.column_stack([self._trendiness(rows), sessions.basic[rows][:, [CLICKS, TIME_SPAN]], hours])

    def _trendiness(self, rows: Array) -> Array:
        """A session's own day is left out, and its own buys with it."""
        clicked = self._sessions.clicked[rows]
        days = for_each_entry(self._sessions.days(rows), clicked)
        buyers, visitors = (
            np.sum([tally.at(days - ago, clicked.indices) for ago in range(1, _RECENT_DAYS + 1)], axis=0)
            for tally in (self._buyers, self._visitors)
        )
        rates = buyers / (visitors + _PRIOR_SESSIONS)
        return np.asarray(-np.expm1(pooled(np.add, np.log1p(-rates), clicked.indptr)))
