"""The API's answers, besides the records of the view. The OpenAPI description is made from these types."""

from datetime import date

import msgspec

from streams.http.posts import Rejection
from streams.http.view.records import Titled
from streams.http.view.visits import Score


class Error(msgspec.Struct):
    error: str


class Probe(msgspec.Struct):
    status: str


class NextItem(Titled):
    score: float


class NextItems(msgspec.Struct):
    items: list[NextItem]


class PopularItem(Titled):
    sessions: int


class RisingItem(PopularItem):
    ratio: float


class RisingItems(msgspec.Struct):
    kind: str
    item: str
    title: str | None
    other: str
    other_title: str | None
    count: int
    ratio: float


class Trends(msgspec.Struct):
    day: date | None
    days: int
    items: list[PopularItem]
    rising: list[RisingItem]
    rising_pairs: list[RisingItems]


class Posted(msgspec.Struct):
    accepted: int
    waiting: int
    skipped: int
    rejected: list[Rejection]
    scores: list[Score] | None
