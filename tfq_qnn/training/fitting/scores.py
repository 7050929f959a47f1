"""Scores class probabilities, with scikit-learn's measures."""

import numpy as np
from sklearn import metrics

from tfq_qnn.data import Dataset
from tfq_qnn.report.study import ROC_POINTS, Scores
from tfq_qnn.training.datasets import copies

# A model has failed if, on its own training images, it gets less than this share of the way from chance to
# a perfect balanced accuracy.
_LEAST_PROGRESS = 0.1
# The training images that decide this.
TRAINING_SAMPLE = 500


def score(labels: np.ndarray, probabilities: np.ndarray) -> Scores:
    """Scores a test set. All but the accuracy are means over its classes; AUC sets each against the rest."""
    predicted, present = probabilities.argmax(axis=1), np.unique(labels)
    # Two classes have one curve, which is that of the second.
    ranked = present[1:] if probabilities.shape[1] == 2 or len(present) == 1 else present
    curves = [metrics.roc_curve(labels == each, probabilities[:, each])[:2] for each in ranked]
    heights = [np.interp(np.linspace(0, 1, ROC_POINTS), *curve) for curve in curves]
    return Scores(
        test_images=len(labels),
        test_accuracy=float(metrics.accuracy_score(labels, predicted)),
        test_balanced_accuracy=balanced_accuracy(labels, predicted),
        test_f1=float(metrics.f1_score(labels, predicted, labels=present, average="macro")),
        test_auc=float(np.mean([metrics.auc(*curve) for curve in curves])) if curves else None,
        majority_accuracy=float(np.bincount(labels).max() / len(labels)),
        roc=np.mean(heights, axis=0).round(4).tolist() if curves else [],
    )


def balanced_accuracy(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Returns the mean recall of the classes in `labels`."""
    return float(metrics.recall_score(labels, predicted, labels=np.unique(labels), average="macro"))


def accuracy_without_copies(data: Dataset, probabilities: np.ndarray) -> float | None:
    """Returns the accuracy on the test images that the model has not seen, if only some are such."""
    is_new, is_right = ~copies(data), probabilities.argmax(axis=1) == data.test.labels
    return float(is_right[is_new].mean()) if 0 < is_new.mean() < 1 else None


def has_failed(labels: np.ndarray, probabilities: np.ndarray) -> bool:
    """Whether a model does hardly better than chance on these, its own training images."""
    chance = 1 / len(np.unique(labels))
    return balanced_accuracy(labels, probabilities.argmax(axis=1)) < chance + _LEAST_PROGRESS * (1 - chance)
