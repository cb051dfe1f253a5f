"""The items that could come next in a session, and the evidence for each."""

from typing import NamedTuple

import numpy as np

from models.kernels import Array, kernel, subkernel
from models.next_click.graph import AHEAD, DEPARTURES, FRESH_CLICKS, NEAR, NEARNESS, ROW_SIZE, Graph

HISTORY = 32  # the latest clicks of a session that count
NO_ITEM = -1
_SOURCES, _FADING = 6, 0.7  # the latest items whose links are followed, and what each counts for against the next
_BRIDGES, _BRIDGED_SHARE = 10, 0.005  # the strongest candidates, whose links are followed too if they have this share
_AHEAD, _POPULARITY, _RETURNING = 0.6, 0.1, 0.1  # what these count for in choosing the candidates
_UNSEEN_DEPARTURES = 3  # added to an item's, so that a single link is no certainty

# A candidate's evidence.
LAST_AHEAD, LAST_NEAR, BEFORE_NEAR = range(3)  # its shares of the last item's links, and of the previous item's
ALL_NEAR, MASS = 3, 4  # over all sources, the sums of its shares and of its links' weights
BRIDGED = 5  # the sum of the roots of its paths over bridges, so that several weak paths outweigh a strong one
BLEND = 6  # of its shares, its paths and its popularity
RECENCY, TIMES = 7, 8  # its place among the session's items, from the latest, and its clicks there
_PRIORITY, _KINDS = 9, 10
# Of a session: its items before the last, its clicks an item beyond the first, and its last item's departures.
BREADTH, CIRCLING, EXPERIENCE = range(3)


class Contexts(NamedTuple):
    """Session i so far is `clicks[starts[i]:ends[i]]`."""

    clicks: Array
    starts: Array
    ends: Array


class Shelf(NamedTuple):
    """What may be offered."""

    is_hidden: Array  # by item code
    popular: Array  # codes, which fill what the links leave empty
    shares: Array  # theirs of recent clicks


class Candidates(NamedTuple):
    items: Array  # [session, candidate], the likelier first, and NO_ITEM where there are no more
    evidence: Array  # [kind, session, candidate]
    traits: Array  # [kind, session]


class _Pool(NamedTuple):
    places: Array  # by item code: its index in `items`, if that index names it. So it needs no clearing.
    items: Array
    evidence: Array
    order: Array


def popular_shelf(graph: Graph, is_hidden: Array, length: int) -> Shelf:
    fresh = graph.counts[:, FRESH_CLICKS] + np.float32(1e-6)  # so that a count which has decayed to nothing has a share
    shown = np.flatnonzero(~is_hidden)
    if len(shown) > length:
        shown = shown[fresh[shown] >= np.partition(fresh[shown], -length)[-length]]
    popular = shown[np.argsort(-fresh[shown], kind="stable")[:length]].astype(np.int32)
    return Shelf(is_hidden, popular, fresh[popular] / fresh.sum())


def candidates(graph: Graph, contexts: Contexts, shelf: Shelf, width: int) -> Candidates:
    most, shape = HISTORY + (_SOURCES + _BRIDGES) * ROW_SIZE + len(shelf.popular), (len(contexts.ends), width)
    places = np.empty(len(graph.sizes), np.uint32)
    pool = _Pool(places, np.empty(most, np.int32), np.empty((most, _KINDS), np.float32), np.empty(most + 1, np.int32))
    evidence, traits = np.zeros((_PRIORITY, *shape), np.float32), np.zeros((3, shape[0]), np.float32)
    found = Candidates(np.full(shape, NO_ITEM, np.int32), evidence, traits)
    _gather(graph, contexts, shelf, pool, found)
    return found


