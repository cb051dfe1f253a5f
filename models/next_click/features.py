"""What the ranker weighs: each feature is the product of two signals."""

import numpy as np

from models.kernels import Array, kernel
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


def features_of(signals: Array) -> Array:
    """[session, feature, candidate]"""
    features: Array = signals.take(_LEFT, axis=1) * signals.take(_RIGHT, axis=1)
    return features


def weigh(weights: Array, candidates: Candidates, counts: Array) -> tuple[Array, Array]:
    """The signals by [session, signal, candidate], and the softmax over each session's candidates."""
    sessions, width = candidates.items.shape
    signals, chances = np.empty((sessions, _SIGNALS, width), np.float32), np.zeros((sessions, width), np.float32)
    _weigh(weights.astype(np.float32), *candidates, counts, signals, chances)
    return signals, chances


@kernel
def _weigh(
    weights: Array, items: Array, evidence: Array, traits: Array, counts: Array, signals: Array, chances: Array
) -> None:
    """For a server's one session, a dozen NumPy calls would cost several times this."""
    for row in range(len(items)):
        highest, total = np.float32(-np.inf), np.float32(0)
        for place in range(items.shape[1]):
            for kind in range(_ANY):
                if kind < _COUNTS:
                    value = evidence[kind, row, place]
                else:
                    value = counts[items[row, place], kind - _COUNTS] if kind < _TRAITS else traits[kind - _TRAITS, row]
                signals[row, kind, place] = np.log(value / _UNITS[kind] + np.float32(1)) if value else 0
            recency = evidence[found.RECENCY, row, place]
            signals[row, _ANY, place], signals[row, _IS_LAST, place] = 1, recency == 1
            signals[row, _IS_BEFORE, place], signals[row, _IS_EARLIER, place] = recency == 2, recency > 1
            score = np.float32(-1e9 if items[row, place] == found.NO_ITEM else 0)
            for term in range(len(_LEFT)):
                score += weights[term] * signals[row, _LEFT[term], place] * signals[row, _RIGHT[term], place]
            chances[row, place], highest = score, score if score > highest else highest
        for place in range(items.shape[1]):
            chances[row, place] = np.exp(chances[row, place] - highest)
            total += chances[row, place]
        for place in range(items.shape[1]):
            chances[row, place] /= total
