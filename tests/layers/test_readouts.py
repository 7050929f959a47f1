"""Own observables, joint probabilities, and states as input."""

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf
from reference import cirq_values, finite_differences

from tfq_qnn import QCNN, CircuitLayer, Quanv2D, load_model
from tfq_qnn.circuits import Amplitude, Noise
from tfq_qnn.layers import Readout

X = np.random.default_rng(0).random((2, 2, 2, 1), np.float32)
A, B = cirq.NamedQubit("a"), cirq.NamedQubit("b")
STATES = np.array([cirq.testing.random_superposition(4, random_state=seed) for seed in range(2)])
T = sympy.Symbol("t")
MODEL = cirq.Circuit(cirq.rx(T).on(B), cirq.CNOT(B, A), cirq.ry(0.4).on(A))


def joint(circuit, qubits, **options):
    """The outcomes' probabilities, from Cirq's density matrix."""
    order = sorted(circuit.all_qubits())
    result = cirq.DensityMatrixSimulator(dtype=np.complex128).simulate(circuit, qubit_order=order, **options)
    chances = np.diag(result.final_density_matrix).real.reshape([2] * len(order))
    return np.einsum(chances, range(len(order)), [order.index(qubit) for qubit in qubits]).ravel()


def reloaded(layer, x, path):
    tf.keras.Sequential([tf.keras.Input(x.shape[1:]), layer]).save(path / "model.keras")
    return load_model(path / "model.keras").layers[0]


def test_own_observables_get_the_qubits_that_are_read(tmp_path):
    layer = QCNN(
        4, "tree", readouts=2, observables=lambda q: [cirq.X(q[0]) * cirq.Y(q[1]), 2 * cirq.Z(q[1]) + 1]
    )
    a, b = cirq.q(0, 1), cirq.q(0, 3)
    expected = [cirq_values(layer.to_cirq(x), [cirq.X(a) * cirq.Y(b), 2 * cirq.Z(b) + 1]) for x in X]
    np.testing.assert_allclose(reloaded(layer, X, tmp_path)(X), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-5),
        ({"noise": Noise(cirq.amplitude_damp(0.05), readout=0.1)}, 1e-5),
        ({"shots": 10**6}, 3e-3),
        ({"backend": "tfq"}, 1e-4),
        ({"backend": "tfq", "shots": 20_000}, 0.02),
    ],
    ids=["exact", "noise", "shots", "tfq", "tfq shots"],
)
def test_probabilities_match_cirq(options, tolerance, tmp_path):
    if "backend" in options:
        pytest.importorskip("tensorflow_quantum")
    layer = Quanv2D(2, encoder="dense_angle", observables="probabilities", seed=1, **options)
    qubits = cirq.GridQubit.rect(1, 2)
    expected = [np.concatenate([joint(layer.to_cirq(x, number), qubits) for number in (0, 1)]) for x in X]
    values = reloaded(layer, X, tmp_path)(X).numpy()
    np.testing.assert_allclose(values[:, 0, 0], expected, atol=tolerance)
    assert values.min() >= 0
    np.testing.assert_allclose(values.reshape(-1, 4).sum(1), 1, atol=1e-4)


def test_probabilities_export_as_projectors_and_run_on_the_estimator():
    layer = QCNN(4, "tree", readouts=2, observables="probabilities", initializer="uniform", seed=0)
    expected = joint(layer.to_cirq(X[0]), [cirq.q(0, 1), cirq.q(0, 3)])
    np.testing.assert_allclose(cirq_values(layer.to_cirq(X[0]), layer.observables), expected, atol=1e-6)
    np.testing.assert_allclose(layer.estimate(X[:1])[0], expected, atol=1e-5)


def test_a_readout_of_probabilities_starts_by_renormalising_those_of_its_classes():
    readout = Readout(["a", "b", "c"], from_probabilities=True)
    copy = Readout.from_config(readout.get_config())
    np.testing.assert_allclose(copy(np.array([[0.1, 0.4, 0.0, 0.5]])), [[0.2, 0.8, 0]], atol=1e-5)
    with pytest.raises(ValueError, match="readouts=2"):
        Readout(["a", "b", "c"], from_probabilities=True)(np.ones((1, 2)))


