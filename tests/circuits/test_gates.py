"""Every kind of gate, against Cirq's matrix for that gate built from numbers."""

import inspect

import cirq
import numpy as np
import pytest
import sympy
from gate_zoo import CHANNELS, GATES, Decomposed
from qiskit import qasm2
from qiskit.quantum_info import DensityMatrix, Operator

from tfq_qnn.circuits import (
    Noise,
    flat_circuit,
    from_json,
    line,
    substitute,
    tfq_operations,
    to_cirq_json,
    to_json,
    to_qasm,
    to_qiskit,
)
from tfq_qnn.engine.lowering.gates import MAX_DENSE_WIDTH, lower

S, T = sympy.symbols("s t")
VALUES = {"s": 0.37, "t": -1.21}
# Out of order and not all neighbours, where some of Cirq's decompositions go wrong.
TARGETS = [cirq.GridQubit(0, column) for column in (4, 0, 2)]
CONTROLS = [cirq.GridQubit(0, column) for column in (1, 3, 5, 6, 7)]


def circuit_of(name, s, t, controls=()):
    gate = GATES[name](s, t)
    operation = cirq.GateOperation(gate, TARGETS[: cirq.num_qubits(gate)])
    if controls:
        operation = cirq.ControlledOperation(CONTROLS[: len(controls)], operation, controls)
    return cirq.Circuit(operation, cirq.I(TARGETS[0]))


def expected(name, controls=()):
    """Returns the qubits, controls first, and the matrix on them."""
    gate = GATES[name](*VALUES.values())
    inner = cirq.unitary(gate) if cirq.num_qubits(gate) else cirq.unitary(gate) * np.eye(2)
    blocks = [inner if bits == controls else np.eye(len(inner)) for bits in np.ndindex((2,) * len(controls))]
    return CONTROLS[: len(controls)] + TARGETS[: cirq.num_qubits(gate) or 1], cirq.block_diag(*blocks)


def lowered(circuit, qubits):
    """Applies the lowered gates to a random state."""
    state = cirq.testing.random_superposition(2 ** len(qubits), random_state=1)
    result = state.reshape((2,) * len(qubits))
    for action, places, angle in lower(circuit.all_operations(), {q: i for i, q in enumerate(qubits)}):
        assert len(places) <= MAX_DENSE_WIDTH
        weights = [1] if angle is None else np.exp(1j * action.phases * float(angle.subs(VALUES)))
        matrix = np.tensordot(weights, action.matrices, 1).reshape((2,) * (2 * len(places)))
        result = cirq.targeted_left_multiply(matrix, result, places)
    return state, result.ravel()


def assert_same_action(actual, wanted):
    cirq.testing.assert_allclose_up_to_global_phase(actual, wanted, atol=1e-7)


def test_the_sweep_holds_every_public_gate():
    swept = [*(build(S, T) for build in GATES.values()), *CHANNELS]
    kinds = {k for k in vars(cirq).values() if inspect.isclass(k) and issubclass(k, cirq.Gate)}
    missing = {kind for kind in kinds if not any(isinstance(gate, kind) for gate in swept)}
    assert missing == {cirq.MeasurementGate, cirq.PauliMeasurementGate}  # These have tests of their own.


@pytest.mark.parametrize("name", GATES)
def test_a_gate_is_saved_bound_and_lowered(name):
    for controls in (), (False,), (1, 0, 1, 1, 1):
        qubits, matrix = expected(name, controls)
        for angles in (S, T), VALUES.values():
            given = circuit_of(name, *angles, controls)
            standard, loaded = flat_circuit(given), flat_circuit(from_json(to_json(given)))
            assert standard == loaded == flat_circuit(standard)
            assert len(list(standard.all_operations())) == 2  # So noise follows the gate once.
            state, result = lowered(loaded, qubits)
            assert_same_action(result, matrix @ state)
            if len(controls) < 2:
                bound = cirq.Circuit(substitute(given, VALUES))
                np.testing.assert_allclose(bound.unitary(qubits), matrix, atol=1e-8)


@pytest.mark.parametrize("name", GATES)
def test_a_gate_is_exported(name):
    for controls in (), (0,):
        qubits, matrix = expected(name, controls)
        wanted = cirq.Circuit(cirq.MatrixGate(matrix).on(*qubits)).unitary()
        bound = cirq.Circuit(substitute(circuit_of(name, S, T, controls), VALUES))
        np.testing.assert_allclose(Operator(to_qiskit(bound).reverse_bits()).data, wanted, atol=1e-7)
        program = qasm2.loads(to_qasm(bound, cirq.Z(qubits[0])), strict=True)
        program.remove_final_measurements()
        assert_same_action(Operator(program.reverse_bits()).data, wanted)
        read = cirq.read_json(json_text=to_cirq_json(bound, cirq.Z(qubits[0])))
        np.testing.assert_allclose(read.unitary(sorted(qubits)), wanted, atol=1e-7)


@pytest.mark.parametrize("shiftable", [False, True])
def test_tfq_runs_every_gate(shiftable):
    tfq = pytest.importorskip("tensorflow_quantum")
    register = sorted([*TARGETS, CONTROLS[0]])
    start = [cirq.X(q) ** (0.2 + 0.1 * i) for i, q in enumerate(register)]
    symbols, programs, wanted = {}, [], {}

    def symbol_for(angle):
        return symbols.setdefault(angle, sympy.Symbol(f"u{len(symbols)}"))

    for name in GATES:
        for controls in (), (False,):
            qubits, matrix = expected(name, controls)
            for angles in [(S, T)] if shiftable else [(S, T), VALUES.values()]:
                given = circuit_of(name, *angles, controls).all_operations()
                programs.append(cirq.Circuit(start, tfq_operations(given, symbol_for, shiftable)))
                reference = cirq.Circuit(start, cirq.MatrixGate(matrix).on(*qubits))
                wanted[name, controls, len(programs)] = reference.final_state_vector()
    values = [[float(angle.subs(VALUES)) for angle in symbols]] * len(programs)
    names = [symbol.name for symbol in symbols.values()]
    states = tfq.get_state_op()(tfq.convert_to_tensor(programs), names, values).numpy()
    fidelities = {key: abs(np.vdot(wanted[key], state)) for key, state in zip(wanted, states, strict=True)}
    assert not {key: value for key, value in fidelities.items() if abs(value - 1) > 1e-5}


