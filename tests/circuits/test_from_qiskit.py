import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector, library
from qiskit.circuit.classical import expr
from qiskit.quantum_info import Clifford, DensityMatrix, Kraus, Operator, SparsePauliOp, random_unitary
from reference import branching_values

from tfq_qnn.circuits import as_block, from_json, from_qiskit, line, qcnn_layout, substitute, to_json

STANDARD = {n: g for n, g in library.get_standard_gate_name_mapping().items() if isinstance(g, Gate)}
T = ParameterVector("θ", 2)


def assert_converts(program):
    values = dict(zip(program.parameters, np.linspace(0.2, 0.9, program.num_parameters), strict=True))
    circuit = from_json(to_json(from_qiskit(program)))
    assert cirq.parameter_names(circuit) == {parameter.name for parameter in values}
    bound = program.assign_parameters(values)
    for each in cirq.Circuit(substitute(circuit, values)), from_qiskit(bound):
        actual = each.unitary(line(program.num_qubits))
        np.testing.assert_allclose(actual, Operator(bound).reverse_qargs().data, atol=1e-7)


def holding(operation):
    program = QuantumCircuit(5)
    program.append(operation, [3, 0, 4, 1, 2][: operation.num_qubits])
    return program


@pytest.mark.parametrize("name", STANDARD)
def test_each_standard_gate_stays_one_gate(name):
    assert_converts(holding(STANDARD[name]))
    assert len(list(from_qiskit(holding(STANDARD[name])).all_operations())) == 1


def own_gate(name):
    inner = QuantumCircuit(1, name=name, global_phase=T[0] / 2)
    inner.ry(T[1], 0)
    return inner.to_gate()


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    "build",
    [
        lambda: library.RYGate(T[0]).control(3, ctrl_state="011", annotated=True),
        lambda: library.CRZGate(T[0], ctrl_state=0),
        lambda: library.CXGate(ctrl_state=0),
        lambda: library.CUGate(T[0], 1, 2, T[1], ctrl_state=0),
        lambda: library.MCXGate(4, ctrl_state=5),
        lambda: library.MCPhaseGate(T[0], 3),
        lambda: library.UnitaryGate(random_unitary(8, seed=0)),
        lambda: library.UnitaryGate(random_unitary(2, seed=0)).control(2, annotated=False),
        lambda: library.PermutationGate([2, 0, 1]),
        lambda: library.QFTGate(3),
        lambda: library.StatePreparation([0.5, 0.5j, -0.5, 0.5]),
        lambda: library.PauliEvolutionGate(SparsePauliOp("XYZ", 0.7), T[0]),
        lambda: library.zz_feature_map(3).compose(library.efficient_su2(3, reps=1)).to_gate(),
        lambda: own_gate("x"),
        lambda: own_gate("own").control(1, annotated=False),
    ],
)
def test_composite_gates(build):
    assert_converts(holding(build()))


def test_a_clifford_is_synthesised():
    program = holding(Clifford(holding(library.DCXGate())))
    actual = from_qiskit(program).unitary(line(5))
    cirq.testing.assert_allclose_up_to_global_phase(actual, Operator(program).reverse_qargs().data, atol=1e-7)


@given(st.lists(st.integers(0, 11), min_size=1, max_size=4))
def test_expressions_keep_their_values(choices):
    steps = [
        *(lambda e: e.sin(), lambda e: (e / 9).arctan(), lambda e: abs(e), lambda e: e.cos().exp()),
        *(lambda e: 2.5 - e, lambda e: e - T[1], lambda e: 1 / (2 + e * e), lambda e: T[1] / (2 + e.sin())),
        *(lambda e: 1.5 ** e.sin(), lambda e: e**2, lambda e: -e * T[1], lambda e: T[1] ** e.cos()),
    ]
    angle = T[0]
    for choice in choices:
        angle = steps[choice](angle)
    assert_converts(holding(library.RXGate(angle)))


def test_resets_and_channels():
    program = QuantumCircuit(2)
    program.h(0)
    program.cx(0, 1)
    program.barrier()
    program.initialize([0.6, 0.8], 1)
    program.append(Kraus([np.kron(each, np.eye(2)) for each in cirq.kraus(cirq.amplitude_damp(0.3))]), [0, 1])
    actual = (
        cirq.DensityMatrixSimulator(dtype=np.complex128).simulate(from_qiskit(program)).final_density_matrix
    )
    np.testing.assert_allclose(actual, DensityMatrix(program).reverse_qargs().data, atol=1e-7)


def test_if_test_becomes_classical_control():
    program = QuantumCircuit(4, 3)
    program.ry(1.0, 0)
    program.ry(2.0, 1)
    program.measure([0, 1], [0, 1])
    with program.if_test((program.clbits[0], 1)) as otherwise:
        program.x(2)
    with otherwise, program.if_test((program.clbits[1], 1)):
        program.ry(0.5, 2)
    with program.if_test((program.cregs[0], 2)):
        program.x(3)
    with program.if_test((program.clbits[2], 1)):
        program.h(3)
    first, second = np.sin([0.5, 1.0]) ** 2
    only_second = (1 - first) * second
    expected = [-first + only_second * np.cos(0.5) + (1 - first) * (1 - second), 1 - 2 * only_second]
    operations = from_json(to_json(from_qiskit(program))).all_operations()
    np.testing.assert_allclose(branching_values(operations, cirq.Z.on_each(line(4)[2:]), line(4)), expected)


def test_a_qiskit_circuit_is_a_block():
    program = QuantumCircuit(2)
    program.ry(Parameter("t"), 1)
    assert as_block(program).on(*line(2), [sympy.Symbol("w")]) == [cirq.ry(sympy.Symbol("w")).on(line(2)[1])]
    with pytest.raises(ValueError, match="must act on two qubits"):
        qcnn_layout(4, conv=holding(library.XGate()))


def test_what_cannot_be_converted_is_named():
    looping, testing, measuring = (QuantumCircuit(1, 1) for _ in range(3))
    with looping.while_loop((0, 1)):
        looping.x(0)
    with testing.if_test(expr.logic_not(testing.clbits[0])):
        testing.x(0)
    measuring.measure(0, 0)
    with measuring.if_test((0, 1)):
        measuring.measure(0, 0)
    for program, message in (
        (looping, "while_loop"),
        (testing, "a bit or a register"),
        (measuring, "cannot depend"),
        (holding(Gate("mystery", 1, [])), "'mystery' has no definition"),
        (cirq.Circuit(), "QuantumCircuit"),
    ):
        with pytest.raises(ValueError, match=message):
            from_qiskit(program)
