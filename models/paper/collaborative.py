"""CF: what other sessions did with a session's items.

Chen et al. only refer to Volkovs (2015) for this group, so these features are ours:

- the mean, highest and lowest of each item's popularity, buy rate, and rate of visitors who buy anything;
- the mean, highest and lowest cosine similarity between the items, by clicks and by buys;
- the mean of the items' latent factors, from a truncated SVD of the sessions' clicks.
"""

import numpy as np
from scipy.sparse import csr_matrix

from models.kernels import Array, offsets_of
from models.paper.sessions import WholeSessions, batches, for_each_entry, pooled
from models.paper.tally import Tally

_FOLDS = 5
_FACTORS = 8
_POWER_ITERATIONS = 8
_PRIOR_SESSIONS = 20  # a rate starts as the shop's own, with this much weight
_SHRINKAGE = 5  # keeps two items that were seen once, together, from being as similar as can be
_NEIGHBOURHOOD_WIDTH = 15


class CollaborativeFeatures:
    def __init__(self, sessions: WholeSessions, train: Array) -> None:
        """A training session is described by the other folds, or its own buys would be among its features."""
        self._clicked = sessions.clicked
        self._factors = _item_factors(sessions.clicked[train])
        self._described = np.empty((len(sessions.purchased), _NEIGHBOURHOOD_WIDTH), np.float32)
        folds = np.full(len(sessions.purchased), -1, np.int8)
        folds[train] = np.arange(len(train)) % _FOLDS
        for fold in range(-1, _FOLDS):
            others = _Neighbourhood(sessions, np.flatnonzero((folds >= 0) & (folds != fold)))
            for rows in batches(np.flatnonzero(folds == fold)):
                self._described[rows] = others.describe(sessions.clicked[rows])

    def matrix(self, rows: Array) -> Array:
        clicked = self._clicked[rows]
        latent = clicked @ self._factors / np.maximum(np.diff(clicked.indptr), 1)[:, None]
        return np.hstack([self._described[rows], latent], dtype=np.float32)


class _Neighbourhood:
    def __init__(self, sessions: WholeSessions, rows: Array) -> None:
        clicked, bought = sessions.clicked[rows], sessions.bought[rows]
        self._similarities = _Similarity(clicked), _Similarity(bought)
        visitors, buyers = _sessions_of_items(clicked), _sessions_of_items(clicked.multiply(bought))
        any_buyers = _sessions_of_items(clicked[sessions.purchased[rows]])
        self._item_values = visitors / len(rows), _smoothed(buyers, visitors), _smoothed(any_buyers, visitors)

    def describe(self, clicked: csr_matrix) -> Array:
        first, second, pair_offsets = _pairs(clicked)
        summaries = [_summary(values[clicked.indices], clicked.indptr) for values in self._item_values]
        summaries += [_summary(similarity.between(first, second), pair_offsets) for similarity in self._similarities]
        return np.hstack(summaries)


class _Similarity:
    def __init__(self, items: csr_matrix) -> None:
        self._lengths = np.sqrt(_sessions_of_items(items))
        self._together = Tally.of(*_pairs(items)[:2])

    def between(self, first: Array, second: Array) -> Array:
        lengths = self._lengths[first] * self._lengths[second]
        return np.asarray(self._together.at(first, second) / (lengths + _SHRINKAGE))


def _pairs(items: csr_matrix) -> tuple[Array, Array, Array]:
    """The lower and the higher item of each pair within a row, and where each row's pairs start."""
    entries, columns = np.arange(items.nnz), items.sorted_indices().indices
    partners = for_each_entry(items.indptr[1:], items) - entries - 1
    offsets = offsets_of(partners)
    others = np.arange(offsets[-1]) + np.repeat(entries + 1 - offsets[:-1], partners)
    return np.repeat(columns, partners), columns[others], offsets[items.indptr]


def _sessions_of_items(items: csr_matrix) -> Array:
    return np.bincount(items.indices, minlength=items.shape[1])


def _smoothed(hits: Array, visitors: Array) -> Array:
    return np.asarray((hits + _PRIOR_SESSIONS * hits.sum() / max(visitors.sum(), 1)) / (visitors + _PRIOR_SESSIONS))


def _summary(values: Array, offsets: Array) -> Array:
    mean = pooled(np.add, values, offsets) / np.maximum(np.diff(offsets), 1)
    return np.stack([mean, pooled(np.maximum, values, offsets), pooled(np.minimum, values, offsets)], axis=1)


def _item_factors(clicked: csr_matrix) -> Array:
    """The leading right singular vectors, roughly, by subspace iteration."""
    basis = np.random.default_rng(0).normal(size=(clicked.shape[1], _FACTORS)).astype(np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(clicked.T @ (clicked @ basis)).Q.astype(np.float32)
    return basis
