"""Builds the matrices of fused blocks from their angles, all blocks of a kind in the same few steps."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import cirq
import numpy as np
import sympy

from ..lowering.forms import Form, Series, embed, series
from ..lowering.fusion import Fused
from ..lowering.gates import Action, lower
from ..planning.costs import COSTS, Cost, shared_weight
from ..planning.network import Row
from ..planning.plan import Function, Level
from ..planning.tensors import GROUP, Piece, Tensor, add_pieces, contract, entries, mapped, row
from .angles import ROW, evaluate_angles
from .given import Given

Structure = tuple[tuple[Action, tuple[int, ...]], ...]
_Member = tuple[Structure, tuple[sympy.Expr, ...]]
_OWN_BANK_SIZE = 16


class _Bank(NamedTuple):
    """Blocks whose matrices are built together."""

    level: Level
    width: int
    diagonal: bool
    is_complex: bool
    kind: int


def block_matrix(block: Fused, form: Form, angles: Iterable[float]) -> np.ndarray:
    """A block's matrix in NumPy, given the angle of each rotation."""
    factors = _factors(_structure(block), len(block.qubits), form)
    return reduce(np.matmul, [factor.at(angle) for factor, angle in zip(factors, angles, strict=False)][::-1])


def unitary_function(
    operations: Iterable[cirq.Operation], qubits: Sequence[cirq.Qid], symbols: Sequence[sympy.Symbol]
) -> Callable[[np.ndarray], np.ndarray]:
    """Returns a quick NumPy map from the symbols' values to a small circuit's unitary, up to a phase."""
    block = Fused(tuple(range(len(qubits))), lower(operations, {qubit: i for i, qubit in enumerate(qubits)}))
    angles = [gate.angle for gate in block.gates if gate.angle is not None]

    def unitary(values: np.ndarray) -> np.ndarray:
        known = dict(zip(symbols, values.tolist(), strict=True))
        return block_matrix(block, Form.UNITARY, [float(angle.xreplace(known)) for angle in angles] or [0])

    return unitary


