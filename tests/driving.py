"""Feeds the engine the reference's events, and reads its records back in the reference's terms."""

from datetime import UTC, datetime
from itertools import pairwise

import pyarrow as pa
import pytest

from streams.engine.pipeline import Pipeline
from streams.engine.table_records import TableRecords
from streams.events.schema import EVENTS
from streams.settings import Settings
from tests.reference import DAY, TYPES, Counted, Event, Session, by_text, microseconds

DEFAULTS = Settings()
NOON = microseconds(datetime(2014, 4, 1, 12, tzinfo=UTC))
WALL = NOON + 3650 * DAY


def table_of_events(events):
    rows = [event._asdict() | {"type": TYPES.index(event.type), "position": row} for row, event in enumerate(events)]
    return pa.Table.from_pylist(rows, EVENTS)


def events_of(table):
    return [Event(**row | {"type": TYPES[row["type"]]}) for row in table.select(Event._fields).to_pylist()]


def rows_of(tables):
    return [row for table in tables for row in table.to_pylist()]


def sessions_of(rows):
    """From records whose times are datetimes or ISO text."""

    def time_of(value):
        return microseconds(datetime.fromisoformat(value) if isinstance(value, str) else value)

    rows = (row | {"start": time_of(row["start"]), "end": time_of(row["end"])} for row in rows)
    sessions = (Session(*(row[name] for name in Session._fields)) for row in rows)
    return sorted(sessions, key=lambda session: (session.session, session.start))


def pairs_of(rows):
    return _each_once([((row["kind"], row["item"], row["other"]), row["count"]) for row in rows])


def popularity_of(rows):
    return _each_once([((row["day"], row["item"]), row["sessions"]) for row in rows])


def lists_of(rows):
    """Equal to `reference.recommendations` when the fits agree to six digits."""

    def comparable(row):
        fitted = {name: row[name] and pytest.approx(row[name], rel=1e-6) for name in ("w", "q", "chi2")}
        return {name: row[name] for name in ("item", "kind", "n", "fit", "threshold", "items")} | fitted

    return _each_once([((row["kind"], row["item"]), comparable(row)) for row in rows])


def apply_delta(saved, delta):
    for key, value in delta.items():
        if value is None:
            saved.pop(key, None)
        else:
            saved[key] = value
    return saved


def pieces(table, cuts):
    bounds = sorted({0, len(table), *(cut for cut in cuts if cut < len(table))})
    return [table.slice(start, end - start) for start, end in pairwise(bounds)]


class Engine:
    """A pipeline with a dict for a store, and all that it has put out."""

    def __init__(self, settings=DEFAULTS, *, wall=WALL, live=False):
        self.settings, self.wall, self.live = settings, wall, live
        self.saved, self.outputs = {}, []
        self.pipeline = Pipeline(settings, {}, live=live)

    def feed(self, events):
        self.outputs.append(
            self.pipeline.feed(events if isinstance(events, pa.Table) else table_of_events(events), self.wall)
        )
        return self

    def save(self):
        return apply_delta(self.saved, self.pipeline.take_delta())

    def restart(self, settings=None):
        self.settings = settings or self.settings
        self.pipeline = Pipeline(self.settings, dict(sorted(self.save().items())), live=self.live)
        return self

    def finish(self):
        self.outputs.append(self.pipeline.finish())
        return self

    def scores(self):
        return pa.concat_tables(batch.scores() for output in self.outputs for batch in output.unscored)

    def sessions(self):
        return sessions_of(rows_of(table for output in self.outputs for table in output.sessions))

    def rejected(self):
        tables = [table for output in self.outputs for table in output.rejected]
        return by_text(
            pair for table in tables for pair in zip(events_of(table), table["reason"].to_pylist(), strict=True)
        )

    def counted(self):
        tables = TableRecords(self.pipeline.items)
        pairs, popularity = pairs_of(rows_of(tables.pairs())), popularity_of(rows_of(tables.popularity()))
        return Counted(self.sessions(), pairs, popularity, self.pipeline.items.expired, self.rejected())

    def lists(self):
        return lists_of(rows_of(TableRecords(self.pipeline.items).recommendations()))


def _each_once(entries):
    assert len(dict(entries)) == len(entries)
    return dict(entries)
