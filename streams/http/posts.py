"""A posted body as messages, and the receipt that it gets."""

import hashlib
import re
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import msgspec

from streams.http import limits
from streams.http.replies import Refusal

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_ENTRY_AFTER_COMMA = re.compile(rb',(?!\s*\\*"[^"]*+"\s*:)')
_UNREADABLE = (msgspec.DecodeError, RecursionError)


class Post(NamedTuple):
    messages: list[bytes]
    key: str  # a digest of its Idempotency-Key, or empty
    digest: str  # of its body
    size: int  # about what it takes in memory


class Try(Enum):
    FIRST, REPEAT, CONFLICT = range(3)


class Rejection(msgspec.Struct):
    index: int  # of the message in the request, from 0
    reason: str
    detail: str


class Receipt(msgspec.Struct):
    accepted: int = 0
    waiting: int = 0  # far ahead of the clock, and kept until another session confirms that time
    skipped: int = 0
    rejected: list[Rejection] = []
    scores: list[bytes] | None = None  # JSON records


# None: the key has been used for another body.
Outcome = Receipt | None


def post_of(body: bytes, key: str | None) -> Post:
    if key is not None and not 0 < len(key) <= limits.KEY_LENGTH:
        raise Refusal(400, f"An Idempotency-Key has 1 to {limits.KEY_LENGTH} characters.")
    messages = _messages_in(body.removeprefix(_BYTE_ORDER_MARK).strip())
    if len(messages) > limits.MESSAGES_IN_A_POST:
        raise Refusal(413, f"A request takes at most {limits.MESSAGES_IN_A_POST:,} events, not {len(messages):,}.")
    entries = sum(_list_entries(message) for message in messages if b"[" in message)
    if entries > limits.LIST_ENTRIES_IN_A_POST:
        raise Refusal(
            413, f"A request's lists take at most {limits.LIST_ENTRIES_IN_A_POST:,} entries, not {entries:,}."
        )
    size = len(body) + entries * limits.BYTES_OF_A_LIST_ENTRY
    return Post(messages, _digest(key.encode(errors="surrogateescape")) if key else "", _digest(body), size)


def tries_of(posts: list[Post], digest_of: Callable[[str], str | None]) -> list[Try]:
    """`digest_of` gives the body that a key came with in an earlier commit. A retry can also be in the same one."""
    tries, seen = [], dict[str, str]()
    for post in posts:
        if digest := post.key and (seen.get(post.key) or digest_of(post.key)):
            tries.append(Try.REPEAT if digest == post.digest else Try.CONFLICT)
        else:
            tries.append(Try.FIRST)
            seen[post.key] = post.digest
    return tries


def _messages_in(body: bytes) -> list[bytes]:
    """
    >>> _messages_in(b'[{"a": 1}, 2]'), _messages_in(b'{\\n}'), _messages_in(b'{}\\r\\n\\n{')
    ([b'{"a": 1}', b'2'], [b'{\\n}'], [b'{}', b'{'])
    """
    if not body:
        raise Refusal(400, "The body is empty. Send one event, an array of them, or JSON Lines.")
    try:
        if body.startswith(b"["):
            return list(map(bytes, msgspec.json.decode(body, type=list[msgspec.Raw])))
        msgspec.json.decode(body, type=msgspec.Raw)
        return [body]
    except _UNREADABLE as error:
        if body.startswith(b"["):
            raise Refusal(400, f"The array cannot be read: {error}.") from None
        return list(filter(bytes.strip, body.splitlines()))


def _list_entries(message: bytes) -> int:
    """Roughly, and also in JSON inside a text: the lists, and the commas that no key accounts for.

    >>> _list_entries(b'{"items": [{"id": 1, "price": 2}, {"id": 3}], "tags": "[4,5,6]"}')
    5
    """
    return message.count(b"[") + len(_ENTRY_AFTER_COMMA.findall(message))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
