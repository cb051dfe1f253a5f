"""What the ranker weighs: each feature is the product of two signals."""

import numpy as np

from models.kernels import Array
from models.next_click import candidates as found
from models.next_click import graph
from models.next_click.candidates import Candidates

# A signal is log(1 + value / unit). The candidate's evidence comes first, then its counts, then the session's traits.
_EVIDENCE_UNITS = (0.003, 0.001, 0.001, 0.001, 0.5, 0.03, 0.0003, 1, 1)
_COUNT_UNITS, _TRAIT_UNITS = (1, 0.3, 1, 3, 0.5, 0.3, 1), (1, 1, 20)
_UNITS = np.array(_EVIDENCE_UNITS + _COUNT_UNITS + _TRAIT_UNITS, np.float32)
_COUNTS, _TRAITS = len(_EVIDENCE_UNITS), len(_EVIDENCE_UNITS + _COUNT_UNITS)
# These are 1 or 0: for any candidate, the session's last item, the one before it, and all of its items but the last.
_ANY, _IS_LAST, _IS_BEFORE, _IS_EARLIER, _SIGNALS = range(len(_UNITS), len(_UNITS) + 5)

# The third column is the weight before anything is learned: follow the links, favour what is rising, and expect
# visitors to go back to what they saw.
_TERMS = (
    (_ANY, found.BLEND, 0.6),
    (_ANY, found.LAST_AHEAD, 0),
    (_ANY, found.LAST_NEAR, 0.2),
    (_ANY, found.BEFORE_NEAR, 0.1),
    (_ANY, found.ALL_NEAR, 0),
    (_ANY, found.MASS, 0),
    (_ANY, found.BRIDGED, 0.5),
    (_ANY, _COUNTS + graph.CLICKS, -0.3),
    (_ANY, _COUNTS + graph.FRESH_CLICKS, 0.3),
    (_ANY, _COUNTS + graph.ARRIVALS, -0.2),
    (found.MASS, found.LAST_AHEAD, 0.05),
    (found.MASS, found.BEFORE_NEAR, 0),
    (found.BRIDGED, found.BRIDGED, 0),
    (found.LAST_NEAR, _COUNTS + graph.RETURNS, 0),
    (found.TIMES, found.ALL_NEAR, 0),
    (found.TIMES, _COUNTS + graph.FRESH_CLICKS, 0),
    (_TRAITS + found.BREADTH, found.LAST_NEAR, 0),
    (_TRAITS + found.BREADTH, found.BRIDGED, 0),
    (_TRAITS + found.BREADTH, _COUNTS + graph.FRESH_CLICKS, 0),
    (_TRAITS + found.EXPERIENCE, found.BRIDGED, 0),
    (_TRAITS + found.EXPERIENCE, _COUNTS + graph.FRESH_CLICKS, 0),
    (_TRAITS + found.EXPERIENCE, _COUNTS + graph.DEPARTURES, 0),
    (_IS_LAST, _ANY, 4),
    (_IS_LAST, found.BLEND, -0.5),
    (_IS_LAST, _COUNTS + graph.REPEATS, 0.5),
    (_IS_LAST, _COUNTS + graph.DEPARTURES, -0.2),
    (_IS_LAST, _TRAITS + found.CIRCLING, 2),
    (_IS_BEFORE, _ANY, 0.5),
    (_IS_EARLIER, _ANY, 4),
    (_IS_EARLIER, found.BLEND, -0.6),
    (_IS_EARLIER, found.TIMES, 1),
    (_IS_EARLIER, _COUNTS + graph.RETURNS, 0),
    (_IS_EARLIER, _COUNTS + graph.DEPARTURES, 0),
    (_IS_EARLIER, _TRAITS + found.BREADTH, -0.5),
    (_IS_EARLIER, _TRAITS + found.CIRCLING, 1),
)
_LEFT, _RIGHT, STARTING_WEIGHTS = (np.array(column) for column in zip(*_TERMS, strict=True))


def features_of(candidates: Candidates, counts: Array) -> Array:
    """[session, feature, candidate]"""
    signals = np.empty((_SIGNALS, *candidates.items.shape), np.float32)
    signals[:_COUNTS] = candidates.evidence
    signals[_COUNTS:_TRAITS] = counts.take(candidates.items, axis=0).transpose(2, 0, 1)
    signals[_TRAITS:_ANY] = candidates.traits[:, :, None]
    np.log(signals[:_ANY] / _UNITS[:, None, None] + 1, out=signals[:_ANY])
    recency = candidates.evidence[found.RECENCY]
    signals[_ANY] = 1
    signals[_IS_LAST], signals[_IS_BEFORE], signals[_IS_EARLIER] = recency == 1, recency == 2, recency > 1
    features: Array = signals.take(_LEFT, axis=0) * signals.take(_RIGHT, axis=0)
    return features.transpose(1, 0, 2)
