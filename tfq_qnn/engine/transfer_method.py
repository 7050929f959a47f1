"""Contracts Pauli transfer matrices. It takes noise, and any width if the network is thin, as a tree's is."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.linalg import qr

from .contraction import Planned
from .lowering.forms import Form
from .lowering.fusion import Block
from .matrices import BlockMatrices
from .network import Level, Network
from .problem import OUTPUT, Chunk, Cost, Expectations, Head, Outcomes, Problem
from .tensors import Tensor

ZERO_STATE = np.array([1.0, 0, 0, 1])
_TRACE = np.array([1.0, 0, 0, 0])
_PROJECTORS = np.array([[0.5, 0, 0, 0.5], [0.5, 0, 0, -0.5]])
_MAX_BONDS_A_QUBIT = 4


class TransferMethod:
    name = "Pauli transfer network"

    def __init__(self, problem: Problem, head: Head, blocks: Sequence[Block]) -> None:
        self._matrices = BlockMatrices(blocks, Form.TRANSFER, problem)
        network = Network()
        qubits = sorted({qubit for block in blocks for qubit in block.qubits}.union(head.readout.qubits))
        wires = {qubit: network.label(4) for qubit in qubits}
        for wire in wires.values():
            network.add(ZERO_STATE, [wire])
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
        self.networks = [Planned(network)]

    @property
    def cost(self) -> Cost:
        return self.networks[0].cost(self._matrices)

    def prepare(self, weights: tf.Tensor) -> Mapping[Hashable, Tensor]:
        return self.networks[0].contraction.shared(self._matrices.build(Level.SHARED, weights))

    def apply(self, shared: Mapping[Hashable, Tensor], chunk: Chunk) -> Tensor:
        leaves = self._matrices.build(Level.SAMPLE, chunk.values, chunk.size)
        result = self.networks[0].contraction.finish(shared, leaves)
        return result.merged(range(len(self.networks[0].path.network.output)), OUTPUT)


def add_observables(
    network: Network, readout: Expectations, paulis: np.ndarray, wires: Mapping[int, list[int]]
) -> None:
    """Closes `wires` with each string's entry of `paulis`, and opens a first label for the outputs."""
    term = network.label(len(readout.strings))
    for qubit, labels in wires.items():
        network.add(paulis[readout.paulis_on(qubit)], [term, *labels])
    if not readout.mixes:
        network.output.append(term)
    else:
        network.output.append(network.label(readout.size))
        network.add(readout.weights, [term, network.output[-1]])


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
