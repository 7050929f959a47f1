import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from tfq_qnn.circuits import cluster_state, controlled, line, states

Q = line(6)


def expected(circuits, qubits=Q):
    return [circuit.final_state_vector(qubit_order=qubits, dtype=complex) for circuit in circuits]


@given(st.integers(0, 1000))
def test_circuits_of_one_shape_and_of_others(seed):
    first, other = (cirq.testing.random_circuit(Q, 8, 0.8, random_state=seed + i) for i in range(2))
    wide = [controlled(cirq.ry(t), Q[2], [Q[5], Q[0], Q[1], Q[3]], [0, 1, 0, 0]) for t in (0.4, 1.1, 2.0)]
    phase = cirq.global_phase_operation(1j)
    circuits = [
        cirq.Circuit(first, gate, cirq.qft(*Q[::-1]), cirq.rx(t)(Q[4]), phase) for t, gate in enumerate(wide)
    ]
    circuits[1:1] = other, cirq.Circuit(), other
    np.testing.assert_allclose(states(circuits, Q, complex), expected(circuits), atol=1e-10)


def test_tfqs_tensor():
    tfq = pytest.importorskip("tensorflow_quantum")
    circuits = [cluster_state(Q) + cirq.rx(t)(qubit) for t in (-2.0, 0.5) for qubit in Q]
    circuits.append(cirq.Circuit(cirq.H(Q[0]), controlled(cirq.ry(1.0), Q[3], Q[:2], [1, 0])))
    result = states(tfq.convert_to_tensor(circuits))
    assert result.dtype == np.complex64
    np.testing.assert_allclose(result, expected(circuits), atol=1e-5)


def test_twenty_qubits():
    qubits = line(20)
    circuits = [cirq.Circuit(cirq.ry(t)(qubits[0]), map(cirq.CNOT, qubits, qubits[1:])) for t in (1, 2)]
    np.testing.assert_allclose(
        states(circuits)[:, [0, -1]], np.transpose([np.cos([0.5, 1]), np.sin([0.5, 1])]), atol=1e-6
    )


def test_qiskits_idle_qubits_count():
    program = QuantumCircuit(2)
    program.x(0)
    np.testing.assert_array_equal(states(program), [[0, 0, 1, 0]])


def test_qiskits_initialize():
    program = QuantumCircuit(3)
    program.x(2)
    program.initialize([0.6, 0.8j, 0, 0], [0, 1])
    np.testing.assert_allclose(states(program)[0], Statevector(program).reverse_qargs().data, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[cirq.Circuit(cirq.X(Q[0]) ** sympy.Symbol("t"))]], "without symbols"),
        ([[cirq.Circuit(cirq.measure(Q[0]))]], "without symbols, measurements"),
        ([[cirq.Circuit(cirq.bit_flip(0.1)(Q[0]))]], "noise"),
        ([[cluster_state(21)]], "1 to 20 qubits"),
        ([[cluster_state(20)] * 513], "at most 512 states"),
        ([[cluster_state(Q)], Q[:2]], "lacks"),
        ([cirq.Circuit(cirq.H(Q[0]), cirq.reset(Q[0]))], "later resets"),
        ([[QuantumCircuit(1), cirq.Circuit(cirq.X(cirq.LineQubit(0)))]], "GridQubit, LineQubit"),
        ([[cluster_state(Q)], 6], "must list the qubits"),
        ([np.eye(2)], "got ndarray"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        states(*arguments)
