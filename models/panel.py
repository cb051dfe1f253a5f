"""Ehrenberg's panel forecast for one item, whose "buyers" are the items that share sessions with it.

Each neighbour has a Poisson rate m of its own, and the rates have the density c exp(-m / a) / m. That gives the
logarithmic series with q = a / (1 + a), and a period with k times the traffic multiplies every rate by k.
"""

import math
from typing import NamedTuple


class Forecast(NamedTuple):
    n: float
    w: float
    q: float
    repeating: float  # of the n, those that were neighbours in the period before


def forecast(n: int, q: float, traffic: float) -> Forecast:
    """The next period's series, if it has `traffic` times as much as the one that gave n and q.

    >>> [round(figure, 3) for figure in forecast(101, 0.5626, 1)]
    [101.0, 1.555, 0.563, 46.482]
    """
    before = q / (1 - q)
    after, scale = before * traffic, n / math.log1p(before)
    neighbours, in_either = scale * math.log1p(after), scale * math.log1p(before + after)
    return Forecast(neighbours, after / math.log1p(after), after / (1 + after), n + neighbours - in_either)
