"""Logistic regression, the simplest control for a quantum classifier."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from tfq_qnn.data import Dataset, Split
from tfq_qnn.training.models import apply_layers, preprocessing
from tfq_qnn.training.settings import Settings

# scikit-learn's C, the inverse of the L2 penalty.
_STRENGTHS = (0.1, 1, 10, 100)


def logistic_regression(settings: Settings, data: Dataset) -> dict[str, Any]:
    """Fits to the circuit's own inputs, with the penalty that does best on the validation images.

    Returns:
        A study's result. The solver has no epochs, so the history is empty.
    """
    layers = preprocessing(settings, data)

    def examples(split: Split) -> tuple[np.ndarray, np.ndarray]:
        return apply_layers(layers, split.images).reshape(len(split), -1), split.labels

    train = examples(data.train)
    if settings.validation and len(data.validation):
        validation = examples(data.validation)
        models = (LogisticRegression(C=strength, max_iter=1000).fit(*train) for strength in _STRENGTHS)
        score, model = max(((each.score(*validation), each) for each in models), key=lambda pair: pair[0])
    else:
        score, model = None, LogisticRegression(max_iter=1000).fit(*train)
    parameters = model.coef_.size + model.intercept_.size
    return {
        "parameters": parameters,
        "circuit_parameters": 0,
        "classical_parameters": parameters,
        "test_accuracy": model.score(*examples(data.test)),
        "test_images": len(data.test),
        "validation_accuracy": score,
        "history": {name: [] for name in ("loss", "accuracy", "val_loss", "val_accuracy")},
    }
