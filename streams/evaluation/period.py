"""The days whose sessions are measured."""

from datetime import date
from typing import NamedTuple

import polars as pl

_EPOCH = date(1970, 1, 1)


class Period(NamedTuple):
    first: date | None = None
    last: date | None = None

    def __str__(self) -> str:
        return f"from {self.first} to {self.last or 'the end of the log'}" if self.first else "in the whole log"

    @property
    def first_day(self) -> int:
        return ((self.first or date.min) - _EPOCH).days

    def holds_start(self) -> pl.Expr:
        return pl.col("start_day").is_between(self.first_day, ((self.last or date.max) - _EPOCH).days)
