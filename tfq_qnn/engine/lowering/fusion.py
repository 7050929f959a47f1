"""Drops the gates that cannot matter and fuses the rest into blocks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import product

import numpy as np
import sympy

from .forms import Form
from .gates import Action, Gate, fixed

# Each takes the eigenvectors of a Pauli operator to those of Z.
TO_Z_BASIS = (np.eye(2), np.array([[1, 1], [1, -1]]) / 2**0.5, np.array([[1, -1j], [1, 1j]]) / 2**0.5)


@dataclass
class Fused:
    """A block of consecutive gates that become one tensor."""

    qubits: tuple[int, ...]
    gates: list[Gate]
    reads_data: bool = False
    diagonal: bool = False
    stays_fixed: bool = False


def light_cone(gates: Sequence[Gate], measured: Iterable[int]) -> list[Gate]:
    reached, kept = set(measured), []
    for gate in reversed(gates):
        if not reached.isdisjoint(gate.qubits):
            reached.update(gate.qubits)
            kept.append(gate)
    return kept[::-1]


def reads_data(gate: Gate, inputs: Collection[sympy.Symbol]) -> bool:
    if gate.angle is None:
        return False
    return gate.angle in inputs if gate.angle.is_Symbol else any(s in inputs for s in gate.angle.free_symbols)


def fuse(gates: Sequence[Gate], inputs: Collection[sympy.Symbol], apart: Form | None = None) -> list[Fused]:
    """Fuses gates without widening any. Gates that read data stay apart from those that the batch shares.

    With `apart`, a lone two-qubit gate keeps the structure that fusing would hide from that form. On
    amplitudes, one that is diagonal in some product basis becomes that diagonal. As a transfer matrix, a
    fixed one stays fixed, so that its low rank can be used.
    """
    lone = _lone_gates(gates) if apart else set()
    fuser = _Fuser()
    for position, gate in enumerate(gates):
        varies = reads_data(gate, inputs)
        if position in lone and apart is Form.TRANSFER and gate.angle is None:
            fuser.start(Fused(gate.qubits, [gate], stays_fixed=True))
        elif position in lone and apart is Form.UNITARY and (found := _diagonalise(gate.action)):
            action, bases = found
            changes = [(basis, qubit) for basis, qubit in zip(bases, gate.qubits, strict=True) if basis]
            for basis, qubit in changes:
                fuser.add(Gate(fixed(TO_Z_BASIS[basis]), (qubit,)), False)
            fuser.start(Fused(gate.qubits, [gate._replace(action=action)], varies, diagonal=True))
            for basis, qubit in changes:
                fuser.add(Gate(fixed(TO_Z_BASIS[basis].conj().T), (qubit,)), False)
        else:
            fuser.add(gate, varies)
    fuser.flush(list(fuser.waiting))
    return fuser.blocks


class _Fuser:
    def __init__(self) -> None:
        self.blocks: list[Fused] = []
        self.last: dict[int, Fused] = {}
        self.waiting: dict[int, list[Gate]] = defaultdict(list)

    def add(self, gate: Gate, varies: bool) -> None:
        if len(gate.qubits) == 1 and not varies:
            self.waiting[gate.qubits[0]].append(gate)
            return
        before = [earlier for qubit in gate.qubits for earlier in self.waiting.get(qubit, ())]
        block = self.last.get(gate.qubits[0])
        if (
            block
            and all(self.last.get(qubit) is block for qubit in gate.qubits)
            and block.reads_data == varies
            and self._accepts(block, before if varies else [*before, gate])
        ):
            block.gates += [*before, gate]
        elif varies or (len(gate.qubits) > 2 and any(earlier.angle is not None for earlier in before)):
            self.start(Fused(gate.qubits, [gate], varies))
        else:
            self._append(Fused(gate.qubits, [*before, gate]))
        for qubit in gate.qubits:
            self.waiting.pop(qubit, None)

    def start(self, block: Fused) -> None:
        self.flush(block.qubits)
        self._append(block)

    def flush(self, qubits: Iterable[int]) -> None:
        for qubit in qubits:
            if gates := self.waiting.pop(qubit, None):
                block = self.last.get(qubit)
                if block and self._accepts(block, gates):
                    block.gates += gates
                else:
                    self._append(Fused((qubit,), gates))

    @staticmethod
    def _accepts(block: Fused, gates: Sequence[Gate]) -> bool:
        """Fixed gates fold in for free; trained ones would be rebuilt for each sample, or at great width."""
        is_cheap = not (block.reads_data or block.stays_fixed) and len(block.qubits) <= 2
        return not block.diagonal and (is_cheap or all(gate.angle is None for gate in gates))

    def _append(self, block: Fused) -> None:
        self.blocks.append(block)
        self.last.update(dict.fromkeys(block.qubits, block))


def _lone_gates(gates: Sequence[Gate]) -> set[int]:
    """Positions of the two-qubit gates that have no neighbour on the same pair."""
    last: dict[int, int] = {}
    lone: set[int] = set()
    for position, gate in enumerate(gates):
        if len(gate.qubits) > 1 and not gate.action.is_channel:
            previous = {last.get(qubit, -1) for qubit in gate.qubits}
            if len(previous) == 1 and -1 not in previous:
                lone -= previous
            elif len(gate.qubits) == 2:
                lone.add(position)
            last.update(dict.fromkeys(gate.qubits, position))
    return lone


@lru_cache(maxsize=256)
def _diagonalise(action: Action) -> tuple[Action, tuple[int, ...]] | None:
    for bases in product(range(3), repeat=2):
        change = reduce(np.kron, [TO_Z_BASIS[basis] for basis in bases])
        matrices = change @ action.matrices @ change.conj().T
        if np.allclose(matrices * (1 - np.eye(4)), 0, atol=1e-12):
            return Action(matrices * np.eye(4), action.phases), bases
    return None
