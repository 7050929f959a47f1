"""The layers as Keras citizens. `test_processes.py` runs this file again under Keras 2."""

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf

from tfq_qnn import QCNN, CircuitLayer, Quanv2D, load_model

IS_KERAS_2 = tf.keras.layers.Layer.__module__.startswith("tf_keras")
X = np.random.default_rng(0).random((15, 2, 2, 1), np.float32)
Y = X.mean((1, 2))


def circuit_layer(**options):
    a, b = cirq.NamedQubit("a"), cirq.NamedQubit("b")
    x, t2, t10 = sympy.symbols("x:4"), *sympy.symbols("t2 t10", real=True)
    gates = [
        cirq.rx(x[0] + x[1]).on(a),
        cirq.ry(x[2] * x[3]).on(b),
        cirq.CNOT(a, b) ** t10,
        cirq.rx(t2 + 1).on(b),
    ]
    return CircuitLayer(cirq.Circuit(gates), [cirq.Z(b), cirq.X(b) * cirq.Z(a)], inputs=x, **options)


LAYERS = {
    "qcnn": lambda **options: QCNN(4, seed=0, **options),
    "quanv": lambda **options: Quanv2D(seed=1, **options),
    "circuit": lambda **options: circuit_layer(seed=0, **options),
}
every_layer = pytest.mark.parametrize("make", LAYERS.values(), ids=LAYERS)


def sequential(layer):
    tf.keras.utils.set_random_seed(0)
    model = tf.keras.Sequential(
        [tf.keras.Input((2, 2, 1)), layer, tf.keras.layers.Flatten(), tf.keras.layers.Dense(1)]
    )
    model.compile(tf.keras.optimizers.Adam(0.05), "mse")
    return model


@every_layer
def test_trains_saves_loads_and_trains_on(make, tmp_path):
    model = sequential(make())
    start = model.layers[0].get_weights()[0]
    losses = model.fit(X, Y, batch_size=7, epochs=4, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert not np.allclose(model.layers[0].get_weights()[0], start)
    model.save(tmp_path / "model.keras")
    loaded = load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded.predict(X, batch_size=7, verbose=0), model(X), atol=1e-6)
    for each in (model, loaded):
        each.train_on_batch(X, Y)
    np.testing.assert_allclose(loaded.get_weights()[0], model.get_weights()[0], atol=1e-6)


def test_functional_and_subclassed_models_agree_at_any_batch_size():
    class Subclassed(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.qcnn = LAYERS["qcnn"]()

        def call(self, x):
            return self.qcnn(x)

    inputs = tf.keras.Input((2, 2, 1))
    functional, subclassed = tf.keras.Model(inputs, LAYERS["qcnn"]()(inputs)), Subclassed()
    unknown = tf.function(functional, input_signature=[tf.TensorSpec([None, 2, 2, 1])])
    for count in (1, 7):
        np.testing.assert_allclose(subclassed.predict(X[:count], verbose=0), unknown(X[:count]), atol=1e-6)
    subclassed.compile("sgd", "mse")
    assert np.isfinite(subclassed.fit(X, Y, verbose=0).history["loss"]).all()


@pytest.mark.parametrize(
    ("name", "options"), [("qcnn", {}), ("quanv", {"encoder": "neqr"}), ("circuit", {"shots": 10**8})]
)
def test_saved_model_export(name, options, tmp_path):
    model = sequential(LAYERS[name](**options))
    model.export(str(tmp_path / "export"))
    loaded = tf.saved_model.load(str(tmp_path / "export"))
    np.testing.assert_allclose(loaded.serve(X), model(X), atol=2e-3)


def test_a_frozen_layer_keeps_its_weights():
    model = sequential(LAYERS["quanv"](trainable=False))
    start = model.layers[0].get_weights()[0]
    model.fit(X, Y, verbose=0)
    np.testing.assert_array_equal(model.layers[0].get_weights()[0], start)


def test_half_precision_policies_keep_the_circuit_in_float32():
    np.testing.assert_array_equal(LAYERS["quanv"](dtype="mixed_float16")(X), LAYERS["quanv"]()(X))


@pytest.mark.parametrize("name", ["qcnn", "quanv"])
def test_0_to_255_pixels(name):
    layer, pixels = LAYERS[name](), (X * 255).astype(np.uint8)
    with pytest.raises(ValueError, match=r"got values from \d+ to 2\d\d\. Divide 0-255 pixels by 255"):
        layer(pixels)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"value_range=\(0, 255\)"):
        sequential(layer).predict(pixels, verbose=0)
    if name == "quanv":
        np.testing.assert_allclose(
            layer.replace(value_range=(0, 255))(pixels), layer(pixels / 255), atol=1e-6
        )


