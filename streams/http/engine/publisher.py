"""Tells the server what the pipeline has put out, in the records that a Kafka worker would publish."""

import time
from collections.abc import Mapping

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.kernels import Array
from state.columns import TEXT, numbers_of
from state.packing import Delta, Saved
from streams.engine.catalogue import Catalogue
from streams.engine.knowledge import Knowledge
from streams.engine.next_stage import PUBLISHED_PREFIX
from streams.engine.pipeline import NEXT_PREFIX, Output, Pipeline
from streams.engine.rising import discovered
from streams.events.catalogue import CATALOGUE
from streams.events.messages import encode_records
from streams.http.engine.link import RECORDS_AT_ONCE, Link
from streams.http.engine.messages import Learned
from streams.http.engine.scores import publish_open_sessions, publish_scores
from streams.http.view.activity import Progress
from streams.replay.ledger import Totals
from streams.replay.run import as_rejections
from streams.settings import Settings

RAW_BYTES = 1000
_LISTS_INTERVAL_S = 2.0
# Posts wait while lists are refitted, so that takes at most a tenth of the time.
_REST_AFTER_LISTS = 9


class Results:
    def __init__(self, output: Output, *rejected: pa.Table) -> None:
        self.unscored = output.unscored
        self.scores = [encode_records(unscored.scores()) for unscored in output.unscored]
        self.sessions = [closed.records for closed in output.closed if len(closed.records)]
        self.rejected = [records for records in (*rejected, *map(as_rejections, output.rejected)) if len(records)]
        self.totals = Totals(events=output.accepted)
        for records in self.sessions:
            self.totals.count_sessions(records)
        for records in self.rejected:
            self.totals.count_rejected(records)

    def scores_at(self) -> tuple[Array, list[bytes]]:
        """The position of each score's event, and the scores."""
        positions = [numbers_of(unscored.events["position"])[unscored.has_record] for unscored in self.unscored]
        return np.concatenate([np.zeros(0, np.int64), *positions]), [one for some in self.scores for one in some]


class Publisher:
    def __init__(self, pipeline: Pipeline, settings: Settings, link: Link) -> None:
        self._pipeline, self._settings, self._link = pipeline, settings, link
        self._knowledge, self._lists_at = Knowledge(), 0.0

    def begin(self, saved: Saved, catalogue: Catalogue) -> None:
        """Publish what the pipeline was started with."""
        entries = [{"item": item} | msgspec.structs.asdict(entry) for item, entry in catalogue.entries.items()]
        for start in range(0, len(entries), RECORDS_AT_ONCE):
            self._link.send(pa.Table.from_pylist(entries[start : start + RECORDS_AT_ONCE], CATALOGUE))
        if saved and not self._settings.counts_only:
            publish_open_sessions(self._pipeline, self._link)
        self._publish_next(saved)
        self._pipeline.complete_lists()
        self.publish_lists()

    def publish(
        self, results: Results, totals: Totals, delta: Delta, backlog: int = 0, *, finished: bool = False
    ) -> None:
        link, pipeline, settings = self._link, self._pipeline, self._settings
        for unscored, scores in zip(results.unscored, results.scores, strict=True):
            publish_scores(unscored, scores, link)
        for records in results.sessions:
            link.publish("sessions", encode_records(records.select(["session", "end", "purchased"])))
        for records in results.rejected:
            link.publish("rejected", encode_records(records[-100:]))
        self._publish_next(delta)
        if (knowledge := pipeline.learning.knowledge) != self._knowledge:
            link.send(Learned(msgspec.msgpack.encode(knowledge)))
            self._knowledge = knowledge
        link.send(
            Progress(
                events=totals.events,
                rejected=totals.rejected_by_reason,
                skipped=totals.skipped_by_type,
                open_sessions=len(pipeline.sessions.table),
                backlog=backlog,
                clock_us=pipeline.clock.time_us,
                timezone=settings.timezone,
                scoring=not settings.counts_only,
                model=knowledge.model.version if knowledge.model else 0,
                training=pipeline.is_training,
                buy_rate=knowledge.outlook.buy_rate,
                finished=finished,
            )
        )

    def publish_lists_when_due(self) -> None:
        if (started := time.monotonic()) >= self._lists_at:
            self.publish_lists()
            self._lists_at = time.monotonic() + max(_LISTS_INTERVAL_S, _REST_AFTER_LISTS * (time.monotonic() - started))

    def publish_lists(self) -> None:
        items = self._pipeline.items
        if records := items.take_changed_lists():
            keys = pc.binary_join_element_wise(records["kind"], records["item"], pc.cast(":", TEXT)).to_pylist()
            has_pairs = (numbers_of(records["n"]) > 0).tolist()
            values = [value if kept else None for value, kept in zip(encode_records(records), has_pairs, strict=True)]
            self._link.publish("recommendations", values, keys)
        days = {record["day"]: record for record in items.take_changed_leaders().to_pylist()}
        if days or records:
            (today,) = items.leaders(np.array([items.today])).to_pylist()
            days[today["day"]] = today | discovered([items.rises()], self._settings.list_size)
        encoded = {str(day): msgspec.json.encode(record) if record["items"] else None for day, record in days.items()}
        self._link.publish_keyed("trending", encoded)

    def _publish_next(self, state: Mapping[str, bytes | None]) -> None:
        for key, value in state.items():
            if key.startswith(NEXT_PREFIX + PUBLISHED_PREFIX):
                self._link.publish("next", [value], [key.removeprefix(NEXT_PREFIX)])