@kernel
def _gather(graph: Graph, contexts: Contexts, shelf: Shelf, pool: _Pool, found: Candidates) -> None:
    evidence = pool.evidence
    for session in range(len(contexts.ends)):
        # As a literal, a zero would have the subkernels compiled twice.
        seen = zero = int(np.int64(0))
        length = min(contexts.ends[session] - contexts.starts[session], HISTORY)
        for back in range(length):
            place, seen = _admit(pool, contexts.clicks[contexts.ends[session] - 1 - back], seen)
            evidence[place, TIMES] += 1
            evidence[place, RECENCY] = place + 1
        if seen:
            found.traits[BREADTH, session], found.traits[CIRCLING, session] = seen - 1, length / seen - 1
            found.traits[EXPERIENCE, session] = graph.counts[pool.items[0], DEPARTURES]
        size, fading = seen, 1.0
        for source in range(min(seen, _SOURCES)):
            size = _follow(graph, pool, source, fading, size)
            fading *= _FADING
        for bridge in range(_strongest(pool, seen, size, _BRIDGES, shelf.is_hidden)):
            size = _bridge(graph, pool, pool.order[bridge], size)
        for index in range(len(shelf.popular)):
            place, size = _admit(pool, shelf.popular[index], size)
            evidence[place, BLEND] += _POPULARITY * shelf.shares[index]
        for place in range(size):
            evidence[place, _PRIORITY] = evidence[place, BLEND] + (_RETURNING / (1 + place) if place < seen else 0)
        for rank in range(_strongest(pool, zero, size, found.items.shape[1], shelf.is_hidden)):
            found.items[session, rank] = pool.items[pool.order[rank]]
            for kind in range(_PRIORITY):
                found.evidence[kind, session, rank] = evidence[pool.order[rank], kind]


@subkernel
def _follow(graph: Graph, pool: _Pool, source: int, fading: float, size: int) -> int:
    item, evidence = pool.items[source], pool.evidence
    near_unit, ahead_unit = _near_unit(graph, item), 1 / (graph.counts[item, DEPARTURES] + _UNSEEN_DEPARTURES)
    for slot in range(graph.sizes[item]):
        place, size = _admit(pool, graph.neighbours[item, slot], size)
        near, ahead = graph.weights[item, slot, NEAR] * near_unit, graph.weights[item, slot, AHEAD] * ahead_unit
        evidence[place, BLEND] += fading * (near + _AHEAD * ahead)
        evidence[place, _PRIORITY] = evidence[place, BLEND]
        evidence[place, ALL_NEAR] += near
        evidence[place, MASS] += graph.weights[item, slot, NEAR]
        if source == 0:
            evidence[place, LAST_AHEAD], evidence[place, LAST_NEAR] = ahead, near
        elif source == 1:
            evidence[place, BEFORE_NEAR] = near
    return size


@subkernel
def _bridge(graph: Graph, pool: _Pool, bridge: int, size: int) -> int:
    item, strength = pool.items[bridge], pool.evidence[bridge, _PRIORITY]
    near_unit = _near_unit(graph, item)
    for slot in range(graph.sizes[item]):
        near = graph.weights[item, slot, NEAR] * near_unit
        if near >= _BRIDGED_SHARE:
            place, size = _admit(pool, graph.neighbours[item, slot], size)
            pool.evidence[place, BRIDGED] += np.sqrt(near * strength)
            pool.evidence[place, BLEND] += near * strength
    return size


@subkernel
def _near_unit(graph: Graph, item: int) -> float:
    return float(1 / (graph.counts[item, NEARNESS] + 2 * _UNSEEN_DEPARTURES))


@subkernel
def _admit(pool: _Pool, item: int, size: int) -> tuple[int, int]:
    """Returns the item's place in the pool, and the pool's size."""
    place = int(np.int64(pool.places[item]))
    if place < size and pool.items[place] == item:
        return place, size
    pool.places[item], pool.items[size] = size, item
    for kind in range(_KINDS):
        pool.evidence[size, kind] = 0
    return size, size + 1


@subkernel
def _strongest(pool: _Pool, first: int, size: int, wanted: int, is_hidden: Array) -> int:
    """Puts their places in `order`, and returns how many there are."""
    chosen = 0
    for place in range(first, size):
        if not is_hidden[pool.items[place]]:
            rank = chosen
            while rank and pool.evidence[pool.order[rank - 1], _PRIORITY] < pool.evidence[place, _PRIORITY]:
                pool.order[rank] = pool.order[rank - 1]
                rank -= 1
            pool.order[rank] = place
            chosen = min(chosen + 1, wanted)
    return chosen
