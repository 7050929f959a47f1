"""Weights files and safe loading. `test_processes.py` runs this file again under Keras 2."""

import json
import zipfile

import cirq
import h5py
import numpy as np
import pytest
import sympy
import tensorflow as tf

from tfq_qnn import QCNN, CircuitLayer, Quanv2D, load_model
from tfq_qnn.circuits import Angle

IS_KERAS_2 = tf.keras.layers.Layer.__module__.startswith("tf_keras")
X = np.random.default_rng(0).random((6, 2, 2, 1), np.float32)
DIGEST = [12.217950046, 14.667623114, 5.305411355, 4.605753818]
FILES = ["w.weights.h5", "checkpoint"] if IS_KERAS_2 else ["w.weights.h5"]


def model_of(layer):
    model = tf.keras.Sequential([tf.keras.Input((2, 2, 1)), layer, tf.keras.layers.Flatten()])
    model.compile("adam", "mse")
    return model


def circuit_layer(gate):
    a, b = cirq.LineQubit.range(2)
    x = sympy.symbols("x:4")
    gates = [cirq.rx(x[0] + x[1]).on(a), cirq.ry(x[2] + x[3] + sympy.Symbol("t")).on(b), gate.on(a, b)]
    return CircuitLayer(cirq.Circuit(gates), cirq.X(b), x, initializer="zeros")


@pytest.mark.parametrize("name", FILES)
def test_a_checkpoint_restores_a_model_that_is_built_again(name, tmp_path):
    first, second, path = model_of(Quanv2D()), model_of(Quanv2D()), str(tmp_path / name)
    checkpoint = tf.keras.callbacks.ModelCheckpoint(path, save_weights_only=True)
    first.fit(X, np.zeros((6, 3)), verbose=0, callbacks=[checkpoint])
    assert not np.allclose(second(X), first(X))
    second.load_weights(path)
    np.testing.assert_array_equal(second(X), first(X))
    assert len(second.get_weights()) == 1


def test_keras_tuner_returns_the_model_that_it_scored(tmp_path):
    keras_tuner = pytest.importorskip("keras_tuner")
    if IS_KERAS_2:
        pytest.skip("keras-tuner follows the package `keras`, which is Keras 3")
    y = np.zeros((6, 3))
    tuner = keras_tuner.RandomSearch(lambda hp: model_of(Quanv2D()), "val_loss", 1, directory=tmp_path)
    tuner.search(X, y, validation_data=(X, y), verbose=0)
    score = tuner.oracle.get_best_trials()[0].score
    assert np.mean(np.square(tuner.get_best_models()[0](X))) == pytest.approx(score, 1e-5)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "make",
    [
        lambda other: Quanv2D(seed=int(other)),
        lambda other: QCNN(4, "tree", encoder=Angle("xy"[other]), initializer="uniform"),
        lambda other: QCNN(4, entangle=other),
        lambda other: circuit_layer(cirq.CZ ** (0.5 + 0.001 * other)),
    ],
    ids=["layout", "encoder", "entangle", "angle"],
)
def test_the_weights_of_another_circuit_are_refused(make, name, tmp_path):
    model_of(make(False)).save_weights(str(tmp_path / name))
    with pytest.raises(ValueError, match="trained on another circuit"):
        model_of(make(True)).load_weights(str(tmp_path / name))


def test_weights_load_with_other_noise_and_without_a_digest(tmp_path):
    first, path = model_of(Quanv2D()), str(tmp_path / FILES[0])
    first.save_weights(path)
    noisy, other = (
        model_of(Quanv2D(noise=cirq.depolarize(0), value_range=(0, 255))),
        model_of(Quanv2D(seed=1)),
    )
    noisy.load_weights(path)
    with h5py.File(path, "r+") as file:
        names = []
        file.visit(names.append)
        (name,) = [each for each in names if each.endswith("digest")]
        # Files in users' hands hold these numbers.
        np.testing.assert_allclose(file[name], DIGEST, atol=1e-8)
        del file[name]
    other.load_weights(path)
    for model in (noisy, other):
        np.testing.assert_array_equal(model.get_weights(), first.get_weights())


