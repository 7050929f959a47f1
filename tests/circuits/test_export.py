import cirq
import numpy as np
import pytest
import sympy
from cirq.contrib.qasm_import import circuit_from_qasm
from common_cases import OBSERVABLES, Q, bound_circuits
from hypothesis import given
from hypothesis import strategies as st
from qiskit import qasm2, qasm3
from qiskit.quantum_info import DensityMatrix, Operator, Statevector

from tfq_qnn.circuits import (
    as_noise,
    elementary,
    from_json,
    observables_to_qiskit,
    to_cirq_json,
    to_qasm,
    to_qiskit,
)

RANDOM = np.random.default_rng(0)
QCNN, FILTERS = bound_circuits(RANDOM)


def exact(circuit, observables=OBSERVABLES):
    return np.real(
        cirq.DensityMatrixSimulator(dtype=np.complex128).simulate_expectation_values(
            circuit, observables, qubit_order=Q
        )
    )


def assert_converts(circuit):
    expected = circuit.unitary(Q)
    np.testing.assert_allclose(Operator(to_qiskit(circuit, Q).reverse_bits()).data, expected, atol=1e-8)
    simple = elementary(circuit)
    cirq.testing.assert_allclose_up_to_global_phase(simple.unitary(Q), expected, atol=1e-7)
    assert all(len(op.qubits) == 1 or op.gate in (cirq.CNOT, cirq.CZ) for op in simple.all_operations())


@given(st.integers(0, 1000))
def test_random_circuits_keep_their_unitary(seed):
    assert_converts(cirq.testing.random_circuit(Q, 4, 0.8, random_state=seed))


def test_channels_and_observables_keep_their_qubits():
    lopsided = cirq.asymmetric_depolarize(error_probabilities={"II": 0.7, "XZ": 0.3})
    circuit = cirq.Circuit(as_noise(cirq.amplitude_damp(0.02)).apply(FILTERS[0]), lopsided(Q[3], Q[0]))
    state = DensityMatrix(to_qiskit(circuit))
    values = [state.expectation_value(each) for each in observables_to_qiskit(OBSERVABLES, Q)]
    np.testing.assert_allclose(values, exact(circuit), atol=1e-8)


def from_qiskit(program):
    measured = [program.find_bit(step.qubits[0]).index for step in program.data if step.name == "measure"]
    return measured, Statevector(program.remove_final_measurements(inplace=False)).reverse_qargs().data


def from_cirq(circuit):
    qubits = sorted(circuit.all_qubits())
    measured = [
        qubits.index(q) for op in circuit.all_operations() if cirq.is_measurement(op) for q in op.qubits
    ]
    return sorted(measured), circuit.final_state_vector(ignore_terminal_measurements=True)


@pytest.mark.parametrize("circuit", [QCNN, *FILTERS], ids=["qcnn", "frqi", "neqr"])
@pytest.mark.parametrize(
    "round_trip",
    [
        lambda circuit: from_qiskit(qasm2.loads(to_qasm(circuit, OBSERVABLES), strict=True)),
        lambda circuit: from_qiskit(qasm3.loads(to_qasm(circuit, OBSERVABLES, version=3))),
        lambda circuit: from_cirq(circuit_from_qasm(to_qasm(circuit, OBSERVABLES))),
        lambda circuit: from_cirq(cirq.read_json(json_text=to_cirq_json(circuit, OBSERVABLES))),
    ],
    ids=["qasm2", "qasm3", "cirq_qasm", "json"],
)
def test_exports_read_back_give_the_expectations(circuit, round_trip):
    measured, state = round_trip(circuit)
    assert measured == [0, 2, 3]
    z = 1 - 2 * np.indices((2,) * 4).reshape(4, -1)
    values = np.array([z[3], z[0] * z[2], 0.5 * z[2] - z[0] + 2]) @ np.abs(state) ** 2
    np.testing.assert_allclose(values, exact(circuit), atol=1e-10)


def test_gates_that_outlast_the_measured_qubit_are_exported():
    circuit = cirq.Circuit(cirq.X(Q[0]), cirq.H(Q[1]), cirq.ISWAP(Q[1], Q[2]), cirq.ZZ(Q[1], Q[2]) ** 0.3)
    measured, state = from_qiskit(qasm2.loads(to_qasm(circuit, cirq.Z(Q[0])), strict=True))
    assert measured == [0]
    cirq.testing.assert_allclose_up_to_global_phase(state, circuit.final_state_vector(), atol=1e-6)


def test_qasm_says_that_it_drops_noise_and_json_keeps_it():
    noisy = cirq.Circuit(as_noise(0.1).apply([cirq.H(Q[1]), cirq.CZ(Q[1], Q[2])]))
    with pytest.warns(UserWarning, match="3 noise channels were left out"):
        text = to_qasm(noisy, cirq.Z(Q[2]))
    assert text.endswith("// c[0] is Z on q[1]\n// 3 noise channels were left out\n")
    assert from_json(to_cirq_json(noisy, cirq.Z(Q[2])))[:-1] == noisy


@pytest.mark.filterwarnings("error:OpenQASM")
@pytest.mark.parametrize(("version", "reader"), [(2, qasm2), (3, qasm3)])
def test_qasm_keeps_a_reset(version, reader):
    circuit = cirq.Circuit(cirq.X(Q[0]), cirq.CNOT(Q[0], Q[1]), cirq.reset(Q[0]))
    program = reader.loads(to_qasm(circuit, cirq.Z(Q[0]), version))
    program.remove_final_measurements()
    np.testing.assert_allclose(DensityMatrix(program).probabilities(), [0, 0, 1, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: to_qasm(QCNN, [cirq.X(Q[0]), cirq.Z(Q[0])]), "need X and Z"),
        (lambda: to_qasm(QCNN, OBSERVABLES, version=4), "2 or 3"),
        (lambda: to_qasm(QCNN, []), "one or more"),
        (lambda: to_qiskit(cirq.Circuit(cirq.rx(sympy.Symbol("t"))(Q[0]))), r"\['t'\]"),
        (lambda: to_qiskit(QCNN, Q[:3]), "lacks"),
    ],
)
def test_bad_exports_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("key", ["x", "s", "cz", "swap", "pi", "sin", "c", "q", "measure", "M", "0", "bit"])
def test_a_measurement_may_have_any_key(key, version):
    circuit = cirq.Circuit(
        cirq.H(Q[0]), cirq.measure(Q[0], key=key), cirq.X(Q[1]).with_classical_controls(key)
    )
    program = (qasm2 if version == 2 else qasm3).loads(to_qasm(circuit, cirq.Z(Q[1]), version))
    _, measurement, branch, _ = program.data
    register, value = branch.operation.condition
    assert (tuple(register), value) == (measurement.clbits, 1)