@pytest.mark.parametrize("options", [{}, {"noise": 0.05}, {"backend": "tfq"}], ids=["exact", "noise", "tfq"])
def test_a_circuit_starts_from_the_given_state_and_only_its_own_gates_are_noisy(options):
    if "backend" in options:
        pytest.importorskip("tensorflow_quantum")
    layer = CircuitLayer(MODEL, "probabilities", encoder="state", seed=0, **options)

    def expected(weights):
        gates = cirq.resolve_parameters(MODEL, {T: weights[0]}).all_operations()
        noise = cirq.depolarize(options.get("noise", 0))
        circuit = cirq.Circuit([gate, noise.on_each(gate.qubits)] for gate in gates)
        return np.array([joint(circuit, [A, B], initial_state=state) for state in STATES])

    weights = layer.get_weights()[0].astype(float)
    with tf.GradientTape() as tape:
        values = layer(STATES)
        loss = values[0, 1]
    np.testing.assert_allclose(values, expected(weights), atol=1e-5)
    slope = finite_differences(lambda weights: expected(weights)[0, 1], weights)
    np.testing.assert_allclose(tape.gradient(loss, layer.trainable_weights[0]), slope, atol=1e-3)
    np.testing.assert_allclose(joint(layer.to_cirq(STATES[0]), [A, B]), values[0], atol=1e-5)


def test_twenty_qubits_need_no_preparation_circuit(monkeypatch):
    monkeypatch.setattr(Amplitude, "template", lambda *_: pytest.fail("A preparation was built."))
    qubits = cirq.LineQubit.range(20)
    circuit = cirq.Circuit(cirq.I.on_each(qubits), cirq.ry(T).on(qubits[0]))
    layer = CircuitLayer(circuit, cirq.Z(qubits[0]), encoder="state", seed=0)
    state = np.full((1, 2**20), 2.0**-10, np.float32)
    np.testing.assert_allclose(layer(state)[0], -np.sin(layer.get_weights()[0]), atol=1e-4)
    assert QCNN(20, "tree", encoder="state", initializer="uniform").input_size == 2**20
    with pytest.raises(ValueError, match="from 1 to 20"):
        QCNN(21, encoder="state")


def test_a_qcnn_on_states_draws_and_matches_cirq():
    layer = QCNN(2, encoder="state", seed=0)
    blank = layer.to_cirq([1, 0, 0, 0])
    expected = cirq.Simulator().simulate_expectation_values(blank, layer.observables, initial_state=STATES[0])
    np.testing.assert_allclose(layer(STATES)[0], np.real(expected), atol=1e-5)
    assert "conv 1" in layer.draw()


@pytest.mark.parametrize(
    ("states", "message"),
    [
        (STATES * 1.01, "norm 1.01"),
        (np.zeros((1, 4)), "norm 0"),
        (np.eye(8), "4 values"),
        (STATES * np.nan, "NaN"),
    ],
)
def test_bad_states_are_refused(states, message):
    with pytest.raises(ValueError, match=message):
        QCNN(2, encoder="state", seed=0)(states)


def test_states_go_only_where_they_make_sense():
    with pytest.raises(ValueError, match="leave out `inputs`"):
        CircuitLayer(MODEL, cirq.Z(A), [T], encoder="state")
    with pytest.raises(ValueError, match="states need a QCNN"):
        Quanv2D(encoder="state")
    with pytest.raises(ValueError, match="encoder='state'"):
        QCNN(4)(STATES)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({}, 1e-5), ({"backend": "tfq"}, 1e-3), ({"backend": "tfq", "shots": 20_000}, 0.03)],
    ids=["fast", "tfq", "tfq shots"],
)
def test_a_measurement_steers_a_gate_after_its_qubit_has_changed(options, tolerance, tmp_path):
    if options:
        pytest.importorskip("tensorflow_quantum")
    gates = cirq.ry(T).on(A), cirq.measure(A, key="m"), cirq.H(A), cirq.X(B).with_classical_controls("m")
    layer = CircuitLayer(cirq.Circuit(gates), [cirq.Z(B), cirq.Z(A)], encoder="state", seed=0, **options)
    state = np.array([[0, 0, 1, 0]], np.float32)
    layer, (angle,) = reloaded(layer, state, tmp_path), layer.get_weights()[0]
    with tf.GradientTape() as tape:
        values = layer(state)
    np.testing.assert_allclose(values[0], [-np.cos(angle), 0], atol=tolerance)
    np.testing.assert_allclose(
        tape.gradient(values, layer.trainable_weights[0]), np.sin(angle), atol=tolerance
    )
