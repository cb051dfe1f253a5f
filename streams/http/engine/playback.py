"""The engine of `demo` and `replay --serve`: a log at a watchable pace, of which nothing is stored."""

import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from state.columns import numbers_of
from streams.cli.log_files import start_reading
from streams.engine.catalogue import Catalogue
from streams.engine.clock import FOREVER, NEVER
from streams.engine.pipeline import Output, Pipeline
from streams.events.schema import REJECTED
from streams.http.engine import demo_shop
from streams.http.engine.link import Link
from streams.http.engine.messages import PlayDemo, PlayLogs, Starting
from streams.http.engine.publisher import Publisher, Results
from streams.http.warm_up import COMPILING, warm_up_sessions
from streams.logs.timeline import Timeline, without_repeats
from streams.lookup import stored_catalogue
from streams.replay.ledger import Totals
from streams.settings import SECOND_US

_BATCH_EVENTS = 16_384
_STEP_S = 0.5
_LONGEST_SILENCE_S = 3


class _Show(NamedTuple):
    catalogue: Catalogue
    history: list[pa.Table]  # counted at once
    batches: Iterator[pa.Table]
    rejected: pa.Table
    skipped: dict[str, int]


def play(job: PlayLogs | PlayDemo, link: Link) -> None:
    link.send(Starting("Reading the log."))
    show = _show_of(job)
    link.send(Starting(COMPILING))
    warm_up_sessions(job.settings)
    pipeline, totals = (
        Pipeline(job.settings, {}, live=True, catalogue=show.catalogue),
        Totals(skipped_by_type=show.skipped),
    )
    publisher = Publisher(pipeline, job.settings, link)

    def publish(results: Results, backlog: int = 0, *, finished: bool = False) -> None:
        nonlocal totals
        totals += results.totals
        publisher.publish(results, totals, pipeline.take_delta(), backlog, finished=finished)

    link.send(Starting("Counting the history, and training on it."))
    publish(Results(Output(), show.rejected))
    for events in show.history:
        publish(Results(pipeline.feed(events, FOREVER)))
    publisher.begin({}, show.catalogue)
    link.send(Starting(None))
    for events, backlog in paced(show.batches, job.speed):
        publish(Results(pipeline.feed(events, FOREVER)), backlog)
        publish(Results(pipeline.tick()), backlog)
        publisher.publish_lists_when_due()
    publish(Results(pipeline.finish()), finished=True)
    publisher.publish_lists()
    threading.Event().wait()


def _show_of(job: PlayLogs | PlayDemo) -> _Show:
    if isinstance(job, PlayDemo):
        return _Show(demo_shop.catalogue(), *demo_shop.history_and_future(job.settings), REJECTED.empty_table(), {})
    catalogue = stored_catalogue(None, job.options["items"], job.options["encoding"])
    timeline = Timeline(without_repeats(start_reading(job.options, job.settings)())[0])
    timeline.refuse_if_empty()
    batches = timeline.batches(_BATCH_EVENTS)
    return _Show(catalogue, [], batches, timeline.rejected, dict(timeline.skipped))


def paced(batches: Iterator[pa.Table], speed: float) -> Iterator[tuple[pa.Table, int]]:
    """The events as they fall due, each time with how many of them were overdue. Long silences are cut short."""
    shown_us, moved_at = float(NEVER), time.monotonic()
    for events in batches:
        times_us, done = np.maximum.accumulate(numbers_of(events["time"])), 0
        while done < len(events):
            if shown_us < times_us[done]:
                time.sleep(max(moved_at + _STEP_S - time.monotonic(), 0))
            now, before_us = time.monotonic(), shown_us
            shown_us, moved_at = shown_us + (now - moved_at) * speed * SECOND_US, now
            if times_us[done] - shown_us > _LONGEST_SILENCE_S * speed * SECOND_US or before_us == NEVER:
                shown_us = float(times_us[done])
            overdue, due = np.searchsorted(times_us[done:], [before_us, shown_us], "right").tolist()
            if due:
                yield events.slice(done, due), overdue
                done += due
