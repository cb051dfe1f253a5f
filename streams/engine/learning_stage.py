"""The one global stage: closed sessions' samples in; the buy rate and purchase models out."""

from collections import deque
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.purchase_features import BASIC, Visits
from state.columns import numbers_of, one_chunk
from state.packing import Delta, Saved, pack, prefixed, under, unpack
from state.pool import NONE
from streams.engine.knowledge import StoredModel
from streams.settings import DAY_US

SAMPLE_SESSIONS = 100_000
MIN_OF_EACH_LABEL = 20
MAX_ITEM_COLUMNS = 500
# A crawler's thousands of clicks must not outweigh the shoppers'.
MAX_WEIGHT = 50
# A model has aged after this long, if this many times its sample has closed since: so training costs a bounded
# time an event, however dense or sparse the log.
_AGED = ((DAY_US, 2.0), (7 * DAY_US, 0.25))
_SAMPLES_PREFIX, _PROGRESS_KEY, _MODEL_KEY = "samples/", "progress", "model"


class Training(NamedTuple):
    """The next model, still to be trained. Running it changes no state, so a driver may do it on another thread."""

    samples: pa.Table
    version: int
    clock_us: int

    def run(self) -> StoredModel:
        from models.purchase_model import PurchaseModel

        lists = one_chunk(self.samples["popular"])
        offsets, popular = numbers_of(lists.offsets), lists.flatten()
        frequencies = pa.Table.from_struct_array(popular.value_counts())
        by_frequency = frequencies.sort_by([("counts", "descending"), ("values", "ascending")])
        items = one_chunk(by_frequency["values"])[:MAX_ITEM_COLUMNS]
        visits = Visits(
            numbers_of(one_chunk(self.samples["basic"]).flatten()).reshape(-1, len(BASIC)),
            numbers_of(self.samples["local_time"]),
            offsets - offsets[0],
            numbers_of(pc.index_in(popular, items).fill_null(NONE)),
        )
        weights = np.minimum(numbers_of(self.samples["weight"]), MAX_WEIGHT)
        model = PurchaseModel.train(visits, len(items), numbers_of(self.samples["purchased"]), weights)
        return StoredModel(self.version, self.clock_us, model.trees(), items.to_pylist(), model.threshold)


class _Progress(msgspec.Struct):
    sessions: int = 0
    buy_sessions: int = 0
    sessions_at_training: int = 0
    chunks: int = 0


class _Chunk(NamedTuple):
    key: str
    samples: pa.Table


class LearningStage:
    def __init__(self, saved: Saved) -> None:
        self._progress = msgspec.json.decode(saved.get(_PROGRESS_KEY, b"{}"), type=_Progress)
        self.model = msgspec.msgpack.decode(saved[_MODEL_KEY], type=StoredModel) if _MODEL_KEY in saved else None
        chunks = sorted(under(_SAMPLES_PREFIX, saved).items())
        self._chunks = deque(_Chunk(key, unpack(packed)) for key, packed in chunks)
        self._held = sum(len(chunk.samples) for chunk in self._chunks)
        self._held_buys = sum(_buys(chunk.samples) for chunk in self._chunks)
        self._unsaved: dict[str, pa.Table | None] = {}
        self._saved_model, self._saved_progress = self.model, msgspec.json.encode(self._progress)

    @property
    def buy_rate(self) -> float:
        return self._progress.buy_sessions / max(self._progress.sessions, 1)

    def add(self, samples: pa.Table) -> None:
        self._progress.sessions += len(samples)
        self._progress.buy_sessions += _buys(samples)
        scored = samples.filter(numbers_of(samples["weight"]) > 0)
        if not len(scored):
            return
        chunk = _Chunk(f"{self._progress.chunks:012d}", scored)
        self._progress.chunks += 1
        self._chunks.append(chunk)
        self._unsaved[chunk.key] = scored
        self._held, self._held_buys = self._held + len(scored), self._held_buys + _buys(scored)
        while self._held - len(self._chunks[0].samples) >= SAMPLE_SESSIONS:
            self._drop_oldest()

    def forget_samples(self) -> None:
        while self._chunks:
            self._drop_oldest()

    def training_due(self, clock_us: int) -> Training | None:
        """Retrain when the closed sessions have doubled, or the model has aged."""
        if min(self._held_buys, self._held - self._held_buys) < MIN_OF_EACH_LABEL:
            return None
        known = self._progress.sessions_at_training
        new, age_us = self._progress.sessions - known, clock_us - (self.model.trained_at_us if self.model else 0)
        aged = any(age_us >= after_us and new >= share * min(known, SAMPLE_SESSIONS) for after_us, share in _AGED)
        if new < known and not aged:
            return None
        samples = pa.concat_tables(chunk.samples for chunk in self._chunks).slice(max(self._held - SAMPLE_SESSIONS, 0))
        # The first check counts whole chunks, whose edges depend on the batches. This one does not.
        if not MIN_OF_EACH_LABEL <= _buys(samples) <= len(samples) - MIN_OF_EACH_LABEL:
            return None
        return Training(samples, self.model.version + 1 if self.model else 1, clock_us)

    def install(self, model: StoredModel) -> None:
        self.model, self._progress.sessions_at_training = model, self._progress.sessions

    def take_delta(self) -> Delta:
        unsaved, self._unsaved = self._unsaved, {}
        delta = prefixed(_SAMPLES_PREFIX, {key: None if rows is None else pack(rows) for key, rows in unsaved.items()})
        if self.model is not self._saved_model:
            delta[_MODEL_KEY], self._saved_model = msgspec.msgpack.encode(self.model), self.model
        if (progress := msgspec.json.encode(self._progress)) != self._saved_progress:
            delta[_PROGRESS_KEY] = self._saved_progress = progress
        return delta

    def _drop_oldest(self) -> None:
        key, dropped = self._chunks.popleft()
        self._held, self._held_buys = self._held - len(dropped), self._held_buys - _buys(dropped)
        if self._unsaved.pop(key, None) is None:
            self._unsaved[key] = None


def _buys(samples: pa.Table) -> int:
    return int(pc.sum(samples["purchased"]).as_py() or 0)
