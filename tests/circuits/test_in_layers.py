"""Users' circuits through the layers, before and after saving."""

import json
import zipfile

import cirq
import numpy as np
import pytest
import sympy
import tensorflow as tf
from gate_zoo import GATES
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Statevector
from reference import branching_values, cirq_values

from tfq_qnn import QCNN, CircuitLayer, Quanv1D, load_model
from tfq_qnn.circuits import Conv, Encoder, Layout, Pool, line, states, to_qasm
from tfq_qnn.cli import main

A, B, C, D = QUBITS = line(4)
S, T = sympy.symbols("s t")


@tf.keras.utils.register_keras_serializable(package="tests")
class Voting(Encoder):
    def num_qubits(self, shape):
        return 3

    def input_shape(self, qubits):
        return (2,)

    def template(self, shape):
        return cirq.Circuit(cirq.ry(sympy.exp(S * T))(A), cirq.rx(S + 1)(B), cirq.TOFFOLI(A, B, C)), [S, T]

    def angles(self, pixels, shape, xp):
        return pixels


def saved(layer, shape, path):
    tf.keras.Sequential([tf.keras.Input(shape), layer]).save(path)
    return path


def test_an_angle_of_functions_has_its_value_and_gradient(tmp_path):
    circuit = cirq.Circuit(cirq.ry(2 * sympy.asin(T / sympy.sqrt(S**2 + T**2)))(A))
    model = load_model(saved(CircuitLayer(circuit, cirq.Z(A), inputs=[S, T]), (2,), tmp_path / "m.keras"))
    point = tf.constant([[3.0, 4.0]])
    with tf.GradientTape() as tape:
        tape.watch(point)
        value = model(point)
    np.testing.assert_allclose(value, [[-0.28]], atol=1e-6)
    np.testing.assert_allclose(tape.gradient(value, point), [[0.3072, -0.2304]], atol=1e-5)


def test_gates_that_cirq_saves_or_binds_wrongly(tmp_path):
    def build(s, t):
        names = (
            "PauliInteraction",
            "PhasedISwap",
            "PhasedFSim",
            "QuantumFourierTransform",
            "user's decomposition",
        )
        gates = [GATES[name](s, t) for name in names]
        controlled = [gate.on(*QUBITS[: cirq.num_qubits(gate)]).controlled_by(D) for gate in gates]
        return cirq.Circuit(cirq.ry(1.0).on_each(QUBITS), controlled)

    observables = [cirq.X(D), cirq.Y(D) * cirq.Z(A), cirq.X(B)]
    point = np.array([0.3, 0.8])
    expected = cirq_values(build(*point), observables)
    layer = CircuitLayer(build(S, T), observables, inputs=[S, T])
    model = load_model(saved(layer, (2,), tmp_path / "m.keras"))
    np.testing.assert_allclose(model(point[None])[0], expected, atol=1e-5)
    np.testing.assert_allclose(cirq_values(layer.to_cirq(point), observables), expected, atol=1e-6)


def test_a_model_file_runs_no_code(tmp_path):
    layer = CircuitLayer(cirq.Circuit(cirq.rx(S)(A)), cirq.Z(A), inputs=[S])
    marker, text = tmp_path / "ran", layer.get_config()["circuit"]
    hidden = json.dumps({"cirq_type": "sympy.Not", "args": [f"open({str(marker)!r}, 'w')"]})
    before, after = (json.dumps(each).encode() for each in (text, f'{{"moments": {hidden}, {text[1:]}'))
    with (
        zipfile.ZipFile(saved(layer, (1,), tmp_path / "m.keras")) as source,
        zipfile.ZipFile(tmp_path / "changed.keras", "w") as changed,
    ):
        for name in source.namelist():
            changed.writestr(name, source.read(name).replace(before, after))
    with pytest.raises((ValueError, TypeError), match="text is not allowed"):
        load_model(tmp_path / "changed.keras")
    assert not marker.exists()


