"""How good the published scores turned out to be, once their sessions had closed."""

from collections import deque
from datetime import datetime, timedelta
from operator import attrgetter

import msgspec
import numpy as np

from models import metrics
from models.kernels import Array
from streams.http.view.visits import Ended, Score

# A period ends once it has this many sessions of each kind and has lasted this long.
SESSIONS_OF_EACH_KIND = 50
_SHORTEST_PERIOD = timedelta(hours=1)
_PERIODS_KEPT, _PERIODS_CALIBRATED = 200, 10
_SESSIONS_IN_BUY_RATE = 2000
# Scores are counted in bins, so that memory and time do not grow with traffic.
_EDGES = 1 / (1 + np.exp(-np.linspace(-9, 6, 300)))
_BINS = len(_EDGES) + 1
_score_of, _is_likely = attrgetter("score"), attrgetter("likely")


class Period(msgspec.Struct):
    end: datetime
    model: int
    scores: int
    auc: float
    lift: float
    precision: float | None
    recall: float
    predicted: float
    observed: float


class _Tally:
    def __init__(self) -> None:
        self.start: datetime | None = None
        self.model = 0
        # Each is indexed first by whether the session bought.
        self.sessions, self.likely = [0, 0], [0, 0]
        self.counts, self.sums = np.zeros((2, _BINS)), np.zeros((2, _BINS))


class Quality:
    def __init__(self) -> None:
        self.periods = deque[Period](maxlen=_PERIODS_KEPT)
        self.outcomes = deque[bool](maxlen=_SESSIONS_IN_BUY_RATE)
        self._tally, self._recent = _Tally(), deque[_Tally](maxlen=_PERIODS_CALIBRATED)

    def add(self, closed: list[tuple[Ended, tuple[Score, ...]]]) -> None:
        tally = self._tally
        judged: tuple[list[Score], list[Score]] = ([], [])
        for ended, scores in closed:
            self.outcomes.append(ended.purchased)
            # Before the first model a score is only the buy rate, and after a buy it is certain.
            if predictions := [score for score in scores if score.model and score.score < 1]:
                judged[ended.purchased].extend(predictions)
                tally.sessions[ended.purchased] += 1
                tally.start, tally.model = tally.start or ended.end, max(tally.model, predictions[-1].model)
        for bought, predictions in enumerate(judged):
            values = np.fromiter(map(_score_of, predictions), np.float64)
            bins = np.searchsorted(_EDGES, values)
            tally.counts[bought] += np.bincount(bins, minlength=_BINS)
            tally.sums[bought] += np.bincount(bins, values, _BINS)
            tally.likely[bought] += sum(map(_is_likely, predictions))
        end = closed[-1][0].end
        if tally.start and min(tally.sessions) >= SESSIONS_OF_EACH_KIND and end - tally.start >= _SHORTEST_PERIOD:
            self.periods.append(_period(tally, end))
            self._recent.append(tally)
            self._tally = _Tally()

    def calibration(self) -> dict[str, list[float]] | None:
        """Of the latest periods, in ten bins of equal count."""
        if not self._recent:
            return None
        counts, sums = np.sum([(tally.counts, tally.sums) for tally in self._recent], axis=0)
        found = metrics.calibration(_swept(counts, sums))
        return {"predicted": found.predicted.tolist(), "observed": found.observed.tolist()}


def _swept(counts: Array, sums: Array) -> metrics.Sweep:
    bought, bins = np.nonzero(counts)
    return metrics.sweep(sums.sum(axis=0)[bins] / counts.sum(axis=0)[bins], bought, counts[bought, bins])


def _period(tally: _Tally, end: datetime) -> Period:
    swept, scores, hits = _swept(tally.counts, tally.sums), int(tally.counts.sum()), int(tally.counts[1].sum())
    return Period(
        end=end,
        model=tally.model,
        scores=scores,
        auc=metrics.area_under_roc(swept),
        lift=metrics.top_decile_lift(swept),
        precision=tally.likely[1] / sum(tally.likely) if any(tally.likely) else None,
        recall=tally.likely[1] / hits,
        predicted=float(tally.sums.sum()) / scores,
        observed=hits / scores,
    )
