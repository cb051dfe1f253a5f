"""One item's part of the page: the paper's Figures 2 and 3, its suggestions, and its panel figures."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from models.kernels import Array
from models.repeat_buying import CUTOFFS, by_chance, fit_series
from streams.engine.catalogue import Catalogue
from streams.evaluation.report import Chart, Line, Section, Table
from streams.report.panel import panel_figures
from streams.report.stored import Counted
from streams.report.wording import expected, name_of
from streams.settings import Settings

_SUGGESTIONS_SHOWN = 10
_CURVE_POINTS = 60
_LOWEST_DRAWN = 0.05
_OBSERVED, _CHANCE = "#1f6feb", "#d9730d"
_CUTOFF_LINES = {1: ("#1f2933", "solid"), 2: ("#1a9850", "dash"), 3: ("#b5179e", "dot")}
_VERDICTS = {
    "too_few": "No list yet (too_few): a series needs {minimum} neighbours, with counts that differ.",
    "no_repeats": "No list yet (no_repeats): next to none of them shared more than one session with it.",
    "untested": "There are too few repeats to test that series (untested).",
    "fits": "The test accepts that series (fits, χ² = {chi2:.1f}).",
    "rejected": "The test rejects that series (rejected, χ² = {chi2:.1f}), as it does for most busy items.",
}


def item_section(item: str, counted: Counted, catalogue: Catalogue, settings: Settings, period: int | None) -> Section:
    title = f"{name_of(item, catalogue)} · {counted.sessions[item]:,} sessions"
    if not (record := counted.records.get(item)):
        return Section(title, f"No list yet: no session {counted.kind} it with another item.")
    totals = counted.daily_pairs[item].group_by("other").agg(pl.sum("count"))
    neighbours = totals.sort("count", "other", descending=[True, False])
    counts = neighbours["count"].to_numpy()
    thresholds = {
        cutoff: int(threshold)
        for cutoff in CUTOFFS
        for threshold in fit_series(np.array([0, len(counts)]), counts, replace(settings.fit_rule, cutoff=cutoff))[0][
            "threshold"
        ]
        if threshold
    }
    panel = panel_figures(item, counted, settings.fit_rule, period)
    tables = [_neighbours(neighbours.head(settings.list_size), record, thresholds, catalogue)]
    tables += [_suggestions(record, catalogue), *panel.tables]
    text = f"{_verdict(record, counts, settings)}\n{panel.text}"
    return Section(title, text, tables, [_log_plot(record, counts, thresholds), *panel.charts])


def _verdict(record: dict[str, Any], counts: Array, settings: Settings) -> str:
    sentences = [f"Neighbours, the items {record['kind']} in a session with it: {record['n']:,}."]
    if record["q"]:
        sentences.append(f"Chance is a logarithmic series with mean w = {record['w']:.3f} and q = {record['q']:.3f}.")
    sentences.append(_VERDICTS[record["fit"]].format(minimum=settings.min_neighbours, chi2=record["chi2"]))
    if record["items"]:
        passed = np.count_nonzero(counts >= record["threshold"])
        sentences.append(
            f"Cut-off {settings.cutoff} passes the {passed:,} with {record['threshold']:,} or more shared sessions."
        )
    elif record["threshold"]:
        sentences.append("No list: --strict needs a series that the test accepts.")
    elif record["q"]:
        sentences.append(f"No list: its highest count does not pass cut-off {settings.cutoff}.")
    return " ".join(sentences)


def _log_plot(record: dict[str, Any], counts: Array, thresholds: dict[int, int]) -> Chart:
    seen, items = np.unique(counts, return_counts=True)
    dots, dotted = {"mode": "markers", "marker": {"color": _OBSERVED}}, {"dash": "dot", "width": 1.5}
    at_least = items[::-1].cumsum()[::-1]
    lines = [
        Line("observed", seen.tolist(), items.tolist(), dots),
        Line("observed, r or more", seen.tolist(), at_least.tolist(), _stroke(color=_OBSERVED, shape="vh", **dotted)),
    ]
    if record["q"]:
        steps = np.unique(np.geomspace(1, seen[-1], _CURVE_POINTS).round())
        strokes = {"chance": _stroke(color=_CHANCE), "chance, r or more": _stroke(color=_CHANCE, **dotted)}
        for (name, stroke), curve in zip(strokes.items(), by_chance(record["n"], record["q"], steps), strict=True):
            drawn = curve >= _LOWEST_DRAWN
            lines.append(Line(name, steps[drawn].tolist(), curve[drawn].round(3).tolist(), stroke))
    for cutoff, threshold in thresholds.items():
        colour, dash = _CUTOFF_LINES[cutoff]
        name = f"cut-off {cutoff}: r ≥ {threshold:,}, passes {np.count_nonzero(counts >= threshold):,}"
        lines.append(Line(name, [threshold] * 2, [_LOWEST_DRAWN, len(counts)], _stroke(color=colour, dash=dash)))
    return Chart("Observed against chance", "Shared sessions, r", "Neighbours", lines, logarithmic=True)


def _stroke(**line: Any) -> dict[str, Any]:
    return {"mode": "lines", "line": line}


def _neighbours(
    leading: pl.DataFrame, record: dict[str, Any], thresholds: dict[int, int], catalogue: Catalogue
) -> Table:
    rows = [
        {
            "item": name_of(other, catalogue),
            "count": count,
            "chance": record["q"] and expected(float(by_chance(record["n"], record["q"], count)[1])),
            "cutoffs": ", ".join(str(cutoff) for cutoff, threshold in thresholds.items() if count >= threshold),
        }
        for other, count in leading.rows()
    ]
    columns = {"item": "Item", "count": "Shared sessions", "chance": "By chance", "cutoffs": "Passes cut-off"}
    note = "By chance: how many neighbours the series gives this count or a higher one."
    return Table("Leading neighbours", rows, columns, note, prose=("item",))


def _suggestions(record: dict[str, Any], catalogue: Catalogue) -> Table:
    rows = [entry | {"item": name_of(entry["item"], catalogue)} for entry in record["suggestions"][:_SUGGESTIONS_SHOWN]]
    note = "What a storefront shows: ranked by association and recency rather than by count, then topped up."
    return Table("First suggestions", rows, {"item": "Item", "source": "Source"}, note, prose=("item",))
