"""Gates as plain data that any tool can read."""

from collections import defaultdict
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

PAULIS = {"X": np.array([[0, 1], [1, 0]]), "Y": np.array([[0, -1j], [1j, 0]]), "Z": np.diag([1, -1])}
CNOT = np.eye(4)[[0, 1, 3, 2]]


class Gate(NamedTuple):
    """H, CZ, CNOT, a rotation such as RY or RZZ, or a block: ROT, CONV or POOL.

    Attributes:
        source: "x" if its angle is data, and "w" if its angles are weights.
        index: The position of its first angle there.
        factor: Turns that number into radians.
    """

    name: str
    wires: tuple
    source: str | None = None
    index: int = 0
    factor: float = 1.0


def _turns(axes, wires, first, factor=np.pi):
    return [Gate("R" + axis, wires, "w", index, factor) for index, axis in enumerate(axes, first)]


_BLOCKS = {
    "ROT": _turns("ZYZ", (0,), 0, 1.0),
    "CONV": [
        *_turns("XYZ", (0,), 0),
        *_turns("XYZ", (1,), 3),
        *_turns(["ZZ", "YY", "XX"], (0, 1), 6),
        *_turns("XYZ", (0,), 9),
        *_turns("XYZ", (1,), 12),
    ],
    "POOL": [
        *_turns("XYZ", (1,), 0),
        *_turns("XYZ", (0,), 3),
        Gate("CNOT", (0, 1)),
        *_turns("XYZ", (1,), 0, -np.pi)[::-1],
    ],
}


def elementary(gates):
    """Yields the gates, with each block written out."""
    for gate in gates:
        if gate.name not in _BLOCKS:
            yield gate
            continue
        for part in _BLOCKS[gate.name]:
            wires = tuple(gate.wires[wire] for wire in part.wires)
            yield part._replace(wires=wires, index=gate.index + part.index)


def matrices(gates, weights, ops):
    """Maps `(name, index)` to the matrix of each trained gate. All gates of a kind are computed at once."""
    starts = defaultdict(list)
    for name, index in dict.fromkeys((gate.name, gate.index) for gate in gates if gate.source == "w"):
        starts[name].append(index)
    return {
        (name, index): matrix
        for name, indices in starts.items()
        for index, matrix in zip(indices, ops.unstack(stacked(name, indices, weights, ops)), strict=True)
    }


def stacked(name, starts, weights, ops):
    """Returns `[len(starts), size, size]`: the gate's matrix for the weights from each start on."""
    width = 2 if name in ("CONV", "POOL") else 1
    parts = list(elementary([Gate(name, tuple(range(width)), "w")]))
    angles = ops.take(weights, np.add.outer([part.index for part in parts], starts))
    halves = (angles * ops.constant(np.float32([[p.factor / 2 * bool(p.source)] for p in parts])))[
        ..., None, None
    ]
    at_zero, at_half_turn = (
        ops.constant(np.complex64(each)[:, None])
        for each in zip(*(_terms(part, width) for part in parts), strict=True)
    )
    factors = ops.complex(ops.cos(halves)) * at_zero + ops.complex(ops.sin(halves)) * at_half_turn
    return reduce(lambda before, after: after @ before, ops.unstack(factors))


def _terms(gate, width):
    """The gate's matrix is the first of these times cos(angle / 2), plus the second times the sine."""
    if gate.name == "CNOT":
        return CNOT, 0 * CNOT
    letters = dict(zip(gate.wires, gate.name[1:], strict=True))
    pauli = reduce(np.kron, [PAULIS.get(letters.get(wire), np.eye(2)) for wire in range(width)])
    return np.eye(2**width), -1j * pauli


def permutations(gates, qubits):
    """Returns one row for each run of CNOTs, which turns a state into `state[row]`."""
    rows = []
    for is_cnot, run in groupby(gates, lambda gate: gate.name == "CNOT"):
        if is_cnot:
            row = np.arange(2**qubits, dtype=np.int32)
            for control, target in reversed([gate.wires for gate in run]):
                row ^= (row >> (qubits - 1 - control) & 1) << (qubits - 1 - target)
            rows.append(row)
    return np.array(rows)
