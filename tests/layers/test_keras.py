"""The layers as Keras citizens. `test_processes.py` runs this file again under Keras 2."""

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf

from tfq_qnn import QCNN, CircuitLayer, Quanv1D, Quanv2D, load_model
from tfq_qnn.circuits import Amplitude
from tfq_qnn.layers import Resize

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


@pytest.mark.skipif(IS_KERAS_2, reason="Keras 2 never turns XLA on by itself")
def test_bad_pixels_fail_a_fit_where_keras_sees_a_gpu(monkeypatch):
    gpu = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    with monkeypatch.context() as patch:
        patch.setattr(tf.config, "list_physical_devices", lambda kind=None: [gpu])
        assert sequential(tf.keras.layers.Identity()).jit_compile
        model = sequential(LAYERS["qcnn"]())
    with pytest.raises(tf.errors.InvalidArgumentError, match="Divide 0-255 pixels"):
        model.fit(X * 255, Y, verbose=0)


def test_signed_amplitudes_are_not_told_to_shift():
    with pytest.raises(ValueError, match="signed amplitudes pass value_range=None") as error:
        QCNN(2, encoder="amplitude")(-X)
    assert "(-1, 1)" not in str(error.value)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (LAYERS["circuit"], "shots"),
        (LAYERS["qcnn"], "value_range"),
        (Quanv2D, "strides"),
        (lambda: Resize(2), "size"),
    ],
)
def test_a_setting_cannot_drift_from_what_runs(make, name):
    layer = make()
    config = layer.get_config()
    with pytest.raises(AttributeError, match=f"`{name}` of a .* is read-only"):
        setattr(layer, name, 5)
    assert layer.get_config() == config


@pytest.mark.parametrize("seed", [None, 3])
def test_a_clone_draws_new_weights_unless_seeded(seed):
    model = sequential(Quanv2D(seed=seed))
    first, second = model.layers[0], tf.keras.models.clone_model(model).layers[0]
    assert first.ansatzes == second.ansatzes
    assert np.array_equal(first.get_weights(), second.get_weights()) == (seed is not None)


@every_layer
def test_initializer_regularizers_and_constraint_act_and_are_saved(make, tmp_path):
    layer = make(
        initializer=tf.keras.initializers.Constant(-0.5),
        regularizer=tf.keras.regularizers.L2(0.1),
        constraint="non_neg",
        activity_regularizer=tf.keras.regularizers.L1(0.2),
    )
    sequential(layer).save(tmp_path / "model.keras")
    model, x = load_model(tmp_path / "model.keras"), X[:1]
    penalty = 0.1 * 0.25 * len(layer.symbols) + 0.2 * np.abs(layer(x)).sum()
    assert model.train_on_batch(x, model(x).numpy()) == pytest.approx(penalty, abs=1e-5)
    np.testing.assert_array_equal(model.get_weights()[0], 0)
    np.testing.assert_array_equal(tf.keras.models.clone_model(model).get_weights()[0], -0.5)


def test_the_seed_reaches_an_initializer_given_by_name():
    first, again, other = (Quanv2D(initializer="he_normal", seed=seed).get_weights() for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("dtype", ["complex64", None], ids=["with Input", "without"])
@pytest.mark.parametrize("encoder", ["state", Amplitude(complex_input=True)], ids=["state", "amplitude"])
def test_complex_states_in_a_sequential_train_and_save(encoder, dtype, tmp_path):
    layer, states = QCNN(2, encoder=encoder, seed=0), np.array([[1, 1j, 0, 0], [0, 1, 1, 0]]) / np.sqrt(2)
    expected = layer(states)
    model = tf.keras.Sequential([tf.keras.Input((4,), dtype=dtype), layer] if dtype else [layer])
    np.testing.assert_allclose(model(states), expected, atol=1e-6)
    model.compile(tf.keras.optimizers.Adam(0.02), "mse")
    losses = model.fit(states, np.array([[1.0], [-1.0]]), epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    model.save(tmp_path / "model.keras")
    loaded = load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded.predict(states, verbose=0), layer(states), atol=1e-6)
    np.testing.assert_allclose(model(states[1:].real), layer(states[1:]), atol=1e-6)


@pytest.mark.parametrize("encoder", ["state", Amplitude(complex_input=True)], ids=["state", "amplitude"])
def test_a_real_input_takes_real_states_and_refuses_complex_ones(encoder):
    layer, states = QCNN(2, encoder=encoder, seed=0), np.array([[1, 1j, 0, 0], [0, 1, 1, 0]]) / np.sqrt(2)
    inputs = tf.keras.Input((4,))
    model = tf.keras.Model(inputs, layer(inputs))
    np.testing.assert_allclose(model.predict(states[1:].real, verbose=0), layer(states[1:]), atol=1e-6)
    with pytest.raises(tf.errors.InvalidArgumentError, match="dtype='complex64'"):
        model.predict(states, verbose=0)


@pytest.mark.parametrize("make", [Quanv1D, Quanv2D])
def test_mixed_channels_train_and_save(make, tmp_path):
    x = np.random.default_rng(0).random((4, 2, 2, 2)[make is Quanv1D :], np.float32)
    layer = make(kernel_size=2 if make is Quanv1D else 1, encoder="angle", rotations=2, mix_channels=True)
    model = tf.keras.Sequential([tf.keras.Input(x.shape[1:]), layer])
    model.compile(tf.keras.optimizers.Adam(0.05), "mse")
    losses = model.fit(x, np.zeros(model(x).shape), epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(load_model(tmp_path / "model.keras")(x), model(x), atol=1e-6)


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
    pytest.importorskip("tensorflow_quantum")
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
