import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf
from reference import cirq_values

from tfq_qnn import QCNN, load_model
from tfq_qnn.circuits import Amplitude, Encoder, line, qcnn_circuit
from tfq_qnn.engine import TooCostlyError


def samples(layer, count=2, seed=0):
    return np.random.default_rng(seed).random((count, layer.input_size), np.float32)


def assert_matches_cirq(layer, x):
    expected = [cirq_values(layer.to_cirq(row), layer.observables) for row in x]
    np.testing.assert_allclose(layer(x), expected, atol=1e-5)


def gradients(layer, x):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        values = layer(x)
    return values, *tape.gradient(values, [x, layer.trainable_weights[0]])


def test_the_papers_circuit_against_cirq_tfq_and_finite_differences():
    pytest.importorskip("tensorflow_quantum")
    layer = QCNN(seed=0)
    x, weights = samples(layer), layer.get_weights()[0].astype(float)

    def total(weights):
        circuits = [qcnn_circuit(pixels=row, weights=weights) for row in x]
        return np.array([cirq_values(circuit, [cirq.Z(line(16)[-1])]) for circuit in circuits])

    values, of_x, of_weights = gradients(layer, x)
    assert weights.shape == (84,)
    np.testing.assert_allclose(values, total(weights), atol=1e-5)
    for ours, theirs in zip(
        (values, of_x, of_weights), gradients(layer.replace(backend="tfq"), x), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=3e-4)
    step = np.random.default_rng(0).normal(size=84) * 1e-6
    assert np.sum(of_weights * step) * 2 == pytest.approx(
        np.sum(total(weights + step) - total(weights - step)), 1e-3
    )


def own_conv(a, b, p):
    return [cirq.ry(p[0]).on(a), cirq.XX(a, b) ** (p[1] * 0.5), cirq.rx(-p[0]).on(b)]


@pytest.mark.parametrize(
    "options",
    [
        {"qubits": 6, "readouts": 3, "encoder": "dense_angle", "uploads": 2},
        {"qubits": 10, "layout": "tree", "grid": (2, 5), "shared": False},
        {"qubits": 5, "encoder": "amplitude", "conv": "hur7", "pool": "hur", "depth": 2},
        {"qubits": 3, "encoder": "frqi", "conv": own_conv, "pool": "trace"},
    ],
    ids=["ring", "tree", "amplitude", "own block"],
)
def test_variants_match_cirq_and_survive_saving(options, tmp_path):
    layer = QCNN(seed=1, **options)
    x = samples(layer)
    x[1] = 0
    assert_matches_cirq(layer, x)
    tf.keras.Sequential([tf.keras.Input(x.shape[1:]), layer]).save(tmp_path / "model.keras")
    loaded = load_model(tmp_path / "model.keras").layers[0]
    assert loaded.to_cirq(x[0]) == layer.to_cirq(x[0])


def test_amplitude_takes_a_state_vector_and_has_a_finite_gradient_on_black():
    state = cirq.testing.random_superposition(4, random_state=0)
    layer = QCNN(2, encoder=Amplitude(complex_input=True), seed=0)
    model = QCNN(2, encoder="amplitude", seed=0)
    blank = model.to_cirq(np.zeros(4))
    expected = cirq.Simulator().simulate_expectation_values(blank, layer.observables, initial_state=state)
    np.testing.assert_allclose(layer(state[None].astype(np.complex64))[0], np.real(expected), atol=1e-5)
    assert all(np.isfinite(each).all() for each in gradients(model, np.zeros((1, 4), np.float32)))


def test_a_wide_tree_equals_its_blocks_applied_pair_by_pair():
    layer = QCNN(100, "tree", cluster=False, seed=0)
    x = samples(layer, 1)
    # Without a cluster state, subtrees are independent, so one 2x2 density matrix a qubit is exact.
    states = {qubit: np.diag([1, 0]) for qubit in line(100)}
    pending = list(cirq.merge_k_qubit_unitaries(layer.to_cirq(x[0]), k=2).all_operations())
    for position, operation in enumerate(pending):
        matrix = cirq.unitary(operation)
        joint = matrix @ cirq.kron(*(states.pop(qubit) for qubit in operation.qubits)) @ matrix.conj().T
        later = {qubit for each in pending[position + 1 :] for qubit in each.qubits} | {line(100)[-1]}
        (keep,) = [i for i, qubit in enumerate(operation.qubits) if qubit in later]
        states[operation.qubits[keep]] = cirq.partial_trace(joint.reshape(2, 2, 2, 2), [keep])
    assert float(layer(x)[0, 0]) == pytest.approx((np.diag(states[line(100)[-1]]) @ [1, -1]).real, abs=1e-5)


