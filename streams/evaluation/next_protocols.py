"""Hit rate and mean reciprocal rank of next-click lists: on a time split, or period by period as Mi et al. do."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
import pyarrow.compute as pc

from models.kernels import Array
from streams.errors import InputError
from streams.evaluation.next_sessions import ClickLog, Targets
from streams.evaluation.next_trial import FOLLOWERS, FROZEN, LIST_SIZE, LIVE, POPULAR, Places, Trial
from streams.evaluation.report import Chart, Line, Report, Table
from streams.settings import SECOND_US, Settings

_TITLE, _LEARNED_SHARE = "Next-click lists", 0.8
_METHODS = {
    LIVE: "Clickwake, live",
    FROZEN: "Clickwake, frozen",
    FOLLOWERS: "Last item's followers, frozen",
    POPULAR: "Popular items, frozen",
}
_MEASURES = {"hit_rate": f"Hit rate@{LIST_SIZE}", "mrr": f"MRR@{LIST_SIZE}"}


def evaluate_split(log: ClickLog, settings: Settings) -> Report:
    if log.clicks.is_empty():
        raise InputError("No click names an item, so there is nothing to measure.")
    split_us = int(np.quantile(log.clicks["time"].to_numpy(), _LEARNED_SHARE, method="lower"))
    targets = Targets(log.clicks.filter(pl.col("time").min().over("session") > split_us))
    if not len(targets):
        raise InputError("No session in the last fifth of the clicks has two of them, so there is nothing to measure.")
    trial, is_earlier = Trial(settings), pc.less_equal(log.sequences["end"], split_us - settings.close_after_us)
    trial.learn(log.sequences.filter(is_earlier))
    places = trial.test_and_learn(targets, log.sequences.filter(pc.invert(is_earlier)))
    split, methods = datetime.fromtimestamp(split_us // SECOND_US, UTC), _measured(places)
    summary = (
        f"{len(targets):,} next clicks, in the sessions that began after {split:%Y-%m-%d %H:%M} UTC. "
        "Items that were not seen before count as misses."
    )
    lengths = list(map(float, range(1, LIST_SIZE + 1)))
    lines = [Line(_METHODS[name], lengths, [_hit_rate(places[name], n) for n in lengths]) for name in _METHODS]
    figures = {"test_from": split.isoformat(), "targets": len(targets), "methods": methods}
    chart = Chart("Hit rate by list length", "Items listed", "Hit rate", lines)
    return Report(_TITLE, summary, figures, [_methods_table("Methods", methods)], [chart])


def evaluate_periods(logs: Iterable[tuple[str, ClickLog]], settings: Settings) -> Report:
    trial, known, latest_us = Trial(settings), pl.Series([], dtype=pl.String), -np.inf
    periods: list[dict[str, Any]] = []
    for number, (name, log) in enumerate(logs):
        times_us = log.clicks["time"].to_numpy()
        if not len(times_us):
            raise InputError(f"No click in {name} names an item.")
        if times_us.min() < latest_us:
            raise InputError(f"{name} begins before the previous file ends. Name the periods in time order.")
        if not number:
            trial.learn(log.sequences)
        elif len(targets := Targets(log.clicks.filter(pl.col("item").is_in(known.implode())))):
            methods = _measured(trial.test_and_learn(targets, log.sequences))
            periods.append({"file": name, "targets": len(targets), "methods": methods})
        else:
            raise InputError(f"No session in {name} has two clicks on items of the files before it.")
        known, latest_us = pl.concat([known, log.clicks["item"]]).unique(), times_us.max()
    means = {
        name: {key: float(np.mean([period["methods"][name][key] for period in periods])) for key in _MEASURES}
        for name in _METHODS
    }
    summary = (
        f"{sum(period['targets'] for period in periods):,} next clicks. Each file after the first is tested after "
        "learning from those before it, without the items that they lack."
    )
    tables = [_periods_table(periods), _methods_table("Mean over the periods", means)]
    numbers = list(map(float, range(1, len(periods) + 1)))
    lines = [Line(_METHODS[name], numbers, [p["methods"][name]["hit_rate"] for p in periods]) for name in _METHODS]
    chart = Chart("Hit rate by period", "Period", _MEASURES["hit_rate"], lines)
    return Report(_TITLE, summary, {"periods": periods, "methods": means}, tables, [chart])


def _hit_rate(places: Array, length: float = LIST_SIZE) -> float:
    return float(((places > 0) & (places <= length)).mean())


def _measured(places: Places) -> dict[str, dict[str, float]]:
    return {
        name: {"hit_rate": _hit_rate(found), "mrr": float((1 / found[found > 0]).sum() / len(found))}
        for name, found in places.items()
    }


def _methods_table(title: str, methods: dict[str, dict[str, float]]) -> Table:
    rows = [{"method": label, **methods[name]} for name, label in _METHODS.items()]
    return Table(title, rows, {"method": "Method", **_MEASURES}, "Live lists go on learning during the test.")


def _periods_table(periods: list[dict[str, Any]]) -> Table:
    shown = [(name, key) for name in (FROZEN, LIVE) for key in _MEASURES]
    rows = [period | {f"{name} {key}": period["methods"][name][key] for name, key in shown} for period in periods]
    columns = {f"{name} {key}": f"{_MEASURES[key]}, {name}" for name, key in shown}
    return Table("Periods", rows, {"file": "File", "targets": "Next clicks", **columns})
