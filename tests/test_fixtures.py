"""Files of every format version must keep opening. Never write them again: a new format gets a new folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tfq_qnn import QCNN, Quanv2D, load_model
from tfq_qnn.cli import main
from tfq_qnn.files import FORMAT_VERSION, read_json
from tfq_qnn.report import Study, summarise, write_report
from tfq_qnn.training.settings import from_json

FOLDER, SECOND = (Path(__file__).parent / "fixtures" / name for name in ("format1", "format2"))


def stored_outputs(folder, name):
    stored = json.loads((folder / "outputs.json").read_text())
    return np.float32(stored["images"]), stored["outputs"][name]


@pytest.mark.parametrize("path", sorted(FOLDER.parent.glob("*/*.keras")), ids=lambda path: path.stem)
def test_a_model_gives_its_stored_outputs(path):
    images, expected = stored_outputs(path.parent, path.stem)
    np.testing.assert_allclose(load_model(path)(images), expected, atol=1e-5)


def test_weights_alone_still_fit_the_default_filters():
    images, expected = stored_outputs(SECOND, "weights")
    model = tf.keras.Sequential([tf.keras.Input((3, 3, 3)), Quanv2D(2)])
    model.load_weights(SECOND / "quanv.weights.h5")
    np.testing.assert_allclose(model(images)[0, 0, 0], expected, atol=1e-5)


def test_a_run_of_format_2_finds_its_test_images(capsys):
    assert main(["evaluate", str(SECOND / "run")]) == 0
    assert "53.00%" in capsys.readouterr().out


def test_a_study_of_format_2_keeps_its_scores_and_search(tmp_path):
    study = Study.read(Path(shutil.copy(SECOND / "study.json", tmp_path)))
    assert [(trial.learning_rate, trial.chosen) for trial in study.trials] == [(0.05, False), (0.1, True)]
    assert "+17.6" in write_report(tmp_path).read_text(encoding="utf-8")


def test_a_tensorflow_checkpoint_restores_the_weights(tmp_path):
    layer = QCNN(2, seed=0)
    weights = layer.get_weights()[0] + 1
    stored = tf.train.Checkpoint(parameters=tf.Variable(weights))
    path = tf.train.Checkpoint(layer=stored).write(tmp_path / "old")
    tf.train.Checkpoint(layer=layer).read(path).assert_nontrivial_match()
    np.testing.assert_array_equal(layer.get_weights()[0], weights)


def test_the_metrics_give_their_scores_and_settings():
    metrics = read_json(FOLDER / "metrics.json")
    settings = from_json(metrics["family"], metrics["settings"])
    assert (settings.qubits, settings.layout, settings.conv, settings.epochs) == (4, "tree", "hur3", 2)
    scores = {name: each["test_accuracy"] for name, each in metrics["models"].items()}
    assert scores == {"qcnn": 0.39, "dense": 0.45}


def test_the_study_gives_its_table_and_report(tmp_path):
    rows = summarise(Study.read(FOLDER / "study.json"))
    assert [(row.model, row.parameters, row.seeds, row.scores["test_accuracy"].mean) for row in rows] == [
        ("QCNN", 12, 2, 0.39),
        ("logistic regression", 5, 2, 0.98),
    ]
    shutil.copy(FOLDER / "study.json", tmp_path)
    assert "+59.0" in write_report(tmp_path).read_text(encoding="utf-8")


def test_a_layer_of_a_later_format_is_refused():
    config = QCNN(2, seed=0).get_config() | {"format_version": FORMAT_VERSION + 1}
    with pytest.raises(ValueError, match="upgrade to load it"):
        QCNN.from_config(config)