def test_a_1024_qubit_tree_starts_with_a_signal_and_linear_cost():
    layer = QCNN(1024, "tree", grid=(32, 32), seed=0)
    x = np.zeros((2, 1024), np.float32)
    x[1] = samples(layer, 1)
    values, _, of_weights = gradients(layer, x)
    assert abs(values[0, 0] - values[1, 0]) > 0.1
    assert np.linalg.norm(of_weights) > 0.1
    assert layer.plan.multiply_adds < 5 * QCNN(256, "tree").plan.multiply_adds
    assert layer.plan.bytes < 1e9


@pytest.mark.parametrize(("qubits", "qualifier"), [(40, "about"), (784, "over")])
def test_a_wide_ring_is_refused_with_its_estimate(qubits, qualifier):
    layer = QCNN(qubits)
    with pytest.raises(TooCostlyError, match=rf"would need {qualifier} \d.* GB"):
        layer(samples(layer))


def test_a_ring_too_wide_to_simulate_draws_exports_and_saves(tmp_path, monkeypatch):
    monkeypatch.setattr("tfq_qnn.layers.base.FastBackend", lambda *_: pytest.fail("It was simulated."))
    layer = QCNN(64, conv="hur1", pool="hur")
    tf.keras.Sequential([tf.keras.Input((64,)), layer]).save(tmp_path / "model.keras")
    loaded = load_model(tmp_path / "model.keras").layers[0]
    assert "pool 6" in loaded.draw()
    assert len(loaded.to_cirq(np.zeros(64)).all_qubits()) == 64


def test_raw_pixels_as_radians():
    layer = QCNN(4, value_range=None, seed=0)
    x = np.array([[255, 254, 0, 131]], np.float32)
    circuit = qcnn_circuit(4, pixels=x[0].astype(float) / np.pi, weights=layer.get_weights()[0])
    np.testing.assert_allclose(layer(x)[0], cirq_values(circuit, layer.observables), atol=1e-5)


class Squared(Encoder):
    rotates = True

    def __init__(self, gain=1.0):
        self.gain = gain

    def num_qubits(self, shape):
        return shape[0]

    def input_shape(self, qubits):
        return (qubits,)

    def template(self, shape):
        symbols = list(sympy.symbols(f"x:{shape[0]}"))
        return cirq.Circuit(
            cirq.ry(symbol).on(q) for symbol, q in zip(symbols, line(shape[0]), strict=True)
        ), symbols

    def angles(self, pixels, shape, xp):
        return self.gain * pixels * pixels


def test_an_own_encoder_must_be_registered_and_then_saves():
    with pytest.raises(ValueError, match="register_keras_serializable"):
        QCNN(2, encoder=Squared())
    tf.keras.utils.register_keras_serializable("tests")(Squared)
    layer = QCNN(2, encoder=Squared(2.5), seed=0)
    assert_matches_cirq(layer, samples(layer))
    assert QCNN.from_config(layer.get_config()).encoder.gain == 2.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "amplitude", "cluster": True}, "all zeros"),
        ({"encoder": "neqr", "uploads": 2}, "uploads"),
        ({"encoder": "threshold", "value_range": None}, "needs a `value_range`"),
        ({"value_range": (1, 0)}, "low < high"),
        ({"backend": "gpu"}, "'fast', 'tfq'"),
        ({"backend": cirq.Simulator()}, "shots"),
        ({"initializer": "averaging"}, "layout='tree'"),
        ({"initializer": "glorious"}, "Keras initialiser"),
        ({"shots": 0}, "shots"),
        ({"kernel_regularizer": "l2"}, "pass `regularizer`"),
        ({"bias_initializer": "zeros"}, "pass `initializer`"),
        ({"observables": "counts"}, "'probabilities'"),
        ({"observables": cirq.Z(cirq.LineQubit(0))}, "function of the qubits"),
        ({"observables": lambda qubits: 1j * cirq.Z(qubits[0])}, "real coefficients"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        QCNN(4, **options)
