"""Whether a state can take these logs. Every refusal comes before the state changes."""

import hashlib

import pyarrow.compute as pc

from streams.errors import InputError
from streams.events.times import format_time
from streams.logs.reader import Log
from streams.logs.timeline import Timeline
from streams.replay.ledger import Job, Ledger, Totals
from streams.settings import Settings


def admit(timeline: Timeline, ledger: Ledger, clock_us: int, settings: Settings, *, keep_open: bool) -> Job:
    """The unfinished job, if these are its logs, or a new one."""
    # The options of the lists may change at any time: nothing is counted by them.
    counted_by = (settings.counting(), settings.grace_us, settings.buy_delay_us, settings.max_jump_us)
    read_by = (sorted(settings.types.items()), sorted(settings.columns.items()), settings.format)
    inputs = (sorted(log.digest for log in timeline.logs), read_by, len(timeline), keep_open)
    fingerprint = hashlib.sha256(repr((ledger.fingerprint, counted_by, inputs)).encode()).hexdigest()
    if ledger.unfinished:
        if ledger.unfinished.fingerprint != fingerprint:
            raise InputError(
                f"This state is part-way through a replay of {', '.join(ledger.unfinished.files)}. "
                "Run that replay again, with the same options, to finish it; or use another --state."
            )
        return ledger.unfinished
    for log in timeline.logs:
        _refuse_if_older(log, clock_us, settings)
    totals = Totals(skipped_by_type=dict(timeline.skipped))
    totals.count_rejected(timeline.rejected)
    return Job(fingerprint, [log.name for log in timeline.logs], totals=totals)


def _refuse_if_older(log: Log, clock_us: int, settings: Settings) -> None:
    """A rotated log may overlap the one before by `grace`, within which counts are exact."""
    if not len(log.events):
        return
    span = pc.min_max(log.events["time"]).as_py()
    log.release()
    if span["min"] < clock_us - settings.grace_us or span["max"] < clock_us:
        line = log.events["position"][pc.index(log.events["time"], span["min"]).as_py()]
        raise InputError(
            f"{log.name} is older than the state: line {line} is from {format_time(span['min'])}, and the state's "
            f"clock stands at {format_time(clock_us)}. Replay all the files together into a new --state, "
            "or leave out the rows from before that time."
        )
