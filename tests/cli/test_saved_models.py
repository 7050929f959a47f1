import csv
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import cirq
import numpy as np
import pytest
from PIL import Image
from qiskit import qasm2, qasm3
from qiskit.quantum_info import Statevector

import tfq_qnn
from tfq_qnn.data import load
from tfq_qnn.files import read_json


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def digit(qcnn_run, tmp_path_factory):
    """A test image's file, and what the QCNN's circuit gives for it."""
    image, path = load(classes=["3", "6"]).test.images[:1], tmp_path_factory.mktemp("digit") / "digit.png"
    Image.fromarray(np.uint8(np.round(image[0, ..., 0] * 255))).save(path)
    for layer in tfq_qnn.load_model(qcnn_run / "model.keras").layers[:-1]:
        image = layer(image)
    return path, float(image[0, 0])


def test_predict_matches_the_runs_own_predictions(run, quanv_run, pictures, tmp_path, capsys):
    files = sorted(pictures.glob("test/*/*.png"))
    run("predict {} --out {}" + " {}" * len(files), quanv_run, tmp_path / "out.csv", *files)
    own, rows = read_csv(quanv_run / "predictions.csv"), read_csv(tmp_path / "out.csv")
    found = sorted((row["class"], max(map(float, list(row.values())[2:]))) for row in rows)
    expected = sorted((row["predicted"], float(row["probability"])) for row in own)
    assert [name for name, _ in found] == [name for name, _ in expected]
    np.testing.assert_allclose([p for _, p in found], [p for _, p in expected], atol=1e-5)
    assert {row["class"] for row in rows} == {"$\\zero$", "'=one", "é <b>"}
    assert len(capsys.readouterr().out.splitlines()) == 1 + len(files)


def test_a_runs_model_needs_no_tensorflow_and_predicts_the_same(run, quanv_run, pictures, tmp_path):
    pytest.importorskip("jax")
    files = sorted(pictures.glob("test/*/*.png"))[:3]
    command = [sys.executable, "-X", "importtime", "-m", "tfq_qnn", "predict", quanv_run, *files]
    imports = subprocess.run([*command, "--out", tmp_path / "a.csv"], capture_output=True, check=True).stderr
    assert b"keras.src" in imports and not re.search(rb" (tensorflow.python|sklearn.utils.|qiskit)", imports)
    run("predict {} {} {} {} --out {}", quanv_run, *files, tmp_path / "b.csv")
    found = ([float(row["probability of =one"]) for row in read_csv(tmp_path / f"{n}.csv")] for n in "ab")
    np.testing.assert_allclose(*found, atol=1e-5)


def test_evaluate_finds_the_test_set_and_applies_noise(run, qcnn_run, tmp_path):
    # Every measured bit flipped turns each prediction round.
    run("evaluate {} --readout-noise 1 --out {}", qcnn_run, tmp_path / "out.json")
    saved, flipped = read_json(tmp_path / "out.json")["results"]
    assert saved["test_accuracy"] == read_json(qcnn_run / "metrics.json")["models"]["qcnn"]["test_accuracy"]
    assert flipped["test_accuracy"] == pytest.approx(1 - saved["test_accuracy"])
    assert flipped["changed_predictions"] == 200


@pytest.mark.parametrize(("device", "most_changed"), [("aer", 0), ("fake_manila --shots 500", 3)])
def test_evaluate_through_the_estimator(device, most_changed, run, qcnn_run, tmp_path):
    pytest.importorskip("qiskit_ibm_runtime")
    run(f"evaluate {{}} --limit 8 --device {device} --out {{}}", qcnn_run, tmp_path / "out.json")
    result = read_json(tmp_path / "out.json")
    assert result["test_images"] == 8 and result["results"][1]["changed_predictions"] <= most_changed


@pytest.mark.parametrize("form", ["qasm2", "qasm3", "cirq"])
def test_an_export_gives_the_layers_output(form, run, qcnn_run, digit, capsys):
    run(f"export {{}} --format {form} --image {{}}", qcnn_run, digit[0])
    text = capsys.readouterr().out
    if form == "cirq":
        circuit = cirq.read_json(json_text=text)
        state = cirq.final_state_vector(circuit, ignore_terminal_measurements=True)
        zero = np.sum(np.abs(state[::2]) ** 2)
    else:
        circuit = (qasm2 if form == "qasm2" else qasm3).loads(text)
        zero = Statevector(circuit.remove_final_measurements(inplace=False)).probabilities([3])[0]
    assert 2 * zero - 1 == pytest.approx(digit[1], abs=1e-5)


