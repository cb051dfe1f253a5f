"""Which clicks the ranker practises on, before their sessions are counted."""

import math

import numpy as np

from models.kernels import Array
from models.next_click.candidates import Contexts, candidates, popular_shelf
from models.next_click.graph import CLICKS, Graph, Sessions
from models.next_click.ranker import WIDTH, Ranker

BATCH = 128


def examples_earned(clicks: int) -> int:
    """The share of the clicks starts high, so that a new shop learns soon, and falls towards one in a thousand.

    >>> [examples_earned(clicks) for clicks in (100, 1_000_000, 100_000_000)]
    [60, 7000, 160000]
    """
    return math.isqrt(36 * clicks) + clicks // 1000


def practised(ranker: Ranker, graph: Graph, sessions: Sessions, examples: int) -> Ranker:
    """On this many of the clicks that follow another, evenly spread."""
    # Each session has one click fewer of those than it has clicks.
    before = sessions.offsets - np.arange(len(sessions.offsets))
    drawn = (2 * np.arange(examples) + 1) * before[-1] // (2 * examples)
    owners = np.searchsorted(before, drawn, side="right") - 1
    starts, places = sessions.offsets[owners], drawn + owners + 1
    # An item that these sessions are the first to click has a row already, but could not have been offered.
    shelf = popular_shelf(graph, graph.counts[:, CLICKS] == 0, WIDTH)
    for first in range(0, examples, BATCH):
        targets: Array = places[first : first + BATCH]
        found = candidates(graph, Contexts(sessions.clicks, starts[first : first + BATCH], targets), shelf, WIDTH)
        ranker = ranker.learn(found, graph.counts, sessions.clicks[targets])
    return ranker
