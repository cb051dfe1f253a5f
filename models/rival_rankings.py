"""The usual measures of association, as yardsticks for the lists.

Each takes the sessions with both items of a pair, with its first item, with its second, and all sessions.
"""

import numpy as np
from scipy.special import xlogy

from models.kernels import Array


def lift(both: Array, first: Array, second: Array, sessions: int) -> Array:
    """
    >>> lift(np.array([10]), np.array([20]), np.array([50]), 1000).tolist()
    [10.0]
    """
    return np.asarray(both / first * sessions / second)


def log_likelihood_ratio(both: Array, first: Array, second: Array, sessions: int) -> Array:
    """Dunning's G², and 0 for items that meet less often than by chance.

    >>> log_likelihood_ratio(np.array([10, 1]), np.array([10, 10]), np.array([10, 10]), 20).round(3).tolist()
    [27.726, 0.0]
    """
    cells = (both, first - both, second - both, sessions - first - second + both, sessions)
    margins = (first, sessions - first, second, sessions - second)
    ratio = 2 * (sum(xlogy(count, count) for count in cells) - sum(xlogy(count, count) for count in margins))
    return np.where(lift(both, first, second, sessions) > 1, ratio, 0)
