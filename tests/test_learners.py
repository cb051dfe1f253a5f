"""One contract for every learner."""

import sys

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import expit

from models.learners import learner_class
from models.learners.extra import check_installed
from models.metrics import area_under_roc, sweep

WIDTH = 45


def cases(count, seed):
    """Raw and skewed, like live features. Only the first two columns matter."""
    random = np.random.default_rng(seed)
    hidden = random.normal(size=(count, WIDTH))
    matrix = np.exp(hidden) * np.logspace(4, -2, WIDTH)
    matrix[:, 2] = 7
    matrix[:, 3] = 0
    matrix[:, 4] = random.random(count) < 0.05
    matrix[random.random(count) < 0.3, 5] = -1
    return matrix.astype(np.float32), random.random(count) < expit(2 * hidden[:, 0] - hidden[:, 1] - 2)


TRAINING, (ROWS, LABELS) = cases(3000, 1), cases(2000, 2)


@pytest.fixture(scope="module", params=["xgboost", "logistic", "fm"])
def learner(request):
    return learner_class(request.param)


@pytest.fixture(scope="module")
def model(learner):
    return learner.train(*TRAINING)


def test_it_ranks_unseen_cases_and_gives_their_rate(model):
    assert area_under_roc(sweep(model.log_odds(ROWS), LABELS)) > 0.84
    assert expit(model.log_odds(ROWS)).mean() == pytest.approx(LABELS.mean(), abs=0.03)


def test_it_learns_from_a_sparse_matrix(learner):
    random = np.random.default_rng(3)
    items = random.integers(20, size=20_000)
    matrix = csr_matrix((np.ones(20_000, np.float32), items, np.arange(20_001)), shape=(20_000, 500))
    scores = learner.train(matrix, random.random(20_000) < np.where(items < 5, 0.8, 0.1)).log_odds(matrix)
    assert scores[items < 5].min() > 0 > scores[items >= 5].max()


def test_weights_count(learner, model):
    matrix, labels = TRAINING
    weighted = learner.train(matrix, labels, np.where(labels, 5, 1))
    assert expit(weighted.log_odds(ROWS)).mean() > expit(model.log_odds(ROWS)).mean() + 0.05


def test_the_same_data_gives_the_same_bytes_and_prints_nothing(learner, model, capfd):
    assert learner.train(*TRAINING).to_bytes() == model.to_bytes()
    assert capfd.readouterr() == ("", "")


def test_a_stored_model_is_small_and_scores_the_same_without_the_extra(learner, model, monkeypatch):
    for module in ("sklearn.linear_model", "myfm._myfm"):
        monkeypatch.setitem(sys.modules, module, None)
    stored = model.to_bytes()
    assert len(stored) < 300_000
    assert np.array_equal(learner.from_bytes(stored).log_odds(ROWS), model.log_odds(ROWS))


def test_a_row_does_not_depend_on_its_neighbours(model):
    pieces = [model.log_odds(piece) for piece in np.split(ROWS, [0, 1, 2, 9, 500])]
    assert np.array_equal(np.concatenate(pieces), model.log_odds(ROWS))


def test_values_far_outside_the_training_range_score_as_its_edge(model):
    edge = TRAINING[0].max(axis=0, keepdims=True)
    assert model.log_odds(edge * 1e6) == model.log_odds(edge)


def test_contributions_add_up_and_name_the_features_that_matter(model):
    contributions = model.contributions(ROWS)
    assert np.ptp(model.log_odds(ROWS) - contributions.sum(axis=1)) < 0.01
    assert np.argsort(-np.abs(contributions).mean(axis=0))[:2].tolist() == [0, 1]


def test_a_factorization_machine_learns_an_interaction():
    matrix = np.random.default_rng(4).integers(1, 3, size=(2000, 2)).astype(np.float32)
    labels = matrix[:, 0] != matrix[:, 1]
    assert np.array_equal(learner_class("fm").train(matrix, labels).log_odds(matrix) > 0, labels)


@pytest.mark.parametrize(("name", "module"), [("logistic", "sklearn.linear_model"), ("fm", "myfm._myfm")])
def test_a_missing_library_names_the_extra(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=r"\.\[paper\]"):
        check_installed(name)
