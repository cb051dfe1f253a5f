"""From a learner's log-odds to probabilities that come true as often as they say."""

from typing import NamedTuple

import numpy as np

from models.kernels import Array

# Pulls the line towards no correction, by as much as a few dozen buys would pull it away.
_PRIOR = 20.0
_NEWTON_STEPS = 8
_DRIFT_HALF_LIFE = 1000.0  # in expected buys


class Drift(NamedTuple):
    """What to add to the log-odds, because more or fewer visitors buy now than when the model was trained."""

    offset: float = 0.0
    information: float = _DRIFT_HALF_LIFE

    def after(self, log_odds: Array, bought: Array, weights: Array) -> "Drift":
        """One Newton step on newly closed sessions, with the older ones fading."""
        scores = probabilities(log_odds.astype(np.float64) + self.offset)
        news = float(np.sum(weights * scores * (1 - scores)))
        information = self.information * 0.5 ** (news / _DRIFT_HALF_LIFE) + news
        step = float(np.sum(weights * (bought - scores))) / information
        return Drift(self.offset + min(max(step, -1), 1), information)


def probabilities(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -15, 15))))


def fit_line(log_odds: Array, bought: Array, weights: Array) -> tuple[float, float]:
    """Platt scaling: the slope and the intercept that make these log-odds fit best."""
    columns = np.stack([log_odds, np.ones(len(log_odds))], axis=1)
    line = unchanged = np.array([1.0, 0.0])
    for _ in range(_NEWTON_STEPS):
        scores = probabilities(columns @ line)
        gradient = columns.T @ (weights * (bought - scores)) - _PRIOR * (line - unchanged)
        curvature = (columns.T * (weights * scores * (1 - scores))) @ columns + _PRIOR * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        line = line + step / max(np.abs(step).max(), 1)
    return float(line[0]), float(line[1])
