"""Sessions, viewed pairs and daily popularity of a YOOCHOOSE click file, as one batch query in Polars.

It follows Clickwake's default rules, but checks no rows, fits no lists and keeps no state.

    python polars_counts.py FILE [--out DIR]
"""

import argparse
from datetime import timedelta
from pathlib import Path

import polars as pl

GAP = timedelta(minutes=30)
MAX_DURATION = timedelta(hours=24)
MAX_VIEWED = 30


def count(log: Path) -> dict[str, pl.DataFrame]:
    session, time, item, visit = pl.col("session"), pl.col("time"), pl.col("item"), pl.col("visit")
    # Ids are text, and categoricals are Polars' fastest way to sort, group and join text.
    schema = {"session": pl.Categorical(), "time": pl.String(), "item": pl.Categorical(), "category": pl.String()}
    clicks = (
        pl.scan_csv(log, has_header=False, schema=schema)
        .select(session, time.str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_zone="UTC", cache=False), item)
        .sort(session.to_physical(), time)
        .with_columns(visit=((session != session.shift()) | (time.diff() > GAP)).fill_null(True).cum_sum())
        .collect()
        .set_sorted("visit")
    )
    sessions = (
        clicks.group_by(visit, maintain_order=True)
        .agg(session.first(), start=time.first(), end=time.last(), clicks=pl.len(), items=item.unique())
        .with_columns(
            oversized=(pl.col("items").list.len() > MAX_VIEWED) | (pl.col("end") - pl.col("start") > MAX_DURATION)
        )
    )
    counted = sessions.lazy().filter(~pl.col("oversized"))
    baskets = counted.select(visit, item="items").explode("item")
    pairs = (
        baskets.join(baskets.rename({"item": "other"}), on="visit")
        .filter(item.to_physical() < pl.col("other").to_physical())
        .group_by("item", "other")
        .len("count")
        .with_columns(pl.col("item", "other").cast(pl.String))
        .with_columns(item=pl.min_horizontal("item", "other"), other=pl.max_horizontal("item", "other"))
    )
    popularity = (
        clicks.lazy()
        .filter(~visit.is_in(sessions.filter("oversized")["visit"].implode()))
        .select(visit, item, day=time.dt.date())
        .unique()
        .group_by("day", "item")
        .len("sessions")
    )
    tables = pl.collect_all([pairs, popularity])
    return {"sessions": sessions.drop("visit"), "pairs": tables[0], "popularity": tables[1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--out", type=Path)
    args = parser.parse_args()
    tables = count(args.log)
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            table.write_parquet(args.out / f"{name}.parquet")


if __name__ == "__main__":
    main()
