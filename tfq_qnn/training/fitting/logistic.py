"""Logistic regression, the simplest control for a quantum classifier."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

from tfq_qnn.data import Dataset, Split
from tfq_qnn.report.study import Result
from tfq_qnn.training.datasets import can_choose
from tfq_qnn.training.fitting.scores import accuracy_without_copies, balanced_accuracy, has_failed, score
from tfq_qnn.training.models import apply_layers, classical_preprocessing
from tfq_qnn.training.settings import Settings

# scikit-learn's C, the inverse of the L2 penalty.
_STRENGTHS = (0.1, 1, 10, 100)


def logistic_regression(settings: Settings, data: Dataset) -> Result:
    """Fits to the circuit's own inputs, with the penalty that does best on the validation images."""
    layers = classical_preprocessing(settings, data)

    def inputs(split: Split) -> np.ndarray:
        return apply_layers(layers, split.images).reshape(len(split), -1)

    def fitted(strength: float) -> LogisticRegression:
        weights = "balanced" if settings.balance else None
        return LogisticRegression(C=strength, class_weight=weights, max_iter=1000).fit(
            train, data.train.labels
        )

    def validated(model: LogisticRegression, measure: Callable[..., float]) -> float:
        return float(measure(data.validation.labels, model.predict(inputs(data.validation))))

    train = inputs(data.train)
    if can_choose(data):
        measure = balanced_accuracy if settings.balance else accuracy_score
        model = max(map(fitted, _STRENGTHS), key=lambda each: validated(each, measure))
        accuracy, balanced = validated(model, accuracy_score), validated(model, balanced_accuracy)
    else:
        model, accuracy, balanced = fitted(1), None, None
    probabilities = np.zeros((len(data.test), len(data.class_names)))
    probabilities[:, model.classes_] = model.predict_proba(inputs(data.test))
    parameters = model.coef_.size + model.intercept_.size
    return Result(
        **vars(score(data.test.labels, probabilities)),
        parameters=parameters,
        circuit_parameters=0,
        classical_parameters=parameters,
        test_accuracy_without_copies=accuracy_without_copies(data, probabilities),
        validation_accuracy=accuracy,
        validation_balanced_accuracy=balanced,
        failed_to_train=has_failed(
            np.searchsorted(model.classes_, data.train.labels), model.predict_proba(train)
        ),
    )
