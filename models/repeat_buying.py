"""Which co-occurrences are more than chance (Böhm et al.).

If visitors choose independently, the pair counts of an item follow a logarithmic series: of its n neighbours,
e(r) = -n q^r / (r ln(1 - q)) are expected to have count r. Counts in the tail that exceed this are recommendations.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, chdtri

from models.kernels import Array, Record, kernel, subkernel

FIT_NAMES = ("too_few", "no_repeats", "untested", "fits", "rejected")
TOO_FEW, NO_REPEATS, UNTESTED, FITS, REJECTED = range(5)

CUTOFFS = (1, 2, 3)
MIN_EXPECTED_IN_CELL = 5.0
MIN_CELLS = 3

# What a fit does not reach stays NaN, and a threshold of 0 means that no count passed.
FIT = np.dtype(
    [("n", "i8"), ("w", "f8"), ("q", "f8"), ("chi2", "f8"), ("cells", "i8"), ("fit", "i8"), ("threshold", "i8")]
)


@dataclass(frozen=True)
class FitRule:
    cutoff: int = 1
    trim: float = 0.025  # the share of the highest counts that the mean leaves out, from 0 to 0.5
    alpha: float = 0.01  # the level of the chi-squared test
    min_neighbours: int = 10


class Histograms(NamedTuple):
    """Item i has `items[k]` neighbours with count `counts[k]`, for k from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Array
    counts: Array  # ascending within an item
    items: Array


def fit_series(offsets: Array, counts: Array, rule: FitRule) -> tuple[Array, Histograms]:
    """A FIT record and a histogram for each item, whose pair counts are `counts[offsets[i]:offsets[i + 1]]`.

    >>> counts = np.repeat([1, 2, 3, 4, 5, 6, 8, 12], [73, 14, 3, 4, 2, 3, 1, 1])
    >>> [int(fit_series(np.array([0, 101]), counts, FitRule(cutoff))[0]["threshold"][0]) for cutoff in (1, 2, 3)]
    [6, 4, 3]
    """
    fits = np.zeros(len(offsets) - 1, FIT)
    fits["w"] = fits["q"] = fits["chi2"] = np.nan
    # One sort of (item, count) keys orders the counts within every item.
    keys = np.repeat(np.arange(len(fits), dtype=np.int64) << 32, np.diff(offsets)) | counts
    keys.sort()
    ascending = keys.astype(np.uint32)
    _fit_each(offsets, ascending, rule.cutoff, float(rule.trim), max(rule.min_neighbours, 1), fits)
    tested = fits["cells"] >= MIN_CELLS
    freedom, places = np.unique(fits["cells"][tested] - 2, return_inverse=True)
    fits["fit"][tested] = np.where(fits["chi2"][tested] <= chdtri(freedom, rule.alpha)[places], FITS, REJECTED)
    fits["chi2"][~tested] = np.nan
    starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
    distinct = ascending[starts].astype(np.int64)
    return fits, Histograms(np.searchsorted(starts, offsets), distinct, np.diff(starts, append=len(keys)))


def lowest_listed(fits: Array, *, strict: bool) -> Array:
    """The count from which each item's neighbours are on its list. No count reaches it if the item has none."""
    listed = (fits["threshold"] > 0) & ((fits["fit"] == FITS) | (not strict))
    return np.where(listed, fits["threshold"], np.iinfo(np.int32).max).astype(np.int32)


def by_chance(n: ArrayLike, q: ArrayLike, count: ArrayLike) -> tuple[Array, Array]:
    """How many of n neighbours chance gives exactly this count, e(r), and how many this count or more.

    >>> [expected.round(2).tolist() for expected in by_chance(101, 0.5626, [1, 6])]
    [[68.72, 0.65], [101.0, 1.27]]
    """
    n, q, count = (np.asarray(values, np.float64) for values in (n, q, count))
    scale = -n / np.log1p(-q)
    # The tail is the incomplete beta function B(q; r, 0). Taking the head from n instead would cancel to noise.
    almost_zero = 1e-12
    return scale * q**count / count, scale * betainc(count, almost_zero, q) / almost_zero


@kernel
def _fit_each(offsets: Array, ascending: Array, cutoff: int, trim: float, min_neighbours: int, fits: Array) -> None:
    for item in range(len(fits)):
        counts, fit = ascending[offsets[item] : offsets[item + 1]], fits[item]
        fit.n = len(counts)
        if fit.n < min_neighbours or counts[0] == counts[-1]:
            fit.fit = TOO_FEW
            continue
        fit.w = _trimmed_mean(counts, trim)
        if fit.w == 1:
            fit.fit = NO_REPEATS
            continue
        fit.fit = UNTESTED
        fit.q = _solve_q(fit.w)
        _chi_squared(counts, fit)
        fit.threshold = _threshold(counts, fit, cutoff)


@subkernel
def _trimmed_mean(ascending: Array, trim: float) -> float:
    # In floating point 100 * 0.29 falls just short of 29.
    kept = len(ascending) - int(len(ascending) * trim + 1e-7)
    total = 0.0
    for place in range(kept):
        total += ascending[place]
    return total / kept


@subkernel
def _solve_q(w: float) -> float:
    """Bisect w = -q / ((1 - q) ln(1 - q)), which rises with q."""
    low, high = 0.0, 1.0
    for _ in range(52):
        q = (low + high) / 2
        if -q / ((1 - q) * math.log1p(-q)) < w:
            low = q
        else:
            high = q
    return q


@subkernel
def _expected(fit: Record, count: int) -> float:
    return float(-fit.n * math.exp(count * math.log(fit.q)) / (count * math.log1p(-fit.q)))


@subkernel
def _chi_squared(ascending: Array, fit: Record) -> None:
    """Pool counts into cells that each expect enough items; the last cell takes the whole tail."""
    fit.chi2, fit.cells = 0.0, 1
    remaining, in_cell = float(fit.n), 0.0
    count = seen = cell_start = 0
    while remaining >= MIN_EXPECTED_IN_CELL:
        count += 1
        expected = _expected(fit, count)
        in_cell += expected
        remaining -= expected
        while seen < fit.n and ascending[seen] <= count:
            seen += 1
        if in_cell >= MIN_EXPECTED_IN_CELL and remaining >= MIN_EXPECTED_IN_CELL:
            fit.chi2 += (seen - cell_start - in_cell) ** 2 / in_cell
            fit.cells += 1
            in_cell, cell_start = 0.0, seen
    fit.chi2 += (fit.n - cell_start - in_cell - remaining) ** 2 / (in_cell + remaining)


@subkernel
def _threshold(ascending: Array, fit: Record, cutoff: int) -> int:
    """The lowest observed count, from 2 up, at and above which every observed count passes the cut-off."""
    threshold = first = 0
    expected_from, tail_start = float(fit.n), 1
    while first < fit.n:
        count, after = int(ascending[first]), first
        while after < fit.n and ascending[after] == count:
            after += 1
        # Below one expected item every observed count passes, so the tail need not be followed further.
        while tail_start < count and expected_from >= 0.5:
            expected_from -= _expected(fit, tail_start)
            tail_start += 1
        observed = fit.n - first if cutoff == 3 else after - first
        if count < 2 or observed <= (_expected(fit, count) if cutoff == 2 else expected_from):
            threshold = 0
        elif threshold == 0:
            threshold = count
        first = after
    return threshold
