"""A replay from start to end: admit, feed, checkpoint, write."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa
from tqdm import tqdm

from state.columns import TEXT
from state.packing import prefixed
from state.store import Store
from streams.engine.catalogue import Catalogue
from streams.engine.pipeline import Output, Pipeline
from streams.events.schema import rejections
from streams.logs.reader import Log
from streams.logs.timeline import Timeline, without_repeats
from streams.replay.admission import admit
from streams.replay.ledger import LEDGER_KEY, Job, Totals, ledger_of
from streams.replay.out_folder import OutFolder
from streams.replay.spool import Spool
from streams.settings import Settings
from streams.state_keys import CATALOGUE_PREFIX, REPLAY_PREFIX

BATCH_EVENTS = 65_536
CHECKPOINT_SECONDS = 3.0


class Replayed(NamedTuple):
    totals: Totals  # of this replay alone
    already_counted: list[str]
    resumed_at: int
    open_sessions: int
    has_no_buys: bool  # and was asked for scores


def replay(
    logs: list[Log],
    settings: Settings,
    state: Path | None,
    out: Path | None,
    *,
    keep_open: bool,
    started: float,
    items: pa.Table | None = None,
) -> Replayed:
    """`items` replaces the state's catalogue."""
    with ExitStack() as resources:
        store = resources.enter_context(Store(state)) if state else None
        run = _Replay(settings, store, items)
        new_logs, already_counted = without_repeats(logs, run.ledger.digests)
        timeline = Timeline(new_logs)
        if logs and not already_counted:
            timeline.refuse_if_empty()
        # Repeating the last file closes its sessions. An older one, or a catalogue alone, says nothing about them.
        keep_open |= not new_logs and not {log.digest for log in logs}.intersection(run.ledger.digests[-1:])
        job = admit(timeline, run.ledger, run.pipeline.clock.time_us, settings, keep_open=keep_open)
        resumed_at = job.rows_done
        folder = out and OutFolder(out, durable=store is not None)
        if place := state or out:
            run.spool = resources.enter_context(Spool(place / ".spool", resuming_after=resumed_at))

        run.feed(timeline, job, keep_open=keep_open)
        lineage = run.ledger.finish(job, [log.digest for log in new_logs if len(log.events)])
        if folder and run.spool:
            folder.write_records(run.spool, run.pipeline.items, lineage, scored=not settings.counts_only)
            extras = {"expired": run.pipeline.items.expired, "seconds": round(time.monotonic() - started, 3)}
            folder.write_summary(run.ledger.totals.as_summary() | extras | {"last_replay": job.totals.as_summary()})
        # Only now is the job recorded as finished, so a kill while writing leaves it to be resumed.
        run.save()
        if run.spool:
            run.spool.remove()
        has_no_buys = not (settings.counts_only or run.ledger.totals.buy_sessions)
        return Replayed(job.totals, already_counted, resumed_at, len(run.pipeline.sessions.table), has_no_buys)


class _Replay:
    def __init__(self, settings: Settings, store: Store | None, items: pa.Table | None) -> None:
        self._store = store
        self.spool: Spool | None = None
        saved = store.read(REPLAY_PREFIX) if store else {}
        self.ledger = ledger_of(store, settings)
        self._catalogue = Catalogue(store.read(CATALOGUE_PREFIX) if store else {})
        if items is not None:
            self._catalogue.replace(items)
        self.pipeline = Pipeline(settings, saved, catalogue=self._catalogue)

    def feed(self, timeline: Timeline, job: Job, *, keep_open: bool) -> None:
        self.ledger.unfinished = job
        if self.spool and not job.rows_done:
            self.spool.add(0, Output(), [timeline.rejected])
        saved_at = time.monotonic()
        with tqdm(total=len(timeline), initial=job.rows_done, unit=" events", unit_scale=True, disable=None) as bar:
            for events in _one_ahead(timeline.batches(BATCH_EVENTS, job.rows_done)):
                job.rows_done += len(events)
                self._record(self.pipeline.feed(events, time.time_ns() // 1000), job, job.rows_done)
                bar.update(len(events))
                if not self._store or time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                    self.save()
                    saved_at = time.monotonic()
        if not keep_open:
            self._record(self.pipeline.finish(), job, len(timeline) + 1)
        self.pipeline.complete_lists()
        if self.spool:
            self.spool.finish()

    def save(self) -> None:
        if not (store := self._store):
            self.pipeline.forget_delta()
            return
        changes, ledger = self.pipeline.start_delta(), {LEDGER_KEY: msgspec.json.encode(self.ledger)}
        of_catalogue = prefixed(CATALOGUE_PREFIX, self._catalogue.take_delta())

        def write() -> None:
            store.write(prefixed(REPLAY_PREFIX, changes() | ledger) | of_catalogue, sync=True)

        if self.spool and self.ledger.unfinished:
            self.spool.after_syncing(write)
        else:
            write()

    def _record(self, output: Output, job: Job, part: int) -> None:
        rejected = list(map(as_rejections, output.rejected))
        job.totals.events += output.accepted
        for records in rejected:
            job.totals.count_rejected(records)
        for closed in output.closed:
            job.totals.count_sessions(closed.records)
        if self.spool:
            self.spool.add(part, output, rejected)


def _one_ahead(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Put the next batch in order on another thread, while this one is being counted."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def as_rejections(events: pa.Table) -> pa.Table:
    # Few logs have strays, and the others need not import Polars for them.
    from streams.events.messages import encode_events

    return rejections(events["reason"], events["source"], events["position"], pa.array(encode_events(events), TEXT))
