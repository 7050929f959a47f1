"""Contracts a pure state, and reads it directly or through observables pulled back over the last gates."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..lowering.forms import PAULIS, Form
from ..lowering.fusion import Fused
from ..planning.contraction import write_path
from ..planning.costs import Cost
from ..planning.network import Network, Row
from ..planning.paths import Search
from ..planning.tensors import REIM, Tensor, conjugate, mapped, matrix_entries
from ..problem import Head, PauliSums, Problem
from .given import Given, state_leaf, state_qubits
from .matrices import BlockMatrices
from .networks import NetworkMethod, add_observables, fusions
from .state_readout import dense_cost, direct_cost, read_dense, read_directly

_MAX_QUBITS = 40
_MAX_CONTROLS = 6
_OPERATOR_WIDTHS = (4, 5, 6, 8)
_MAX_PULLED_OUTCOMES = 16


class StateMethod(NetworkMethod):
    name = "state network"
    needs = f"takes no noise, and at most {_MAX_QUBITS} qubits"

    def candidates(self, head: Head) -> Iterator["StateNetwork"]:
        if head.is_noisy or len(head.qubits) > _MAX_QUBITS:
            return
        can_pull = isinstance(head.readout, PauliSums) or head.readout.size <= _MAX_PULLED_OUTCOMES
        for blocks in fusions(head, self.problem, Form.UNITARY):
            matrices = BlockMatrices(blocks, Form.UNITARY)
            choices = [
                tuple(pull_back(blocks, head.readout.qubits, width)) for width in _OPERATOR_WIDTHS * can_pull
            ]
            for pulled in dict.fromkeys([(), *choices]):
                yield StateNetwork(self.problem, head, blocks, matrices, pulled)


class StateNetwork:
    """The state after all blocks but those that are `pulled` into the observables."""

    def __init__(
        self,
        problem: Problem,
        head: Head,
        blocks: Sequence[Fused],
        matrices: BlockMatrices,
        pulled: Sequence[int],
    ) -> None:
        self._readout, self._matrices, self._batch = head.readout, matrices, problem.batch
        given = state_qubits(problem)
        self._qubits = sorted({*head.qubits, *given})
        ket = Network(problem.batch)
        wires = {qubit: ket.label(2) for qubit in self._qubits}
        if problem.state:
            ket.add(state_leaf(problem.state), [wires[qubit] for qubit in given])
        for qubit in sorted(set(wires).difference(given)):
            ket.add(np.array([1.0, 0]), [wires[qubit]])
        for position in sorted(set(range(len(blocks))).difference(pulled)):
            ket.apply(matrices.sources[position], wires, blocks[position].qubits, blocks[position].diagonal)
        ket.output = [wires[qubit] for qubit in self._qubits]
        self.searches = [Search(ket)]
        self.controls: list[int] = []
        self.support: list[int] = []
        if pulled:
            readout = head.readout if isinstance(head.readout, PauliSums) else head.readout.as_expectations()
            last = [(blocks[i], matrices.sources[i]) for i in pulled]
            operator, self.controls, self.support = _sandwich(readout, last, problem.batch)
            self.searches.append(Search(operator))

    @property
    def cost(self) -> Cost:
        if self.support:
            readout = dense_cost(
                len(self._qubits), len(self.controls), len(self.support), self._readout.size, self._batch
            )
        else:
            readout = direct_cost(len(self._qubits), self._readout)
        return Cost.total(
            [*(search.path.cost for search in self.searches), self._matrices.cost(self._batch), readout]
        )

    def write(self, given: Given) -> Tensor:
        stacks = self._matrices.write(given) | given.state_stacks()
        state = write_path(self.searches[0].path, given.tape, stacks).rename(dict(enumerate(self._qubits)))
        if not self.support:
            return read_directly(state, self._readout)
        stacks.update({("conjugate", name): conjugate(stack) for name, stack in stacks.items()})
        operator = write_path(self.searches[1].path, given.tape, stacks)
        if REIM in operator.axes:  # A Hermitian matrix is known from the sum of its two parts.
            operator = mapped(operator, [REIM], {}, matrix_entries([[1, 1]]))
        return read_dense(state, operator, self.controls, self.support)


def pull_back(
    blocks: Sequence[Fused], measured: Sequence[int], width: int, controls: int = _MAX_CONTROLS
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


def _sandwich(
    readout: PauliSums, pulled: Sequence[tuple[Fused, np.ndarray | Row]], batch: int
) -> tuple[Network, list[int], list[int]]:
    """The network of `U^dagger O U`, with labels for the outputs, the bra's qubits and the ket's."""
    network = Network(batch)
    network.add_parts = True
    bra, ket = ({qubit: network.label(2) for qubit in readout.qubits} for _ in range(2))
    add_observables(network, readout, PAULIS, {qubit: [bra[qubit], ket[qubit]] for qubit in readout.qubits})
    for block, source in pulled:
        for qubit in block.qubits:
            if qubit not in ket:
                bra[qubit] = ket[qubit] = network.label(2)
        conjugate = (
            source._replace(stack=("conjugate", source.stack)) if isinstance(source, Row) else source.conj()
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
