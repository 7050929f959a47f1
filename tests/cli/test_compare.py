import csv
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from tfq_qnn.files import read_json
from tfq_qnn.report import Study

FLAGS = "--qubits 4 --layout tree --conv hur3 --pool hur --pca --limit 100 --epochs 3"


def test_compare_runs_each_control_and_repeats_nothing(run, tmp_path, capfd):
    command = f"compare qcnn {FLAGS} --learning-rates 0.05 --seed 2 --out {{}}"
    run(f"{command} --seeds 1", tmp_path)
    printed = capfd.readouterr()
    study = Study.read(tmp_path / "study.json")
    results = {each.model: each.result for each in study.runs}
    assert {model: result.parameters for model, result in results.items()} == {
        "QCNN": 12,
        "frozen circuit": 2,
        "no entanglement": 12,
        "classical network": 13,
        "logistic regression": 5,
    }
    assert results["no entanglement"].history != results["QCNN"].history
    assert results["frozen circuit"].history["loss"][-1] < np.log(2)
    assert results["logistic regression"].test_accuracy > 0.9
    assert "majority class" in printed.out and "was not searched" in printed.out and "absl" not in printed.err
    with (tmp_path / "results.csv").open() as file:
        assert [(row["model"], row["seed"], float(row["test_auc"])) for row in csv.DictReader(file)] == [
            (name, "2", result.test_auc) for name, result in results.items()
        ]

    (tmp_path / "report.html").unlink()
    run("report {}", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(
        text in page for text in ("frozen circuit", "ROC curves", "Balanced accuracy", "majority class")
    )
    run(f"{command} --seeds 1", tmp_path)
    assert Study.read(tmp_path / "study.json") == study
    run(f"{command} --seeds 2", tmp_path, status=1)

    # A worker does the training command's run, but on fewer threads, which round differently.
    run(f"qcnn {FLAGS} --seed 2 --out {{}}", tmp_path / "single")
    single = read_json(tmp_path / "single" / "metrics.json")["models"]
    for name, label in (("qcnn", "QCNN"), ("dense", "classical network")):
        assert single[name]["history"]["loss"] == pytest.approx(results[label].history["loss"], rel=1e-3)


def test_each_model_chooses_its_learning_rate_on_the_validation_images(run, tmp_path, capsys):
    flags = "--qubits 2 --conv hur1 --pca --limit 100 --epochs 2 --seeds 2 --controls classical logistic"
    run(f"compare qcnn {flags} --learning-rates 1e-6 0.2 --jobs 1 --out {{}}", tmp_path)
    study = Study.read(tmp_path / "study.json")
    for model in ("QCNN", "classical network"):
        trials = [trial for trial in study.trials if trial.model == model]
        assert [(trial.learning_rate, trial.chosen) for trial in trials] == [(1e-6, False), (0.2, True)]
        assert trials[1].validation_score > trials[0].validation_score
    assert [each.result.learning_rate for each in study.runs] == [0.2] * 4 + [None] * 2
    assert "chose from the same learning rates, 1e-06, 0.2, on the validation" in capsys.readouterr().out
    # The first seed's trial is its run, and one logistic regression serves both seeds.
    stored = {path: path.read_bytes() for path in (tmp_path / "runs").iterdir()}
    assert len(stored) == 2 * 3 + 1

    run(f"compare qcnn {flags} --learning-rates 1e-6 0.2 --jobs 1 --seeds 3 --overwrite --out {{}}", tmp_path)
    assert all(path.read_bytes() == content for path, content in stored.items())
    assert len(list((tmp_path / "runs").iterdir())) == len(stored) + 2


def test_folds_test_each_image_once(run, tmp_path):
    images = np.random.default_rng(0).random((45, 2, 2))
    np.savez(tmp_path / "data.npz", x=images, y=np.arange(45) < 12)
    flags = "--qubits 2 --conv hur1 --epochs 1 --folds 2 --learning-rates 0.1 --controls"
    run(f"compare qcnn {flags} --data {{}} --out {{}}", tmp_path / "data.npz", tmp_path / "out")
    results = [each.result for each in Study.read(tmp_path / "out" / "study.json").runs]
    assert sum(result.test_images for result in results) == 45
    assert [round(result.test_images * (1 - result.majority_accuracy)) for result in results] == [6, 6]


def test_a_baseline_that_failed_to_train_shows_no_score(run, tmp_path, capsys):
    np.savez(tmp_path / "data.npz", x=np.ones((40, 2, 2)), y=np.arange(40) < 10)
    run("qcnn --qubits 2 --conv hur1 --epochs 1 --data {} --out {}", tmp_path / "data.npz", tmp_path / "out")
    printed = capsys.readouterr().out
    assert re.search(r"^dense +\d+ +0 +failed to train$", printed, re.MULTILINE)
    assert re.search(r"^majority class +75.00%$", printed, re.MULTILINE)
    assert read_json(tmp_path / "out" / "metrics.json")["models"]["dense"]["failed_to_train"]


def test_another_process_finds_the_stored_runs_of_data_with_their_own_splits(tmp_path):
    images, labels = np.random.default_rng(0).random((6, 2, 2)), np.arange(6) % 2
    arrays = {"x": images, "y": labels}
    splits = ("train", "val", "test")
    np.savez(tmp_path / "data.npz", **{f"{k}_{split}": v for k, v in arrays.items() for split in splits})
    script = "import joblib; from tfq_qnn.data import load; print(joblib.hash(load('data.npz')))"
    # These seeds put a set of the three splits in different orders.
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "13"
    }
    assert len(digests) == 1
