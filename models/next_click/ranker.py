"""A softmax over a session's candidates, linear in their features, and learned by online Newton steps.

Each batch adds its curvature to what earlier ones left, so the weights settle within a few thousand examples, and there
is no learning rate to suit to a shop.
"""

from typing import NamedTuple

import numpy as np

from models.kernels import Array
from models.next_click.candidates import Candidates
from models.next_click.features import STARTING_WEIGHTS, features_of, weigh

WIDTH = 48  # candidates that are scored for a session
_MEMORY = 10_000  # examples, after which one counts for 1 / e
_TRUST_IN_START = 10.0  # the precision of the starting weights
_LONGEST_STEP = 0.5


class Ranker(NamedTuple):
    weights: Array = STARTING_WEIGHTS
    curvature: Array = np.zeros((len(STARTING_WEIGHTS),) * 2)

    def learn(self, candidates: Candidates, counts: Array, clicked: Array) -> "Ranker":
        """An example whose next click is no candidate says nothing about their order."""
        is_clicked = candidates.items == clicked[:, None]
        signals, chances = weigh(self.weights, candidates, counts)
        features, chances = features_of(signals), chances * is_clicked.any(axis=1, keepdims=True)
        centred = features - features @ chances[:, :, None]
        gradient = (centred @ is_clicked[:, :, None].astype(np.float32)).sum(axis=0)[:, 0]
        kept = np.exp(-len(clicked) / _MEMORY)
        # A product for each session is too small for BLAS to start threads, which would cost more than they save.
        curvature = kept * self.curvature + ((centred * chances[:, None]) @ centred.transpose(0, 2, 1)).sum(axis=0)
        pull = (1 - kept) * _TRUST_IN_START * (STARTING_WEIGHTS - self.weights)
        step = np.linalg.solve(curvature + _TRUST_IN_START * np.eye(len(gradient)), gradient + pull)
        return Ranker(self.weights + step / max(np.linalg.norm(step) / _LONGEST_STEP, 1), curvature)


def chances_of(weights: Array, candidates: Candidates, counts: Array) -> Array:
    """[session, candidate]: that it is clicked next, if one of them is."""
    return weigh(weights, candidates, counts)[1]
