"""Tuning a system for F1 on the validation part, and training it. The classes are never rebalanced."""

import time
from typing import Any, NamedTuple

import numpy as np

from models.kernels import Array
from models.learners import Learner, learner_class
from models.metrics import best_f1_threshold, decisions
from models.paper.features import Features
from models.paper.sessions import Split, batches
from models.paper.systems import System

K_CHOICES = (100, 500, 2500)
# Stated in full, so that tuning the live model's defaults cannot move the yardstick.
_TREES = {"eta": 0.1, "lambda": 10, "max_bin": 64, "min_child_weight": 1, "subsample": 0.8, "colsample_bynode": 1}
PARAMETER_CHOICES: dict[str, list[dict[str, Any]]] = {
    "lr": [{"C": 0.3}, {"C": 3}, {"C": 0.03}, {"C": 0.003}],
    "fm": [{"rank": 4}, {"rank": 8, "iterations": 150, "draws": 100}],
    "gb": [
        _TREES | {"max_depth": 5, "rounds": 150},
        _TREES | {"max_depth": 3, "rounds": 300},
        _TREES | {"max_depth": 7, "rounds": 250, "eta": 0.05},
        _TREES | {"max_depth": 8, "rounds": 400, "eta": 0.03, "colsample_bytree": 0.6},
    ],
}
# The choices are tried on at most this many sessions of each part.
TUNING_SESSIONS = 200_000


class Recipe(NamedTuple):
    system: System
    k: int  # 0 without TPI
    parameters: dict[str, Any]


class Fitted(NamedTuple):
    recipe: Recipe
    model: Learner
    dimensions: int
    threshold: float
    validation_f1: float
    seconds: float  # of CPU, to train and to score the validation part; not to make features


def fit(system: System, features: Features, split: Split, max_train: int) -> Fitted:
    """Choose k, then the learner's parameters. The time is that of its first parameters, so that systems compare."""
    train = split.train[:max_train]
    sample = train[:TUNING_SESSIONS], split.validation[:TUNING_SESSIONS]
    first, *others = PARAMETER_CHOICES[system.model]
    k_choices = K_CHOICES if "TPI" in system.groups else (0,)
    timed = _best([_attempt(Recipe(system, k, first), features, *sample) for k in k_choices])
    best = _best([timed, *(_attempt(timed.recipe._replace(parameters=other), features, *sample) for other in others)])
    if max(len(train), len(split.validation)) > TUNING_SESSIONS:
        best = _attempt(best.recipe, features, train, split.validation)
    return best._replace(seconds=timed.seconds)


def train_model(recipe: Recipe, features: Features, rows: Array) -> tuple[Learner, int, float]:
    """The model, its dimensions and the seconds that its learner took."""
    matrix, learner = features.matrix(recipe.system.groups, recipe.k, rows), learner_class(recipe.system.learner)
    started = time.process_time()
    model = learner.train(matrix, features.sessions.purchased[rows], **recipe.parameters)
    return model, matrix.shape[1], time.process_time() - started


def predict(model: Learner, recipe: Recipe, features: Features, rows: Array) -> tuple[Array, float]:
    """Log-odds, and the seconds that the model took."""
    scores, seconds = [], 0.0
    for batch in batches(rows):
        matrix = features.matrix(recipe.system.groups, recipe.k, batch)
        started = time.process_time()
        scores.append(model.log_odds(matrix))
        seconds += time.process_time() - started
    return np.concatenate(scores), seconds


def _attempt(recipe: Recipe, features: Features, train: Array, validation: Array) -> Fitted:
    model, dimensions, training_seconds = train_model(recipe, features, train)
    scores, scoring_seconds = predict(model, recipe, features, validation)
    labels = features.sessions.purchased[validation]
    threshold = best_f1_threshold(scores, labels)
    f1 = decisions(scores >= threshold, labels).f1
    return Fitted(recipe, model, dimensions, threshold, f1, training_seconds + scoring_seconds)


def _best(attempts: list[Fitted]) -> Fitted:
    return max(attempts, key=lambda attempt: attempt.validation_f1)
