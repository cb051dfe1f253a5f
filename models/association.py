"""How strongly one item suggests another.

A pair's strength sums the baskets that hold both, with recent baskets weighted more and large ones less. The score is

    (strength - chance * ubiquity) * sqrt(trend)

where `chance` is the strength that the other item's share of all baskets alone would give, `ubiquity` rises from 0 to 1
with that share, and `trend` is its recent share over its lasting one. So what is in every basket (a bag) drops out,
while a mere bestseller, which visitors do go on to, keeps its place.
"""

from typing import NamedTuple

import numpy as np

from models.kernels import Array

RECENT_HALF_LIFE_DAYS = 7
_LASTING_HALF_LIFE_DAYS = 365
_UBIQUITOUS_SHARES = (0.1, 0.5)
_TREND_PRIOR_BASKETS = 2
FULL_WEIGHT = 16
_SIZE_EXPONENT = -0.3
_LEAST_OF_STRENGTH = np.float32(0.05)


def growth(days: Array, half_life_days: int) -> Array:
    """Later baskets weigh more instead of earlier ones fading, so that a stored sum never has to be touched.

    It rises in eighths. With so few bits, sums are exact and do not depend on their order.

    >>> growth(np.array([-4, 0, 2, 4, 8]), 4).tolist()
    [0.5, 1.0, 1.5, 2.0, 4.0]
    """
    doublings, eighths = np.divmod(days * 8 // half_life_days, 8)
    return np.asarray(np.ldexp(1 + eighths / 8, doublings))


# For each day since 1970. It stops growing in 2120, where 32-bit floats would soon overflow.
_LASTING_GROWTH = growth(np.arange(-19_000, 36_000), _LASTING_HALF_LIFE_DAYS).astype(np.float32)


def lasting_growth(days: Array | int) -> Array:
    return np.asarray(_LASTING_GROWTH.take(days, mode="clip"))


def basket_weights(sizes: Array) -> Array:
    """
    >>> basket_weights(np.array([1, 2, 3, 10, 100])).tolist()
    [16, 16, 13, 8, 4]
    """
    return np.asarray(np.rint(FULL_WEIGHT * np.maximum(sizes - 1.0, 1) ** _SIZE_EXPONENT), np.int32)


class Standing(NamedTuple):
    """What the scores need to know of each item."""

    strength: Array  # of all its baskets
    discount: Array
    boost: Array
    heat: Array  # how many baskets it is in now, which ranks the trending items


def standing_of(strengths: Array, total: float, lasting: Array, recent: Array) -> Standing:
    """`strengths` and their `total` are in the pairs' units. The others count baskets as they weigh today."""
    share = strengths / total if total > 0 else np.zeros(len(strengths))
    usual = lasting * recent.sum() / max(lasting.sum(), 1e-30)
    trend = (recent + _TREND_PRIOR_BASKETS) / (usual + _TREND_PRIOR_BASKETS)
    parts = strengths, share * np.interp(share, _UBIQUITOUS_SHARES, (0, 1)), np.sqrt(trend), lasting * trend
    return Standing(*(part.astype(np.float32) for part in parts))


def pair_scores(items: Array, sizes: Array, others: Array, strengths: Array, standing: Standing) -> Array:
    """`sizes` says how many of the others, one run after another, belong to each item."""
    chance = np.repeat(standing.strength[items], sizes) * standing.discount.take(others)
    return np.asarray(np.maximum(strengths - chance, _LEAST_OF_STRENGTH * strengths) * standing.boost.take(others))
