import itertools
import json

import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from tfq_qnn.circuits import Ansatz, as_ansatz, as_encoder, layered_ansatz, line, random_ansatz


def reloaded(ansatz):
    return Ansatz.from_config(json.loads(json.dumps(ansatz.to_config())))


def test_known_layouts():
    assert random_ansatz(3, 4, 0).gates() == ["RY 2", "RY 2", "RZ 1", "CNOT 2 0", "RZ 2"]
    assert random_ansatz(4, 4, 0).gates() == ["RY 3", "RX 1", "RZ 0", "RX 0"]


def test_every_layout_of_mattern_et_al(real_data):
    with np.load(real_data / "mattern_weights.npz") as runs:
        for name, (size, rotations), seed in itertools.product(
            ["threshold", "frqi", "neqr"], [(2, 4), (4, 10)], range(10)
        ):
            ansatz = random_ansatz(as_encoder(name).num_qubits((size, size)), rotations, seed)
            assert ansatz.gates() == list(runs[f"{name}/{size}/trained/{seed}/gates"])


@given(st.integers(1, 9), st.integers(0, 30), st.integers(0, 2**32 - 1))
def test_a_random_ansatz_is_saved_as_gates_and_takes_angles_in_gate_order(qubits, rotations, seed):
    ansatz = random_ansatz(qubits, rotations, seed)
    assert list(ansatz.to_config()) == ["gates"]
    assert reloaded(ansatz) == as_ansatz(ansatz, qubits)
    turns = [op.gate.exponent for op in ansatz.on(np.pi * np.arange(rotations)) if len(op.qubits) == 1]
    np.testing.assert_allclose(turns, np.arange(rotations))


def test_layered_ansatz():
    layer = ["RY 0", "RZ 0", "RY 1", "RZ 1", "RY 2", "RZ 2", "CNOT 0 1", "CNOT 1 2", "CNOT 2 0"]
    assert layered_ansatz(3, 2).gates() == 2 * layer
    assert layered_ansatz(1, 1).gates() == layer[:2]


def test_a_circuits_symbols_are_ordered_by_first_use():
    a, b = cirq.NamedQubit("a"), cirq.NamedQubit("b")
    s, t = sympy.symbols("s t", real=True)
    ansatz = as_ansatz(cirq.Circuit(cirq.rx(t)(b), cirq.CZ(a, b) ** (2 * s), cirq.ry(t)(a)), 2)
    assert reloaded(ansatz) == ansatz
    q = line(2)
    assert cirq.approx_eq(
        ansatz.on([0.5, 0.25]), [cirq.rx(0.5)(q[1]), cirq.CZ(*q) ** 0.5, cirq.ry(0.5)(q[0])]
    )


def test_a_narrow_circuit_keeps_its_places():
    assert as_ansatz(cirq.Circuit(cirq.CNOT(cirq.LineQubit(3), cirq.LineQubit(1))), 4).gates() == ["CNOT 3 1"]


def test_shared_or_reordered_angles_survive_saving():
    ansatz = as_ansatz(lambda q, p: [cirq.rx(p[1])(q[0]), cirq.rx(p[0])(q[2]), cirq.ry(p[1])(q[1])], 3)
    assert ansatz.num_parameters == 2
    assert reloaded(ansatz).on([1, 2]) == ansatz.on([1, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: as_ansatz(layered_ansatz(4, 1), 3), "3 qubits"),
        (lambda: as_ansatz(cirq.Circuit(cirq.X(cirq.NamedQubit("a"))), 3), "LineQubit"),
        (lambda: as_ansatz("random", 3), "must be an Ansatz"),
        (lambda: Ansatz.from_gates(["RX 1 2"]), "'RX 1 2'"),
        (lambda: random_ansatz(2, 2, -1), "seed"),
    ],
)
def test_bad_ansatzes_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
