"""Contracts Pauli transfer matrices. It takes noise, and any width if the network is thin, as a tree's is."""

from collections import Counter
from collections.abc import Hashable, Mapping
from functools import lru_cache

import numpy as np
import tensorflow as tf
from scipy.linalg import qr

from .contraction import Planned
from .forms import Form
from .fusion import Block, fuse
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

    def __init__(self, problem: Problem, head: Head) -> None:
        blocks = fuse(head.gates, problem.input_set)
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
            if not ends and _split(network, wires, block, source, bonds):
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
    if np.array_equal(readout.weights, np.eye(len(readout.strings))):
        network.output.append(term)
    else:
        network.output.append(network.label(readout.size))
        network.add(readout.weights, [term, network.output[-1]])


def _split(
    network: Network, wires: dict[int, int], block: Block, source: object, bonds: Counter[int]
) -> bool:
    """Adds a fixed opening gate of low rank as two halves, so that a cluster state is a thin ring."""
    is_opening = all(bonds[qubit] < _MAX_BONDS_A_QUBIT for qubit in block.qubits)
    if is_opening and isinstance(source, np.ndarray) and len(block.qubits) <= 2:
        if len(block.qubits) == 1:
            return False
        left, right = _halves(source.tobytes())
        if len(left) < 16:
            bond = network.label(len(left))
            network.bonds.add(bond)
            for half, qubit in zip((left, right), block.qubits, strict=True):
                incoming, wires[qubit] = wires[qubit], network.label(4)
                network.add(half, [bond, wires[qubit], incoming])
            bonds.update(block.qubits)
            return True
    bonds.update(dict.fromkeys(block.qubits, _MAX_BONDS_A_QUBIT))
    return False


@lru_cache(maxsize=64)
def _halves(gate: bytes) -> tuple[np.ndarray, np.ndarray]:
    matrix = np.frombuffer(gate).reshape(4, 4, 4, 4).transpose(0, 2, 1, 3).reshape(16, 16)
    # Rows of the matrix itself as the basis keep a Clifford gate's entries exact, where an SVD would not.
    _, upper, order = qr(matrix.T, pivoting=True)
    right = matrix[order[: np.sum(np.abs(np.diag(upper)) > 1e-12)]]
    left = np.linalg.lstsq(right.T, matrix.T)[0]
    return left.reshape(-1, 4, 4), right.reshape(-1, 4, 4)
