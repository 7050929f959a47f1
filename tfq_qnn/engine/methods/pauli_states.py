"""Expectations of Pauli strings in product and sparse states, without a state vector.

Each is a signed sum of atoms: the simplest values of a sample that strings can share.
"""

from collections.abc import Collection, Hashable, Sequence
from functools import cached_property, reduce
from operator import mul
from typing import Any

import numpy as np

from ..lowering.forms import Form, X, Y, Z
from ..lowering.fusion import Fused, reads_data
from ..lowering.gates import Gate
from ..planning.network import Row
from ..planning.plan import Function
from ..planning.tensors import (
    GROUP,
    REIM,
    Piece,
    Tensor,
    add_pieces,
    concatenate,
    contract,
    entries,
    mapped,
    matrix_entries,
    shifted,
    take,
)
from ..problem import PauliString, Problem, SparseState
from .given import SLOT, Given
from .matrices import BlockMatrices, block_matrix
from .transfer import ZERO_STATE

ATOM = "atom"
Atoms = list[tuple[Hashable, float]]


class ProductAtoms:
    """For data gates that all precede the entangling ones. An atom is a product of Bloch components."""

    atoms_a_string = 1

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

    def passes(self, atoms: Collection[Any]) -> int:
        """How often `write` goes over all the atoms."""
        return 2 * max(map(len, atoms))

    def write(self, atoms: Sequence[Any], given: Given) -> Tensor:
        """Takes atoms as pairs of a site and a Pauli operator."""
        sites = sorted({site for atom in atoms for site, _ in atom})
        if not sites:
            return Tensor.constant(given.tape, [1.0], [ATOM])
        gates = list(self._sites)
        matrices = BlockMatrices([Fused((0,), list(gates[site]), True) for site in sites], Form.TRANSFER)
        stacks = {name: s.merged([GROUP, 0], ATOM) for name, s in matrices.write(given, ZERO_STATE).items()}
        starts = dict(zip(stacks, np.cumsum([0, *(s.length(ATOM) for s in stacks.values())]), strict=False))
        rows = {
            site: starts[source.stack] + 4 * source.row
            for site, source in zip(sites, matrices.sources, strict=True)
            if isinstance(source, Row)
        }
        table = np.zeros((max(map(len, atoms)), len(atoms)), int)  # Row 0 is an identity's: all ones.
        for column, atom in enumerate(atoms):
            table[: len(atom), column] = [rows[site] + pauli for site, pauli in atom]
        return reduce(mul, (concatenate(list(stacks.values()), ATOM, order) for order in table))

    def _site(self, gates: Sequence[Gate]) -> int:
        key = tuple(gate._replace(qubits=(0,)) for gate in gates)
        if key not in self._sites:
            self._sites[key] = len(self._sites)
            # A component that is zero at arbitrary angles is zero at all: RX never gives an X.
            angles = np.random.default_rng(0).uniform(0.5, 1.5, (3, len(key)))
            vectors = [
                block_matrix(Fused((0,), list(key)), Form.TRANSFER, row) @ ZERO_STATE for row in angles
            ]
            self._live.append(np.abs(vectors).max(0) > 1e-15)
        return self._sites[key]


class SparseAtoms:
    """For a sparse state. An atom is one part of `conj(a[i]) * a[j]`, with the flips' sign and match."""

    def __init__(self, problem: Problem, state: SparseState) -> None:
        self._problem, self._state = problem, state
        self.atoms_a_string = len(state.support)

    @cached_property
    def _slot_of(self) -> dict[int, int]:
        return {basis: slot for slot, basis in enumerate(self._state.support.tolist())}

    def passes(self, atoms: Collection[Any]) -> int:
        """How often `write` goes over all the atoms."""
        return 3 + 3 * self._state.is_complex + 9 * bool(self._state.flip_mask)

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

    def write(self, atoms: Sequence[Any], given: Given) -> Tensor:
        left, right, is_imaginary, x, z = np.array(atoms, np.int64).T
        amplitudes, count = given.amplitudes.rename({SLOT: ATOM}), len(atoms)
        first = take(amplitudes, ATOM, left)
        if REIM in amplitudes.axes:
            # The imaginary part is the real part with the second factor times -i.
            slots, targets = amplitudes.length(ATOM), np.arange(2 * count)
            sources = np.concatenate([right + slots * is_imaginary, right + slots * (1 - is_imaginary)])
            signs = np.concatenate([np.ones(count), 1 - 2 * is_imaginary])
            second = mapped(
                amplitudes, [REIM, ATOM], {"part": 2, ATOM: count}, entries(targets, sources, signs)
            )
            values = contract(first.rename({REIM: "part"}), second, [ATOM])
        else:
            values = first * take(amplitudes, ATOM, right)
        if not self._state.flip_mask:
            return values
        unit = self._state.flip_unit
        bits = self._flip_bits(given.flips)
        return values * _signs(bits, right, z // unit) * _matches(bits, left, right, x // unit)

    def _flip_bits(self, flips: Tensor) -> Tensor:
        count = (self._state.flip_mask // self._state.flip_unit).bit_length()
        return mapped(flips, [], {"bit": count}, matrix_entries(0.5 ** np.arange(count)[:, None])).apply(
            Function.ODD
        )


def _signs(bits: Tensor, slots: np.ndarray, masks: np.ndarray) -> Tensor:
    """For each atom, -1 if an odd number of its mask's bits are flipped in its slot, and otherwise 1."""
    count = bits.length("bit")
    atom, bit = np.nonzero(masks[:, None] >> np.arange(count) & 1)
    flipped = mapped(bits, [SLOT, "bit"], {ATOM: len(slots)}, entries(atom, slots[atom] * count + bit))
    return shifted(flipped.apply(Function.ODD), 1, -2)


def _matches(bits: Tensor, left: np.ndarray, right: np.ndarray, masks: np.ndarray) -> Tensor:
    """For each atom, 1 if the flips of its two slots differ in just its mask's bits, and otherwise 0."""
    pairs, pair_of = np.unique(np.stack([left, right], 1), axis=0, return_inverse=True)
    both = entries(np.arange(pairs.size) // 2, pairs.ravel())
    differing = mapped(bits, [SLOT], {"pair": len(pairs)}, both).apply(Function.ODD)
    place_values = Tensor.constant(bits.tape, 2.0 ** np.arange(bits.length("bit")), ["bit"])
    atoms = np.arange(len(masks))
    pieces = [
        Piece(contract(differing, place_values, ["pair"]), ["pair"], entries(atoms, pair_of.ravel())),
        Piece(
            Tensor.constant(bits.tape, 1.0, per_sample=True),
            [],
            entries(atoms[masks > 0], 0 * atoms[masks > 0], -masks[masks > 0]),
        ),
    ]
    return add_pieces(pieces, {ATOM: len(masks)}).apply(Function.IS_ZERO)
