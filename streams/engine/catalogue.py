"""The shop's catalogue. One thread may change it while others watch it."""

import threading
from collections.abc import Iterable
from weakref import WeakSet

import msgspec
import pyarrow as pa

from state.columns import TEXT
from state.packing import Delta, Saved

_STOCK = pa.schema({"item": TEXT, "category": TEXT, "available": pa.bool_()})


class Entry(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    title: str | None = None
    url: str | None = None
    image: str | None = None
    category: str | None = None
    available: bool = True


NO_ENTRY = Entry()
_decode = msgspec.msgpack.Decoder(Entry).decode


class Catalogue:
    def __init__(self, saved: Saved | None = None) -> None:
        self.entries = {item: _decode(packed) for item, packed in (saved or {}).items()}
        self.lock = threading.Lock()
        self._watchers: WeakSet[Watcher] = WeakSet()
        self._unsaved: set[str] = set()

    def put(self, rows: pa.Table) -> None:
        """CATALOGUE rows, of which an item's last one counts."""
        self._put(_entries_of(rows))

    def replace(self, rows: pa.Table) -> None:
        self._put(dict.fromkeys(self.entries, NO_ENTRY) | _entries_of(rows))

    def watch(self) -> "Watcher":
        with self.lock:
            watcher = Watcher(self, (item for item, entry in self.entries.items() if _stock(entry) != _stock(NO_ENTRY)))
            self._watchers.add(watcher)
        return watcher

    def take_delta(self) -> Delta:
        unsaved, self._unsaved = self._unsaved, set()
        return {item: msgspec.msgpack.encode(self.entries[item]) if item in self.entries else None for item in unsaved}

    def _put(self, entries: dict[str, Entry]) -> None:
        with self.lock:
            restocked = []
            for item, entry in entries.items():
                if entry != (old := self.entries.get(item, NO_ENTRY)):
                    self._unsaved.add(item)
                    restocked += [item] if _stock(entry) != _stock(old) else []
                    self.entries[item] = entry
                    if entry == NO_ENTRY:
                        del self.entries[item]
            for watcher in self._watchers:
                watcher.changed.update(restocked)


class Watcher:
    def __init__(self, catalogue: Catalogue, changed: Iterable[str]) -> None:
        self._catalogue, self.changed = catalogue, set(changed)

    def take(self) -> pa.Table | None:
        """The items whose category or availability has changed since the last call."""
        with self._catalogue.lock:
            rows = [(item, *_stock(self._catalogue.entries.get(item, NO_ENTRY))) for item in self.changed]
            self.changed = set()
        return pa.table(list(map(list, zip(*rows, strict=True))), schema=_STOCK) if rows else None


def _stock(entry: Entry) -> tuple[str | None, bool]:
    return entry.category, entry.available


def _entries_of(rows: pa.Table) -> dict[str, Entry]:
    texts = (rows[name].to_pylist() for name in ("title", "url", "image", "category"))
    entries = map(Entry, *texts, rows["available"].fill_null(True).to_pylist())
    return dict(zip(rows["item"].to_pylist(), entries, strict=True))
