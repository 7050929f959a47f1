"""Noise, shots, parameter shifts, samplers and export."""

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf
from cirq.contrib.qasm_import import circuit_from_qasm
from qiskit import qasm2, qasm3
from qiskit.quantum_info import Statevector
from reference import cirq_values, finite_differences, random_circuit

from tfq_qnn import QCNN, CircuitLayer, Quanv2D
from tfq_qnn.circuits import FRQI, NEQR, Noise, from_json, observables_to_qiskit, to_cirq_json, to_qasm

DEVICE = Noise(
    [cirq.amplitude_damp(0.03), cirq.phase_damp(0.02)], cirq.depolarize(0.04, n_qubits=2), readout=0.03
)
PATCH = np.array([[0.1, 0.9], [0.65, 0.3]], np.float32).reshape(1, 2, 2, 1)


def outputs(layer, x):
    return np.reshape(layer(x), (len(x), -1))


def expected(layer, x):
    return cirq_values(layer.to_cirq(x[0]), layer.observables)


def value_and_gradients(layer, x, mix=1.0):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        values = layer(x)
        loss = values * mix
    return values, *tape.gradient(loss, [x, layer.trainable_weights[0]])


def bell_layer(**options):
    """Two qubits that always agree, each a fair coin, and a third that is always 1 in the X basis."""
    a, b, c = cirq.LineQubit.range(3)
    x, t = sympy.symbols("x t")
    circuit = cirq.Circuit(cirq.ry(x).on(a), cirq.CNOT(a, b), cirq.H(c), cirq.rx(t).on(c))
    return CircuitLayer(
        circuit, [cirq.Z(a), cirq.Z(b), cirq.X(c), cirq.X(a) * cirq.X(b)], [x], seed=0, **options
    )


def test_zero_noise_is_noiseless():
    zero = Noise(cirq.depolarize(0), cirq.amplitude_damp(0))
    layers = [Quanv2D(seed=1, noise=noise) for noise in (None, 0, zero)]
    for layer in layers[1:]:
        np.testing.assert_allclose(layer(PATCH), layers[0](PATCH), atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"qubits": 256, "layout": "tree"}], ids=["ring", "tree"])
def test_the_noisy_method_is_exact_beyond_the_reach_of_a_density_matrix(options):
    layer = QCNN(seed=0, **options)
    x = np.random.default_rng(0).random((2, layer.input_size), np.float32)
    np.testing.assert_allclose(layer.replace(noise=cirq.depolarize(0))(x), layer(x), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "side"),
    [
        (lambda: QCNN(9, noise=0.002, seed=0), 3),
        (lambda: QCNN(4, "tree", noise=DEVICE, seed=0), 2),
        (lambda: Quanv2D(encoder="threshold", noise=DEVICE, seed=1), 2),
        (lambda: Quanv2D(encoder="angle", noise=0.02, seed=2), 2),
        (lambda: Quanv2D(noise=DEVICE, seed=1), 2),
        (lambda: Quanv2D(1, 4, encoder=FRQI(ancillas=False), noise=0.002, seed=1), 4),
        (lambda: Quanv2D(1, 4, noise=0.002, rotations=10, seed=1), 4),
    ],
    ids=["ring", "tree", "threshold", "angle", "frqi", "frqi 4x4", "frqi 4x4 with ancillas"],
)
def test_noise_matches_the_density_matrix(make, side):
    layer, x = make(), np.random.default_rng(0).random((1, side, side, 1), np.float32)
    np.testing.assert_allclose(outputs(layer, x)[0], expected(layer, x), atol=1e-5)


def test_a_number_depolarises_each_qubit_after_each_gate():
    layer = Quanv2D(seed=1, noise=0.02)
    gates = layer.to_cirq(PATCH[0], noisy=False).all_operations()
    noisy = [[gate, cirq.depolarize(0.02).on_each(gate.qubits)] for gate in gates]
    np.testing.assert_allclose(outputs(layer, PATCH)[0], cirq_values(noisy, layer.observables), atol=1e-5)


def test_readout_error_shrinks_every_basis():
    x = np.array([[1.0]])
    clean, noisy = bell_layer()(x), bell_layer(noise=Noise(readout=0.1))(x)
    np.testing.assert_allclose(noisy, clean * [0.8, 0.8, 0.8, 0.64], atol=1e-6)


def test_noisy_gradients_match_finite_differences():
    layer = Quanv2D(noise=DEVICE, seed=1)
    _, of_x, of_weights = value_and_gradients(layer, PATCH)
    np.testing.assert_allclose(
        of_x, finite_differences(lambda x: expected(layer, x).sum(), PATCH, 2e-3), atol=2e-4
    )

    def total(weights):
        layer.set_weights([weights])
        return expected(layer, PATCH).sum()

    np.testing.assert_allclose(of_weights, finite_differences(total, layer.get_weights()[0], 4e-3), atol=2e-4)


