import csv
import signal
import sys
from xml.etree import ElementTree

import cirq
import numpy as np
import pytest
import sympy
from PIL import Image

import tfq_qnn
from tfq_qnn.data import load
from tfq_qnn.files import read_json

TINY = ("--qubits", "4", "--layout", "tree", "--conv", "hur3", "--pool", "hur", "--limit", "50")


def metrics(folder):
    return read_json(folder / "metrics.json")


def test_the_demo_learns_threes_and_sixes(run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run("qcnn")
    found, printed = metrics(tmp_path / "runs" / "qcnn-1"), capsys.readouterr().out
    qcnn, dense = found["models"]["qcnn"], found["models"]["dense"]
    assert (qcnn["parameters"], qcnn["classical_parameters"], dense["parameters"]) == (84, 0, 91)
    assert (found["class_names"], found["test_images"]) == (["3", "6"], 200)
    assert qcnn["test_accuracy"] > 0.9 and dense["test_accuracy"] > 0.9
    assert "720 training, 80 validation" in printed and f"{qcnn['test_accuracy']:.2%}" in printed


def test_the_saved_model_gives_the_reported_results(qcnn_run):
    found, test = metrics(qcnn_run), load(classes=["3", "6"]).test
    probabilities = tfq_qnn.load_model(qcnn_run / "model.keras").predict(
        test.images, batch_size=50, verbose=0
    )
    right = probabilities.argmax(axis=1) == test.labels
    assert found["models"]["qcnn"]["test_accuracy"] == right.mean() > 0.85
    assert np.trace(found["confusion_matrix"]) == right.sum()
    with (qcnn_run / "predictions.csv").open() as file:
        listed = [float(row["probability"]) for row in csv.DictReader(file)]
    np.testing.assert_allclose(listed, probabilities.max(axis=1), atol=1e-5)
    for name in ("learning_curves", "confusion_matrix", "roc_curves", "samples", "circuit_inputs"):
        assert np.asarray(Image.open(qcnn_run / f"{name}.png")).std() > 10
        assert ElementTree.parse(qcnn_run / f"{name}.svg").getroot().tag.endswith("svg")
    assert not (qcnn_run / "backup").exists()


def test_stacked_quanvolutions_learn_three_colour_classes(quanv_run):
    models = metrics(quanv_run)["models"]
    assert models["quanv"]["circuit_parameters"] == 2 * 5 + 5
    # 3 colours x 2 filters x 3 qubits x 3 qubits, on 2x2 places after two poolings.
    assert models["quanv"]["classical_parameters"] == 2 * 54 + (54 * 4 + 1) * 3
    assert models["quanv"]["test_accuracy"] > 0.8 and models["conv"]["test_accuracy"] > 0.8


def test_earlier_results_are_kept(run, qcnn_run, capsys):
    before = (qcnn_run / "metrics.json").read_bytes()
    run(f"qcnn {' '.join(TINY)} --out {{}}", qcnn_run, status=1)
    assert "--overwrite" in capsys.readouterr().err
    assert (qcnn_run / "metrics.json").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupted_run_resumes_quietly_and_ends_as_it_would_have(
    run, start, tmp_path, monkeypatch, capsys
):
    command = ["qcnn", *TINY, "--epochs", "20", "--batch-size", "50", "--no-baseline"]
    with start(
        *command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        assert any("epoch  2/20" in line for line in child.stdout)
        child.send_signal(signal.SIGINT)
        assert child.communicate()[1].strip() == "tfq-qnn: interrupted; the same command resumes"
    assert child.returncode == 130

    monkeypatch.chdir(tmp_path)
    run(" ".join(command))
    assert "resuming after epoch" in capsys.readouterr().out
    run(" ".join(command))
    assert "resuming" not in capsys.readouterr().out
    assert metrics(tmp_path / "runs" / "qcnn-1") == metrics(tmp_path / "runs" / "qcnn-2")


def test_the_tfq_backend_trains_a_real_pqc_and_saves_for_keras_3(run, start, tmp_path):
    pytest.importorskip("tensorflow_quantum")
    flags = [*TINY, "--epochs", "3", "--train-readout", "--no-baseline"]
    with start("qcnn", *flags, "--backend", "tfq", "--out", tmp_path / "tfq") as child:
        run(f"qcnn {' '.join(flags)} --out {{}}", tmp_path / "fast")
        printed, errors = child.communicate()
    assert (child.returncode, errors) == (0, "") and "Training a PQC" in printed

    tfq, fast = metrics(tmp_path / "tfq"), metrics(tmp_path / "fast")
    assert tfq["versions"]["keras"].startswith("2.")
    losses = [each["models"]["qcnn"]["history"]["val_loss"] for each in (tfq, fast)]
    np.testing.assert_allclose(*losses, atol=2e-3)
    images = load(classes=["3", "6"]).test.images[:50]
    outputs = [tfq_qnn.load_model(tmp_path / name / "model.keras")(images) for name in ("tfq", "fast")]
    np.testing.assert_allclose(*outputs, atol=5e-3)


def test_three_classes_with_a_block_from_a_file(run, pictures, tmp_path):
    (a, b), (s, t) = cirq.NamedQubit.range(2, prefix="q"), sympy.symbols("s t")
    cirq.to_json(cirq.Circuit(cirq.ry(s)(a), cirq.ry(t)(b), cirq.CNOT(a, b)), tmp_path / "block.json")
    flags = (
        "--qubits 4 --encoder amplitude --depth 3 --no-shared --epochs 15 --learning-rate 0.1 --no-baseline"
    )
    run(
        f"qcnn --data {{}} --conv {{}} {flags} --out {{}}",
        pictures,
        tmp_path / "block.json",
        tmp_path / "out",
    )
    qcnn = metrics(tmp_path / "out")["models"]["qcnn"]
    assert (qcnn["circuit_parameters"], qcnn["classical_parameters"]) == (3 * 4 * 2, 6)
    assert qcnn["test_accuracy"] > 0.75


def test_three_classes_from_the_outcomes_of_two_pooled_qubits(run, pictures, tmp_path):
    flags = "--qubits 4 --encoder amplitude --observables probabilities --pool hur --epochs 12 --no-baseline"
    run(f"qcnn {flags} --regularizer l2 --penalty 1e-4 --data {{}} --out {{}}", pictures, tmp_path)
    qcnn, layer = metrics(tmp_path)["models"]["qcnn"], tfq_qnn.load_model(tmp_path / "model.keras").layers[-2]
    assert (layer.readouts, len(layer.observables), qcnn["classical_parameters"]) == (2, 4, 6)
    assert layer.regularizer.l2 == pytest.approx(1e-4) and qcnn["test_accuracy"] > 0.75


def test_stacked_layers_that_mix_channels(run, pictures, tmp_path):
    flags = "--mix-channels --encoder amplitude --observables x z --filters 2 3 --image-size 8"
    run(f"quanv {flags} --epochs 6 --learning-rate 0.05 --data {{}} --out {{}}", pictures, tmp_path)
    assert min(model["test_accuracy"] for model in metrics(tmp_path)["models"].values()) > 0.7
    resize, first, pool, second = tfq_qnn.load_model(tmp_path / "model.keras").layers[:4]
    file = next(pictures.glob("test/*/*.png"))
    between = pool(first(resize(np.asarray(Image.open(file))[None] / np.float32(255))))
    outputs = np.asarray(second(between))
    # Each filter reads X and Z on the two qubits that 2x2 pixels take, however many channels come in.
    assert (between.shape[-1], outputs.shape[-1]) == (2 * 4, 3 * 4)

    run("export {} --channel 0", tmp_path, status=1)
    run("draw {} --layer 1 --patch 1 0 --image {}", tmp_path, file)
    circuit = second.to_cirq(second.patches(between)[0, 1, 0])
    expected = cirq.Simulator().simulate_expectation_values(circuit, second.observables)
    np.testing.assert_allclose(outputs[0, 1, 0, :4], np.real(expected), atol=1e-4)


def test_the_paper_preset_is_one_run_of_the_reproduction(run, real_data, tmp_path):
    from tfq_qnn.papers.mattern.data import paper_data
    from tfq_qnn.papers.mattern.training import train_run

    flags = "--preset paper --encoder threshold --epochs 2 --seed 1"
    run(f"quanv {flags} --data {{}} --out {{}}", real_data / "mnist", tmp_path)
    task = {"encoder": "threshold", "filter": 2, "trainable": True, "seed": 1, "epochs": 2}
    expected, found = train_run(task, paper_data(real_data / "mnist")), metrics(tmp_path)["models"]["quanv"]
    for name in ("parameters", "test_images", "test_accuracy", "official_test_accuracy"):
        assert found[name] == pytest.approx(expected[name])
    run("evaluate {} --out {}", tmp_path, tmp_path / "again.json")
    assert read_json(tmp_path / "again.json")["results"][0]["test_accuracy"] == found["test_accuracy"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--qubits 4 --classes 0 1 2 --pool hur", "--pool hur needs enough --qubits"),
        ("--validation 0 --keep-best", "--keep-best needs validation images"),
        ("--observables x y z", "2 classes take at most as many --observables"),
        ("--classes 0 1 2 --observables probabilities --readouts 1", "need --readouts 2 to 16"),
        ("--initializer nonsense", "Unknown initializer"),
        ("--data nowhere", "nowhere: no such file"),
        ("--classes 3 eleven", "no class 'eleven'"),
        ("--image-size 5", "takes 16 values, but a 5x5x1 image has 25"),
        ("--qubits 2 --classes 0 1 2", "3 classes need at least 3 --qubits"),
        ("--conv missing.json", "missing.json: No such file"),
        ("--conv hur10", "hur10"),
        ("--encoder nowhere:Mine", "cannot import the encoder"),
        ("--preset paper --data digits", "not the full MNIST"),
    ],
)
def test_user_errors_give_one_line_and_leave_nothing(flags, message, run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run(f"qcnn {flags}", status=1)
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("tfq-qnn: error: ") and message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--image-size 2000", "5,000 images resized to 2000x2000"),
        ("--batch-size 3000 --filters 300 --rotations 0", "Inputs of shape (3000, 28, 28, 1)"),
    ],
)
def test_what_is_too_large_is_refused_in_plain_words(flags, message, run, tmp_path, capsys):
    run(f"quanv {flags} --out {{}}", tmp_path, status=1)
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"tfq-qnn: error: {message}") and line.isprintable()
