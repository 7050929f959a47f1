"""Contracts Pauli transfer matrices. It takes noise, and any width if the network is thin, as a tree's is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import qr

from ..lowering.forms import PAULIS, Form
from ..lowering.fusion import Fused
from ..lowering.gates import MAX_DENSE_WIDTH
from ..planning.contraction import write_path
from ..planning.costs import Cost
from ..planning.network import Network
from ..planning.paths import Search
from ..planning.tensors import REIM, Tensor, row
from ..problem import Head, Outcomes, Problem
from .given import OUTPUT, Given, state_leaf, state_qubits
from .matrices import BlockMatrices
from .networks import NetworkMethod, add_observables, fusions

ZERO_STATE = np.array([1.0, 0, 0, 1])
_TRACE = np.array([1.0, 0, 0, 0])
_PROJECTORS = np.array([[0.5, 0, 0, 0.5], [0.5, 0, 0, -0.5]])
_MAX_BONDS_A_QUBIT = 4


class TransferMethod(NetworkMethod):
    name = "Pauli transfer network"
    needs = f"takes gates on at most {MAX_DENSE_WIDTH} qubits"

    def candidates(self, head: Head) -> Iterator["TransferNetwork"]:
        if all(len(gate.qubits) <= MAX_DENSE_WIDTH for gate in head.gates):
            for blocks in fusions(head, self.problem, Form.TRANSFER):
                yield TransferNetwork(self.problem, head, blocks)


class TransferNetwork:
    def __init__(self, problem: Problem, head: Head, blocks: Sequence[Fused]) -> None:
        self._matrices, self._batch = BlockMatrices(blocks, Form.TRANSFER), problem.batch
        network = Network(problem.batch)
        wires = {qubit: network.label(4) for qubit in head.qubits}
        _add_initial_state(network, wires, problem)
        last = {qubit: block for block in blocks for qubit in block.qubits}
        last.update(dict.fromkeys(head.readout.qubits))  # type: ignore[arg-type]
        bonds: Counter[int] = Counter()
        for block, source in zip(blocks, self._matrices.sources, strict=True):
            ends = [qubit for qubit in block.qubits if last[qubit] is block]
            is_opening = all(bonds[qubit] < _MAX_BONDS_A_QUBIT for qubit in block.qubits)
            is_fixed = isinstance(source, np.ndarray) and len(block.qubits) <= 2
            weight = len(block.qubits) - 1 if is_opening and is_fixed else _MAX_BONDS_A_QUBIT
            bonds.update(dict.fromkeys(block.qubits, weight))
            if is_fixed and (is_opening or ends) and _split(network, wires, block.qubits, source, ends):
                continue
            network.apply(source, wires, block.qubits)
            # Ahead of their gate, so that the time order shrinks the gate before it applies it.
            gate = network.leaves.pop()
            for qubit in ends:
                network.add(_TRACE, [wires[qubit]])
            network.leaves.append(gate)
        if isinstance(head.readout, Outcomes):
            for qubit in head.readout.qubits:
                network.output.append(network.label(2))
                network.add(_PROJECTORS, [network.output[-1], wires[qubit]])
        else:
            add_observables(network, head.readout, np.eye(4), {q: [wires[q]] for q in head.readout.qubits})
        self.searches = [Search(network)]

    @property
    def cost(self) -> Cost:
        return Cost.total([self.searches[0].path.cost, self._matrices.cost(self._batch)])

    def write(self, given: Given) -> Tensor:
        path = self.searches[0].path
        result = write_path(path, given.tape, self._matrices.write(given) | given.state_stacks())
        result = row(result, REIM, 0) if REIM in result.axes else result
        return result.merged(range(len(path.network.output)), OUTPUT)


def _add_initial_state(network: Network, wires: dict[int, int], problem: Problem) -> None:
    """Starts each wire from zero, or from the Pauli expectations of the state that a sample brings."""
    given = state_qubits(problem)
    if problem.state:
        ket = {qubit: network.label(2) for qubit in given}
        bra = {qubit: network.label(2) if qubit in wires else label for qubit, label in ket.items()}
        network.add(state_leaf(problem.state), list(ket.values()))
        network.add(state_leaf(problem.state, conjugated=True), list(bra.values()))
    for qubit, wire in wires.items():
        if qubit in given:
            network.add(PAULIS, [wire, bra[qubit], ket[qubit]])
        else:
            network.add(ZERO_STATE, [wire])


def _split(
    network: Network, wires: dict[int, int], qubits: Sequence[int], gate: Any, ends: Sequence[int]
) -> bool:
    """Adds a fixed two-qubit gate as two halves, if a thin bond can join them.

    That makes a cluster state a thin ring, and halves the wire of a qubit that is pooled away.
    """
    if len(qubits) != 2:
        return False
    gate = gate[tuple(slice(1 if qubit in ends else 4) for qubit in qubits)].transpose(0, 2, 1, 3)
    halves = _halves(gate.tobytes(), 4 * len(gate))
    if len(halves[0]) == min(half[0].size for half in halves):
        return False
    bond = network.label(len(halves[0]))
    if not ends:
        network.bonds.add(bond)
    for half, qubit in zip(halves, qubits, strict=True):
        if qubit in ends:
            network.add(half, [bond, wires[qubit]])
        else:
            incoming, wires[qubit] = wires[qubit], network.label(4)
            network.add(half.reshape(-1, 4, 4), [bond, wires[qubit], incoming])
    return True


@lru_cache(maxsize=64)
def _halves(entries: bytes, rows: int) -> tuple[np.ndarray, np.ndarray]:
    matrix = np.frombuffer(entries).reshape(rows, -1)
    # Rows of the matrix itself as the basis keep a Clifford gate's entries exact, where an SVD would not.
    _, upper, order = qr(matrix.T, pivoting=True)
    right = matrix[order[: np.sum(np.abs(np.diag(upper)) > 1e-12)]]
    return np.linalg.lstsq(right.T, matrix.T)[0], right
