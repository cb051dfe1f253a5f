"""Each day's trending record, merged from what the item shards say of their own items."""

from datetime import date, timedelta

import msgspec

from state.packing import Delta, Saved
from streams.engine.leaders import LEADERS_A_DAY
from streams.engine.rising import Rises, discovered
from streams.kafka.blocks import Leaders, Rising
from streams.kafka.outbox import within_limit

_Ranking = list[tuple[str, int]]


class Trending:
    def __init__(self, saved: Saved, shards: int, list_size: int) -> None:
        self._shards, self._list_size = shards, list_size
        self._packed = dict(saved)  # by day, shard and part
        self._unsaved: Delta = {}
        self._changed_days: set[int] = set()

    def hear(self, message: Leaders | Rising) -> None:
        if isinstance(message, Rising):
            self._put(message, "rises", msgspec.msgpack.encode(message.rises))
        elif message.items:
            self._put(message, "leaders", msgspec.msgpack.encode(message.items))
        else:
            self._put(message, "leaders", None)
            self._put(message, "rises", None)

    def ranking(self, day: int) -> _Ranking:
        entries = [
            entry for part in self._parts(day, "leaders") for entry in msgspec.msgpack.decode(part, type=_Ranking)
        ]
        return sorted(entries, key=lambda entry: (-entry[1], entry[0]))[:LEADERS_A_DAY]

    def take_changed(self) -> dict[str, bytes | None]:
        """Records by their keys. A day that has left the window has None."""
        days, self._changed_days = sorted(self._changed_days), set()
        return dict(map(self._record, days))

    def take_delta(self) -> Delta:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def _record(self, day: int) -> tuple[str, bytes | None]:
        name = (date(1970, 1, 1) + timedelta(day)).isoformat()
        items = [{"item": item, "sessions": sessions} for item, sessions in self.ranking(day)[: self._list_size]]
        rises = [msgspec.msgpack.decode(part, type=Rises) for part in self._parts(day, "rises")]
        record = {"day": name, "items": items} | discovered(rises, self._list_size)
        return name, within_limit([msgspec.json.encode(record)])[0] if items else None

    def _parts(self, day: int, part: str) -> list[bytes]:
        return [packed for shard in range(self._shards) if (packed := self._packed.get(f"{day}/{shard}/{part}"))]

    def _put(self, message: Leaders | Rising, part: str, packed: bytes | None) -> None:
        key = f"{message.day}/{message.shard}/{part}"
        if self._packed.pop(key, None) != packed:
            self._unsaved[key] = packed
            self._changed_days.add(message.day)
        if packed:
            self._packed[key] = packed
