from itertools import product

import numpy as np
import pytest
from sklearn import metrics as reference

from models import metrics


@pytest.fixture(params=[1, 6], ids=["many ties", "few ties"])
def cases(request):
    random = np.random.default_rng(0)
    scores = random.uniform(0.06, 0.94, 1000).round(request.param)
    return scores, random.random(1000) < scores**2, random.integers(1, 5, 1000)


def test_ranking_and_loss_agree_with_scikit_learn(cases):
    scores, labels, weights = cases
    swept = metrics.sweep(scores, labels, weights)
    ours = metrics.area_under_roc(swept), metrics.average_precision(swept), metrics.log_loss(*cases)
    measures = reference.roc_auc_score, reference.average_precision_score, reference.log_loss
    assert ours == pytest.approx([measure(labels, scores, sample_weight=weights) for measure in measures])


def test_the_tuned_threshold_gives_the_best_f1(cases):
    scores, labels, _ = cases
    called = scores >= metrics.best_f1_threshold(scores, labels)
    precision, recall, _ = reference.precision_recall_curve(labels, scores)
    expected = reference.precision_recall_fscore_support(labels, called, average="binary")[:3]
    assert metrics.decisions(called, labels) == pytest.approx(expected)
    assert expected[2] == pytest.approx(max(2 * precision * recall / (precision + recall + 1e-12)))


def test_calibration_and_lift_are_those_of_the_sorted_tenths():
    random = np.random.default_rng(1)
    scores = np.sort(random.random(500))
    labels = random.random(500) < scores**2
    predicted, observed = scores.reshape(10, -1).mean(axis=1), labels.reshape(10, -1).mean(axis=1)
    swept = metrics.sweep(scores, labels)
    assert np.allclose(metrics.calibration(swept), [predicted, observed])
    assert metrics.calibration(swept).expected_error == pytest.approx(np.abs(predicted - observed).mean())
    assert metrics.top_decile_lift(swept) == pytest.approx(observed[-1] / labels.mean())


def test_a_constant_score_gains_nothing_from_the_order_of_the_cases():
    swept = metrics.sweep(np.full(100, 0.2), np.arange(100) < 20)
    assert (metrics.area_under_roc(swept), metrics.top_decile_lift(swept)) == pytest.approx((0.5, 1))
    assert metrics.calibration(swept).expected_error == pytest.approx(0)


def test_the_randomization_test_agrees_with_trying_every_swap():
    labels, first, second = (np.array(list(bits)) == "1" for bits in ("11111000000", "11110100001", "10001111100"))

    def difference(swap):
        one, other = np.where(swap, second, first), np.where(swap, first, second)
        return abs(metrics.decisions(one, labels).f1 - metrics.decisions(other, labels).f1)

    exact = np.mean([difference(swap) >= difference(False) - 1e-12 for swap in product([False, True], repeat=11)])
    assert metrics.randomization_p(first, second, labels) == pytest.approx(exact, abs=0.02)
    assert metrics.randomization_p(first, first, labels) == 1
