"""Lists against what `clickwake simulate` planted."""

from itertools import permutations
from pathlib import Path
from typing import Annotated

import msgspec
import polars as pl

from streams.errors import InputError
from streams.evaluation.report import Table
from streams.evaluation.together.measures import share
from streams.evaluation.together.rankings import Lists

_OFTEN = 10
_PAIR = ["item", "other"]


class Truth(msgspec.Struct):
    shelf_size: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    bundles: list[Annotated[list[str], msgspec.Meta(max_length=100)]]


def read_truth(path: Path) -> Truth:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Truth)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a file from `clickwake simulate --truth`: {error}.") from error


def against_truth(lists: dict[str, Lists], counted: pl.DataFrame, truth: Truth) -> Table:
    """`counted` has a row for each `item` of each `session` behind the lists."""
    pairs = {pair for bundle in truth.bundles for pair in permutations(bundle, 2)}
    planted = pl.DataFrame(list(pairs), dict.fromkeys(_PAIR, pl.String), orient="row")
    together = planted.join(counted, on="item").join(
        counted, left_on=["session", "other"], right_on=["session", "item"], how="semi"
    )
    often = together.group_by(_PAIR).len().filter(pl.col("len") >= _OFTEN)
    item_shelf, other_shelf = (pl.col(name).cast(pl.Int64, strict=False) // truth.shelf_size for name in _PAIR)
    rows = []
    for method, entries in lists.items():
        unplanted = entries.join(planted, on=_PAIR, how="anti")
        false = unplanted.filter((item_shelf != other_shelf).fill_null(True))
        found = len(often.join(entries, on=_PAIR, how="semi"))
        rows.append(
            {
                "method": method,
                "entries": len(entries),
                "planted": len(entries) - len(unplanted),
                "same_shelf": len(unplanted) - len(false),
                "false": len(false),
                "false_share": share(len(false), len(entries)),
                "missed": len(often) - found,
                "found": share(found, len(often)),
            }
        )
    columns = {key: key.replace("_", " ").capitalize() for key in rows[0]}
    note = (
        "A false entry is neither in its item's bundle nor on its shelf. Missed and found are of the "
        f"{len(often):,} planted entries\n(a pair makes two) whose items shared {_OFTEN} or more sessions."
    )
    return Table("Against the planted bundles", rows, columns, note)
