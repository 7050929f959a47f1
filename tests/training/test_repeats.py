from dataclasses import replace

import numpy as np
import pytest

from tfq_qnn.training.fitting.trainer import train_classifier
from tfq_qnn.training.models import apply_layers, build
from tfq_qnn.training.settings import QCNNSettings


def test_skipping_repeated_samples_leaves_training_as_it_is():
    settings = QCNNSettings(qubits=4, binarise=True, limit=100, epochs=2, regularizer="l2")
    data = settings.load_data()
    images = np.random.default_rng(0).random((len(data.train), 2, 2, 1)).round().astype(np.float32)
    split = replace(data.train, images=images)
    data = replace(data, train=split, validation=split, test=split)

    losses = []
    for each in (settings, replace(settings, binarise=False)):
        classifier = build(each, data)
        np.testing.assert_array_equal(apply_layers(classifier.preprocessing, images), images)
        losses.append(train_classifier(classifier, data, each).result.history["loss"])
    assert losses[0] == pytest.approx(losses[1], rel=1e-3) and losses[0][1] < losses[0][0]