@pytest.mark.parametrize("channel", CHANNELS, ids=lambda channel: type(channel).__name__)
def test_a_channel_is_saved_lowered_and_exported(channel):
    qubits = line(cirq.num_qubits(channel))
    wanted = cirq.kraus_to_superoperator(cirq.kraus(channel))
    loaded = from_json(to_json(cirq.Circuit(channel.on(*qubits))))
    [gate] = lower(loaded.all_operations(), {qubit: qubit.col for qubit in qubits})
    np.testing.assert_allclose(cirq.kraus_to_superoperator(gate.action.matrices), wanted, atol=1e-12)
    state = cirq.testing.random_density_matrix(2 ** len(qubits), random_state=0)
    result = DensityMatrix(state).evolve(to_qiskit(loaded).reverse_bits())
    np.testing.assert_allclose(result.data.ravel(), wanted @ state.ravel(), atol=1e-12)


@pytest.mark.parametrize(
    "gate",
    [
        cirq.QuantumFourierTransformGate(7),
        cirq.QuantumFourierTransformGate(6) ** -1,
        cirq.QubitPermutationGate([3, 0, 5, 1, 6, 2, 4]),
        cirq.DiagonalGate(np.arange(64).tolist()),
        cirq.DensePauliString("XYZZYX", coefficient=1j),
        cirq.PauliStringPhasorGate(cirq.DensePauliString("XYZZYX"), exponent_neg=0.3),
        cirq.UniformSuperpositionGate(37, 6),
        cirq.IdentityGate(7),
    ],
    ids=lambda gate: type(gate).__name__,
)
def test_a_wide_gate_under_a_control(gate):
    qubits = line(1 + cirq.num_qubits(gate))[::-1]
    given = cirq.Circuit(cirq.ControlledOperation(qubits[:1], cirq.GateOperation(gate, qubits[1:])))
    state, result = lowered(from_json(to_json(given)), qubits)
    assert_same_action(result, cirq.block_diag(np.eye(len(state) // 2), cirq.unitary(gate)) @ state)


def test_sub_circuits_are_written_out_under_their_controls():
    a, b, c = line(3)
    build = GATES["PhasedISwap"]
    inner = cirq.FrozenCircuit(build(sympy.Symbol("u"), T)(a, b), cirq.global_phase_operation(1j), cirq.H(a))
    twice = cirq.CircuitOperation(inner, repetitions=-2, param_resolver={"u": S}, qubit_map={a: b, b: a})
    given = cirq.Circuit(twice.controlled_by(c).with_tags("note"), cirq.X(a) * cirq.Y(c))
    once = 1j * cirq.Circuit(build(*VALUES.values())(b, a), cirq.H(b)).unitary()
    matrix = cirq.block_diag(np.eye(4), np.linalg.matrix_power(once, -2))
    state, result = lowered(from_json(to_json(given)), [c, a, b])
    assert_same_action(result, cirq.unitary(cirq.DensePauliString("YXI")) @ matrix @ state)


def test_noise_follows_a_users_gate_once():
    operations = flat_circuit(Decomposed(S).on(*line(2))).all_operations()
    assert len(Noise(two_qubit=cirq.bit_flip(0.1)).apply(operations)) == 3


class Miswritten(cirq.ZPowGate):
    def _num_qubits_(self):
        return 4

    def _eigen_components(self):
        return [(1, np.eye(16))]

    def _qid_shape_(self):
        return (2,) * 4

    def _with_exponent(self, exponent):
        return Miswritten(exponent=exponent)

    def _apply_unitary_(self, args):
        return NotImplemented

    def _decompose_(self, qubits):
        return cirq.X(qubits[0]) ** self.exponent


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (cirq.rx(sympy.sinh(S))(TARGETS[0]), "sin, cos, .*; got sinh"),
        (cirq.rx(sympy.I * S)(TARGETS[0]), "finite real"),
        (cirq.global_phase_operation(S), "modulus 1"),
        (2 * cirq.X(TARGETS[0]) * cirq.X(TARGETS[1]), "modulus 1"),
        (cirq.X.with_probability(S)(TARGETS[0]), "strength of a channel"),
        (cirq.XPowGate(dimension=3)(cirq.LineQid(0, 3)), "two-level"),
        (cirq.KrausChannel([0.5 * np.eye(2)] * 2)(TARGETS[0]), "keeps the trace"),
        (cirq.MatrixGate(2 * np.eye(2), unitary_check=False)(TARGETS[0]), "must be unitary"),
        (cirq.KrausChannel([np.eye(2)], key="k")(TARGETS[0]), "record a result"),
        (cirq.testing.SingleQubitGate()(TARGETS[0]), "no matrix, Kraus operators or decomposition"),
        (cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(TARGETS[0])), repetitions=S), "fixed number"),
        (Miswritten(exponent=S).on(*line(4)), "differs from its matrix"),
    ],
)
def test_what_cannot_run_is_refused(operation, message):
    with pytest.raises(ValueError, match=message):
        flat_circuit(operation)
