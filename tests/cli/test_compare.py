import csv

import pytest

from tfq_qnn.files import read_json

FLAGS = "--qubits 4 --layout tree --conv hur3 --pool hur --pca --limit 100 --epochs 3"


def test_compare_runs_each_control_and_repeats_nothing(run, tmp_path, capfd):
    run(f"compare qcnn {FLAGS} --seeds 1 --seed 2 --out {{}}", tmp_path)
    printed = capfd.readouterr()
    records = read_json(tmp_path / "study.json")["records"]
    results = {record["task"]["model"]: record["result"] for record in records}
    assert {model: result["parameters"] for model, result in results.items()} == {
        "QCNN": 12,
        "frozen circuit": 2,
        "no entanglement": 12,
        "classical network": 13,
        "logistic regression": 5,
    }
    assert results["no entanglement"]["history"] != results["QCNN"]["history"]
    assert results["logistic regression"]["test_accuracy"] > 0.9
    assert "logistic regression" in printed.out and "absl" not in printed.err
    with (tmp_path / "results.csv").open() as file:
        assert [(row["model"], row["seed"]) for row in csv.DictReader(file)] == [
            (name, "2") for name in results
        ]

    (tmp_path / "report.html").unlink()
    run("report {}", tmp_path)
    assert "frozen circuit" in (tmp_path / "report.html").read_text()
    run(f"compare qcnn {FLAGS} --seeds 1 --seed 2 --out {{}}", tmp_path)
    assert read_json(tmp_path / "study.json")["records"] == records
    run(f"compare qcnn {FLAGS} --seeds 2 --out {{}}", tmp_path, status=1)

    # A worker does the training command's run, but on fewer threads, which round differently.
    run(f"qcnn {FLAGS} --seed 2 --out {{}}", tmp_path / "single")
    single = read_json(tmp_path / "single" / "metrics.json")["models"]
    for name, label in (("qcnn", "QCNN"), ("dense", "classical network")):
        assert single[name]["history"]["loss"] == pytest.approx(results[label]["history"]["loss"], rel=1e-3)


def test_logistic_regression_is_fitted_once_for_all_seeds(run, tmp_path):
    run("compare qcnn --qubits 2 --limit 40 --epochs 1 --seeds 2 --controls logistic --out {}", tmp_path)
    records = read_json(tmp_path / "study.json")["records"]
    assert [record["task"]["seed"] for record in records] == [0, 1, 0, 1]
    assert records[2]["result"] == records[3]["result"]
    assert len(list((tmp_path / "runs").iterdir())) == 3
