import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tfq_qnn.data import Split
from tfq_qnn.training.datasets import sample
from tfq_qnn.training.fitting.scores import has_failed, score


@given(st.integers(2, 5), st.integers(0, 99))
def test_the_scores_are_scikit_learns(classes, seed):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(classes), rng.integers(0, 2, 40)])
    probabilities = rng.dirichlet(np.ones(classes), len(labels))
    found, predicted = score(labels, probabilities), probabilities.argmax(axis=1)
    ranks = probabilities[:, 1] if classes == 2 else probabilities
    assert found.test_auc == pytest.approx(metrics.roc_auc_score(labels, ranks, multi_class="ovr"))
    assert found.test_balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(labels, predicted))
    assert found.test_f1 == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    assert np.mean(found.roc) == pytest.approx(found.test_auc, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_finding_one_of_eleven_positives_is_not_a_good_score():
    labels, predicted = np.repeat([0, 1], [100, 11]), np.repeat([0, 1], [110, 1])
    found = score(labels, np.eye(2)[predicted])
    assert (found.test_accuracy, found.majority_accuracy) == (101 / 111, 100 / 111)
    assert found.test_balanced_accuracy == pytest.approx(6 / 11) and has_failed(labels, np.eye(2)[predicted])
    assert score(labels[-11:], np.eye(2)[predicted[-11:]]).test_auc is None


@given(st.integers(0, 199), st.integers(2, 250))
def test_a_limit_keeps_a_rare_class(rare, limit):
    kept = sample(Split(np.arange(200), (np.arange(200) == rare).astype(int)), limit)
    assert len(set(kept.images)) == min(limit, 200) and rare in kept.images


def test_a_class_that_the_test_set_lacks_does_not_halve_f1():
    found = score(np.zeros(100, dtype=int), np.eye(2)[np.repeat([0, 1], [99, 1])])
    assert found.test_f1 == pytest.approx(2 * 0.99 / 1.99)
