"""The stage keyed by item: baskets and popularity changes in; lists and each day's leading items out."""

from collections.abc import Iterator

import msgspec
import numpy as np
import pyarrow as pa

from models.association import basket_weights
from models.kernels import Array
from state.basket_shares import BasketShares
from state.columns import numbers_of, one_chunk
from state.followers import FollowerTable
from state.ids import IdTable
from state.item_tables import Baskets, PairTable, PopularityTable, RowTable, Shard
from state.packing import Delta, Saved, prefixed, under
from state.stock import Stock
from streams.engine.calendar import CALENDAR_KEY, Calendar
from streams.engine.catalogue import Catalogue
from streams.engine.leaders import daily_leaders
from streams.engine.lists import ListMaker
from streams.engine.published import PublishedLists
from streams.engine.records import KINDS
from streams.engine.rising import Candidates, Rises, rising_items, rising_pairs
from streams.engine.suggestions import Suggester
from streams.events.times import local_day
from streams.settings import Settings

SHARES_PREFIX, FOLLOWERS_PREFIX = "shares/", "followers/"


class ItemStage:
    def __init__(
        self,
        settings: Settings,
        saved: Saved,
        shard: Shard | None = None,
        *,
        catalogue: Catalogue | None = None,
        live: bool = False,
    ) -> None:
        """Only a `live` stage publishes its lists as they change, and finds rising pairs."""
        self._settings, self._is_live = settings, live
        self._calendar = Calendar.load(saved.get(CALENDAR_KEY))
        self._saved_calendar = saved.get(CALENDAR_KEY)
        self._calendar.set_window(settings.window_days)
        expires = settings.window_days is not None
        ids = self.ids = IdTable()
        self.pairs = {kind: PairTable(ids, shard, expires=expires, live=live) for kind in KINDS}
        self.shares = {kind: BasketShares(ids, expires=expires) for kind in KINDS}
        self.popularity = PopularityTable(ids, expires=expires)
        self._counted: dict[str, RowTable] = {**self.pairs, "popularity": self.popularity}
        self._tables = {**self._counted, **{SHARES_PREFIX + kind: self.shares[kind] for kind in KINDS}}
        self._followers = FollowerTable(ids, under(FOLLOWERS_PREFIX, saved))
        self._stock, self._stock_changes = Stock(ids), (catalogue or Catalogue()).watch()
        self._published = {kind: PublishedLists(kind, self.pairs[kind], ids, settings.list_size) for kind in KINDS}
        self._swept_on = self.today
        for name, table in self._tables.items():
            table.load(under(f"{name}/", saved))
        expired_before = self.expired
        self._expire(self._calendar.first_day)
        self.advance(self._calendar.clock_us)
        self.expired_on_loading = self.expired != expired_before

    @property
    def clock_us(self) -> int:
        return self._calendar.clock_us

    @property
    def expired(self) -> int:
        """The sum of the pair and popularity counts that have left the window."""
        return self._calendar.expired

    @property
    def today(self) -> int:
        return local_day(self.clock_us, self._settings.timezone)

    @property
    def has_unpublished_changes(self) -> bool:
        """Or could have after a restart, which forgets what an unavailable item was taken out of."""
        has_changed = any(len(table.changed_rows()) for table in self.pairs.values())
        return has_changed or self.has_waiting_lists(sweep=False) or bool(self._stock.is_withdrawn.any())

    @property
    def is_restocked(self) -> bool:
        """Whether the catalogue has changed since lists were last made."""
        return bool(self._stock_changes.changed)

    def add_popularity(self, changes: pa.Table) -> None:
        increments = {"day": numbers_of(changes["day"]), "item": self.ids.intern(changes["item"])}
        self._calendar.expired += self.popularity.add(increments | {"count": numbers_of(changes["count"])})

    def add_baskets(self, baskets: pa.Table) -> None:
        """Every shard is given every basket."""
        kinds = numbers_of(baskets["kind"])
        for number, kind in enumerate(KINDS):
            if (kinds == number).any():
                of_kind = baskets.filter(kinds == number)
                lists, days = one_chunk(of_kind["items"]), numbers_of(of_kind["day"])
                offsets, items = numbers_of(lists.offsets), self.ids.intern(lists.flatten())
                coded = Baskets(offsets - offsets[0], items, days, basket_weights(np.diff(offsets)))
                self.shares[kind].add_baskets(coded)
                self._calendar.expired += self.pairs[kind].add_baskets(coded)

    def items_with_lists(self) -> pa.Array:
        return self.ids.texts(np.unique(np.concatenate([table.filled_rows() for table in self.pairs.values()])))

    def add_followers(self, rows: pa.Table) -> None:
        changed = self._followers.update(rows)
        for kind, table in self.pairs.items():
            self._published[kind].doubt(changed[table.counts.sizes_of(changed) < self._surely_enough_pairs()])

    def advance(self, clock_us: int) -> None:
        self._calendar.clock_us = max(self.clock_us, clock_us)
        if self._settings.window_days is not None:
            first_day = self.today - self._settings.window_days + 1
            if first_day > self._calendar.first_day:
                self._expire(first_day)

    def lists(self, kind: str, items: Array) -> Iterator[pa.Table]:
        """The records of these items, a bounded number of pair counts at a time."""
        self._restock()
        maker = self._list_maker()
        return (maker.records(kind, *portion)[0] for portion in self.pairs[kind].counts.portions(items))

    def take_changed_lists(self, limit: int | None = None, *, sweep: bool = True) -> pa.Table | None:
        """A record for each item whose counts changed since the last call. One with `n` 0 has lost its last pair.

        Suggestions also depend on other items. With `sweep`, those that may have changed are looked at too. What is
        beyond the limit, which holds for each kind, waits for `take_waiting_lists`.
        """
        self._restock()
        if sweep and self._swept_on != self.today:
            self.doubt_all_lists()
        for published in self._published.values():
            published.note_changed_counts()
        return self.take_waiting_lists(limit, sweep=sweep)

    def has_waiting_lists(self, *, sweep: bool) -> bool:
        return any(published.is_waiting(with_doubted=sweep) for published in self._published.values())

    def take_waiting_lists(self, limit: int | None, *, sweep: bool) -> pa.Table | None:
        if not self.has_waiting_lists(sweep=sweep):
            return None
        maker = self._list_maker()
        due = [part for kind in self._published.values() for part in kind.take(maker, limit, with_doubted=sweep)]
        return pa.concat_tables(due) if any(map(len, due)) else None

    def doubt_all_lists(self) -> None:
        self._swept_on = self.today
        for kind, table in self.pairs.items():
            self._published[kind].doubt(table.filled_rows())

    def mark_lists_unchanged(self) -> None:
        for table in self.pairs.values():
            table.mark_unchanged(table.changed_rows())

    def leaders(self, days: Array) -> pa.Table:
        return daily_leaders(self.popularity.counts, days, self.ids)

    def take_changed_leaders(self) -> pa.Table:
        days = self.popularity.changed_rows()
        self.popularity.mark_unchanged(days)
        return self.leaders(days)

    def rises(self) -> Rises:
        pairs = (rising_pairs(kind, self.pairs[kind], self.shares[kind], self.today, self.ids) for kind in KINDS)
        return Rises(rising_items(self.popularity, self.today, self.ids), sum(pairs, Candidates()))

    def take_delta(self) -> Delta:
        delta = prefixed(FOLLOWERS_PREFIX, self._followers.take_delta())
        for name, table in self._tables.items():
            delta |= prefixed(f"{name}/", table.journal.take_delta())
        if (calendar := msgspec.json.encode(self._calendar)) != self._saved_calendar:
            delta[CALENDAR_KEY] = self._saved_calendar = calendar
        return delta

    def forget_delta(self) -> None:
        for table in self._tables.values():
            table.journal.forget_delta()

    def _surely_enough_pairs(self) -> int:
        return self._settings.list_size + int(self._stock.is_withdrawn.sum())

    def _restock(self) -> None:
        if rows := self._stock_changes.take():
            change = self._stock.put(rows)
            for published in self._published.values():
                published.restock(change)

    def _list_maker(self) -> ListMaker:
        suggester = Suggester(self.ids, self.shares, self._followers, self._stock, self._settings.list_size)
        return ListMaker(self.ids, suggester, self.clock_us, self._settings)

    def _expire(self, first_day: int) -> None:
        self._calendar.first_day = first_day
        if self._settings.window_days is None:
            return
        expired = {name: table.expire(first_day) for name, table in self._tables.items()}
        self._calendar.expired += sum(expired[name] for name in self._counted)
        if any(expired.values()):
            # An item whose list has just gone keeps its id until that is published.
            unpublished = [table.changed_rows() for table in self.pairs.values() if self._is_live]
            counted = [codes for table in self._tables.values() for codes in table.journal.item_codes()]
            unsaved = self._followers.keep_only(self.shares["viewed"].counts()[0] > 0)
            self.ids.retain(*unpublished, *counted, unsaved, self._stock.item_codes())
