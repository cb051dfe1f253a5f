"""The receipts of the posts that had an Idempotency-Key, kept in the state for a day."""

from itertools import islice, takewhile

import msgspec

from state.packing import Delta
from state.store import Store
from streams.http.posts import Post, Receipt
from streams.settings import DAY_US

KEPT_US = DAY_US
_BY_KEY, _BY_TIME = "served/receipts/", "served/receipt-times/"
_FORGOTTEN_AT_ONCE = 5000


class Answered:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Seeking past what was deleted spares RocksDB from walking its tombstones.
        self._forgotten_until = ""

    def digest_of(self, key: str) -> str | None:
        return self._find(key)[0]

    def receipt_of(self, post: Post) -> Receipt | None:
        return self._find(post.key)[1]

    def remember(self, post: Post, receipt: Receipt, wall_us: int) -> Delta:
        if not post.key:
            return {}
        packed = msgspec.msgpack.encode((post.digest, receipt))
        return {_BY_KEY + post.key: packed, f"{_BY_TIME}{wall_us:020d}/{post.key}": b""}

    def forget_old(self, wall_us: int) -> Delta:
        first_kept = f"{wall_us - KEPT_US:020d}"
        names = (name for name, _ in self._store.scan(_BY_TIME, self._forgotten_until))
        old = list(islice(takewhile(first_kept.__gt__, names), _FORGOTTEN_AT_ONCE))
        self._forgotten_until = old[-1] if old else self._forgotten_until
        return dict.fromkeys(key for name in old for key in (_BY_TIME + name, _BY_KEY + name.partition("/")[2]))

    def _find(self, key: str) -> tuple[str, Receipt] | tuple[None, None]:
        packed = self._store.get(_BY_KEY + key)
        return msgspec.msgpack.decode(packed, type=tuple[str, Receipt]) if packed else (None, None)
