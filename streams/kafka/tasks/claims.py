"""Orders that name only their user, whose session could be on any shard.

A router sends such an order to every session shard. Each tells the others where it last saw the user. Once a shard
has all the claims, it knows the best, as do the others, and the owner of that session alone counts the order.
"""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import numbers_of
from state.packing import Delta, Saved, pack, unpack
from state.sessions.table import SessionTable
from state.texts import shards_of
from streams.engine.clock import FOREVER
from streams.engine.user_orders import find_sessions, is_user_order
from streams.kafka.blocks import blocks_of
from streams.kafka.outbox import Outbox

CLAIMS = "claims"
_ORDER = ("user", "time", "item")


class Claims:
    def __init__(self, saved: Saved, topic: str, shard: int, shard_count: int) -> None:
        self._topic, self._shard, self._shard_count = topic, shard, shard_count
        self._open = unpack(saved[CLAIMS]) if CLAIMS in saved else None
        self._is_saved = True

    @property
    def earliest_us(self) -> int:
        """Of the orders that this shard is waiting for the others about. No session may close past it."""
        own = self._own()
        return int(pc.min(own["time"]).as_py()) if own else FOREVER

    def exchange(
        self, events: pa.Table | None, heard: pa.Table | None, table: SessionTable, outbox: Outbox
    ) -> pa.Table | None:
        """The events without such orders, and with those that have now turned out to be this shard's."""
        made = None
        if events and (is_order := is_user_order(events)).any():
            events, made = events.filter(~is_order), self._claim(events.filter(is_order), events, table)
            blocks = list(blocks_of(CLAIMS, made))
            for shard in set(range(self._shard_count)) - {self._shard}:
                outbox.send(self._topic, shard, blocks)
        if not (made or heard):
            return events
        won = self._settle(pa.concat_tables(filter(None, (self._open, heard, made))))
        return (
            pa.concat_tables([events, won]).sort_by([("time", "ascending"), ("type", "ascending")]) if events else won
        )

    def take_delta(self) -> Delta:
        was_saved, self._is_saved = self._is_saved, True
        return {} if was_saved else {CLAIMS: pack(self._open) if self._open else None}

    def _own(self) -> pa.Table | None:
        return self._open and self._open.filter(pc.equal(self._open["shard"], self._shard))

    def _claim(self, orders: pa.Table, events: pa.Table, table: SessionTable) -> pa.Table:
        if own := self._own():
            events = pa.concat_tables([own.select(events.column_names), events])
        sessions, seen_us = find_sessions(orders, events, table)
        claims = orders.set_column(orders.schema.get_field_index("session"), "session", sessions)
        return claims.append_column("seen", [seen_us]).append_column("shard", [np.full(len(orders), self._shard)])

    def _settle(self, claims: pa.Table) -> pa.Table:
        # Of equal orders, one shard's second claim goes with the others' second.
        frame = pl.DataFrame(claims).with_row_index().with_columns(nth=pl.int_range(pl.len()).over("shard", *_ORDER))
        is_complete = frame.select(pl.len().over(*_ORDER, "nth") == self._shard_count).to_series()
        best = frame.filter(is_complete).sort("seen", "session", "shard").unique([*_ORDER, "nth"], keep="last")
        self._open, self._is_saved = claims.filter(~is_complete.to_numpy()), False
        orders = claims.take(np.sort(best["index"].to_numpy())).drop_columns(["seen", "shard"])
        orders = orders.filter(shards_of(orders["session"], self._shard_count) == self._shard)
        return orders.take(np.argsort(numbers_of(orders["time"]), kind="stable"))
