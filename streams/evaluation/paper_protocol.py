"""The protocol of Chen et al.: a random split of finished sessions, tuned for F1 on the validation part."""

from typing import Any, NamedTuple

from tqdm import tqdm

from models.kernels import Array
from models.metrics import randomization_p
from models.paper.features import Features
from models.paper.fitting import TUNING_SESSIONS, Fitted, fit, predict
from models.paper.sessions import Split, WholeSessions, random_split
from models.paper.systems import LEARNERS, TABLES, Comparison, System
from streams.evaluation.measures import measure, refuse_if_too_few
from streams.evaluation.report import Chart, Line, Report, Table

_COLUMNS = {"system": "System", "k": "k", "dimensions": "Dim", "precision": "Precision", "recall": "Recall"}
_COLUMNS |= {"f1": "F1", "auc": "AUC", "seconds": "Seconds", "against": "Against", "p": "p"}


class _Result(NamedTuple):
    figures: dict[str, Any]
    called: Array


def evaluate_paper(sessions: WholeSessions, comparisons: list[Comparison], seed: int, max_train: int) -> Report:
    split = random_split(len(sessions.purchased), seed)
    refuse_small_parts(sessions, split, max_train)
    features, labels = Features(sessions, split.train, split.train), sessions.purchased[split.test]
    systems = list(dict.fromkeys(system for comparison in comparisons for system in comparison.rows))
    results = {
        system: _test(fit(system, features, split, max_train), features, split.test)
        for system in tqdm(systems, unit=" systems", disable=None, leave=False)
    }

    def row(system: System, other: System | None) -> dict[str, Any]:
        p = other and randomization_p(results[system].called, results[other].called, labels, seed=seed)
        return results[system].figures | {"against": other and str(other), "p": p}

    tables = [Table(title, [row(*pair) for pair in rows.items()], _COLUMNS) for title, rows in comparisons]
    sizes = {name: len(part) for name, part in split._asdict().items()}
    sizes |= {"trained_on": min(sizes["train"], max_train), "timed_on": min(sizes["train"], max_train, TUNING_SESSIONS)}
    figures = {"protocol": "paper", "seed": seed, "sessions": sizes, "tables": {t.title: t.rows for t in tables}}
    charts = [_figure_1(results)] if results.keys() >= TABLES[4].rows.keys() else []
    return Report(
        "Purchase prediction: the protocol of Chen et al.", _summary(sessions, sizes), figures, tables, charts
    )


def refuse_small_parts(sessions: WholeSessions, split: Split, max_train: int) -> None:
    for name, rows in zip(("train", "tune", "test"), split._replace(train=split.train[:max_train]), strict=True):
        refuse_if_too_few(sessions.purchased[rows[:TUNING_SESSIONS]], f"to {name} on")


def describe(fitted: Fitted) -> dict[str, Any]:
    system, k, parameters = fitted.recipe
    tuned = {"k": k or None, "parameters": parameters, "validation_f1": fitted.validation_f1}
    return {"system": str(system), **tuned, "dimensions": fitted.dimensions}


def _test(fitted: Fitted, features: Features, rows: Array) -> _Result:
    scores, _ = predict(fitted.model, fitted.recipe, features, rows)
    called = scores >= fitted.threshold
    measured = measure(scores, called, features.sessions.purchased[rows], probabilities=False)
    return _Result(describe(fitted) | measured | {"seconds": fitted.seconds}, called)


def _summary(sessions: WholeSessions, sizes: dict[str, int]) -> str:
    sampled = f" (the learners see {sizes['trained_on']:,} of them)" if sizes["trained_on"] < sizes["train"] else ""
    return (
        f"{len(sessions.purchased):,} sessions, {sessions.purchased.sum():,} with a buy, split at random: "
        f"{sizes['train']:,} to train{sampled}, {sizes['validation']:,} to tune, {sizes['test']:,} to test.\n"
        f"Seconds: CPU time to train on {sizes['timed_on']:,} sessions and predict, with the first parameters tried.\n"
        "p: the paired approximate randomization test of the difference in F1."
    )


def _figure_1(results: dict[System, _Result]) -> Chart:
    lines = []
    for model in LEARNERS:
        rows = [results[system].figures for system in TABLES[4].rows if system.model == model]
        lines.append(Line(model, [row["dimensions"] for row in rows], [row["seconds"] for row in rows]))
    title = "Figure 1: time with no items, TPI and all items"
    return Chart(title, "Dimensions", "CPU seconds to train and predict", lines, logarithmic=True)
