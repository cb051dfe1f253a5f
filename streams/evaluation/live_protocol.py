"""The live protocol: each score is made from the past alone, and judged by how its session ended."""

from typing import Any

import polars as pl

from models import metrics
from streams.evaluation.live_replay import Predictions
from streams.evaluation.measures import measure, refuse_if_too_few
from streams.evaluation.period import Period
from streams.evaluation.report import Chart, Line, Report, Table, curve

_LAST_CLICK_NUMBER = 10  # stands for all later clicks too
_COLUMNS = {"name": "", "cases": "Cases", "buys": "Buyers", "auc": "AUC", "average_precision": "AP"}
_COLUMNS |= {"precision": "Precision", "recall": "Recall", "f1": "F1", "ece": "ECE", "lift": "Lift"}
_NOTE = (
    "Clicks are those before any buy. F1 is at the model's own threshold, tuned on the past.\n"
    "ECE: the calibration error over ten equal-count bins. Lift: the top tenth's buy rate over the average."
)


def evaluate_live(predictions: Predictions, period: Period, *, frozen: bool) -> Report:
    clicks = predictions.clicks.filter(period.holds_start())
    sessions = predictions.sessions.filter(period.holds_start() & pl.col("score").is_not_null())
    refuse_if_too_few(sessions["purchased"].to_numpy(), f"that start {period}")
    views = {"all clicks": clicks, "last click": clicks.filter("is_last"), "final_score": sessions}
    overall = [_row(name, cases) for name, cases in views.items()]
    numbers = clicks["number"].clip(upper_bound=_LAST_CLICK_NUMBER)
    by_number = [
        _row(f"{number}{'+' * (number == _LAST_CLICK_NUMBER)}", clicks.filter(numbers == number)) | {"number": number}
        for number in numbers.unique().sort()
    ]
    unmodelled = int((clicks["model"] == 0).sum())
    summary = f"{len(sessions):,} sessions that start {period}, {sessions['purchased'].sum():,} with a buy. "
    summary += "The models were frozen at the start." if frozen else "The models went on learning."
    if unmodelled:
        summary += f"\n{unmodelled:,} of {len(clicks):,} clicks came before the first model, and score the buy rate."
    figures = {
        "protocol": "live",
        "test_from": period.first,
        "test_until": period.last,
        "frozen": frozen,
        "clicks_without_model": unmodelled,
        **_by_name(overall),
        "by_click_number": by_number,
    }
    tables = [Table("Live scores", overall, _COLUMNS, _NOTE), Table("By click number", by_number, _COLUMNS)]
    ranked = {row["name"]: views[row["name"]] for row in overall if "auc" in row}
    return Report("Purchase scores: the live protocol", summary, figures, tables, _charts(ranked, by_number))


def with_comparison(report: Report, comparison: Table) -> Report:
    figures = report.figures | {"against_paper": _by_name(comparison.rows)}
    return report._replace(figures=figures, tables=[*report.tables, comparison])


def _by_name(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {row["name"].replace(" ", "_"): row for row in rows}


def _row(name: str, cases: pl.DataFrame) -> dict[str, Any]:
    return {"name": name} | measure(*(cases[column].to_numpy() for column in ("score", "likely", "purchased")))


def _charts(views: dict[str, pl.DataFrame], by_number: list[dict[str, Any]]) -> list[Chart]:
    roc, precision_recall, calibration = [], [], []
    for name, cases in views.items():
        swept = metrics.sweep(cases["score"].to_numpy(), cases["purchased"].to_numpy())
        roc.append(curve(name, *metrics.roc_curve(swept)))
        precision_recall.append(curve(name, *metrics.precision_recall_curve(swept)))
        calibration.append(Line(name, *(values.tolist() for values in metrics.calibration(swept))))
    ranked = [row for row in by_number if "auc" in row]
    progress = [
        Line(_COLUMNS[key], [row["number"] for row in ranked], [row[key] for row in ranked])
        for key in ("auc", "average_precision", "f1")
    ]
    return [
        Chart("ROC", "False positive rate", "True positive rate", roc, diagonal=True),
        Chart("Precision and recall", "Recall", "Precision", precision_recall),
        Chart("Calibration", "Mean score of a tenth", "Its buy rate", calibration, diagonal=True),
        Chart("By click number", f"Click ({_LAST_CLICK_NUMBER} includes the later ones)", "", progress),
    ]
