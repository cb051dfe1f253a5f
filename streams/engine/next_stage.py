"""The global stage that learns from closed sessions what is clicked next, and a read-only copy of it."""

import msgspec
import numpy as np
import pyarrow as pa

from models.next_click import graph
from models.next_click.features import STARTING_WEIGHTS
from models.next_click.practice import BATCH, examples_earned, practised
from models.next_click.ranker import Ranker
from state.next_journal import Journal, JournalReader
from state.packing import Delta, Saved, prefixed, under
from state.pool import grown
from state.row_queue import RowQueue
from streams.engine.clock import NEVER
from streams.engine.next_lists import NextLists
from streams.engine.records import SEQUENCES
from streams.settings import DAY_US, HOUR_US, Settings

PUBLISHED_PREFIX = "published/"
_COUNTS_PREFIX, _WEIGHTS_KEY = PUBLISHED_PREFIX + "counts/", PUBLISHED_PREFIX + "weights"
_WAITING_PREFIX, _CURVATURE_KEY, _PROGRESS_KEY = "waiting/", "curvature", "progress"

# Counts age only as fast as new ones can replace them: within hours in a busy shop, within months in a library.
_AGE_AFTER_US, _AGE_AFTER_CLICKS_AN_ITEM = 6 * HOUR_US, 2
# An item is forgotten after a year without a click, or after a month if this little is left of its clicks.
_MEMORY_US, _MEMORY_OF_FADED_US, _FADED = 365 * DAY_US, 30 * DAY_US, 0.05


class _Progress(msgspec.Struct):
    clicks: int = 0
    examples: int = 0
    age_at_clicks: int = 0
    age_at_us: int = NEVER
    tidied_on_day: int | None = None


class NextStage(NextLists):
    """What it is given counts only from the next `refresh`, so a driver decides when lists change."""

    def __init__(self, settings: Settings, saved: Saved) -> None:
        self._window_days = settings.window_days
        self._journal = Journal(under(_COUNTS_PREFIX, saved))
        self._waiting = RowQueue(SEQUENCES, under(_WAITING_PREFIX, saved))
        self._progress = msgspec.json.decode(saved.get(_PROGRESS_KEY, b"{}"), type=_Progress)
        self._saved_progress = msgspec.json.encode(self._progress)
        self._ranker = Ranker()
        if _WEIGHTS_KEY in saved:
            weights = np.frombuffer(saved[_WEIGHTS_KEY])
            self._ranker = Ranker(weights, np.frombuffer(saved[_CURVATURE_KEY]).reshape(len(weights), -1))
        self._published_ranker = self._saved_ranker = self._ranker
        self._is_changed = np.zeros(0, np.bool_)
        super().__init__(self._journal.counts, self._ranker.weights)

    def add(self, sequences: pa.Table) -> None:
        """SEQUENCES, each with at least one click."""
        self._waiting.append(sequences)

    def refresh(self, clock_us: int) -> None:
        """Practise on the sessions added since the last refresh, and then count them."""
        if len(self._waiting):
            self._learn(self._waiting.latest(len(self._waiting)).combine_chunks(), clock_us)
            self._waiting.keep(0)
            self._use(self._counts)
        if clock_us // DAY_US != self._progress.tidied_on_day:
            self._progress.tidied_on_day = clock_us // DAY_US
            self._forget(clock_us)

    def take_changed_items(self) -> pa.Array:
        """Those whose links have changed. Which ones is not stored."""
        codes = np.flatnonzero(self._is_changed)
        self._is_changed[codes] = False
        return self._counts.ids.texts(codes)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self._counts.graph)

    @property
    def has_changed_items(self) -> bool:
        return bool(self._is_changed.any())

    def mark_all_changed(self) -> None:
        self._is_changed = self._counts.graph.sizes > 0

    def take_published(self) -> Delta:
        """The part of the delta from which a `NextFollower` gives the same lists."""
        delta = prefixed(_COUNTS_PREFIX, self._journal.take_delta())
        if self._ranker is not self._published_ranker:
            delta[_WEIGHTS_KEY], self._published_ranker = self._weights.tobytes(), self._ranker
        return delta

    def take_delta(self) -> Delta:
        delta = self.take_published() | prefixed(_WAITING_PREFIX, self._waiting.take_delta())
        if self._ranker is not self._saved_ranker:
            delta[_CURVATURE_KEY], self._saved_ranker = self._ranker.curvature.tobytes(), self._ranker
        if (progress := msgspec.json.encode(self._progress)) != self._saved_progress:
            delta[_PROGRESS_KEY] = self._saved_progress = progress
        return delta

    def _learn(self, sequences: pa.Table, clock_us: int) -> None:
        progress, counts = self._progress, self._counts
        sessions = counts.coded(sequences)
        progress.clicks += len(sessions.clicks)
        self._practise(sessions)
        graph.count(counts.graph, sessions)
        lengths = np.diff(sessions.offsets)
        self._is_changed = grown(self._is_changed, len(counts.ids))
        self._is_changed[sessions.clicks[np.repeat(lengths > 1, lengths)]] = True
        ages = progress.clicks >= progress.age_at_clicks and clock_us >= progress.age_at_us
        if ages:
            graph.age(counts.graph)
            progress.age_at_clicks = progress.clicks + _AGE_AFTER_CLICKS_AN_ITEM * len(counts.ids)
            progress.age_at_us = clock_us + _AGE_AFTER_US
        self._journal.note_sessions(sequences, then_aged=ages)

    def _practise(self, sessions: graph.Sessions) -> None:
        """Not before a batch is earned, or all that these sessions offer: a small step costs as much as a large one."""
        earned = examples_earned(self._progress.clicks) - self._progress.examples
        offered = len(sessions.clicks) - len(sessions.ends_us)
        if 0 < min(offered, BATCH) <= earned:
            examples = offered if offered <= earned else earned // BATCH * BATCH
            self._ranker = practised(self._ranker, self._counts.graph, sessions, examples)
            self._weights = self._ranker.weights
            self._progress.examples += examples

    def _forget(self, clock_us: int) -> None:
        known = self._counts.graph
        memory_us = np.where(known.counts[:, graph.CLICKS] < _FADED, _MEMORY_OF_FADED_US, _MEMORY_US)
        is_stale = known.seen_us < clock_us - memory_us
        # Forgetting rewrites everything, so it waits until it is worth that, unless a window demands it.
        is_due = 16 * is_stale.sum() > len(is_stale)
        if self._window_days and (is_outside := known.seen_us < clock_us - self._window_days * DAY_US).any():
            is_stale, is_due = is_stale | is_outside, True
        if is_due:
            self._counts.keep(is_kept := ~is_stale)
            lost_links = self._counts.graph.sizes < known.sizes[is_kept]
            self._is_changed = grown(self._is_changed, len(is_kept))[: len(is_kept)][is_kept] | lost_links
            self._journal.start_over()
            self._use(self._counts)


class NextFollower(NextLists):
    def __init__(self) -> None:
        self._reader = JournalReader()
        super().__init__(self._reader.counts, STARTING_WEIGHTS)

    def put(self, key: str, value: bytes | None) -> None:
        """One of a stage's published keys. It deletes only what a snapshot has replaced, which needs no action."""
        if value and key == _WEIGHTS_KEY:
            self._weights = np.frombuffer(value)
        elif value:
            self._reader.put(key.removeprefix(_COUNTS_PREFIX), value)
            self._use(self._reader.counts)
