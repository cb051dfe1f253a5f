"""A next-click stage that learns from a log and is tested on the way."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.kernels import Array
from state.columns import numbers_of
from streams.engine.next_stage import NextStage
from streams.evaluation.next_sessions import Targets
from streams.settings import Settings

LIST_SIZE = 20
FROZEN, LIVE, FOLLOWERS, POPULAR = "frozen", "live", "followers", "popular"
_MOST_SESSIONS_A_REFRESH, _TARGETS_AT_ONCE = 1000, 20_000

Places = dict[str, Array]  # by method: each target's place in its list, from 1, or 0 if it is not there


class Trial:
    def __init__(self, settings: Settings) -> None:
        self._stage, self._close_after_us, self._sessions = NextStage(settings, {}), settings.close_after_us, 0

    def learn(self, sequences: pa.Table) -> None:
        for step in self._steps(sequences):
            self._count(step)

    def test_and_learn(self, targets: Targets, sequences: pa.Table) -> Places:
        """The live list for a click knows only the sessions that had closed before that click."""
        places: defaultdict[str, list[Array]] = defaultdict(list)
        popular = pa.array([item for item, _ in self._stage.rank([], LIST_SIZE)], targets.items(slice(0)).type)
        for part in _parts(0, len(targets)):
            clicked = targets.items(part)
            places[FROZEN].append(self._ranked_places(targets, part))
            places[FOLLOWERS].append(_places(self._stage.followers(targets.items(part, back=1), LIST_SIZE), clicked))
            places[POPULAR].append(numbers_of(pc.index_in(clicked, popular).fill_null(-1)) + 1)
        done = 0
        for step in self._steps(sequences):
            due = int(np.searchsorted(targets.times_us, self._closing_us(step), side="right"))
            places[LIVE] += [self._ranked_places(targets, part) for part in _parts(done, due)]
            self._count(step)
            done = due
        places[LIVE] += [self._ranked_places(targets, part) for part in _parts(done, len(targets))]
        return {method: np.concatenate(parts) for method, parts in places.items() if parts}

    def _steps(self, sequences: pa.Table) -> list[pa.Table]:
        """As in a replay, refreshes come often at first."""
        steps = []
        while len(sequences):
            steps.append(sequences.slice(0, min(self._sessions // 50 + 1, _MOST_SESSIONS_A_REFRESH)))
            sequences, self._sessions = sequences.slice(len(steps[-1])), self._sessions + len(steps[-1])
        return steps

    def _count(self, step: pa.Table) -> None:
        self._stage.add(step)
        self._stage.refresh(self._closing_us(step))

    def _closing_us(self, step: pa.Table) -> int:
        return int(step["end"][-1].as_py()) + self._close_after_us

    def _ranked_places(self, targets: Targets, part: slice) -> Array:
        return _places(self._stage.rank_many(targets.sessions_so_far(part), LIST_SIZE), targets.items(part))


def _parts(start: int, stop: int) -> list[slice]:
    return [slice(first, min(first + _TARGETS_AT_ONCE, stop)) for first in range(start, stop, _TARGETS_AT_ONCE)]


def _places(lists: pa.Array, clicked: pa.Array) -> Array:
    owners = numbers_of(lists.value_parent_indices())
    hits = np.flatnonzero(numbers_of(pc.equal(lists.flatten(), clicked.take(owners))))
    places = np.zeros(len(clicked), np.int8)
    places[owners[hits]] = hits - numbers_of(lists.offsets)[owners[hits]] + 1
    return places