def test_a_users_layout_runs_saves_draws_and_exports(tmp_path):
    program = QuantumCircuit(3)
    program.rzx(Parameter("t"), 0, 2)
    program.ry(Parameter("u"), 1)
    steps = [Conv([(0, 1, 2), (3, 2, 1)], program), Pool([(0, 3, 2)], "measure"), Conv([(1, 2)])]
    layer = QCNN(layout=Layout(4, steps, readout=[1, {1: "Z", 2: "X"}]), conv="hur1", seed=0)
    x = np.array([0.1, 0.9, 0.4, 0.7])
    circuit = layer.to_cirq(x)
    expected = branching_values(circuit.all_operations(), [cirq.Z(B), cirq.Z(B) * cirq.X(C)], QUBITS)
    model = load_model(saved(layer, (4,), tmp_path / "m.keras"))
    np.testing.assert_allclose(model(x[None])[0], expected, atol=1e-5)
    np.testing.assert_allclose(layer.estimate(x[None])[0], expected, atol=1e-5)
    assert model.layers[0].layout == layer.layout
    assert "if m1" in layer.draw(x)
    assert "if (m_3 == 1)" in to_qasm(circuit, layer.observables)


def test_congs_exact_layer_recognises_the_cluster_state():
    spins = line(9)
    cluster = cirq.Circuit(cirq.H.on_each(spins), map(cirq.CZ, spins, spins[1:]))
    samples = states([cluster, cluster + cirq.X(spins[4]), cluster + cirq.Z(spins[4])])
    np.testing.assert_allclose(QCNN(9, "cong_exact", "state")(samples), [[1], [1], [-1]], atol=1e-5)


def test_a_tree_that_measures_starts_by_averaging():
    layer = QCNN(2, "tree", cluster=False, pool="measure", seed=0)
    np.testing.assert_allclose(layer(np.array([[0.0, 0], [0, 1], [1, 1]]))[:, 0], [1, 0, -1], atol=0.2)


def test_a_block_file_runs_no_code(tmp_path, capsys):
    marker, path = tmp_path / "ran", tmp_path / "block.json"
    hidden = json.dumps({"cirq_type": "sympy.Not", "args": [f"open({str(marker)!r}, 'w')"]})
    path.write_text(f'{{"moments": {hidden}, {cirq.to_json(cirq.Circuit(cirq.CZ(A, B) ** S))[1:]}')
    assert main(["qcnn", "--qubits", "4", "--conv", str(path), "--out", str(tmp_path / "run")])
    assert "text is not allowed" in capsys.readouterr().err
    assert not marker.exists()


@pytest.mark.parametrize("backend", ["fast", "tfq"])
def test_an_own_encoder_may_use_any_gate_and_angle(backend):
    if backend == "tfq":
        pytest.importorskip("tensorflow_quantum")
    layer, x = (
        QCNN(3, encoder=Voting(), cluster=False, conv="hur1", backend=backend, seed=0),
        np.array([0.3, 0.8]),
    )
    np.testing.assert_allclose(layer(x[None])[0], cirq_values(layer.to_cirq(x), layer.observables), atol=1e-4)


def test_a_qiskit_circuit_is_a_quanvolutions_ansatz(tmp_path):
    program, pixels = QuantumCircuit(3), np.array([0.2, 0.5, 0.9])
    program.ry(Parameter("b"), 2)
    program.crx(Parameter("a"), 2, 0)
    layer = Quanv1D(kernel_size=3, encoder="angle", ansatz=program)
    layer.set_weights([np.array([[0.7, 1.9]])])
    encoded = QuantumCircuit(3)
    for qubit, pixel in enumerate(pixels):
        encoded.rx(np.pi * pixel, qubit)
    state = Statevector(encoded.compose(program.assign_parameters({"b": 0.7, "a": 1.9})))
    model = load_model(saved(layer, (3, 1), tmp_path / "model.keras"))
    expected = [state.probabilities([qubit]) @ [1, -1] for qubit in range(3)]
    np.testing.assert_allclose(np.ravel(model(pixels.reshape(1, 3, 1))), expected, atol=1e-5)
    with pytest.raises(ValueError, match="encoder's 2 qubits"):
        Quanv1D(kernel_size=2, encoder="angle", ansatz=program)


def test_a_model_of_states_exports_alone():
    layer, state = QCNN(3, encoder="state", seed=0), cirq.testing.random_superposition(8, random_state=0)
    after = cirq.unitary(layer.to_cirq()) @ state
    np.testing.assert_allclose(layer(state[None]), [[np.abs(after) ** 2 @ ([1, -1] * 4)]], atol=1e-5)
    assert layer.resources().gates == layer.to_qiskit().size()
    assert "measure" in layer.to_qasm()
    with pytest.raises(ValueError, match="Pass one sample"):
        QCNN(3).to_qasm()
