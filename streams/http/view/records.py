"""A recommendations record as the API gives it."""

from typing import Literal, get_args

import msgspec

Kind = Literal["viewed", "bought"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Titled(msgspec.Struct, gc=False, kw_only=True):
    item: str
    title: str | None = None
    url: str | None = None
    image: str | None = None


class Outlier(Titled):
    count: int


class Suggestion(Titled):
    source: Literal["outlier", "pair", "next", "trending"]


class Bar(msgspec.Struct, gc=False):
    count: int
    items: int


class Recommendations(Titled):
    kind: Kind
    time: str | None = None
    n: int = 0
    w: float | None = None
    q: float | None = None
    chi2: float | None = None
    fit: Literal["too_few", "no_repeats", "untested", "fits", "rejected"] = "too_few"
    threshold: int | None = None
    items: list[Outlier] = []
    suggestions: list[Suggestion] = []
    histogram: list[Bar] = []