@pytest.mark.parametrize("options", [{}, {"shots": 20_000}, {"backend": "tfq"}], ids=["fast", "shots", "tfq"])
def test_noisy_neqr_converges_to_the_density_matrix(options):
    if "backend" in options:
        pytest.importorskip("tensorflow_quantum")
    noise = Noise(cirq.depolarize(0.05), cirq.amplitude_damp(0.1), readout=0.05)
    layer = Quanv2D(encoder=NEQR(bits=2), noise=noise, trajectories=20_000, seed=1, **options)
    truth = expected(layer, PATCH)
    assert np.abs(truth - outputs(layer.replace(noise=None, shots=None), PATCH)).max() > 0.15
    np.testing.assert_allclose(outputs(layer, PATCH)[0], truth, atol=0.04)


@pytest.mark.parametrize("shots", [3, 1009])
def test_noisy_neqr_takes_exactly_its_shots_from_no_more_than_its_trajectories(shots, monkeypatch):
    counts, draw = [], NEQR.noisy_states
    monkeypatch.setattr(NEQR, "noisy_states", lambda *given: counts.append(given[4]) or draw(*given))
    layer = Quanv2D(encoder=NEQR(bits=1), noise=0.05, shots=shots, seed=1)
    ones = (1 - outputs(layer, PATCH)) * shots / 2
    np.testing.assert_allclose(ones, np.round(ones), atol=1e-3)
    assert sum(counts) == min(shots, 32)


def test_nan_weights_give_nan_with_shots():
    layer = bell_layer(shots=5)
    layer.set_weights([np.array([np.nan])])
    assert np.isnan(layer(np.ones((2, 1)))).all()


def test_shot_error_falls_as_the_square_root():
    x = np.full((4000, 1), np.pi / 3)
    for shots in (10, 1000, 100_000):
        values = bell_layer(shots=shots)(x).numpy()[:, 0]
        assert values.std() * shots**0.5 == pytest.approx(np.sin(np.pi / 3), rel=0.05)
        assert values.mean() == pytest.approx(0.5, abs=0.06 / shots**0.5)


@pytest.mark.parametrize("backend", ["fast", "tfq", cirq.Simulator(seed=0)], ids=["fast", "tfq", "sampler"])
def test_shots_keep_joint_statistics(backend):
    if backend != "fast":
        pytest.importorskip("tensorflow_quantum")
    first, second, third, fourth = bell_layer(shots=5, backend=backend)(np.full((30, 1), np.pi / 2)).numpy().T
    np.testing.assert_array_equal(first, second)
    assert len(set(first)) > 2
    np.testing.assert_allclose([third, fourth], 1)


def test_shots_repeat_by_seed_differ_by_call_and_train():
    x = np.tile(PATCH, (20, 1, 1, 1))
    layers = [Quanv2D(1, seed=1, shots=50) for _ in range(2)]
    first, second = ([call(x).numpy() for _ in range(2)] for call in (layers[0], tf.function(layers[1])))
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(*first)
    exact = layers[0].replace(shots=None)
    np.testing.assert_allclose(
        value_and_gradients(layers[0], x)[2], value_and_gradients(exact, x)[2], atol=1e-5
    )


@pytest.mark.parametrize("noise", [None, 0.02])
def test_shots_on_sixteen_qubits_average_to_the_exact_values(noise):
    layer = Quanv2D(1, 4, encoder="angle", rotations=10, noise=noise, seed=2)
    x = np.random.default_rng(0).random((2, 4, 4, 1), np.float32)
    np.testing.assert_allclose(layer.replace(shots=10**6)(x), layer(x), atol=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_tfq_gradients_agree_with_the_engine_on_controlled_gates(seed):
    pytest.importorskip("tensorflow_quantum")
    operations, observables, inputs, weights = random_circuit(seed + 20, gates=12)
    a, b = cirq.LineQubit.range(2)
    operations += [cirq.ry(weights[0]).on(a).controlled_by(b), (cirq.H(b) ** weights[1]).controlled_by(a)]
    layer = CircuitLayer(cirq.Circuit(operations), observables, inputs, seed=seed)
    x = np.random.default_rng(seed).random((2, 3), np.float32)
    fast = value_and_gradients(layer, x)
    for gradient in ("adjoint", "parameter_shift"):
        found = value_and_gradients(layer.replace(backend="tfq", gradient=gradient), x)
        for ours, theirs, tolerance in zip(fast, found, (5e-5, 5e-3, 5e-3), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=tolerance)


def test_a_sampler_gives_gradients_by_parameter_shift():
    pytest.importorskip("tensorflow_quantum")
    layer = bell_layer(shots=4000, backend=cirq.Simulator(seed=0))
    _, of_x, _ = value_and_gradients(layer, np.array([[1.0]], np.float32), [1, 0, 0, 0])
    assert float(of_x[0, 0]) == pytest.approx(-np.sin(1), abs=0.05)
    assert layer.get_config()["backend"] == "fast"


def random_layer():
    operations, observables, inputs, _ = random_circuit(0, gates=30)
    return CircuitLayer(
        cirq.Circuit(operations), [cirq.Z(cirq.q(0)), observables[0]], inputs, seed=0, backend="tfq"
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: QCNN(4, seed=0),
        lambda: Quanv2D(rotations=12, seed=1),
        lambda: Quanv2D(encoder="neqr", rotations=12, seed=1),
        random_layer,
    ],
    ids=["qcnn", "frqi", "neqr", "circuit"],
)
def test_exports_give_the_layers_outputs(make):
    layer = make()
    x = PATCH.reshape(1, 4)[:, :3] if isinstance(layer, CircuitLayer) else PATCH
    values, circuit = outputs(layer, x)[0], layer.to_cirq(x[0])
    qubits = sorted(circuit.all_qubits())
    assert len(layer.symbols) > 10
    texts = [to_qasm(circuit, layer.observables, version) for version in (2, 3)]
    for program in (layer.to_qiskit(x[0]), qasm2.loads(texts[0]), qasm3.loads(texts[1])):
        state = Statevector(program.remove_final_measurements(inplace=False))
        found = [
            state.expectation_value(each).real for each in observables_to_qiskit(layer.observables, qubits)
        ]
        np.testing.assert_allclose(found, values, atol=1e-5)
    names = {cirq.NamedQubit(f"q_{i}"): qubit for i, qubit in enumerate(qubits)}
    read = (
        circuit_from_qasm(texts[0]).transform_qubits(names),
        from_json(to_cirq_json(circuit, layer.observables)),
    )
    for each in read:
        np.testing.assert_allclose(
            cirq_values(cirq.drop_terminal_measurements(each), layer.observables), values, atol=1e-5
        )


