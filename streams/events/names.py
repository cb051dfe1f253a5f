"""The names of a header, or the keys of a message, and which of them a field means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from streams.events.paths import Alternatives, Path, parse_path, split_source

_LONGEST_NAME = 200
_NAMES_SHOWN = 30


def plain(name: str) -> str:
    """
    >>> plain("Session ID") == plain("session_id") == plain("sessionId")
    True
    """
    return _plain(name[:_LONGEST_NAME])


@lru_cache(4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def as_typed(name: str) -> str:
    """A spelling for --column that needs no quotes."""
    return name if name.isidentifier() else plain(name)[:40]


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name.strip()[:40]}`" for name in list(names)[:_NAMES_SHOWN])


class Names:
    def __init__(self, names: Sequence[str], *, is_table: bool) -> None:
        """A table's columns have positions, and one without a name is called by its position."""
        self.all, self.is_table = names, is_table
        self.unnamed = {name for name in names if name.isdecimal()}
        self._by_plain: dict[str, list[str]] = {}
        for name in names:
            self._by_plain.setdefault(plain(name), []).append(name)
        self.taken: set[str] = set()

    def has(self, wanted: str) -> bool:
        return all(plain(name) in self._by_plain for name in wanted.split())

    def usual(self, ranks: str) -> list[str]:
        """The names of the first rank that has any, other than those taken."""
        for rank in ranks.split("|"):
            spellings = dict.fromkeys(map(plain, rank.split()))
            if found := [name for key in spellings for name in self._by_plain.get(key, ()) if name not in self.taken]:
                return found
        return []

    def resolve(self, source: str) -> Alternatives:
        """Those alternatives of a source whose columns are all there."""
        alternatives = [[self._path(part) for part in joined] for joined in split_source(source)]
        return tuple(tuple(joined) for joined in alternatives if all(joined))

    def take(self, alternatives: Alternatives) -> None:
        self.taken.update(str(path[0]) for joined in alternatives for path in joined)

    def _path(self, text: str) -> Path:
        if self.is_table and text.isdecimal():
            return tuple(self.all[int(text) - 1 : int(text)])
        head, *rest = parse_path(text)
        # A flattened export has a column such as context.sessionId or context_session_id.
        if "[" not in text and (whole := self._name(text)):
            return (whole,)
        return (name, *rest) if (name := self._name(str(head))) else ()

    def _name(self, text: str) -> str | None:
        found = self._by_plain.get(plain(text), [])
        return text if text in found else next(iter(found), None)
