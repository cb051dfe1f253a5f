"""The live scores beside the paper's best recipe, on the same later sessions."""

from typing import Any

import numpy as np
import polars as pl

from models.kernels import Array
from models.metrics import best_f1_threshold, randomization_p
from models.paper.features import Features
from models.paper.fitting import Fitted, fit, predict, train_model
from models.paper.sessions import Split, WholeSessions, time_split
from models.paper.systems import BEST_RECIPE
from streams.evaluation.live_replay import Predictions
from streams.evaluation.measures import measure
from streams.evaluation.paper_protocol import describe, refuse_small_parts
from streams.evaluation.period import Period
from streams.evaluation.report import Table

_COLUMNS = {"name": "", "auc": "AUC", "average_precision": "AP", "precision": "Precision", "recall": "Recall"}
_COLUMNS |= {"f1": "F1", "f1_ratio": "F1 ratio", "p": "p", "best_f1": "Best F1"}


def compare(predictions: Predictions, whole: WholeSessions, period: Period, seed: int, max_train: int) -> Table:
    sessions = predictions.sessions.filter("has_click").with_row_index("row")
    earlier = sessions.filter(pl.col("end_day") < period.first_day)
    later = sessions.filter(period.holds_start() & pl.col("last_click").is_not_null())
    split = time_split(earlier["row"].to_numpy(), later["row"].to_numpy(), seed)
    refuse_small_parts(whole, split, max_train)
    labels = whole.purchased[split.test]
    fitted, paper_scores = _run_recipe(whole, split, max_train)
    paper_called = paper_scores >= fitted.threshold
    paper = describe(fitted) | measure(paper_scores, paper_called, labels, probabilities=False)

    def row(name: str, scores: Array, called: Array) -> dict[str, Any]:
        figures = measure(scores, called, labels)
        ratio = figures["f1"] / paper["f1"] if paper["f1"] else None
        return {
            "name": name,
            **figures,
            "f1_ratio": ratio,
            "p": randomization_p(called, paper_called, labels, seed=seed),
        }

    last_scores = predictions.clicks["score"][later["last_click"]].to_numpy()
    rows = [
        {"name": "paper"} | paper,
        row("last click", last_scores, last_scores >= _last_click_threshold(predictions, earlier)),
        row("final_score", later["score"].to_numpy(), later["likely"].to_numpy()),
    ]
    title = f"Against the paper's {BEST_RECIPE} (k = {fitted.recipe.k}), on the same {len(labels):,} sessions"
    note = (
        "The paper's recipe sees whole sessions and each whole day's popular items.\n"
        "Each threshold is tuned on the earlier days; that of the last click on last clicks alone.\n"
        "Best F1 is what a threshold chosen with hindsight would give."
    )
    return Table(title, rows, _COLUMNS, note)


def _run_recipe(whole: WholeSessions, split: Split, max_train: int) -> tuple[Fitted, Array]:
    """Once tuned, it is trained again on all the earlier sessions, since the live model may learn from them all too."""
    everything = np.arange(len(whole.purchased))
    fitted = fit(BEST_RECIPE, Features(whole, split.train, everything), split, max_train)
    earlier = np.concatenate([split.train, split.validation])
    features = Features(whole, earlier, everything)
    model, _, _ = train_model(fitted.recipe, features, earlier[:max_train])
    return fitted, predict(model, fitted.recipe, features, split.test)[0]


def _last_click_threshold(predictions: Predictions, earlier: pl.DataFrame) -> float:
    """Scores from before the first model are only the buy rate, and say nothing of a threshold."""
    clicks = predictions.clicks[earlier["last_click"].drop_nulls()].filter(pl.col("model") > 0)
    if not clicks["purchased"].any():
        return np.inf
    return best_f1_threshold(clicks["score"].to_numpy(), clicks["purchased"].to_numpy())
