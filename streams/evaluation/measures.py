"""The figures that are reported for a set of scores."""

from typing import Any

import numpy as np

from models import metrics
from models.kernels import Array
from state.columns import BUY, numbers_of
from streams.errors import InputError
from streams.logs.timeline import Timeline

_FEWEST_OF_EACH_LABEL = 5


def measure(scores: Array, called: Array, labels: Array, *, probabilities: bool = True) -> dict[str, Any]:
    """With only one kind of label there is nothing to rank, and only the counts are given."""
    buys = int(np.count_nonzero(labels))
    figures: dict[str, Any] = {"cases": len(labels), "buys": buys}
    if not 0 < buys < len(labels):
        return figures
    swept = metrics.sweep(scores, labels)
    return figures | {
        "auc": metrics.area_under_roc(swept),
        "average_precision": metrics.average_precision(swept),
        **metrics.decisions(called, labels)._asdict(),
        "best_f1": metrics.decisions(scores >= metrics.best_f1_threshold(scores, labels), labels).f1,
        "ece": metrics.calibration(swept).expected_error if probabilities else None,
        "lift": metrics.top_decile_lift(swept),
    }


def refuse_without_buys(timeline: Timeline) -> None:
    if not any(BUY in numbers_of(log.events["type"]) for log in timeline.logs):
        raise InputError(
            "The log has no buys, so there are no purchases to predict. "
            "Name a file of buys with --buys, or the type that means a buy with --type NAME=buy."
        )


def refuse_if_too_few(purchased: Array, part: str) -> None:
    buys = np.count_nonzero(purchased)
    if min(buys, len(purchased) - buys) < _FEWEST_OF_EACH_LABEL:
        raise InputError(
            f"Of the sessions {part}, {buys:,} have a buy and {len(purchased) - buys:,} have none. "
            f"At least {_FEWEST_OF_EACH_LABEL} of each are needed."
        )