def test_layers_that_differ_only_in_an_exponent_do_not_share_an_engine():
    for exponent in (1, 0.3):
        gate = cirq.PauliInteractionGate(cirq.Z, False, cirq.Y, False, exponent=exponent)
        layer = circuit_layer(gate)
        a, b = cirq.LineQubit.range(2)
        circuit = cirq.Circuit(cirq.rx(2).on(a), cirq.ry(2).on(b), gate.on(a, b))
        expected = cirq.Simulator().simulate_expectation_values(circuit, cirq.X(b))
        np.testing.assert_allclose(layer(np.ones((1, 4)))[0], np.real(expected), atol=1e-5)


def edited(model, path, edit=lambda layers: None, member=None):
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"])
    edit(config["config"]["layers"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "config.json": json.dumps(config), **(member or {})}.items():
            archive.writestr(name, content)
    return path


def double(x):
    return 2 * x


def function(module, name, alias="function"):
    return {"module": module, "class_name": "function", "config": name, "registered_name": alias}


@pytest.mark.parametrize(
    "named",
    [
        function("own_module", "run"),
        function("own_module", "relu"),
        function("builtins", "relu", alias="print"),
        function("keras.utils", "set_random_seed"),
        {"module": "own_module", "class_name": "Dense", "config": {}},
        {"module": "own_module", "class_name": "__typespec__", "spec_name": "run", "config": []},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {}},
        {"module": "keras.layers", "class_name": "TFOpLambda", "config": {"function": "print"}},
    ],
)
def test_a_file_cannot_make_the_loader_import_or_call_anything(named, tmp_path, monkeypatch):
    (tmp_path / "own_module.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    model = model_of(tf.keras.layers.Lambda(double))
    path = edited(model, tmp_path / "m.keras", lambda layers: layers[1]["config"].update(function=named))
    with pytest.raises(ValueError, match="could run code"):
        load_model(path)


def test_lambdas_pickles_and_unsafe_mode_are_refused(tmp_path):
    path = tmp_path / "m.keras"
    with pytest.raises(ValueError, match="a Python lambda could run code"):
        load_model(edited(model_of(tf.keras.layers.Lambda(lambda x: x)), path))
    with pytest.raises(ValueError, match="pickled"):
        load_model(edited(model_of(tf.keras.layers.ReLU()), path, member={"model.weights.npz": b""}))
    with pytest.raises(ValueError, match="always safe"):
        load_model(path, safe_mode=False)


@pytest.mark.parametrize("change", [{"class_name": "DTypePolicy2"}, {"config": {"new_argument": 1}}])
def test_a_file_that_needs_the_other_keras_says_so(change, tmp_path):
    saved, remedy = ("3", "Unset") if IS_KERAS_2 else ("2", "Set")
    metadata = {"metadata.json": json.dumps({"keras_version": f"{saved}.16.0"})}
    model = model_of(tf.keras.layers.ReLU())
    path = edited(model, tmp_path / "m.keras", lambda layers: layers[1].update(change), metadata)
    with pytest.raises(ValueError, match=f"saved by Keras {saved}.*{remedy} TF_USE_LEGACY_KERAS"):
        load_model(path)


def test_an_ordinary_model_loads_with_its_own_objects(tmp_path):
    inputs = tf.keras.Input((2, 2, 1))
    hidden = tf.keras.layers.Conv2D(2, 1, activation=tf.keras.activations.gelu, kernel_regularizer="l2")(
        inputs
    )
    hidden = tf.keras.layers.BatchNormalization()(tf.keras.layers.Dense(2, activation=double)(hidden))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(2)(hidden[:, 0, :, 1] * 2 + 1))
    rate = tf.keras.optimizers.schedules.CosineDecay(0.1, 10)
    metrics = [tf.keras.metrics.AUC(), tf.keras.metrics.categorical_accuracy, "mae"]
    model.compile(tf.keras.optimizers.AdamW(rate), tf.keras.losses.Huber(), metrics=metrics)
    path = edited(model, tmp_path / "m.keras", member={"notes.json": "{}"})
    with pytest.raises(ValueError, match=r"'double'.*custom_objects"):
        load_model(path)
    np.testing.assert_array_equal(load_model(path, custom_objects={"double": double})(X), model(X))
