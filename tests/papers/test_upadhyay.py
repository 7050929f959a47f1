from dataclasses import replace

import cirq
import numpy as np
import pytest

from tfq_qnn.circuits import line, qcnn_circuit
from tfq_qnn.data import load_full_mnist
from tfq_qnn.papers import report_sections
from tfq_qnn.papers.upadhyay.preset import UpadhyaySettings
from tfq_qnn.papers.upadhyay.report import seeds_that_reach
from tfq_qnn.papers.upadhyay.study import reproduce
from tfq_qnn.report import Run, Study, write_report
from tfq_qnn.report.study import Result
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
    page = write_report(tmp_path, report_sections()).read_text(encoding="utf-8")
    assert "1,597 test images (371 more" in page and "Seeds that reach" in page
    assert len((tmp_path / "results.csv").read_text().splitlines()) == 5


def test_seeds_are_counted_at_the_last_and_at_the_best_epoch(tmp_path):
    def run(model, seed, curve):
        history = dict.fromkeys(("accuracy", "loss", "val_accuracy", "val_loss"), curve)
        result = Result(test_images=1000, test_accuracy=curve[-1], parameters=84, history=history)
        return Run({"model": model, "seed": seed}, result, 1, 1)

    curves = [0.5, 0.866], [0.9, 0.864], [0.6, 0.69]
    published = {"QCNN": "about 87%", "dense": "70% to 90%"}
    runs = [run(model, seed, curve) for model in published for seed, curve in enumerate(curves)]
    study = Study(kind="upadhyay", title="", data="", runs=runs, published=published)
    counts = [(row["last_epoch_reached"], row["best_epoch_reached"]) for row in seeds_that_reach(study)]
    assert counts == [(1, 2), (2, 2)]
    study.write(tmp_path)
    page = write_report(tmp_path, report_sections()).read_text(encoding="utf-8")
    assert (page.count("1 of 3"), page.count("2 of 3")) == (1, 3)


def test_other_data_are_refused(tmp_path):
    with pytest.raises(ValueError, match="not the full MNIST"):
        reproduce("digits", tmp_path)
