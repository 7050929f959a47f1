import json

import cirq
import numpy as np
import pytest
import qiskit
import sympy
from qiskit.quantum_info import Operator

from tfq_qnn.circuits import (
    CONV_BLOCKS,
    POOL_BLOCKS,
    Block,
    as_block,
    cluster_state,
    conv_block,
    line,
    pool_block,
    without_entanglement,
)

A, B = line(2)
# Qiskit gates and their qubits. Each takes as many of the next angles as it needs.
HUR = {
    "hur1": "ry0 ry1 cx01",
    "hur2": "h0 h1 cz01 rx0 rx1",
    "hur3": "ry0 ry1 cx10 ry0 ry1 cx01",
    "hur4": "ry0 ry1 crz10 ry0 ry1 crz01",
    "hur5": "ry0 ry1 crx10 ry0 ry1 crx01",
    "hur6": "ry0 ry1 cx01 ry0 ry1 cx01 ry0 ry1",
    "hur7": "rx0 rx1 rz0 rz1 crz10 crz01 rx0 rx1 rz0 rz1",
    "hur8": "rx0 rx1 rz0 rz1 crx10 crx01 rx0 rx1 rz0 rz1",
    "hur9": "u0 u1 cx01 ry0 rz1 cx10 ry0 cx01 u0 u1",
    "hur": "crz01 x0 crx01 x0",
}


@pytest.mark.parametrize("name", HUR)
def test_hur_blocks_match_qiskit(name):
    block = as_block(name, "pool" if name == "hur" else "conv")
    angles = np.random.default_rng(0).uniform(-3, 3, block.num_parameters)
    unused, expected = list(angles), qiskit.QuantumCircuit(2)
    for text in HUR[name].split():
        gate = text.rstrip("01")
        count = 3 if gate == "u" else gate.count("r")
        getattr(expected, gate)(*[unused.pop(0) for _ in range(count)], *map(int, text[len(gate) :]))
    assert not unused
    assert Operator(expected.reverse_bits()).equiv(cirq.Circuit(block.on(A, B, angles)).unitary())


def test_default_blocks_have_the_tutorials_gates():
    def xyz(qubit, first):
        return [axis(qubit) ** p[first + i] for i, axis in enumerate([cirq.X, cirq.Y, cirq.Z])]

    p = sympy.symbols("t:15")
    middle = cirq.ZZ(B, A) ** p[6], cirq.YY(B, A) ** p[7], cirq.XX(B, A) ** p[8]
    assert conv_block(B, A, p) == cirq.Circuit(xyz(B, 0), xyz(A, 3), middle, xyz(B, 9), xyz(A, 12))
    undo = cirq.Z(B) ** -p[2], cirq.Y(B) ** -p[1], cirq.X(B) ** -p[0]
    assert pool_block(A, B, p[:6]) == cirq.Circuit(xyz(B, 0), xyz(A, 3), cirq.CNOT(A, B), undo)


def test_a_block_takes_its_own_symbols_in_another_order():
    block = CONV_BLOCKS["hur1"]
    first, second = block.symbols
    assert block.on(A, B, [second, first])[:2] == [cirq.ry(second)(A), cirq.ry(first)(B)]


def unpacking(a, b, parameters):
    s, t = parameters
    yield cirq.rx(s)(a), cirq.CZ(a, b) ** (2 * t)


@pytest.mark.parametrize(
    ("function", "count"),
    [
        (unpacking, 2),
        (
            lambda a, b, p: (
                cirq.PhasedFSimGate(p[0], sympy.sin(p[1]))(a, b)
                if cirq.is_parameterized(p[0])
                else cirq.PhasedFSimGate(p[0], np.sin(p[1]))(a, b)
            ),
            2,
        ),
        (lambda a, b, p: [cirq.rx(p[3])(a), cirq.rx(p[0] + p[1])(b).controlled_by(a)], 4),
        (lambda a, b, p: [cirq.ry(t)(q) for q, t in zip((a, b), p[1:], strict=False)], 3),
        (
            lambda a, b, p: cirq.CircuitOperation(
                cirq.FrozenCircuit(cirq.X(a) ** p[0]), repetitions=2, use_repetition_ids=False
            ),
            1,
        ),
        (lambda a, b, p: cirq.MatrixGate(cirq.unitary(cirq.ISWAP))(a, b), 0),
    ],
)
def test_a_users_function_is_counted_and_saved(function, count):
    block = as_block(function)
    assert block.num_parameters == count
    loaded = Block.from_config(json.loads(json.dumps(block.to_config())))
    assert loaded == block
    angles = np.arange(1, count + 1) / 7
    np.testing.assert_allclose(
        cirq.Circuit(loaded.on(B, A, angles)).unitary(),
        cirq.Circuit(function(B, A, angles)).unitary(),
        atol=1e-12,
    )


def test_built_in_blocks_are_saved_by_name():
    for block in *CONV_BLOCKS.values(), *POOL_BLOCKS.values():
        assert "circuit" not in block.to_config()
        assert Block.from_config(block.to_config()) is block
    assert "circuit" in Block.from_function(unpacking, name="tfq").to_config()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("hur", "Unknown conv block 'hur'"),
        (lambda a, b, p: cirq.rx(p[-1])(a), "num_parameters"),
        (lambda a, b, p: cirq.rx(sympy.Symbol("t"))(a), r"\['t'\]"),
        (lambda a, b, p: cirq.bit_flip(0.1)(a), "unitary"),
        (lambda a, b, p: cirq.X(a).with_classical_controls("m"), "no earlier measurement"),
        (lambda a, b, p: cirq.X(cirq.LineQubit(5)), "its 2 qubits"),
        (lambda a, b, p: cirq.rx(sympy.sinh(p[0]))(a), "got sinh"),
    ],
)
def test_bad_blocks_are_refused(function, message):
    with pytest.raises(ValueError, match=message):
        as_block(function)


@pytest.mark.parametrize("qubits", [1, 2, 3, 4])
def test_a_general_block_has_one_independent_weight_for_each_dimension(qubits):
    block, register = as_block("general", qubits=qubits), line(qubits)
    assert Block.from_config(block.to_config()) is block
    np.testing.assert_allclose(
        cirq.Circuit(block.on(*register, [0] * (4**qubits - 1))).unitary(), np.eye(2**qubits)
    )
    before, tangents = np.eye(2**qubits), []
    for gate in block.on(*register, np.random.default_rng(0).uniform(0, 2, 4**qubits - 1)):
        pauli = cirq.Circuit(gate.gate._with_exponent(1).on(*gate.qubits)).unitary(register)
        tangents.append((before.conj().T @ pauli @ before).ravel())
        before = cirq.Circuit(gate).unitary(register) @ before
    assert np.linalg.matrix_rank(tangents) == 4**qubits - 1


def test_the_wrong_number_of_parameters_is_refused():
    with pytest.raises(ValueError, match="15 parameters; got 6"):
        conv_block(A, B, [0] * 6)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_cluster_state_has_the_rings_stabilisers(size):
    qubits = line(size)
    state = cluster_state(size).final_state_vector()
    for i, qubit in enumerate(qubits):
        stabiliser = cirq.PauliString({qubits[i - 1]: "Z", qubit: "X", qubits[(i + 1) % size]: "Z"})
        value = stabiliser.expectation_from_state_vector(state, {q: k for k, q in enumerate(qubits)})
        assert value == pytest.approx(1)
    assert without_entanglement(cluster_state(qubits)) == cirq.H.on_each(qubits)
