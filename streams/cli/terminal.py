"""Wording for a terminal."""

import unicodedata
from collections.abc import Mapping


def printable(text: str) -> str:
    r"""Ids come from visitors, so their control characters must not reach the terminal as commands.

    >>> printable("caf\xe9\x1b[2J")
    'café\\x1b[2J'
    >>> printable("1\xa0L \u200c") == "1\xa0L \u200c"
    True
    """
    return "".join(character if _is_shown(character) else repr(character)[1:-1] for character in text)


def _is_shown(character: str) -> bool:
    """Spaces of any width and the two joiners are ordinary spelling."""
    return character.isprintable() or unicodedata.category(character) == "Zs" or character in "\u200c\u200d"


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def breakdown(counts: Mapping[str, int], noun: str, verb: str) -> str:
    """
    >>> breakdown({"late": 1, "stray": 2}, "row", "rejected")
    '3 rows rejected: 2 stray, 1 late.'
    """
    leading = sorted(counts.items(), key=lambda entry: -entry[1])[:10]
    names = ", ".join(f"{count:,} {printable(name)}" for name, count in leading)
    return f"{counted(sum(counts.values()), noun)} {verb}: {names}."
