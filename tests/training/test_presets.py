from dataclasses import replace

import pytest

from tfq_qnn.data import load
from tfq_qnn.training.fitting.trainer import train_classifier
from tfq_qnn.training.models import build, count_parameters
from tfq_qnn.training.presets import PRESETS


@pytest.fixture(scope="module")
def digits():
    return load()


def test_the_pooled_qcnn_has_only_a_scale_and_a_bias_for_each_class(digits):
    classifier = build(PRESETS["qcnn"]["ten-classes-pooled"], digits)
    [layer] = classifier.body
    assert (layer.qubits, layer.readouts, layer.compute_output_shape((1, 16, 16, 1))) == (8, 4, (1, 16))
    assert count_parameters(classifier.model())["classical_parameters"] == 20


@pytest.mark.parametrize("name", PRESETS["quanv"])
def test_no_quanvolution_has_a_classical_convolution(name, digits):
    kinds = {type(layer).__name__ for layer in build(PRESETS["quanv"][name], digits).body}
    assert kinds == {"Quanv2D", "MaxPooling2D", "BatchNormalization", "Flatten", "Dense"}


def test_the_breast_preset_soon_ranks_the_test_images(real_data):
    settings = replace(PRESETS["quanv"]["breast"], data=str(real_data / "breastmnist.npz"), epochs=5)
    data = settings.load_data()
    assert train_classifier(build(settings, data), data, settings).result.test_auc > 0.75
