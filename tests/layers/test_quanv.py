import itertools

import cirq
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import cirq_values, finite_differences

from tfq_qnn import QCNN, Quanv1D, Quanv2D
from tfq_qnn.circuits import FRQI, NEQR, Angle, Threshold, layered_ansatz


def images(*shape, seed=0):
    """Random grey levels with some pure black and white."""
    return np.random.default_rng(seed).uniform(-0.2, 1.2, shape).clip(0, 1).astype(np.float32)


def cirq_loop(layer, x):
    """The output, one patch, colour and filter at a time."""
    (height, width), (down, across) = layer.kernel_size, layer.strides
    corners = range(0, x.shape[1] - height + 1, down), range(0, x.shape[2] - width + 1, across)
    values = [
        cirq_values(
            layer.to_cirq(image[row : row + height, column : column + width, colour], number),
            layer.observables,
        )
        for image, row, column in itertools.product(x, *corners)
        for colour, number in itertools.product(range(x.shape[3]), range(layer.filters))
    ]
    return np.reshape(values, (len(x), *map(len, corners), -1))


@pytest.mark.parametrize(
    ("encoder", "kernel", "options"),
    [
        ("frqi", 2, {"filters": 2}),
        ("frqi", 4, {"rotations": 10}),
        ("frqi", 8, {"rotations": 10}),
        (FRQI(ancillas=False, angle="linear"), (2, 4), {"ansatz": layered_ansatz(4, 4)}),
        ("neqr", 2, {}),
        ("neqr", 4, {"rotations": 10}),
        (NEQR(bits=2), 2, {"ansatz": layered_ansatz(4, 4)}),
        (Threshold(0.3), (3, 2), {"rotations": 10}),
        ("angle", (1, 3), {"uploads": 2}),
        ("amplitude", 3, {"rotations": 8}),
    ],
)
def test_equals_a_cirq_loop(encoder, kernel, options):
    layer = Quanv2D(kernel_size=kernel, strides=(1, 2), encoder=encoder, seed=3, **options)
    x = images(
        1, layer.kernel_size[0] + (kernel != 8), layer.kernel_size[1] + 3 * (kernel != 8), 1 + (kernel == 2)
    )
    np.testing.assert_allclose(layer(x), cirq_loop(layer, x), atol=1e-5)


@settings(max_examples=15)
@given(
    size=st.tuples(st.integers(3, 7), st.integers(3, 7)),
    strides=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    padding=st.sampled_from(["valid", "same"]),
)
def test_patches_and_shapes_are_those_of_a_convolution(size, strides, padding):
    layer = Quanv2D(1, (3, 2), strides, padding, "angle", 0, value_range=(-1, 1), seed=0)
    x = images(2, *size, 3) * 2 - 1
    flat = (
        tf.image.extract_patches(x + 1, [1, 3, 2, 1], [1, *strides, 1], [1] * 4, padding.upper()).numpy() - 1
    )
    expected = np.moveaxis(flat.reshape(*flat.shape[:3], 3, 2, 3), 5, 3)
    np.testing.assert_allclose(layer.patches(x), expected, atol=1e-6)
    assert layer.compute_output_shape(x.shape) == (*flat.shape[:3], 18)


