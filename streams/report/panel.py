"""An item's panel figures in its last two periods, and the forecast of each period from the one before."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from models.kernels import Array
from models.panel import Forecast, forecast
from models.repeat_buying import FitRule, by_chance, fit_series
from streams.evaluation.report import Chart, Line, Section, Table
from streams.report.stored import Counted
from streams.report.wording import days_from, percent

_CLASSES = np.array([1, 2, 3, 4, 5, 10, 20])  # the lowest count of each
_CLASS_NAMES = [
    *(str(low) if high == low + 1 else f"{low} to {high - 1}" for low, high in pairwise(_CLASSES)),
    f"{_CLASSES[-1]} or more",
]
_FIGURES = [
    "Sessions",
    "Neighbours",
    "Penetration: their share of the other items in any session",
    "Mean frequency w, trimmed",
    "Neighbours kept from the period before",
    *(f"Neighbours with count {name}" for name in _CLASS_NAMES),
]
_NOTE = (
    "Visitors are anonymous, so the panel is the other items, and one repeats when it shares another session. "
    "The forecast is for the later period, from the earlier one's series, with the item's sessions changing as the "
    "shop's did. The next is told the item's own sessions, which shows how much of the error is a change in demand. "
    "The last is for as many days to come, at the same demand. Counts far beyond chance are not forecast."
)


class _Period(NamedTuple):
    name: str
    sessions: int
    shop_sessions: int  # summed over the items
    other_items: int
    neighbours: pl.DataFrame  # `other` and `count`
    q: float
    w: float

    def then(self, traffic: float) -> Forecast | None:
        return forecast(len(self.neighbours), self.q, traffic) if self.q > 0 and traffic else None


def panel_figures(item: str, counted: Counted, rule: FitRule, days: int | None) -> Section:
    """By default the two periods are the halves of the item's life."""
    first_day, last_day = counted.daily.filter(item=item)["day"].to_numpy().min(), counted.last_day
    days = days or max(int(last_day - first_day + 1) // 2, 1)
    earlier, later = (_period(item, counted, rule, int(last_day) - back, days) for back in (days, 0))
    kept = len(later.neighbours.join(earlier.neighbours, on="other", how="semi"))
    columns = {earlier.name: _observed(earlier, None), later.name: _observed(later, kept)}
    traffics = {
        "Forecast": later.shop_sessions / max(earlier.shop_sessions, 1),
        "Forecast, given its sessions": later.sessions / max(earlier.sessions, 1),
    }
    observed, forecasts = columns[later.name][-len(_CLASSES) :], {}
    for name, traffic in traffics.items():
        if expected := earlier.then(traffic):
            columns[name] = _expected(expected, earlier.sessions * traffic, later.other_items)
            forecasts[name] = columns[name][-len(_CLASSES) :]
    if expected := later.then(1):
        columns["Forecast for the days to come"] = _expected(expected, later.sessions, later.other_items)
    rows = [
        {"figure": figure} | {name: values[place] for name, values in columns.items()}
        for place, figure in enumerate(_FIGURES)
    ]
    errors = {
        name: percent(np.abs(np.subtract(classes, observed)).sum(), sum(observed))
        for name, classes in forecasts.items()
    }
    rows.append({"figure": "Error: the differences in these classes, over the neighbours observed"} | errors)
    headings = {"figure": "Figure"} | {name: name for name in columns}
    table = Table("Panel figures", rows, headings, _NOTE, prose=("figure",))
    if not forecasts:
        return Section("", f"No forecast is checked: the earlier period, {earlier.name}, gives no series.", [table])
    lines = [Line(name, _CLASS_NAMES, y, {"type": "bar"}) for name, y in ({"Observed": observed} | forecasts).items()]
    return Section("", "", [table], [Chart(f"Forecast for {later.name}", "Shared sessions", "Neighbours", lines)])


def _period(item: str, counted: Counted, rule: FitRule, last_day: int, days: int) -> _Period:
    is_inside = pl.col("day").is_between(last_day - days + 1, last_day)
    shop = counted.daily.filter(is_inside)
    neighbours = counted.daily_pairs[item].filter(is_inside).group_by("other").agg(pl.sum("count"))
    fit = fit_series(np.array([0, len(neighbours)]), neighbours["count"].to_numpy(), rule)[0][0]
    sessions = int(shop.filter(item=item)["count"].sum()), int(shop["count"].sum())
    others = shop.filter(pl.col("item") != item)["item"].n_unique()
    return _Period(days_from(last_day - days + 1, last_day), *sessions, others, neighbours, fit["q"], fit["w"])


def _observed(period: _Period, kept: int | None) -> list[Any]:
    counts: Array = period.neighbours["count"].to_numpy()
    classes = np.histogram(counts, [*_CLASSES, np.inf])[0].tolist()
    w = None if np.isnan(period.w) else f"{period.w:.2f}"
    return [period.sessions, len(counts), percent(len(counts), period.other_items), w, kept, *classes]


def _expected(series: Forecast, sessions: float, other_items: int) -> list[Any]:
    classes = -np.diff(by_chance(series.n, series.q, _CLASSES)[1], append=0)
    # The series knows no end to the items.
    penetration = percent(min(series.n, other_items), other_items)
    rounded = classes.round().astype(int).tolist()
    return [round(sessions), round(series.n), penetration, f"{series.w:.2f}", round(series.repeating), *rounded]
