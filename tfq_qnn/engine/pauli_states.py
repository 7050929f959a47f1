"""Expectations of Pauli strings in product and sparse states, without a state vector.

Each is a signed sum of atoms: the simplest values of a sample that strings can share.
"""

from collections.abc import Hashable, Sequence
from math import prod

import numpy as np
import tensorflow as tf

from .indexing import take
from .lowering.forms import Form, X, Y, Z
from .lowering.fusion import Block, reads_data
from .lowering.gates import Gate
from .matrices import BlockMatrices, block_matrix
from .network import Level, Slot
from .problem import Chunk, PauliString, Problem, SparseState
from .tensors import GROUP, SAMPLE, isolate, parity
from .transfer_method import ZERO_STATE

Atoms = list[tuple[Hashable, float]]


class ProductAtoms:
    """For data gates that all precede the entangling ones. An atom is a product of Bloch components."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._sites: dict[tuple[Gate, ...], int] = {}
        self._live: list[np.ndarray] = []
        self._site_of: dict[int, int] = {}

    def begin(self, gates: Sequence[Gate]) -> list[Gate] | None:
        """Takes the gates that prepare one head's state and returns the rest, or None if it is entangled."""
        leading: dict[int, list[int]] = {}
        closed: set[int] = set()
        ends: dict[int, int] = {}
        for position, gate in enumerate(gates):
            qubit, varies = gate.qubits[0], reads_data(gate, self._problem.input_set)
            if len(gate.qubits) > 1 or qubit in closed:
                closed.update(gate.qubits)
                if varies:
                    return None
                continue
            run = leading.setdefault(qubit, [])
            if varies and any(gates[i].angle is not None for i in run[ends.get(qubit, 0) :]):
                return None
            if varies or (gate.angle is None and ends.get(qubit) == len(run)):
                ends[qubit] = len(run) + 1
            run.append(position)
        self._site_of = {q: self._site([gates[i] for i in leading[q][:end]]) for q, end in ends.items()}
        taken = {position for qubit, end in ends.items() for position in leading[qubit][:end]}
        return [gate for position, gate in enumerate(gates) if position not in taken]

    def expand(self, string: PauliString) -> Atoms:
        """Returns the atoms of a string of the head last begun."""
        site_of = self._site_of
        if all(self._live[site_of[q]][pauli] if q in site_of else pauli == Z for q, pauli in string):
            return [(tuple((site_of[q], pauli) for q, pauli in string if q in site_of), 1.0)]
        return []

    def evaluate(self, atoms: Sequence[tuple[tuple[int, int], ...]], chunk: Chunk) -> tf.Tensor:
        """Returns `[atoms, samples]`."""
        matrices = BlockMatrices(
            [Block((0,), list(gates), True) for gates in self._sites], Form.TRANSFER, self._problem
        )
        vectors, offsets, offset = [], {}, 0
        for name, stack in matrices.build(Level.SAMPLE, chunk.values, chunk.size, ZERO_STATE).items():
            vectors.append(stack.array([0, GROUP], [SAMPLE]))
            offsets[name] = offset, stack.dims[GROUP]
            offset += 4 * stack.dims[GROUP]
        table = np.zeros((max(map(len, atoms)) or 1, len(atoms)), int)  # Row 0 is an identity's: all ones.
        for column, atom in enumerate(atoms):
            for row, (site, pauli) in enumerate(atom):
                slot = matrices.sources[site]
                assert isinstance(slot, Slot)
                table[row, column] = offsets[slot.stack][0] + pauli * offsets[slot.stack][1] + slot.row
        components = tf.concat(vectors, 0) if vectors else tf.ones([1, 1], chunk.values.dtype)
        return prod((take(components, row) for row in table[1:]), start=take(components, table[0]))

    def _site(self, gates: Sequence[Gate]) -> int:
        key = tuple(gate._replace(qubits=(0,)) for gate in gates)
        if key not in self._sites:
            self._sites[key] = len(self._sites)
            # A component that is zero at arbitrary angles is zero at all: RX never gives an X.
            angles = np.random.default_rng(0).uniform(0.5, 1.5, (3, len(key)))
            vectors = [
                block_matrix(Block((0,), list(key)), Form.TRANSFER, row) @ ZERO_STATE for row in angles
            ]
            self._live.append(np.abs(vectors).max(0) > 1e-15)
        return self._sites[key]


class SparseAtoms:
    """For a sparse state. An atom is one part of `conj(a[i]) * a[j]`, with the flips' sign and match."""

    def __init__(self, problem: Problem, state: SparseState) -> None:
        self._problem, self._state = problem, state
        self._slot_of = {basis: slot for slot, basis in enumerate(state.support.tolist())}

    def begin(self, gates: Sequence[Gate]) -> list[Gate] | None:
        return None if any(reads_data(gate, self._problem.input_set) for gate in gates) else list(gates)

    def expand(self, string: PauliString) -> Atoms:
        top, mask = self._problem.qubits - 1, self._state.flip_mask
        x, z = (sum(1 << top - q for q, pauli in string if pauli in kinds) for kinds in ((X, Y), (Y, Z)))
        quarter_turns = (x & z).bit_count()
        is_imaginary = quarter_turns % 2 == 1
        if (is_imaginary and not self._state.is_complex) or (x and not x & ~mask):
            return []
        # P|b> = i^(number of Ys) (-1)^(z.b) |b XOR x>, and the pairs (i, j) and (j, i) contribute alike.
        scale = (-1.0) ** ((quarter_turns + 1) // 2) * (2 if x else 1)
        return [
            ((other, slot, is_imaginary, x & mask, z & mask), scale * (-1) ** (basis & z).bit_count())
            for basis, slot in self._slot_of.items()
            if (other := self._slot_of.get(basis ^ (x & ~mask), -1)) >= slot
        ]

    def evaluate(self, atoms: Sequence[tuple[int, int, bool, int, int]], chunk: Chunk) -> tf.Tensor:
        assert chunk.slots is not None
        left, right, is_imaginary, x, z = np.array(atoms, np.int32).T
        real, imag, flips = (None if part is None else tf.transpose(part) for part in chunk.slots)
        if imag is None:
            real = isolate(real)
            values = take(real, left) * take(real, right)
        else:
            count = len(self._slot_of)
            parts = isolate(tf.concat([real, imag, -real], 0))  # type: ignore[operator]
            right = right + count * is_imaginary
            values = take(parts, left) * take(parts, right) + take(parts, left + count) * take(
                parts, right + count
            )
            right = right - count * is_imaginary
        if flips is None:
            return values
        # Through floats, which hold these small integers exactly, so that they are computed only once.
        shift = (self._state.flip_mask & -self._state.flip_mask).bit_length() - 1
        flips = tf.cast(isolate(tf.cast(tf.bitwise.right_shift(flips, shift), values.dtype)), tf.int32)
        own = take(flips, right)
        odd = parity(own & (z[:, None] >> shift), self._state.flip_mask.bit_length() - shift)
        matches = tf.equal(own ^ take(flips, left), x[:, None] >> shift)
        return values * tf.cast(tf.where(matches, 1 - 2 * odd, 0), values.dtype)