@every_layer
def test_nan_raises_or_under_xla_gives_nan(make):
    layer, x = make(), X[:2].copy()
    x[1, 0, 0] = np.nan
    with pytest.raises(ValueError, match="got NaN"):
        layer(x)
    values = tf.function(layer, jit_compile=True)(x).numpy()
    assert np.isnan(values[1]).all()
    np.testing.assert_allclose(values[:1], layer(x[:1]), atol=1e-6)


def test_values_out_of_range_give_nan_under_xla():
    assert np.isnan(tf.function(LAYERS["quanv"](encoder="threshold"), jit_compile=True)(X * 255)).all()


def test_a_wrong_number_of_pixels():
    with pytest.raises(ValueError, match=r"4 values each; got shape \(2, 28, 28\)"):
        LAYERS["qcnn"]()(np.zeros((2, 28, 28)))


def test_weights_are_in_natural_order():
    assert [symbol.name for symbol in LAYERS["circuit"]().symbols] == ["t2", "t10"]


@every_layer
def test_to_pqc(make):
    tfq = pytest.importorskip("tensorflow_quantum")
    layer = make()
    if not IS_KERAS_2:
        with pytest.raises(ValueError, match="TF_USE_LEGACY_KERAS=1"):
            layer.to_pqc()
        return
    pqc = layer.to_pqc()
    assert isinstance(pqc, tfq.layers.PQC)
    np.testing.assert_allclose(pqc(layer.encode(X)), np.reshape(layer(X), (len(X), -1)), atol=1e-5)


@pytest.mark.skipif(not IS_KERAS_2, reason="PQC needs Keras 2")
@pytest.mark.parametrize("is_early", [False, True])
def test_to_pqc_keeps_a_channel_that_is_written_into_the_circuit(is_early):
    pytest.importorskip("tensorflow_quantum")
    qubit, (x, t) = cirq.q(0, 0), sympy.symbols("x t")
    gates = [cirq.rx(x), cirq.rx(t)]
    gates.insert(0 if is_early else 2, cirq.bit_flip(1))
    layer = CircuitLayer(cirq.Circuit(gate.on(qubit) for gate in gates), cirq.Z(qubit), [x], seed=0)
    expected = -np.cos(0.3 + layer.get_weights()[0])
    np.testing.assert_allclose(layer.to_pqc()(layer.encode([[0.3]]))[0], expected, atol=1e-5)


def test_to_pqc_refuses_data_after_a_trained_gate():
    with pytest.raises(ValueError, match="follows or shares a trained gate"):
        Quanv2D(encoder="angle", uploads=2, seed=0).to_pqc()


@every_layer
def test_the_tfq_backend_trains_like_the_fast_one(make, tmp_path):
    pytest.importorskip("tensorflow_quantum")
    fast, tfq = sequential(make()), sequential(make(backend="tfq"))
    tfq.set_weights(fast.get_weights())
    for model in (fast, tfq):
        model.compile(tf.keras.optimizers.SGD(0.02), "mse")
        model.fit(X, Y, batch_size=8, shuffle=False, verbose=0)
    tfq.save(tmp_path / "model.keras")
    np.testing.assert_allclose(load_model(tmp_path / "model.keras")(X), fast(X), atol=2e-4)
