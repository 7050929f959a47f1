from dataclasses import replace

import cirq
import numpy as np
import pytest

from tfq_qnn.circuits import line, qcnn_circuit
from tfq_qnn.data import load_full_mnist
from tfq_qnn.papers.upadhyay.preset import UpadhyaySettings
from tfq_qnn.papers.upadhyay.study import reproduce
from tfq_qnn.report import write_report
from tfq_qnn.training.models import apply_layers, build, build_baseline


def test_the_preset_has_the_papers_images_angles_and_cut(real_data):
    settings = replace(UpadhyaySettings.preset(), data=str(real_data / "mnist"))
    data = settings.load_data()
    assert len(data.train) == 12049 and np.bincount(data.test.labels).tolist() == [745, 852]

    classifier = build(settings, data)
    images, labels = load_full_mnist(settings.data)[:2]
    raw = images[np.isin(labels, (3, 6))][:, 3::7, 3::7]
    angles = apply_layers(classifier.preprocessing, data.train.images)
    np.testing.assert_allclose(angles[..., 0], raw, atol=1e-4)

    dense = build_baseline(settings, data, 84)
    np.testing.assert_allclose(
        apply_layers(dense.preprocessing, data.train.images), raw.reshape(-1, 16), atol=1e-4
    )
    assert dense.body[1](np.float32([-1, 2])).numpy().tolist() == [0, 2]

    [layer] = classifier.body
    circuit = qcnn_circuit(pixels=raw[0].ravel() / np.pi, weights=layer.get_weights()[0])
    [expected] = cirq.Simulator().simulate_expectation_values(circuit, cirq.Z(line(16)[-1]))
    state = cirq.Simulator().simulate_expectation_values(layer.to_cirq(angles[0]), layer.observables)
    assert state[0].real == pytest.approx(expected.real, abs=1e-4)
    assert np.argmax(classifier.readout(np.float32([[0.49], [0.51]])), axis=1).tolist() == [0, 1]


def test_the_reproduction_sets_four_models_beside_the_paper(real_data, tmp_path):
    study = reproduce(real_data / "mnist", tmp_path, seeds=1, epochs=1, limit=50)
    found = [(study.published[run.model], run.result.parameters, run.result.epoch) for run in study.runs]
    assert found == [("about 87%", 84, 1), ("90%", 84, 1), ("70% to 90%", 91, 1), ("about 90%", 91, 4)]
    assert "1,597 test images (371 more" in write_report(tmp_path).read_text(encoding="utf-8")
    assert len((tmp_path / "results.csv").read_text().splitlines()) == 5


def test_other_data_are_refused(tmp_path):
    with pytest.raises(ValueError, match="not the full MNIST"):
        reproduce("digits", tmp_path)
