"""TensorFlow's graphs, XLA and exports. `test_processes.py` runs this file again under Keras 2."""

import subprocess
import sys

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf

from tfq_qnn import QCNN, CircuitLayer, Quanv2D

IS_KERAS_2 = tf.keras.layers.Layer.__module__.startswith("tf_keras")
X = np.random.default_rng(0).random((5, 2, 2, 1), np.float32)

SERVE = """
import sys
sys.modules["tfq_qnn"] = None
import numpy as np, tensorflow as tf
exported, x = tf.saved_model.load("exported"), np.load("x.npy")
np.save("y.npy", exported.serve(x))
try:
    exported.serve(255 * x)
except tf.errors.InvalidArgumentError as error:
    print(error.message)
"""


def product(**options):
    """Gives cos(t x), with t = 0.7."""
    (t, x), qubit = sympy.symbols("t x"), cirq.q(0)
    layer = CircuitLayer(cirq.Circuit(cirq.rx(t * x).on(qubit)), cirq.Z(qubit), [x], **options)
    layer.build((None, 1))
    layer.set_weights([np.array([0.7])])
    return layer


def model_of(layer, shape=(2, 2, 1), **options):
    model = tf.keras.Sequential([tf.keras.Input(shape), layer])
    model.compile(tf.keras.optimizers.SGD(0.1), "mse", **options)
    return model


def test_a_trained_model_exports_and_runs_without_this_package(tmp_path):
    images, flat = tf.keras.Input((2, 2, 1)), tf.keras.layers.Flatten()
    branches = [
        QCNN(2, encoder="dense_angle", conv="hur1", noise=0.01)(images),
        flat(Quanv2D(encoder="neqr", seed=1)(images)),
        product(shots=10**8)(flat(images)[:, :1]),
    ]
    model = tf.keras.Model(images, tf.keras.layers.Concatenate()(branches))
    model.compile("sgd", "mse")
    model.fit(X, 0 * model.predict(X, verbose=0), verbose=0)
    model.export(str(tmp_path / "exported"))
    np.save(tmp_path / "x.npy", X)
    assert "value_range" in subprocess.check_output([sys.executable, "-c", SERVE], cwd=tmp_path, text=True)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), model(X), atol=1e-3)


def test_a_model_saved_by_tensorflow_itself_keeps_its_gradients(tmp_path):
    model, x = model_of(product(), (1,)), tf.constant([[0.4]])
    model.fit(x, model(x), verbose=0)
    tf.saved_model.save(model, str(tmp_path))
    assert b"PyFunc" not in (tmp_path / "saved_model.pb").read_bytes()
    loaded = tf.saved_model.load(str(tmp_path))
    serve = loaded.signatures["serving_default"]
    with tf.GradientTape() as tape:
        tape.watch(x)
        [value] = serve(x).values()
    assert tape.gradient(value, x).numpy().item() == pytest.approx(-0.7 * np.sin(0.28), abs=1e-6)


def test_a_trace_of_the_native_runtime_is_never_saved(tmp_path):
    module = tf.Module()
    module.layer = product()
    module.serve = tf.function(module.layer.call, input_signature=[tf.TensorSpec([None, 1])])
    module.serve([[0.4]])
    tf.saved_model.save(module, str(tmp_path))
    assert b"PyFunc" not in (tmp_path / "saved_model.pb").read_bytes()
    with pytest.raises(ValueError, match="TFQ_QNN_RUNTIME=graph"):
        tf.saved_model.save(module, str(tmp_path), signatures=module.serve.get_concrete_function())


@pytest.mark.parametrize("options", [{"noise": 0.01}, {"backend": "tfq"}], ids=["noise", "tfq"])
def test_what_needs_python_is_not_exported(options, tmp_path):
    if "backend" in options:
        pytest.importorskip("tensorflow_quantum")
    with pytest.raises(ValueError, match="in Python"):
        model_of(Quanv2D(encoder="neqr", seed=1, **options)).export(str(tmp_path))
    assert not (tmp_path / "saved_model.pb").exists()


