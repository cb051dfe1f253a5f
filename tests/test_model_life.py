"""When a model takes over, and how its scores stay calibrated."""

import numpy as np
import pytest

from models.calibration import Drift, fit_line, probabilities
from models.purchase_model import Cases, challenge


def cases(seed, count, signal=2.0, base=-2.5):
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, 3)).astype(np.float32)
    bought = random.random(count) < probabilities(base + signal * features[:, 0])
    return Cases(features, bought, np.ones(count))


@pytest.fixture(scope="module")
def champion():
    return challenge(None, "xgboost", cases(1, 8000), cases(2, 2000))


def test_a_challenger_trained_on_false_labels_does_not_take_over(champion):
    assert challenge(champion, "xgboost", cases(3, 8000, signal=0), cases(4, 2000)) is champion


def test_a_challenger_takes_over_when_visitors_have_changed(champion):
    changed = cases(3, 8000)._replace(features=cases(3, 8000).features[:, ::-1].copy())
    unseen = cases(4, 2000)._replace(features=cases(4, 2000).features[:, ::-1].copy())
    assert challenge(champion, "xgboost", changed, unseen) is not champion


def test_another_learner_takes_over_because_it_was_asked_for(champion):
    assert challenge(champion, "logistic", cases(3, 2000, signal=0), cases(4, 2000)).learner_name == "logistic"


def test_the_threshold_gives_nearly_the_best_f1_on_later_cases(champion):
    later = cases(5, 20_000)
    scores = probabilities(champion.log_odds(later.features))

    def f1(threshold):
        return 2 * (later.bought & (scores >= threshold)).sum() / (later.bought.sum() + (scores >= threshold).sum())

    assert f1(champion.threshold) > 0.97 * max(map(f1, np.linspace(0.05, 0.9, 50)))


def test_platt_scaling_finds_the_true_line():
    features, bought, weights = cases(6, 50_000)
    assert fit_line(features[:, 0], bought, weights) == pytest.approx((2.0, -2.5), abs=0.1)


def test_drift_follows_a_lasting_change_in_the_buy_rate():
    drift = Drift()
    for seed in range(80):
        features, bought, weights = cases(seed, 1000, base=-1.8)
        drift = drift.after(-2.5 + 2 * features[:, 0], bought, weights)
    assert drift.offset == pytest.approx(0.7, abs=0.07)
