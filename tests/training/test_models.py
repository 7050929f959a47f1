from dataclasses import replace

import cirq
import numpy as np
import pytest

from tfq_qnn.circuits import FRQI, Noise
from tfq_qnn.cli.parser import presets
from tfq_qnn.data import Split, load
from tfq_qnn.training.models import apply_layers, build, build_baseline, count_parameters, preprocessing
from tfq_qnn.training.models.quantum import make_encoder, make_noise
from tfq_qnn.training.outputs.provenance import fingerprint
from tfq_qnn.training.settings import FAMILIES, QCNNSettings, QuanvSettings, Simulation


@pytest.fixture(scope="module")
def two():
    return load(classes=["3", "6"])


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, (4, 4, 1)),
        ({"qubits": 10}, (2, 5, 1)),
        ({"qubits": 10, "encoder": "amplitude"}, (32, 32, 1)),
        ({"qubits": 8, "encoder": "dense_angle"}, (4, 4, 1)),
        ({"qubits": 12, "layout": "tree", "grid": (6, 2)}, (6, 2, 1)),
        ({"qubits": 6, "pca": True}, (6,)),
    ],
)
def test_the_features_fill_the_encoder(options, shape, two):
    features = apply_layers(preprocessing(QCNNSettings(**options), two), two.test.images)
    assert features.shape[1:] == shape and features.min() >= 0 and features.max() <= 1 + 1e-6


def test_pca_sees_the_training_images_only(two):
    noise = Split(np.random.default_rng(0).random((9, 28, 28, 1), np.float32), np.zeros(9, int))
    [first], [second] = (
        preprocessing(QCNNSettings(pca=True), data)
        for data in (two, replace(two, validation=noise, test=noise))
    )
    np.testing.assert_array_equal(first(two.test.images), second(two.test.images))


@pytest.mark.parametrize(
    ("options", "parameters", "expected"),
    [
        ({}, 84, 91),
        ({}, 91, 91),
        # 1,024 pixels would leave one hidden unit, so the network gets 8x8 and four units.
        ({"qubits": 1024, "layout": "tree"}, 210, 4 * 66 + 1),
    ],
)
def test_the_dense_baseline_is_the_smallest_that_is_no_smaller(options, parameters, expected, two):
    baseline = build_baseline(QCNNSettings(**options), two, parameters)
    assert count_parameters(baseline.model())["parameters"] == expected


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in FAMILIES for name in presets(family)]
)
def test_each_preset_builds_within_its_limits(family, name, two):
    settings = presets(family)[name]
    data = two if len(settings.classes or ()) == 2 else load()
    model = build(settings, data).model()
    counts = count_parameters(model)
    assert model.output_shape == (None, len(data.class_names))
    if family == "qcnn":
        assert counts["classical_parameters"] <= 2 * len(data.class_names)
    assert name != "small" or counts["parameters"] <= 91
    assert name != "tree" or settings.qubits >= 64


def test_encoder_and_noise_options_reach_their_objects():
    assert make_encoder(QuanvSettings(ancillas=False, frqi_angle="linear")) == FRQI(False, "linear")
    assert make_encoder(QuanvSettings(encoder="tfq_qnn.circuits:FRQI")) == FRQI()
    simulation = Simulation(noise=0.1, two_qubit_noise=0.2, noise_channel="phase_damp", readout_noise=0.3)
    assert make_noise(simulation) == Noise(cirq.phase_damp(0.1), cirq.phase_damp(0.2), 0.3)
    assert make_noise(Simulation(noise=0.1)) == Noise(cirq.depolarize(0.1), cirq.depolarize(0.1))
    assert make_noise(Simulation(noise=0)) is None


def test_a_backup_is_tied_to_settings_pixels_and_circuit_files(two, tmp_path):
    block = tmp_path / "block.json"
    block.write_text("{}")
    settings = QCNNSettings(conv=str(block))
    digests = [
        fingerprint(settings, two),
        fingerprint(replace(settings, learning_rate=0.01), two),
        fingerprint(settings, replace(two, train=Split(1 - two.train.images, two.train.labels))),
    ]
    assert fingerprint(replace(settings, data="moved"), two) == digests[0]
    block.write_text("{ }")
    assert len({*digests, fingerprint(settings, two)}) == 4