@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
def test_strided_patches_pass_gradients_back_to_their_pixels(mode):
    layer = Quanv2D(1, (3, 2), (2, 3), "same", "angle", 0, seed=0)
    x = tf.constant(images(2, 5, 7, 2) * 0.8 + 0.1)

    def value_and_gradient(function, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            values = function(x)
            loss = tf.reduce_sum(values * tf.range(12.0))
        return values, tape.gradient(loss, x)

    def reference(x):
        flat = tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 3, 1], [1] * 4, "SAME")
        return tf.gather(tf.cos(np.pi * flat), np.arange(12).reshape(6, 2).T.ravel(), axis=3)

    run = (
        value_and_gradient if mode == "eager" else tf.function(value_and_gradient, jit_compile=mode == "xla")
    )
    for ours, expected in zip(run(layer, x), value_and_gradient(reference, x), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_images_of_unknown_size_with_same_padding():
    layer = Quanv2D(kernel_size=2, padding="same", seed=3)
    model = tf.keras.Sequential([tf.keras.Input((None, None, 1)), layer])
    run = tf.function(model, input_signature=[tf.TensorSpec([None, None, None, 1])])
    x = images(1, 2, 3, 1)
    np.testing.assert_allclose(
        run(x), cirq_loop(layer, np.pad(x, [(0, 0), (0, 1), (0, 1), (0, 0)])), atol=1e-5
    )


def test_stacked_layers_have_true_gradients():
    first = Quanv2D(encoder="frqi", seed=1, dtype="float64")
    second = Quanv2D(encoder="angle", value_range=(-1, 1), seed=2, dtype="float64")
    x, mix = images(1, 3, 3, 1).astype(float), np.random.default_rng(0).normal(size=12)

    def loss(weights):
        first.set_weights([weights])
        return tf.reduce_sum(second(first(x)) * mix)

    start = first.get_weights()[0]
    with tf.GradientTape() as tape:
        value = loss(start)
    gradient = tape.gradient(value, first.trainable_weights[0])
    assert np.abs(gradient).max() > 0.01
    np.testing.assert_allclose(gradient, finite_differences(loss, start), atol=1e-6)


@pytest.mark.parametrize("encoder", ["threshold", "neqr", "frqi"])
def test_input_gradients(encoder):
    layer = Quanv2D(encoder=encoder, seed=1)
    x = tf.constant([[0.0, 1.0], [0.3, 0.8]], shape=(1, 2, 2, 1))
    with tf.GradientTape() as tape:
        tape.watch(x)
        values = layer(x)
    gradient = tape.gradient(values, x).numpy().ravel()
    assert np.isfinite(gradient).all()
    assert np.abs(gradient).max() > 0.01
    if layer.encoder.discrete:
        for pixel, chosen in enumerate(np.eye(4, dtype=bool).reshape(4, 1, 2, 2, 1)):
            slope = np.sum(
                cirq_loop(layer, np.where(chosen, 1, x)) - cirq_loop(layer, np.where(chosen, 0, x))
            )
            assert gradient[pixel] == pytest.approx(slope, abs=1e-5)


def test_the_random_circuit_is_saved_as_gates():
    layer = Quanv2D(seed=0)
    config = {**layer.get_config(), "seed": 5}
    assert config["ansatz"] == [{"gates": ["RY 2", "RY 2", "RZ 1", "CNOT 2 0", "RZ 2"]}]
    assert Quanv2D.from_config(config).ansatzes[0] == layer.ansatzes[0]
    assert layer.get_weights()[0].shape == (1, 4)


@pytest.mark.parametrize(
    ("encoder", "kernel", "options"),
    [
        ("frqi", 2, {}),
        ("frqi", 4, {}),
        (NEQR(bits=3), 2, {}),
        ("amplitude", 3, {"rotations": 9}),
        ("angle", 2, {"rotations": 9}),
        (Angle("y"), 2, {"uploads": 2}),
        ("threshold", 2, {}),
        ("dense_angle", 2, {}),
        ("amplitude", 2, {"mix_channels": True, "channels": 3, "rotations": 3}),
        ("amplitude", 2, {"mix_channels": True, "channels": 3, "rotations": 10}),
        ("angle", (1, 2), {"mix_channels": True, "channels": 3, "rotations": 2}),
    ],
)
def test_the_default_layout_has_no_dead_weight_and_no_constant_channel(encoder, kernel, options):
    tf.keras.utils.set_random_seed(0)
    layer = Quanv2D(2, kernel, encoder=encoder, **options)
    patches = images(5, *layer.kernel_size, *[3] * layer.mix_channels)
    weights = layer.get_weights()[0]

    def values(weights, patches):
        layer.set_weights([weights])
        return np.array([cirq_values(layer.to_cirq(patch, 1), layer.observables) for patch in patches])

    start = values(weights, patches)
    assert np.ptp(start, axis=0).min() > 1e-4
    for nudge in np.eye(weights.shape[1]):
        assert np.abs(values(weights + nudge, patches[:1]) - start[0]).max() > 1e-4


def test_only_a_seed_draws_a_layout():
    balanced = Quanv2D(3).ansatzes
    assert Quanv2D(3).ansatzes == Quanv2D(3, ansatz="balanced", seed=5).ansatzes == balanced
    assert Quanv2D(3, seed=5).ansatzes != balanced
    assert Quanv2D(3, ansatz="random").ansatzes == Quanv2D(3, seed=0).ansatzes


@pytest.mark.parametrize("channels", [3, 64])
@pytest.mark.parametrize("backend", ["fast", "tfq"])
def test_mixing_uploads_the_channels_in_turn(channels, backend):
    if backend == "tfq":
        pytest.importorskip("tensorflow_quantum")

    def ansatz(qubits, p):
        return cirq.rx(p[0]).on(qubits[0]), cirq.CNOT(*qubits)

    layer = Quanv2D(1, (1, 2), encoder=Angle("y"), ansatz=ansatz, mix_channels=True, backend=backend, seed=0)
    x, qubits = images(1, 1, 2, channels), cirq.LineQubit.range(2)
    values = layer(x)
    circuit = [
        [*(cirq.ry(np.pi * p).on(q) for p, q in zip(pixels, qubits, strict=True)), *ansatz(qubits, [weight])]
        for pixels, weight in zip(x[0, 0].T.tolist(), layer.get_weights()[0][0].tolist(), strict=True)
    ]
    expected = cirq_values(circuit, [cirq.Z(qubit) for qubit in qubits])
    np.testing.assert_allclose(values, expected.reshape(1, 1, 1, 2), atol=1e-4)
    np.testing.assert_allclose(cirq_values(layer.to_cirq(x[0]), layer.observables), expected, atol=1e-5)


@pytest.mark.parametrize(("channels", "backend"), [(3, "fast"), (3, "tfq"), (64, "fast")])
def test_the_amplitude_encoder_joins_the_channels(channels, backend):
    if backend == "tfq":
        pytest.importorskip("tensorflow_quantum")
    layer = Quanv2D(1, (1, 2), encoder="amplitude", mix_channels=True, backend=backend)
    x = images(1, 1, 3, channels)
    values, patches = layer(x), layer.patches(x)
    assert values.shape == (1, 1, 2, 1)
    np.testing.assert_array_equal(patches[0, 0, 1], x[0, :, 1:])
    qubits = cirq.GridQubit.rect(1, (2 * channels - 1).bit_length())
    state = np.pad(x[0, 0, 1:].T.ravel(), (0, 2 ** len(qubits) - 2 * channels))
    circuit = cirq.Circuit(layer.ansatzes[0].on(layer.get_weights()[0][0].tolist()))
    expected = cirq.Simulator().simulate_expectation_values(
        circuit, cirq.Z(qubits[-1]), qubit_order=qubits, initial_state=state / np.linalg.norm(state)
    )
    np.testing.assert_allclose(values[0, 0, 1], np.real(expected), atol=1e-4)
    exported = cirq_values(layer.to_cirq(patches[0, 0, 1]), layer.observables)
    np.testing.assert_allclose(exported, np.real(expected), atol=1e-4)


def test_mixing_refuses_what_it_cannot_read():
    for encoder in ("frqi", "neqr"):
        with pytest.raises(ValueError, match=r"single channel.*'angle'.*'amplitude'"):
            Quanv2D(encoder=encoder, mix_channels=True)
    layer = Quanv2D(encoder="angle", mix_channels=True, channels=3)
    with pytest.raises(ValueError, match="mix 3 channels; got 2"):
        layer(images(1, 2, 2, 2))
    with pytest.raises(ValueError, match=r"shape \(2, 2, 3\)"):
        layer.to_cirq(images(3, 2, 2))
    with pytest.raises(ValueError, match="pass `channels`"):
        Quanv2D(encoder="angle", mix_channels=True).draw()


@pytest.mark.parametrize("padding", ["valid", "same", "causal"])
def test_signals_are_cut_as_by_conv1d(padding):
    layer, x = Quanv1D(1, 3, 2, padding, "angle", 0), images(2, 8, 2)
    picker = tf.keras.layers.Conv1D(6, 3, 2, padding, use_bias=False)
    picker.build(x.shape)
    picker.set_weights([np.eye(6).reshape(2, 3, 6).swapaxes(0, 1)])
    np.testing.assert_allclose(layer(x), np.cos(np.pi * picker(x)), atol=1e-5)


def test_rz_encodes_only_after_a_cluster_state():
    with pytest.raises(ValueError, match="cluster state"):
        Quanv2D(encoder=Angle("z"))
    circuit = QCNN(2, encoder=Angle(axis="Z")).to_cirq([0.5, 0])
    first = next(op for op in circuit.all_operations() if isinstance(op.gate, cirq.Rz))
    np.testing.assert_allclose(cirq.unitary(first), cirq.unitary(cirq.rz(np.pi / 2)), atol=1e-6)


def test_a_stacked_layer_is_told_its_range():
    with pytest.raises(ValueError, match=r"value_range=\(-1, 1\)"):
        Quanv2D(seed=0)(-images(1, 2, 2, 1))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((1, 5, 5), r"images\[..., None\]"),
        ((1, 1, 5, 1), "smaller than"),
        ((10**5, 128, 128, 3), "smaller batches"),
    ],
)
def test_bad_shapes(shape, message):
    with pytest.raises(ValueError, match=message):
        Quanv2D(seed=0).compute_output_shape(shape)


def test_the_size_limit_holds_for_a_batch_of_unknown_size(monkeypatch):
    monkeypatch.setattr("tfq_qnn.layers.quanv.MAX_VALUES_A_CALL", 2 * 16 * 4)
    run = tf.function(Quanv2D(seed=0), input_signature=[tf.TensorSpec([None, 5, 5, 1])])
    assert run(images(2, 5, 5, 1)).shape == (2, 4, 4, 3)
    with pytest.raises(tf.errors.InvalidArgumentError, match="smaller batches"):
        run(images(3, 5, 5, 1))


@pytest.mark.parametrize("options", [{}, {"mix_channels": True, "channels": 1}])
def test_the_default_filter_refuses_a_single_amplitude(options):
    with pytest.raises(ValueError, match="every output would be constant"):
        Quanv2D(kernel_size=1, encoder="amplitude", **options)
