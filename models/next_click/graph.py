"""For each item, decayed counts of its clicks and of the items clicked near it."""

from typing import NamedTuple

import numpy as np

from models.kernels import Array, kernel, subkernel
from models.prefetch import prefetch_row

ROW_SIZE = 64
# A full row drops several of its weakest links at once, so that a newcomer has time to be seen again.
_KEPT_OF_FULL_ROW = 52
_REACH = 3  # clicks further apart than this are no pair
_BACKWARD = 0.6  # what a pair counts for when it came in the other order
_LOOKAHEAD = 4  # clicks; rows are scattered, and waiting for each would take much of the time
_SLOW, _FAST = 0.95, 0.7  # what an ageing leaves of a count

# An item's counts, of which the fresh one decays fast. An arrival is a click that came from another item, and a
# departure one that led to another. A repeat leads straight to the same item, and a return does so by a detour.
CLICKS, FRESH_CLICKS, ARRIVALS, DEPARTURES, REPEATS, RETURNS, NEARNESS = range(7)
_ITEM_DECAY = np.array([_SLOW, _FAST, _SLOW, _SLOW, _SLOW, _SLOW, _SLOW], np.float32)
# A link's weights: 1 / distance in either order, and 1 / distance² forwards. NEARNESS is the sum of the first.
NEAR, AHEAD = range(2)


class Graph(NamedTuple):
    """Indexed by item code. The first `sizes[item]` slots of its row of `neighbours` and `weights` are its links."""

    seen_us: Array
    counts: Array
    sizes: Array
    neighbours: Array
    weights: Array


class Sessions(NamedTuple):
    ends_us: Array
    offsets: Array
    clicks: Array


def new_graph(items: int) -> Graph:
    return Graph(
        np.zeros(items, np.int64),
        np.zeros((items, len(_ITEM_DECAY)), np.float32),
        np.zeros(items, np.int32),
        np.zeros((items, ROW_SIZE), np.int32),
        np.zeros((items, ROW_SIZE, 2), np.float32),
    )


def age(graph: Graph) -> None:
    graph.counts[:] *= _ITEM_DECAY
    graph.weights[:] *= _SLOW


def count(graph: Graph, sessions: Sessions) -> None:
    _count(graph, sessions, np.empty(ROW_SIZE, np.float32))


@kernel
def _count(graph: Graph, sessions: Sessions, strengths: Array) -> None:
    clicks, counts = sessions.clicks, graph.counts
    for session in range(len(sessions.ends_us)):
        start, end = sessions.offsets[session], sessions.offsets[session + 1]
        for place in range(start, end):
            item, coming = clicks[place], clicks[min(place + _LOOKAHEAD, len(clicks) - 1)]
            prefetch_row(graph.neighbours, coming)
            prefetch_row(graph.weights, coming)
            graph.seen_us[item] = max(graph.seen_us[item], sessions.ends_us[session])
            counts[item, CLICKS] += 1
            counts[item, FRESH_CLICKS] += 1
            counts[item, ARRIVALS] += clicks[max(place - 1, start)] != item
            counts[item, DEPARTURES] += clicks[min(place + 1, end - 1)] != item
            for side in range(2):
                ahead = side == 0
                for distance in range(1, 1 + min(_REACH, end - 1 - place if ahead else place - start)):
                    other = clicks[place + distance if ahead else place - distance]
                    # What lies beyond the same item is paired with that click of it.
                    if other == item:
                        counts[item, REPEATS if distance == 1 else RETURNS] += ahead
                        break
                    slot, near = _slot_for(graph, item, other, strengths), (1 if ahead else _BACKWARD) / distance
                    graph.weights[item, slot, NEAR] += near
                    graph.weights[item, slot, AHEAD] += ahead / (distance * distance)
                    counts[item, NEARNESS] += near


@subkernel
def _slot_for(graph: Graph, item: int, other: int, strengths: Array) -> int:
    found = np.int32(ROW_SIZE)
    for slot in range(ROW_SIZE):  # all of them, which compiles to a few vector instructions
        found = min(found, np.int32(slot if graph.neighbours[item, slot] == other else ROW_SIZE))
    if found < graph.sizes[item]:
        return int(found)
    slot = graph.sizes[item] if graph.sizes[item] < ROW_SIZE else _drop_weakest(graph, item, strengths)
    graph.sizes[item], graph.neighbours[item, slot] = slot + 1, other
    graph.weights[item, slot, NEAR] = graph.weights[item, slot, AHEAD] = 0
    return slot


@subkernel
def _drop_weakest(graph: Graph, item: int, strengths: Array) -> int:
    """Returns the row's new size. Comparing all with all is faster than sorting, as it has no branches."""
    for slot in range(ROW_SIZE):
        strengths[slot] = graph.weights[item, slot, NEAR] * (1 + slot * 1e-6)  # of equals, the newer stays
    size = 0
    for slot in range(ROW_SIZE):
        as_strong = 0
        for other in range(ROW_SIZE):
            as_strong += strengths[other] >= strengths[slot]
        graph.neighbours[item, size] = graph.neighbours[item, slot]
        graph.weights[item, size, NEAR] = graph.weights[item, slot, NEAR]
        graph.weights[item, size, AHEAD] = graph.weights[item, slot, AHEAD]
        size += as_strong <= _KEPT_OF_FULL_ROW
    return size
