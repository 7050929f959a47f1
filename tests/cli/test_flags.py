"""No flag is ignored: each is refused, or changes what is trained."""

import shlex
from dataclasses import fields
from functools import cache

import cirq
import numpy as np
import pytest
import sympy

from tfq_qnn.cli import main
from tfq_qnn.layers import QuantumLayer
from tfq_qnn.training import run as workflow
from tfq_qnn.training.fitting.trainer import train_classifier
from tfq_qnn.training.models import apply_layers, build_baseline
from tfq_qnn.training.settings import FAMILIES, flag

# A value for each setting, other than its default and other than those of the starting points below.
MODEL_FLAGS = {
    "--noise": "0.2",
    "--two-qubit-noise": "0.3",
    "--noise-channel": "phase_damp",
    "--readout-noise": "0.1",
    "--shots": "7",
    "--white-level": "300",
    "--label-column": "kind",
    "--data": "other.npz",
    "--classes": "1 0",
    "--validation": "0.3",
    "--limit": "9",
    "--image-size": "1 4",
    "--resize": "pick",
    "--colour": "",
    "--encoder": "dense_angle",
    "--axis": "y",
    "--threshold": "0.1",
    "--frqi-angle": "linear",
    "--ancillas": "",
    "--bits": "2",
    "--uploads": "2",
    "--entangle": "",
    "--frozen": "",
    "--regularizer": "l1",
    "--penalty": "0.5",
    "--constraint": "non_neg",
    "--observables": "x z",
    "--backend": "tfq",
    "--device": "fake_manila",
    "--gradient": "parameter_shift",
    "--seed": "1",
    "--plain-baseline": "",
    "--features": "",
    "--pca": "",
    "--binarise": "",
    "--white-angle": "2",
    "--qubits": "3",
    "--layout": "tree",
    "--grid": "2 2",
    "--cluster": "",
    "--conv": "hur2",
    "--pool": "trace",
    "--shared": "",
    "--depth": "2",
    "--readouts": "2",
    "--initializer": "identity",
    "--normalise": "",
    "--logit-scale": "3",
    "--train-readout": "",
    "--filters": "2",
    "--kernel-size": "1 2",
    "--strides": "2",
    "--padding": "same",
    "--mix-channels": "",
    "--rotations": "5",
    "--ansatz-layers": "2",
    "--ansatz": "circuit.json",
    "--pooling": "average",
    "--pool-size": "3",
    "--hidden-units": "3",
}
BUDGET_FLAGS = {
    "--augment": "mirror flip rotate shift zoom contrast",
    "--epochs": "2",
    "--batch-size": "7",
    "--learning-rate": "0.2",
    "--cosine-decay": "",
    "--balance": "",
    "--keep-best": "",
    "--loss": "mse",
}
# Between them, these turn on and off what other flags depend on.
STARTS = [
    "qcnn --qubits 4 --conv hur1 --pool hur --noise 0.1 --regularizer l2",
    "qcnn --qubits 4 --conv hur1 --pca --loss mse --encoder threshold --no-baseline",
    "qcnn --qubits 4 --conv hur1 --encoder amplitude --frozen --observables probabilities",
    "qcnn --qubits 9 --layout cong --conv hur1 --no-baseline",
    "quanv --filters 1 --rotations 9 --kernel-size 4 --image-size 5",
    "quanv --filters 1 --ansatz-layers 1 --pool-size 1 --encoder neqr --bits 3 --data validated.npz",
    "quanv --filters 1 --rotations 4 --encoder amplitude --mix-channels --no-baseline",
]


class Stop(Exception):
    pass


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("flags"), np.random.default_rng(0)
    for name in ("two", "other", "validated"):
        x, y = rng.integers(0, 256, (60, 6, 6, 3), np.uint8), np.arange(60) % 5 % 2
        own = {"x_val": x[50:], "y_val": y[50:]} if name == "validated" else {}
        np.savez(
            folder / f"{name}.npz", x_train=x[:40], y_train=y[:40], x_test=x[40:50], y_test=y[40:50], **own
        )
    cirq.to_json(cirq.Circuit(cirq.ry(sympy.Symbol("t"))(cirq.q(0))), folder / "circuit.json")
    return folder


@pytest.fixture
def outcomes(folder, monkeypatch, capsys):
    """Runs a command with each form of a flag, up to training. Gives what `observe` saw, if anything."""
    monkeypatch.chdir(folder)

    def outcomes(start, name, value, observe):
        forms = (f"{name} {value}", "") if value else (name, name.replace("--", "--no-", 1))
        return [outcome(f"{start} {form}".strip(), observe) for form in forms]

    @cache
    def outcome(command, observe):
        def stop(classifier, data, settings, **options):
            raise Stop(observe(classifier, data, settings))

        monkeypatch.setattr(workflow, "train_classifier", stop)
        family, *flags = shlex.split(command)
        try:
            main([family, "--data", "two.npz", *flags])
        except Stop as stopped:
            return stopped.args[0]
        assert capsys.readouterr().err.splitlines()[-1].startswith("tfq-qnn: error: ")

    return outcomes


def recipe(classifier, data, settings):
    """What decides a run, taken from the models and never from settings that they may not have used."""
    facts = [data.class_names]
    for each in [classifier, *([build_baseline(settings, data, 20)] if settings.baseline else [])]:
        inputs = apply_layers(each.preprocessing, data.train.images)
        facts.append(inputs.tobytes())
        for layer in [*each.body, each.readout]:
            facts += [layer.trainable, [weight.tobytes() for weight in layer.get_weights()]]
            if isinstance(layer, QuantumLayer):
                patches = layer.patches(inputs) if hasattr(layer, "patches") else None
                one = inputs[0] if patches is None else patches[(0,) * (4 - layer.mix_channels)]
                facts += [repr(layer.to_cirq(one)), np.shape(patches), layer.shots, layer.backend]
                rules = [each and vars(each) for each in (layer.regularizer, layer.constraint)]
                facts += [layer.observables, layer.trainable and [layer.gradient, rules]]
            else:
                facts.append([type(layer), layer.get_config() | {"name": None}])
    return repr(facts)


def trained_weights(classifier, data, settings):
    """The budget is the same for every model, so the quickest one stands for all."""
    baseline = build_baseline(settings, data, 20)
    train_classifier(baseline, data, settings)
    return [weight.tolist() for weight in baseline.model().get_weights()]


def flags_of(family):
    return {flag(each.name) for each in fields(FAMILIES[family])}


def test_the_sweeps_have_every_flag():
    assert {*MODEL_FLAGS, *BUDGET_FLAGS, "--baseline"} == flags_of("qcnn") | flags_of("quanv")


@pytest.mark.parametrize("start", STARTS)
def test_each_flag_changes_the_model_or_is_refused(start, outcomes):
    tried = MODEL_FLAGS | {"--baseline": ""}
    found = {
        name: outcomes(start, name, tried[name], recipe) for name in flags_of(start.split()[0]) & set(tried)
    }
    assert found["--seed"][1] is not None
    assert [name for name, (first, second) in found.items() if first is not None and first == second] == []


def test_each_flag_of_the_budget_changes_the_trained_weights(outcomes):
    # The labels are random, so the last epoch is not the best.
    start = "qcnn --qubits 2 --conv hur1 --epochs 4 --validation 0.4"
    for name, value in BUDGET_FLAGS.items():
        first, second = outcomes(
            start + " --no-keep-best" * (name != "--keep-best"), name, value, trained_weights
        )
        assert None not in (first, second) and first != second, name
