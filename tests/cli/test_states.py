"""The commands on quantum states."""

import csv
import json

import cirq
import numpy as np
import pytest

from tfq_qnn import load_model
from tfq_qnn.circuits import line


def models(folder):
    return json.loads((folder / "metrics.json").read_text())["models"]


@pytest.fixture(scope="module")
def twisted(tmp_path_factory):
    """Three qubits in |+i> or |-i>, with noise. The classes differ only in their imaginary parts."""
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 2
    states = np.array([np.kron(np.kron([1, 1j], [1, 1]), [1, 1j * (-1) ** label]) for label in labels])
    states += 0.1 * rng.normal(size=states.shape)
    # Just within what loading accepts, and outside what a layer does.
    states *= 1.00009 / np.linalg.norm(states, axis=1, keepdims=True)
    path = tmp_path_factory.mktemp("states") / "twisted.npz"
    np.savez(path, states=states, labels=labels)
    return path


@pytest.fixture(scope="module")
def twisted_run(run, twisted):
    run("qcnn --data {} --out {}", twisted, twisted.with_name("run"))
    return twisted.with_name("run")


def test_a_named_chain_trains_and_evaluates_from_anywhere(run, tmp_path, monkeypatch):
    run("qcnn --data ising-6 --out {}", tmp_path / "run")
    qcnn, dense = models(tmp_path / "run").values()
    assert min(qcnn["test_accuracy"], dense["test_accuracy"]) >= 0.9
    assert (tmp_path / "run" / "phases.png").is_file()
    monkeypatch.chdir(tmp_path)
    run("evaluate run --noise 0.05 --out scores.json")
    as_saved, noisy = json.loads((tmp_path / "scores.json").read_text())["results"]
    assert as_saved["test_accuracy"] == qcnn["test_accuracy"] > noisy["test_accuracy"]


def test_imaginary_parts_reach_the_model_and_its_control(run, twisted, twisted_run, tmp_path):
    assert [each["test_accuracy"] for each in models(twisted_run).values()] == [1, 1]
    run("predict {} {} --out {}", twisted_run, twisted, tmp_path / "p.csv")
    with (tmp_path / "p.csv").open() as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["0", "1"] * 60


def test_an_export_prepares_the_given_state_or_none(run, twisted, twisted_run, tmp_path, capsys):
    state = np.load(twisted)["states"][0] / 1.00009
    expected = np.asarray(load_model(twisted_run / "model.keras").layers[0](state[None])).item()
    run("export {} --out {}", twisted_run, tmp_path / "alone.json")
    run("export {} --state {} --out {}", twisted_run, twisted, tmp_path / "whole.json")
    for name, start in ("alone.json", state), ("whole.json", 0):
        circuit = cirq.read_json(tmp_path / name)
        final = circuit.final_state_vector(initial_state=start, ignore_terminal_measurements=True)
        found = cirq.Z(line(3)[2]).expectation_from_state_vector(final, {q: q.col for q in line(3)})
        assert found == pytest.approx(expected, abs=1e-5)
    run("draw {}", twisted_run)
    assert "conv 1" in capsys.readouterr().out


def test_the_controls_of_a_comparison_see_local_measurements(run, twisted, tmp_path):
    flags = "--seeds 1 --jobs 1 --learning-rates 0.05 --controls logistic"
    run(f"compare qcnn --data {{}} {flags} --out {{}}", twisted, tmp_path)
    qcnn, logistic = (run["result"] for run in json.loads((tmp_path / "study.json").read_text())["records"])
    assert (qcnn["test_accuracy"], logistic["test_accuracy"], logistic["parameters"]) == (1, 1, 3 * 64 + 1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("qcnn --data ising-4 --qubits 6", "--qubits 4"),
        ("qcnn --data ising-4 --encoder amplitude", "--encoder state"),
        ("qcnn --data ising-4 --pca", "--pca and --binarise do not apply"),
        ("qcnn --data ising-4 --image-size 4", "needs data that are images"),
        ("quanv --data ising-4", "use the command qcnn"),
        ("qcnn --encoder state", "needs quantum states"),
    ],
)
def test_what_does_not_fit_states_is_refused(run, tmp_path, capsys, command, cause):
    run(f"{command} --out {{}}", tmp_path / "run", status=1)
    assert cause in capsys.readouterr().err


def test_states_of_another_width_are_refused(run, twisted_run, tmp_path, capsys):
    np.save(tmp_path / "narrow.npy", np.eye(4))
    run("predict {} {}", twisted_run, tmp_path / "narrow.npy", status=1)
    assert "have 4 amplitudes, but the model takes 8" in capsys.readouterr().err
