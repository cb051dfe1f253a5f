"""A calibrated learner with a threshold, and the contest in which a new one replaces it."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.calibration import fit_line, probabilities
from models.kernels import Array
from models.learners import Learner, learner_class
from models.metrics import best_f1_threshold, log_loss


class Cases(NamedTuple):
    features: Array
    bought: Array
    weights: Array


@dataclass(frozen=True)
class PurchaseModel:
    learner_name: str
    packed: bytes  # the learner's own format, compressed
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 1.0  # the score from which a buy is `likely`

    @cached_property
    def learner(self) -> Learner:
        return learner_class(self.learner_name).from_bytes(zlib.decompress(self.packed))

    def log_odds(self, features: Array) -> Array:
        if not len(features):
            return np.zeros(0, np.float32)
        return np.asarray(self.slope * self.learner.log_odds(features) + self.intercept, np.float32)

    def contributions(self, features: Array) -> Array:
        return self.slope * self.learner.contributions(features)


def challenge(champion: PurchaseModel | None, learner: str, training: Cases, unseen: Cases) -> PurchaseModel:
    """A new model, if it does no worse than the champion on cases that neither was trained on. Else the champion."""
    trained = learner_class(learner).train(*training)
    challenger, loss = _calibrated(PurchaseModel(learner, zlib.compress(trained.to_bytes(), 1)), unseen)
    # A learner that the user has turned away from does not stay for being better.
    if champion and champion.learner_name == learner and _calibrated(champion, unseen)[1] < loss:
        return champion
    return challenger


def _calibrated(model: PurchaseModel, cases: Cases) -> tuple[PurchaseModel, float]:
    log_odds = model.learner.log_odds(cases.features)
    slope, intercept = fit_line(log_odds, cases.bought, cases.weights)
    scores = probabilities(slope * log_odds + intercept)
    # Calibrated scores say how many buys to expect above each threshold, with far less noise than the few real ones.
    threshold = best_f1_threshold(scores, scores, cases.weights)
    tuned = replace(model, slope=slope, intercept=intercept, threshold=threshold)
    return tuned, log_loss(scores, cases.bought, cases.weights)
