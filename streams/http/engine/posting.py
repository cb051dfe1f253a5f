"""The engine of `serve --state`: each group of posts is counted, made durable, and only then answered."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pyarrow as pa

from state.columns import TEXT, numbers_of
from state.packing import Delta, prefixed
from state.store import Store
from streams.engine.clock import NEVER
from streams.engine.pipeline import Output, Pipeline
from streams.errors import InputError
from streams.events.schema import rejections
from streams.http.batch import Batch
from streams.http.engine.answered import Answered
from streams.http.engine.link import Link
from streams.http.engine.messages import Starting, TakePosts
from streams.http.engine.publisher import RAW_BYTES, Publisher, Results
from streams.http.posts import Outcome, Post, Receipt, Try, tries_of
from streams.http.warm_up import COMPILING, SHARED_STEPS, warm_up_sessions
from streams.lookup import stored_catalogue
from streams.replay.ledger import LEDGER_KEY, Totals, ledger_of
from streams.settings import SECOND_US
from streams.state_keys import CATALOGUE_PREFIX, REPLAY_PREFIX

_SOURCE = "POST"
_TICK_S = 0.5
_IDLE_AFTER_US = 3 * SECOND_US


def take_posts(job: TakePosts, link: Link) -> None:
    with Store(job.state) as store:
        engine, tick_at = _Engine(job, store, link), 0.0
        link.send(Starting(None))
        while True:
            if (posts := link.receive(max(tick_at - time.monotonic(), 0))) is not None:
                link.send(engine.commit(posts))
            if time.monotonic() >= tick_at:
                engine.tick()
                tick_at = time.monotonic() + _TICK_S


class _Engine:
    def __init__(self, job: TakePosts, store: Store, link: Link) -> None:
        self._settings, self._store, self._answered = job.settings, store, Answered(store)
        self._ledger = ledger_of(store, job.settings)
        if self._ledger.unfinished:
            files = ", ".join(self._ledger.unfinished.files)
            raise InputError(f"{job.state} is part-way through a replay of {files}. Run that replay again first.")
        catalogue = stored_catalogue(store, job.items, job.encoding)
        link.send(Starting(COMPILING))
        warm_up_sessions(job.settings)
        for step in SHARED_STEPS:
            step()
        link.send(Starting("Loading the state."))
        saved = store.read(REPLAY_PREFIX)
        self._pipeline = Pipeline(
            job.settings, saved, live=True, trainer=ThreadPoolExecutor(1, initializer=_step_back), catalogue=catalogue
        )
        self._publisher = Publisher(self._pipeline, job.settings, link)
        self._publisher.begin(saved, catalogue)
        self._sessions_at_tick = -1
        self._started_us = self._clock_moved_us = self._next_position = _now_us()
        self._keep(Results(Output()), prefixed(CATALOGUE_PREFIX, catalogue.take_delta()))

    def commit(self, posts: list[Post]) -> list[Outcome]:
        tries = tries_of(posts, self._answered.digest_of)
        firsts = [post for post, tried in zip(posts, tries, strict=True) if tried is Try.FIRST]
        receipts = iter(self._count(firsts) if firsts else [])
        return [
            next(receipts) if tried is Try.FIRST else self._answered.receipt_of(post) if tried is Try.REPEAT else None
            for post, tried in zip(posts, tries, strict=True)
        ]

    def tick(self) -> None:
        wall_us, model = _now_us(), self._pipeline.learning.model
        # While the server was down, senders may have held events back, so that time does not count as silence.
        has_waited = wall_us - self._started_us > self._settings.close_after_us
        is_idle = has_waited and wall_us - self._clock_moved_us >= _IDLE_AFTER_US
        results = Results(self._pipeline.tick(wall_us if is_idle else NEVER))
        forgotten = self._answered.forget_old(wall_us)
        sessions = self._ledger.totals.sessions + results.totals.sessions
        # A tick also learns next clicks from the sessions that have closed since the one before.
        if forgotten or sessions != self._sessions_at_tick or self._pipeline.learning.model is not model:
            self._sessions_at_tick = sessions
            self._keep(results, forgotten)
        self._publisher.publish_lists_when_due()

    def _count(self, posts: list[Post]) -> list[Receipt]:
        pipeline, wall_us, clock_us = self._pipeline, _now_us(), self._pipeline.clock.time_us
        # Counted from the time of day, positions differ from those of any event that the clock still holds.
        first, batch = self._next_position, Batch(posts, self._settings, self._next_position)
        self._next_position += len(batch.messages)
        events, problems, skipped = batch.decoded
        source = pa.DictionaryArray.from_arrays(np.zeros(len(events), np.int32), pa.array([_SOURCE], TEXT))
        output = pipeline.feed(events.append_column("source", source), wall_us)
        if pipeline.clock.time_us != clock_us:
            self._clock_moved_us = wall_us
        raw = [
            batch.messages[at - first][:RAW_BYTES].decode(errors="replace") for at in problems["position"].to_pylist()
        ]
        results = Results(output, rejections(problems["reason"], _SOURCE, problems["position"], pa.array(raw, TEXT)))
        results.totals += Totals(skipped_by_type=dict(skipped))

        waiting = numbers_of(pipeline.clock.waiting["position"]) if pipeline.clock.waiting else np.zeros(0, np.int64)
        receipts = batch.receipts(output.rejected[0] if output.rejected else None, waiting)
        remembered: Delta = {}
        for post, receipt, scores in zip(posts, receipts, batch.shared_out(*results.scores_at()), strict=True):
            receipt.scores = None if self._settings.counts_only else scores
            remembered |= self._answered.remember(post, receipt, wall_us)
        self._keep(results, remembered)
        return receipts

    def _keep(self, results: Results, besides: Delta) -> None:
        self._ledger.totals += results.totals
        delta = self._pipeline.take_delta() | {LEDGER_KEY: msgspec.json.encode(self._ledger)}
        self._store.write(prefixed(REPLAY_PREFIX, delta) | besides, sync=True)
        self._publisher.publish(results, self._ledger.totals, delta)


def _step_back() -> None:
    """Training gets the processor time that requests leave. Only on Linux has a thread a priority of its own."""
    if sys.platform == "linux":
        os.nice(10)


def _now_us() -> int:
    return time.time_ns() // 1000
