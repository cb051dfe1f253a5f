"""What the server and its engine say to each other.

Besides these, lists of posts go in, and their outcomes, Progress and CATALOGUE rows come out.
"""

import pickle
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from streams.settings import Settings

LENGTH = struct.Struct("<Q")


class TakePosts(NamedTuple):
    settings: Settings
    state: Path
    items: Path | None
    encoding: str


class PlayLogs(NamedTuple):
    settings: Settings
    speed: float
    options: dict[str, Any]  # those of the command line that name the files and say how to read them


class PlayDemo(NamedTuple):
    settings: Settings
    speed: float


Job = TakePosts | PlayLogs | PlayDemo


class Records(NamedTuple):
    """As a topic of this name would carry them."""

    topic: str
    keys: Sequence[str]
    values: Sequence[bytes | None]


class Learned(NamedTuple):
    knowledge: bytes


class Starting(NamedTuple):
    doing: str | None  # None: it is ready


class Failed(NamedTuple):
    reason: str


def framed(message: object) -> bytes:
    packed = pickle.dumps(message)
    return LENGTH.pack(len(packed)) + packed