class BlockMatrices:
    """The blocks of one network. Each becomes a constant, or a row of a stack that `write` computes.

    A block's labels are 0, 1, ...: its outgoing wires, then its incoming ones (a diagonal has one set).
    """

    def __init__(self, blocks: Sequence[Fused], form: Form) -> None:
        self.sources: list[np.ndarray | Row] = []
        self._form = form
        self._banks: dict[_Bank, dict[_Member, int]] = defaultdict(dict)
        keys = [(_structure(b), tuple(g.angle for g in b.gates if g.angle is not None)) for b in blocks]
        uses: dict[Structure, set[tuple[sympy.Expr, ...]]] = defaultdict(set)
        for structure, angles in keys:
            uses[structure].add(angles)
        # A common structure keeps one copy of its tables; rare ones are padded to share their steps.
        common = {s: -i for i, s in enumerate(uses, 1) if len(uses[s]) >= _OWN_BANK_SIZE}
        for block, (structure, angles) in zip(blocks, keys, strict=True):
            width = len(block.qubits)
            if not angles:
                matrix = _factors(structure, width, form)[0].terms[0]
                matrix = np.diag(matrix) if block.diagonal else matrix
                self.sources.append(matrix.reshape([form.value] * (width * matrix.ndim)))
                continue
            kind = common.get(structure, (len(angles) - 1).bit_length() // 3)
            level = Level.SAMPLE if block.reads_data else Level.SHARED
            is_complex = form is Form.UNITARY and any(
                np.iscomplexobj(f.terms) for f in _factors(structure, width, form)
            )
            name = _Bank(level, width, block.diagonal, is_complex, kind)
            number = self._banks[name].setdefault((structure, angles), len(self._banks[name]))
            self.sources.append(Row(name, number, level, is_complex))

    def cost(self, batch: int) -> Cost:
        floats = {Level.SAMPLE: 0, Level.SHARED: 0}
        for bank, members in self._banks.items():
            size = self._form.value ** (2 * bank.width) * (1 + bank.is_complex)
            floats[bank.level] += sum(4 * len(angles) * size for _, angles in members)
        each, shared = floats[Level.SAMPLE], floats[Level.SHARED]
        return Cost((each + 2 * shared * shared_weight(batch)) * COSTS.uncached_float, each, 1, each, shared)

    def write(self, given: Given, start: np.ndarray | None = None) -> dict[Hashable, Tensor]:
        """Returns the stacks. With `start`, they hold what the blocks make of that vector."""
        return {bank: self._write_bank(bank, given, start) for bank in self._banks}

    def _write_bank(self, bank: _Bank, given: Given, start: np.ndarray | None) -> Tensor:
        waves, tables = self._expand(bank, given)
        sides = ["row"] if bank.diagonal else ["row", "column"]
        tables = np.einsum("tiisg->tisg", tables) if bank.diagonal else tables
        if start is not None and waves.length("step") == 1:
            tables, sides, start = np.einsum("tijsg,j->tisg", tables, start), ["row"], None
        table = Tensor.constant(given.tape, tables, ["term", *sides, "step", GROUP])
        matrices = contract(
            table.split(GROUP, {}) if tables.shape[-1] == 1 else table, waves, ["step", *sides]
        )
        while (length := matrices.length("step")) > 1:
            halves = matrices.split("step", {"half": 2, "step": length // 2})
            early, late = row(halves, "half", 0), row(halves, "half", 1)
            if not bank.diagonal:
                early, late = early.rename({"row": "via"}), late.rename({"column": "via"})
            matrices = contract(late, early, ["step", *sides])
        matrices = matrices.split("step", {})
        if start is not None:
            matrices, sides = (
                contract(matrices, Tensor.constant(given.tape, start, ["column"]), ["row"]),
                ["row"],
            )
        for number, side in enumerate(sides):
            labels = range(number * bank.width, (number + 1) * bank.width)
            matrices = matrices.split(side, dict.fromkeys(labels, self._form.value))
        return matrices

    def _expand(self, bank: _Bank, given: Given) -> tuple[Tensor, np.ndarray]:
        """Returns the waves of each step's angle, and the matrices that they multiply, as in `_tables`."""
        members, lanes = list(self._banks[bank]), int(COSTS.lanes)
        if bank.level is Level.SHARED and len(members) > lanes // 2:  # Whole vectors of blocks run fastest.
            members += members[-1:] * (-len(members) % lanes)
        structures = [structure for structure, _ in members]
        if len(set(structures)) == 1:
            structures = structures[:1]
        frequencies, tables = _tables([_factors(s, bank.width, self._form) for s in structures])
        count, length = frequencies.shape[:2]
        # In bit-reversed order, each round of products pairs the first half of the steps with the second.
        steps = np.arange(length).reshape([2] * (length.bit_length() - 1)).T.ravel().tolist()
        expressions = [a[step] if step < len(a) else None for step in steps for _, a in members]
        angles, rows = evaluate_angles(expressions, given.symbols)
        factors = frequencies[:, steps] * (rows >= 0).reshape(length, -1)
        targets = np.flatnonzero(factors)
        dims = {"step": length, GROUP: len(members)}
        scaled = entries(targets, rows[targets % len(rows)], factors.ravel()[targets])
        phases = mapped(angles, [ROW], {"term": count, **dims}, scaled)
        first, terms = int(np.abs(tables[0]).max() > 1e-12), np.arange(count)
        pieces = [
            Piece(phases.apply(wave), ["term"], entries(first + 2 * terms + place, terms))
            for place, wave in enumerate((Function.COS, Function.SIN))
        ]
        if first:
            ones = Tensor.constant(given.tape, np.ones(tuple(dims.values())), list(dims), phases.per_sample)
            pieces.append(Piece(ones, [], entries([0], [0])))
        return add_pieces(pieces, {"term": first + 2 * count}), tables[1 - first :, :, :, steps]


def _structure(block: Fused) -> Structure:
    return tuple((gate.action, tuple(map(block.qubits.index, gate.qubits))) for gate in block.gates)


@lru_cache(maxsize=4096)
def _factors(structure: Structure, width: int, form: Form) -> list[Series]:
    """One series for each angle of a block, with the fixed gates multiplied in."""
    factors: list[Series] = []
    for action, positions in structure:
        frequencies, terms = series(action, form)
        terms = embed(terms, positions, width, form)
        if factors and action.phases is None:
            factors[-1] = Series(factors[-1].frequencies, terms @ factors[-1].terms)
        elif factors and len(factors) == 1 and not factors[0].frequencies and structure[0][0].phases is None:
            factors[0] = Series(frequencies, terms @ factors[0].terms)
        else:
            factors.append(Series(frequencies, terms))
    # Real gates, such as RY and CNOT, keep a state real, at a quarter of the work.
    if all(np.abs(factor.terms.imag).max() < 1e-15 for factor in factors):
        return [Series(frequencies, terms.real) for frequencies, terms in factors]
    return factors


def _tables(blocks: Sequence[Sequence[Series]]) -> tuple[np.ndarray, np.ndarray]:
    """Pads blocks to `[frequency, step, block]` and `[term, row, column, step, block]`, with identities."""
    length = 1 << (max(map(len, blocks)) - 1).bit_length()
    count = max(len(factor.frequencies) for block in blocks for factor in block) or 1
    first = blocks[0][0].terms
    frequencies = np.zeros((count, length, len(blocks)))
    tables = np.zeros((1 + 2 * count, *first.shape[1:], length, len(blocks)), first.dtype)
    for column, block in enumerate(blocks):
        # The cosine of zero, so that banks without a constant term need none for padding.
        tables[1, ..., len(block) :, column] = np.eye(first.shape[-1])[..., None]
        for step, factor in enumerate(block):
            frequencies[: len(factor.frequencies), step, column] = factor.frequencies
            tables[: len(factor.terms), ..., step, column] = factor.terms
    return frequencies, tables