def test_export_picks_a_layer_filter_channel_and_patch(run, quanv_run, pictures, tmp_path):
    file = next(pictures.glob("test/*/*.png"))
    flags = "--filter 1 --channel 2 --patch 3 4"
    run(f"export {{}} {flags} --image {{}} --out {{}}", quanv_run, file, tmp_path / "circuit.json")
    state = cirq.final_state_vector(
        cirq.read_json(tmp_path / "circuit.json"), ignore_terminal_measurements=True
    )
    resize, quanv = tfq_qnn.load_model(quanv_run / "model.keras").layers[:2]
    outputs = np.reshape(quanv(resize(np.asarray(Image.open(file))[None] / np.float32(255))), (8, 8, 3, 2, 3))
    found = [cirq.bloch_vector_from_state_vector(state, qubit)[2] for qubit in range(3)]
    np.testing.assert_allclose(found, outputs[3, 4, 2, 1], atol=1e-5)


def test_draw_counts_gates_before_and_after_transpiling(run, qcnn_run, capsys):
    pytest.importorskip("qiskit_ibm_runtime")
    run("draw {} --device fake_manila", qcnn_run)
    printed = capsys.readouterr()
    written, transpiled = (line.split() for line in printed.out.splitlines()[-2:])
    # A ring of 4 CZ, 6 conv blocks of 3, and 3 pooling CNOTs.
    assert (written[-4], written[-1]) == ("4", "25") and transpiled[:3] == [
        "transpiled",
        "for",
        "fake_manila",
    ]
    assert "conv 2" in printed.out and "a ramp from 0 to 1" in printed.err


def test_draw_writes_svg_once(run, quanv_run, tmp_path, capsys):
    path = tmp_path / "circuit.svg"
    run("draw {} --layer 1 --by gate --out {}", quanv_run, path)
    assert ElementTree.parse(path).getroot().tag.endswith("svg")
    run("draw {} --out {}", quanv_run, path, status=1)
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict missing.keras a.png", "missing.keras: no such file"),
        ("predict broken.keras a.png", "broken.keras"),
        ("predict alone.keras missing.png", "missing.png: No such file"),
        ("predict alone.keras broken.keras", "broken.keras: damaged"),
        ("evaluate alone.keras", "give --data"),
        ("draw alone.keras --layer 1", "has 1 quantum layers"),
        ("export alone.keras --filter 0", "need a quanvolution"),
        ("export alone.keras --patch 0 0", "need a quanvolution"),
        ("evaluate edited", "metrics.json: its settings are damaged"),
        ("report .", "no study.json"),
    ],
)
def test_user_errors_give_one_line(command, message, run, qcnn_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(qcnn_run / "model.keras", "alone.keras")
    (tmp_path / "broken.keras").write_bytes((qcnn_run / "model.keras").read_bytes()[:900])
    shutil.copytree(qcnn_run, "edited")
    (tmp_path / "edited" / "metrics.json").write_text('{"format_version": 1, "family": "QCNN"}')
    run(command, status=1)
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("tfq-qnn: error: ") and message in line


def test_a_model_that_was_trained_for_a_device(run, tmp_path, capsys):
    pytest.importorskip("qiskit_ibm_runtime")
    flags = "--device fake_manila --shots 500 --gradient parameter_shift --no-baseline"
    run(f"qcnn --qubits 2 --pca --epochs 1 --limit 100 {flags} --out {{}}", tmp_path / "run")
    [layer] = (
        each for each in tfq_qnn.load_model(tmp_path / "run/model.keras").layers if hasattr(each, "routing")
    )
    assert (layer.device, layer.gradient) == ("fake_manila", "parameter_shift")
    capsys.readouterr()
    run("draw {}", tmp_path / "run")
    assert capsys.readouterr().out.splitlines()[-1].startswith("transpiled for fake_manila")
    run("export {}", tmp_path / "run")
    assert set(qasm3.loads(capsys.readouterr().out).count_ops()) <= {"rz", "sx", "x", "cx", "measure"}
    run("evaluate {} --limit 4 --noise 0.01", tmp_path / "run")
    for sent in ("sending 4 circuits", "4 were sent before"):
        run("evaluate {} --limit 4 --device fake_manila --store {}", tmp_path / "run", tmp_path / "jobs")
        assert sent in capsys.readouterr().err