def test_a_fit_under_xla_reaches_the_same_weights():
    plain, compiled = Quanv2D(seed=1), Quanv2D(seed=1)
    compiled.supports_jit = True
    for layer, jit_compile in ((plain, False), (compiled, True)):
        model = model_of(layer, jit_compile=jit_compile)
        assert model.jit_compile == jit_compile
        model.fit(X, np.ones((5, 1, 1, 3)), verbose=0)
    assert not np.allclose(plain.get_weights(), Quanv2D(seed=1).get_weights())
    np.testing.assert_allclose(compiled.get_weights(), plain.get_weights(), atol=1e-6)


@pytest.mark.skipif(IS_KERAS_2, reason="a layer cannot decline XLA in Keras 2")
def test_bad_pixels_fail_a_fit_that_asks_for_xla_and_leave_the_weights():
    with pytest.warns(UserWarning, match="jit_compile"):
        model = model_of(Quanv2D(seed=1), jit_compile=True)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Divide 0-255 pixels"):
        model.fit(255 * X, np.ones((5, 1, 1, 3)), verbose=0)
    np.testing.assert_array_equal(model.get_weights(), Quanv2D(seed=1).get_weights())


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_persistent_tape_around_a_function_gives_two_orders_in_the_inputs_and_weights(jit_compile):
    layer, x = product(), tf.constant([[0.4]])
    function = tf.function(layer, jit_compile=jit_compile)
    with tf.GradientTape(persistent=True) as outer:
        outer.watch(x)
        with tf.GradientTape(persistent=True) as inner:
            inner.watch(x)
            value = function(x)
        in_x, in_t = inner.gradient(value, x), inner.gradient(value, layer.weights[0])
    found = [in_x, in_t, outer.gradient(in_x, x), outer.gradient(in_x, layer.weights[0])]
    sine, cosine = np.sin(0.28), np.cos(0.28)
    expected = [-0.7 * sine, -0.4 * sine, -0.49 * cosine, -sine - 0.28 * cosine]
    np.testing.assert_allclose([each.numpy().item() for each in found], expected, atol=1e-6)


def test_forward_mode_is_right_or_raises():
    layer, x = product(), tf.constant([[0.4], [0.9]])
    weights = layer.weights[0] if IS_KERAS_2 else layer.weights[0].value
    with tf.autodiff.ForwardAccumulator(weights, tf.ones(1)) as forward:
        np.testing.assert_allclose(forward.jvp(layer(x)), -x * np.sin(0.7 * x), atol=1e-6)
    with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)), pytest.raises(LookupError, match="forward mode"):
        layer(x)


def test_a_jacobian_in_the_inputs():
    x = tf.constant([[0.4], [0.9]])
    with tf.GradientTape() as tape:
        tape.watch(x)
        values = product()(x)
    np.testing.assert_allclose(tape.batch_jacobian(values, x)[:, 0], -0.7 * np.sin(0.7 * x), atol=1e-6)


def test_an_eager_tape_takes_no_gradient_in_an_input_that_it_does_not_watch(monkeypatch):
    layer = Quanv2D(encoder="threshold", seed=1)
    monkeypatch.delattr("tfq_qnn.layers.bridges.Bridge.black_to_white")
    with tf.GradientTape() as tape:
        values = layer(tf.constant(X))
    assert np.abs(tape.gradient(values, layer.weights[0])).max() > 0.1


def test_a_tensorflow_checkpoint_restores_the_weights(tmp_path):
    first, second = model_of(Quanv2D()), model_of(Quanv2D())
    path = tf.train.Checkpoint(model=first).save(str(tmp_path / "checkpoint"))
    tf.train.Checkpoint(model=second).restore(path).assert_existing_objects_matched()
    np.testing.assert_array_equal(second(X), first(X))
