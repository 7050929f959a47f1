"""Contracts a pure state, and reads it directly or through observables pulled back over the last gates."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from .contraction import Planned, Stacks
from .indexing import take
from .lowering.forms import PAULIS, Form
from .lowering.fusion import Block
from .matrices import BlockMatrices
from .network import Level, Network, Slot
from .problem import Chunk, Cost, Expectations, Head, Problem, Slots, SparseState
from .state_readout import dense_cost, direct_cost, read_dense, read_directly
from .tensors import REIM, SAMPLE, Tensor, contract, settle
from .transfer_method import add_observables

_CONJUGATE = Tensor.constant(np.array([1.0, -1.0]), ["part"])
_MAX_CONTROLS = 6


def pull_back(
    blocks: Sequence[Block], measured: Sequence[int], width: int, controls: int = _MAX_CONTROLS
) -> list[int]:
    """Positions of the last blocks that read no data and keep the observables dense on `width` qubits.

    On up to `controls` more they may be diagonal, as they are on a qubit that was pooled away.
    """
    dense, blocked, pulled = set(measured), set[int](), []
    for position in reversed(range(len(blocks))):
        block = blocks[position]
        wider = dense if block.diagonal and controls else dense.union(block.qubits)
        if block.reads_data or not blocked.isdisjoint(block.qubits) or len(wider) > width:
            blocked.update(block.qubits)
        else:
            dense = wider
            pulled.append(position)
    # A diagonal block that brings in a qubit is worth it only if it opens the way to an earlier block.
    reached, kept = set[int](), []
    for position in reversed(pulled):
        qubits = blocks[position].qubits
        if dense.issuperset(qubits) or not reached.isdisjoint(qubits):
            reached.update(qubits)
            kept.append(position)
    return kept[::-1] if len(reached - dense) <= controls else pull_back(blocks, measured, width, 0)


class StateMethod:
    name = "state network"

    def __init__(self, problem: Problem, head: Head, blocks: Sequence[Block], pulled: Sequence[int]) -> None:
        self._state, self._readout = problem.state, head.readout
        self._matrices = BlockMatrices(blocks, Form.UNITARY, problem)
        sources = self._matrices.sources
        used = {qubit for block in blocks for qubit in block.qubits}.union(head.readout.qubits)
        self._qubits = list(range(problem.qubits)) if problem.state else sorted(used)
        ket = Network()
        wires = {qubit: ket.label(2) for qubit in self._qubits}
        if problem.state:
            ket.add(Slot("state", 0, Level.SAMPLE, problem.state.is_complex), list(wires.values()))
        else:
            for wire in wires.values():
                ket.add(np.array([1.0, 0]), [wire])
        for position in sorted(set(range(len(blocks))).difference(pulled)):
            ket.apply(sources[position], wires, blocks[position].qubits, blocks[position].diagonal)
        self._controls: list[int] = []
        self._support: list[int] = []
        operators = []
        if pulled:
            assert isinstance(head.readout, Expectations)
            network, self._controls, self._support = _sandwich(
                head.readout, [(blocks[i], sources[i]) for i in pulled]
            )
            operators.append(Planned(network))
        # The qubits that the readout merely sums over go innermost, where they are never moved.
        read = self._controls + self._support or head.readout.qubits
        self._order = sorted(self._qubits, key=lambda qubit: qubit not in read)
        ket.output = [wires[qubit] for qubit in self._order]
        self.networks = [Planned(ket), *operators]

    @property
    def cost(self) -> Cost:
        if self._support:
            readout = dense_cost(len(self._qubits), len(self._support), self._readout.size)
        else:
            readout = direct_cost(len(self._qubits), self._readout)
        parts = [self.networks[0].cost(self._matrices), *(net.cost() for net in self.networks[1:]), readout]
        return Cost.total(parts)

    def prepare(self, weights: tf.Tensor) -> Mapping[Hashable, Tensor]:
        stacks = self._matrices.build(Level.SHARED, weights)
        shared = self.networks[0].contraction.shared(stacks)
        if self._support:
            for name, stack in list(stacks.items()):
                conjugate = contract(stack.rename({REIM: "part"}), _CONJUGATE, ["part", *stack.dims])
                stacks["conjugate", name] = conjugate.rename({"part": REIM})
            contraction = self.networks[1].contraction
            operator = contraction.finish(contraction.shared(stacks), {}).as_tensor(weights.dtype)
            # A Hermitian matrix is known from the sum of its real and imaginary parts.
            labels = range(1 + len(self._controls) + 2 * len(self._support))
            parts = operator.array([REIM] if REIM in operator.dims else [], labels)
            shared["operator"] = Tensor(tf.add_n(tf.unstack(parts)), {i: operator.dims[i] for i in labels})
        return shared

    def apply(self, shared: Mapping[Hashable, Tensor], chunk: Chunk) -> Tensor:
        leaves: Stacks = self._matrices.build(Level.SAMPLE, chunk.values, chunk.size)
        if self._state and chunk.slots:
            leaves["state"] = _dense_state(self._state, chunk.slots, len(self._qubits), chunk.size)
        state = self.networks[0].contraction.finish(shared, leaves).as_tensor(chunk.values.dtype)
        state = state.rename(dict(enumerate(self._order)))
        if self._support:
            return read_dense(state, shared["operator"], self._controls, self._support)
        return read_directly(state, self._readout)


def _sandwich(
    readout: Expectations, pulled: Sequence[tuple[Block, np.ndarray | Slot]]
) -> tuple[Network, list[int], list[int]]:
    """The network of `U^dagger O U`, with labels for the outputs, the bra's qubits and the ket's."""
    network = Network()
    network.add_parts = True
    bra, ket = ({qubit: network.label(2) for qubit in readout.qubits} for _ in range(2))
    add_observables(network, readout, PAULIS, {qubit: [bra[qubit], ket[qubit]] for qubit in readout.qubits})
    for block, source in pulled:
        for qubit in block.qubits:
            if qubit not in ket:
                bra[qubit] = ket[qubit] = network.label(2)
        conjugate = (
            source._replace(stack=("conjugate", source.stack)) if isinstance(source, Slot) else source.conj()
        )
        for wires, matrix in ((ket, source), (bra, conjugate)):
            outgoing = [wires[qubit] for qubit in block.qubits]
            incoming = [] if block.diagonal else [network.label(2) for _ in outgoing]
            wires.update(zip(block.qubits, incoming, strict=False))
            network.add(matrix, outgoing + incoming)
    controls = [qubit for qubit in sorted(ket) if bra[qubit] == ket[qubit]]
    support = sorted(set(ket).difference(controls))
    network.output += [ket[qubit] for qubit in controls]
    network.output += [wires[qubit] for wires in (bra, ket) for qubit in support]
    return network, controls, support


def _dense_state(state: SparseState, slots: Slots, qubits: int, samples: int) -> Tensor:
    basis = np.arange(2**qubits)
    slot_of = np.full(len(basis), -1)
    slot_of[state.support] = np.arange(len(state.support))
    rows = slot_of[basis & ~state.flip_mask]
    parts = [take(settle(tf.transpose(part)), rows) for part in (slots.real, slots.imag) if part is not None]
    amplitudes = tf.stack(parts)
    if slots.flips is not None:
        is_set = tf.equal(
            take(tf.transpose(slots.flips), rows), (basis & state.flip_mask)[:, None].astype(np.int32)
        )
        amplitudes *= tf.cast(is_set, amplitudes.dtype)
    dims: dict[Hashable, int] = {REIM: 2} if state.is_complex else {}
    return Tensor(settle(amplitudes), {**dims, **dict.fromkeys(range(qubits), 2), SAMPLE: samples})
