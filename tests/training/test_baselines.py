"""The classical controls must train wherever a classical network can."""

from dataclasses import replace

import numpy as np
import pytest

from tfq_qnn.data import Split, load
from tfq_qnn.training.fitting.augmentation import augmentation
from tfq_qnn.training.fitting.trainer import train_classifier
from tfq_qnn.training.models import apply_layers, build_baseline
from tfq_qnn.training.models.inputs import as_encoded
from tfq_qnn.training.settings import QCNNSettings, QuanvSettings


def baseline(settings, data, parameters=84):
    return train_classifier(build_baseline(settings, data, parameters), data, settings).result


def test_the_seed_whose_plain_units_all_die_trains(real_data):
    settings = QCNNSettings(data=str(real_data / "mnist"), seed=417, epochs=1, cosine_decay=False)
    data = settings.load_data()
    assert baseline(replace(settings, plain_baseline=True, balance=False), data).failed_to_train
    assert baseline(settings, data).validation_accuracy > 0.97


def test_the_dense_network_finds_the_rare_class_of_breastmnist(real_data):
    settings = QCNNSettings(data=str(real_data / "breastmnist.npz"), qubits=8)
    result = baseline(settings, settings.load_data(), 63)
    assert not result.failed_to_train and result.validation_balanced_accuracy > 0.6


def test_no_unit_is_without_a_gradient():
    data = load(classes=["3", "6"])
    for settings in (QCNNSettings(), QuanvSettings()):
        activation = build_baseline(settings, data, 84).body[1]
        assert np.all(activation(-np.ones((1, *activation.alpha.shape), np.float32)) < 0)


def test_normalisation_is_ready_after_a_few_steps_on_dim_images():
    settings = QuanvSettings(classes=("0", "1"), limit=60, epochs=2, batch_size=20, image_size=(8,))
    data = settings.load_data()
    dim = {
        name: Split(each.images / 10, each.labels)
        for name, each in vars(data).items()
        if isinstance(each, Split)
    }
    result = baseline(settings, replace(data, **dim))
    assert result.validation_loss < 1.2 * result.history["loss"][-1] < 0.6


@pytest.mark.parametrize("kind", ["mirror", "flip", "rotate", "shift", "zoom", "contrast"])
def test_augmentation_depends_on_the_seed_and_the_epoch_alone(kind):
    images = np.random.default_rng(0).random((16, 8, 8, 1), np.float32)
    first, again, later = (apply_layers(augmentation([kind], 0, epoch), images) for epoch in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, later)
    assert first.shape == images.shape and first.min() >= 0 and first.max() <= 1


def test_the_pictures_show_what_the_encoder_keeps():
    pixels = np.float32([0.1, 0.3, 0.9])
    assert as_encoded(QuanvSettings(encoder="threshold", threshold=0.2), pixels).tolist() == [0, 1, 1]
    assert as_encoded(QuanvSettings(encoder="neqr", bits=2), pixels) == pytest.approx([0, 1 / 3, 1])
    assert as_encoded(QCNNSettings(white_angle=255), 255 * pixels) == pytest.approx(pixels)
