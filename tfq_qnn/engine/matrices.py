"""Builds the matrices of all blocks in a few vectorised ops: the size of the graph sets the compile time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import cirq
import numpy as np
import sympy
import tensorflow as tf

from .angles import Angles
from .indexing import halves
from .lowering.forms import Form, Series, embed, series
from .lowering.fusion import Block
from .lowering.gates import Action, lower
from .network import Level, Slot
from .problem import Problem
from .tensors import GROUP, REIM, SAMPLE, Tensor, contract, settle
from .waves import cos_and_sin

Structure = tuple[tuple[Action, tuple[int, ...]], ...]
_OWN_BANK_SIZE = 16


class _Bank(NamedTuple):
    """Blocks whose matrices are built together."""

    level: Level
    width: int
    diagonal: bool
    kind: int


def block_matrix(block: Block, form: Form, angles: Iterable[float]) -> np.ndarray:
    """A block's matrix in NumPy, given the angle of each rotation."""
    factors = _factors(_structure(block), len(block.qubits), form)
    return reduce(np.matmul, [factor.at(angle) for factor, angle in zip(factors, angles, strict=False)][::-1])


def unitary_function(
    operations: Iterable[cirq.Operation], qubits: Sequence[cirq.Qid], symbols: Sequence[sympy.Symbol]
) -> Callable[[np.ndarray], np.ndarray]:
    """Returns a quick NumPy map from the symbols' values to a small circuit's unitary, up to a phase."""
    block = Block(tuple(range(len(qubits))), lower(operations, {qubit: i for i, qubit in enumerate(qubits)}))
    angles = [gate.angle for gate in block.gates if gate.angle is not None]

    def unitary(values: np.ndarray) -> np.ndarray:
        known = dict(zip(symbols, values.tolist(), strict=True))
        return block_matrix(block, Form.UNITARY, [float(angle.xreplace(known)) for angle in angles] or [0])

    return unitary


class BlockMatrices:
    """The blocks of one network. Each becomes a constant or a row of a stack that `build` computes.

    A block's labels are 0, 1, ...: its outgoing wires, then its incoming ones (a diagonal has one set).
    """

    def __init__(self, blocks: Sequence[Block], form: Form, problem: Problem) -> None:
        self.sources: list[np.ndarray | Slot] = []
        self._form, self._problem = form, problem
        self._banks: dict[_Bank, dict[tuple[Structure, tuple[sympy.Expr, ...]], int]] = defaultdict(dict)
        keys = [(_structure(b), tuple(g.angle for g in b.gates if g.angle is not None)) for b in blocks]
        uses: dict[Structure, set[tuple[sympy.Expr, ...]]] = defaultdict(set)
        for structure, angles in keys:
            uses[structure].add(angles)
        # A common structure keeps one copy of its tables; rare ones are padded to share their ops.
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
            name = _Bank(level, width, block.diagonal, kind)
            row = self._banks[name].setdefault((structure, angles), len(self._banks[name]))
            self.sources.append(Slot(name, row, level, form is Form.UNITARY))

    def floats(self, level: Level) -> int:
        """Roughly how many values building takes, for the batch or for one sample."""
        return sum(
            4 * len(angles) * self._form.value ** (2 * name.width)
            for name, members in self._banks.items()
            if name.level is level
            for _, angles in members
        )

    def build(
        self, level: Level, values: tf.Tensor, samples: int = 1, start: np.ndarray | None = None
    ) -> dict[Hashable, Tensor]:
        """Computes the stacks of one level from `[symbols, samples]` values.

        With `start`, the stacks hold what the blocks make of that vector, and have no incoming labels.
        """
        banks = [bank for bank in self._banks if bank.level is level]
        return {bank: self._build_bank(bank, values, samples, start) for bank in banks}

    def _build_bank(self, bank: _Bank, values: tf.Tensor, samples: int, start: np.ndarray | None) -> Tensor:
        level, width, diagonal, _ = bank
        features, tables = self._expand(bank, values, samples)
        is_chain = features.dims["step"] > 1
        # As real matrices of twice the size, a chain takes one product in each round and not two.
        is_doubled = np.iscomplexobj(tables) and is_chain and not diagonal and level is Level.SHARED
        if is_doubled:
            columns = [np.concatenate([each.real, each.imag], 1) for each in (tables, 1j * tables)]
            tables = np.concatenate(columns, 2)
        sides = ["row"] if diagonal else ["row", "column"]
        tables = np.einsum("tiisg->tisg", tables) if diagonal else tables
        table = Tensor.constant(tables, ["term", *sides, "step", GROUP])
        table = table.split(GROUP, []) if tables.shape[-1] == 1 else table

        def started(matrices: Tensor) -> Tensor:
            if start is None or "column" not in matrices.dims:
                return matrices
            others = [label for label in matrices.dims if label != "column"]
            return contract(matrices, Tensor.constant(start, ["column"]), others)

        matrices = contract(table if is_chain else started(table), features, ["step", *sides])
        while matrices.dims["step"] > 1:
            early, late = halves(matrices, "step")
            matrices = contract(
                late.rename({"column": "via"}), early.rename({"row": "via"}), ["step", *sides]
            )
        if is_doubled:
            matrices = halves(matrices, "column")[0].split("row", [REIM, "row"], [2, 2**width])
        matrices = started(matrices).split("step", [])
        for number, side in enumerate(sides):
            labels = range(number * width, (number + 1) * width)
            matrices = matrices.split(side, labels, [self._form.value] * width)
        return matrices

    def _expand(self, bank: _Bank, values: tf.Tensor, samples: int) -> tuple[Tensor, np.ndarray]:
        """Returns the waves of each step's angle, and the matrices that they multiply, as in `_tables`."""
        members = list(self._banks[bank])
        batch: dict[Hashable, int] = {SAMPLE: samples} if bank.level is Level.SAMPLE else {}
        rows = self._problem.sample_rows if batch else self._problem.weight_rows
        structures = [structure for structure, _ in members]
        if len(set(structures)) == 1:
            structures = structures[:1]
        frequencies, tables = _tables([_factors(s, bank.width, self._form) for s in structures])
        length = frequencies.shape[1]
        # In bit-reversed order, each round of products pairs the first half of the steps with the second.
        steps = np.arange(length).reshape([2] * (length.bit_length() - 1)).T.ravel()
        expressions = [a[step] if step < len(a) else None for step in steps for _, a in members]
        angles = tf.reshape(Angles(expressions, rows)(values), [length, len(members), -1])
        phases = angles * tf.constant(frequencies[:, steps, :, None], values.dtype)
        waves = [wave for phase in tf.unstack(phases) for wave in cos_and_sin(phase)]
        if np.abs(tables[0]).max() > 1e-12:
            waves.insert(0, tf.ones_like(angles))
        dims = {"term": len(waves), "step": length, GROUP: len(members), **batch}
        return Tensor(settle(tf.stack(waves)), dims), tables[-len(waves) :, :, :, steps]


def _structure(block: Block) -> Structure:
    return tuple((gate.action, tuple(map(block.qubits.index, gate.qubits))) for gate in block.gates)


@lru_cache(maxsize=512)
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
    if not np.iscomplex(factors[0].terms).any() and not factors[0].frequencies:
        factors[0] = Series((), factors[0].terms.real)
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
