"""Lists against later sessions. A case is an item of a session that has others; an entry is right if it is one."""

from typing import Any

import numpy as np
import polars as pl

from models.kernels import Array
from streams.evaluation.together.rankings import Lists

FIRST = 5
_CASES_AT_ONCE = 100_000


class Judged:
    """One method's entries, each with the number of cases that it was `shown` in and `right` in."""

    def __init__(self, lists: Lists, cases: pl.DataFrame) -> None:
        """`cases` has the columns `session` and `item`, ordered by session."""
        self._cases, self._hits, rights = len(cases), 0, []
        for some in cases.iter_slices(_CASES_AT_ONCE):
            near = cases.filter(pl.col("session").is_between(some["session"][0], some["session"][-1]))
            right = some.join(lists, on="item").join(
                near, left_on=["session", "other"], right_on=["session", "item"], how="semi"
            )
            self._hits += right.filter(pl.col("rank") <= FIRST).n_unique(["session", "item"])
            rights.append(right.group_by("item", "rank").len("right"))
        self.entries = (
            lists.join(cases.group_by("item").len("shown"), on="item", how="left")
            .join(pl.concat(rights).group_by("item", "rank").sum(), on=["item", "rank"], how="left")
            .with_columns(pl.col("shown", "right").fill_null(0).cast(pl.Int64))
        )

    @property
    def mean_length(self) -> float:
        """Over all cases, also those without a list."""
        return int(self.entries["shown"].sum()) / self._cases

    def figures(self) -> dict[str, Any]:
        heads = self.entries.filter(rank=1)
        covered = int(heads["shown"].sum())
        return {
            "lists": len(heads),
            "coverage": covered / self._cases,
            "length": share(self.entries["shown"].sum(), covered),
            "precision": _precision(self.entries),
            "precision_at_5": _precision(self.entries.filter(pl.col("rank") <= FIRST)),
            "hit_rate_at_5": self._hits / self._cases,
        }

    def by_length(self) -> tuple[Array, Array]:
        """The entries shown and those right, for each case, when the lists are cut after 1, 2, ... entries."""
        by_rank = self.entries.group_by("rank").agg(pl.sum("shown", "right")).filter(pl.col("shown") > 0).sort("rank")
        shown, right = (np.cumsum(by_rank[name].to_numpy()) / self._cases for name in ("shown", "right"))
        return shown, right

    def precision_at_mean_length_of(self, other: "Judged") -> float | None:
        """With one length for all items. Between two whole lengths, a share of the cases gets the longer."""
        shown, right = (np.append(0, values) for values in self.by_length())
        if not 0 < other.mean_length <= shown[-1]:
            return None
        return float(np.interp(other.mean_length, shown, right)) / other.mean_length

    def precision_at_lengths_of(self, other: "Judged") -> float | None:
        return _precision(self.entries.join(other.entries, on=["item", "rank"], how="semi"))


def share(part: Any, whole: Any) -> float | None:
    return part / whole if whole else None


def _precision(entries: pl.DataFrame) -> float | None:
    return share(entries["right"].sum(), entries["shown"].sum())
