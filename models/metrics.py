"""How good scores are, given what happened. Labels are 0 or 1, and cases with equal scores are never told apart."""

from typing import NamedTuple

import numpy as np

from models.kernels import Array


class Sweep(NamedTuple):
    """What each distinct score gives as the threshold, from the highest down."""

    thresholds: Array
    called: Array
    hits: Array


class Decisions(NamedTuple):
    precision: float
    recall: float
    f1: float


class Calibration(NamedTuple):
    """Bins of equal count, from the lowest scores up."""

    predicted: Array
    observed: Array

    @property
    def expected_error(self) -> float:
        return float(np.abs(self.predicted - self.observed).mean())


def sweep(scores: Array, labels: Array, weights: Array | None = None) -> Sweep:
    distinct, places = np.unique(-scores, return_inverse=True)
    hits = np.bincount(places, labels if weights is None else weights * labels)
    return Sweep(-distinct, np.bincount(places, weights).cumsum(), hits.cumsum())


def best_f1_threshold(scores: Array, labels: Array, weights: Array | None = None) -> float:
    """The lowest score to call a buy for the best F1.

    >>> best_f1_threshold(np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1]))
    0.35
    """
    thresholds, called, hits = sweep(scores, labels, weights)
    return float(thresholds[np.argmax(hits / (called + hits[-1]))])


def log_loss(probabilities: Array, labels: Array, weights: Array | None = None) -> float:
    """The mean of -ln(the probability given to what happened).

    >>> round(log_loss(np.array([0.5, 0.5]), np.array([0, 1])), 4)
    0.6931
    """
    given = np.asarray(probabilities, np.float64)
    return float(-np.average(np.log(np.maximum(np.where(labels, given, 1 - given), 1e-15)), weights=weights))


def decisions(called: Array, labels: Array) -> Decisions:
    """Precision, recall and F1 of calling these cases buys; each is 0 where it would divide by 0."""
    hits, calls, buys = (int(np.count_nonzero(cases)) for cases in (np.logical_and(called, labels), called, labels))
    return Decisions(hits / max(calls, 1), hits / max(buys, 1), 2 * hits / max(calls + buys, 1))


def roc_curve(swept: Sweep) -> tuple[Array, Array]:
    """False and true positive rates, from (0, 0). Both labels must occur."""
    misses = swept.called - swept.hits
    return np.append(0, misses / misses[-1]), np.append(0, swept.hits / swept.hits[-1])


def precision_recall_curve(swept: Sweep) -> tuple[Array, Array]:
    """Recall and precision at each threshold."""
    return swept.hits / swept.hits[-1], swept.hits / swept.called


def area_under_roc(swept: Sweep) -> float:
    false_rate, true_rate = roc_curve(swept)
    return float(np.trapezoid(true_rate, false_rate))


def average_precision(swept: Sweep) -> float:
    recall, precision = precision_recall_curve(swept)
    return float(np.diff(recall, prepend=0) @ precision)


def top_decile_lift(swept: Sweep) -> float:
    """The buy rate of the highest-scoring tenth over that of all."""
    return float(_hits_among_top(swept, np.array(0.1)) / (0.1 * swept.hits[-1]))


def calibration(swept: Sweep, bins: int = 10) -> Calibration:
    shares, size = np.linspace(0, 1, bins + 1), swept.called[-1] / bins
    expected_hits = (swept.thresholds * np.diff(swept.called, prepend=0)).cumsum()
    predicted = np.diff(_hits_among_top(swept._replace(hits=expected_hits), shares)) / size
    return Calibration(predicted[::-1], np.diff(_hits_among_top(swept, shares))[::-1] / size)


def _hits_among_top(swept: Sweep, shares: Array) -> Array:
    """A tie across the edge is shared out in proportion."""
    return np.asarray(np.interp(shares * swept.called[-1], np.append(0, swept.called), np.append(0, swept.hits)))


def randomization_p(first: Array, second: Array, labels: Array, shuffles: int = 9_999, seed: int = 0) -> float:
    """The two-sided paired approximate randomization test of the difference in F1 between two systems' calls.

    A shuffle swaps each case's two calls with probability 1/2. That matters only where they differ, and F1 depends
    only on how many of those buys and non-buys fall to each side, so a shuffle is two binomial draws.
    """
    first, second, labels = first.astype(bool), second.astype(bool), labels.astype(bool)
    agreed, disputed = first & second, first ^ second
    hits, misses = np.count_nonzero(disputed & labels), np.count_nonzero(disputed & ~labels)
    agreed_hits, base = np.count_nonzero(agreed & labels), np.count_nonzero(agreed) + np.count_nonzero(labels)

    def f1(own_hits: Array, own_misses: Array) -> Array:
        return np.asarray(2 * (agreed_hits + own_hits) / np.maximum(base + own_hits + own_misses, 1))

    random = np.random.default_rng(seed)
    drawn_hits, drawn_misses = random.binomial(hits, 0.5, shuffles), random.binomial(misses, 0.5, shuffles)
    shuffled = np.abs(f1(drawn_hits, drawn_misses) - f1(hits - drawn_hits, misses - drawn_misses))
    observed = abs(decisions(first, labels).f1 - decisions(second, labels).f1)
    return float((np.count_nonzero(shuffled >= observed - 1e-12) + 1) / (shuffles + 1))