def test_the_estimator_gives_the_whole_output():
    layer, x = Quanv2D(2, padding="same", seed=1), np.random.default_rng(0).random((1, 2, 2, 2), np.float32)
    np.testing.assert_allclose(layer.estimate(x), layer(x), atol=1e-5)
    pytest.importorskip("qiskit_aer")
    noisy = Quanv2D(noise=DEVICE, seed=1)
    np.testing.assert_allclose(noisy.estimate(PATCH, device="aer"), noisy(PATCH), atol=0.06)


def test_drawings_show_trained_angles():
    layer = Quanv2D(seed=0)
    layer.set_weights([np.pi * np.array([[0.125, 0.5, 0.25, 0.75]])])
    assert "0.125" in layer.draw()
    assert "x0" in layer.draw(by="gate")
    assert "x0" not in layer.draw(PATCH[0], by="gate", format="svg")
    assert layer.resources(PATCH[0]).qubits == 3


def test_parameter_shifts_have_the_noise_of_their_shots():
    t, x, qubit = *sympy.symbols("t x"), cirq.q(0)
    circuit = cirq.Circuit(cirq.rx(x).on(qubit), cirq.rx(t).on(qubit))
    layer = CircuitLayer(circuit, cirq.Z(qubit), [x], shots=50, gradient="parameter_shift", seed=0)
    layer.set_weights([np.array([0.25])])
    of_x = value_and_gradients(layer, np.full((4000, 1), 0.5, np.float32))[1].numpy()
    assert of_x.mean() == pytest.approx(-np.sin(0.75), abs=0.005)
    # Half the difference of two means, each of variance cos(0.75)^2 / 50.
    assert of_x.std() == pytest.approx(np.cos(0.75) / 10, rel=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoder": "threshold", "observables": "probabilities"},
        {"encoder": "angle", "noise": DEVICE},
        {"encoder": NEQR(1), "noise": Noise(readout=0.1)},
        {"device": "fake_manila", "observables": lambda qubits: [cirq.X(qubits[2]), cirq.Z(qubits[2])]},
    ],
    ids=["frqi", "threshold", "noise", "noisy neqr", "device"],
)
def test_parameter_shifts_average_to_the_exact_gradients(options):
    if "device" in options:
        pytest.importorskip("qiskit_ibm_runtime")
    exact = Quanv2D(2, rotations=6, seed=1, **options)
    mix = np.random.default_rng(0).normal(size=exact(PATCH).shape)
    shifted = exact.replace(shots=10**7, gradient="parameter_shift")
    first, second, truth = (value_and_gradients(each, PATCH, mix) for each in (shifted, shifted, exact))
    for found, expected in zip(first, truth, strict=True):
        np.testing.assert_allclose(found, expected, atol=0.01)
    assert not np.array_equal(first[2], second[2])


def test_parameter_shifts_train_and_are_saved():
    layer = QCNN(2, shots=100, gradient="parameter_shift", seed=0)
    model, x = tf.keras.Sequential([tf.keras.Input((2,)), layer]), np.zeros((4, 2), np.float32)
    model.compile(tf.keras.optimizers.Adam(0.1), "mse")
    model.fit(x, np.ones(4), epochs=30, verbose=0)
    assert layer.replace(shots=None)(x).numpy().min() > 0.8
    assert QCNN.from_config(layer.get_config()).gradient == "parameter_shift"
