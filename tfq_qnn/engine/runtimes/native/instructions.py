"""Writes the kernel's instructions and their tables, for tensors whose layouts are settled."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...planning.costs import COSTS, float_time
from ...planning.plan import Axes, Entries, Function, Level, Term
from .kernel import Operation
from .layouts import Loop, MemoryLayout, count, offsets, split_loop
from .products import Arrangement
from .vectors import ELEMENTWISE, TILE_COLUMNS, TILE_ROWS, TILES, Mode

_TILE_NUMBERS = {tile: number for number, tile in enumerate(TILES)}
_IDENTITY = Entries(np.zeros(1, np.int64), np.zeros(1, np.int64), np.ones(1))
_INNER_TURNS = 256


@dataclass(eq=False, slots=True)
class Stored:
    """A tensor in one layout. It lies in the memory of `region`, and is complete in `stage`."""

    layout: MemoryLayout
    region: Level
    stage: Level
    offset: int = -1


class Instruction(NamedTuple):
    """`b` is an operand, or where the instruction's numbers start. `loops` has starts and counts."""

    operation: Operation
    variant: int
    adds: bool
    a: Stored
    b: Stored | int
    target: Stored
    loops: tuple[int, ...]
    nanoseconds: float


class Listing:
    """The instructions of each stage, with the tables and numbers that they point to."""

    def __init__(self) -> None:
        self.stages: list[list[Instruction]] = [[] for _ in Level]
        self._tables: list[np.ndarray] = [np.zeros(1, np.int64)]
        self._numbers: list[np.ndarray] = [np.zeros(1)]
        self._table_end = self._number_end = 1
        self._loops: dict[tuple[Loop, int], tuple[int, int]] = {}

    def tables(self) -> np.ndarray:
        return np.concatenate(self._tables)

    def numbers(self) -> np.ndarray:
        return np.concatenate(self._numbers)

    def multiply(self, stage: Level, how: Arrangement, a: Stored, b: Stored, target: Stored) -> None:
        if how.swaps:
            a, b = b, a
        outer, outer_sum, batch, rows, columns, summed = (
            self._loop(loop, tensors) for loop, tensors in zip(how.loops, (3, 2, 3, 2, 2, 2), strict=True)
        )
        each = outer[1] * outer_sum[1] * batch[1] * summed[1] * COSTS.multiply_add * COSTS.lanes
        sizes = a.layout.size, b.layout.size, target.layout.size
        traffic = sum(sizes) * float_time(max(sizes)) / (rows[1] * columns[1])
        for height, row_loop in _tiled(rows, TILE_ROWS):
            for width, column_loop in _tiled(columns, TILE_COLUMNS):
                loops = outer + outer_sum + batch + row_loop + column_loop + summed
                time = (each + traffic) * height * row_loop[1] * width * column_loop[1]
                tile, adds = _TILE_NUMBERS[Mode(how.mode), height, width], target.region is Level.TOTAL
                if how.mode is Mode.LANEWISE and rows[1] == columns[1] == summed[1] == 1:
                    tile = ELEMENTWISE
                self.stages[stage].append(
                    Instruction(Operation.MULTIPLY, tile, adds, a, b, target, loops, time)
                )

    def scale(self, term: Term, source: Stored, target: Stored, adds: bool) -> None:
        """Writes one term of a sum, on whole vectors if the two tensors' lanes pass from one to the other."""
        read, write = source.layout, target.layout
        passed = dict(zip(term.source_rest, term.target_rest, strict=True))
        has_lanes = bool(read.lanes) and tuple(passed.get(axis) for axis in read.lanes) == write.lanes
        rest: Loop = tuple(
            (read.shape[axis], (read.strides[axis], write.strides[passed[axis]]))
            for axis in read.order
            if axis in passed and not (has_lanes and axis in read.lanes)
        )
        targets, sources, coefficients = term.entries
        # Whichever is longer runs innermost.
        outer, inner = split_loop(rest, _INNER_TURNS if count(rest) >= min(len(targets), 4) else 1)
        pairs = np.empty((len(targets), 2), np.int64)
        pairs[:, 0] = _row_offsets(read, term.source_rows)[sources]
        pairs[:, 1] = _row_offsets(write, term.target_rows)[targets]
        loops = self._loop(outer, 2) + self._table(pairs) + self._loop(inner, 2)
        operation = Operation.SCALE_VECTORS if has_lanes else Operation.SCALE_NUMBERS
        each = 2 * COSTS.lanes * float_time(write.size) if has_lanes else COSTS.moved_number
        numbers, time = self._add_numbers(coefficients), count(rest) * len(targets) * each
        self.stages[target.stage].append(
            Instruction(operation, 0, adds, source, numbers, target, loops, time)
        )

    def copy(self, source: Stored, target: Stored) -> None:
        read, write = source.layout, target.layout
        if not (read.lanes and write.lanes and set(read.lanes).isdisjoint(write.lanes)):
            axes = tuple(range(len(read.shape)))
            self.scale(Term(0, (), axes, (), axes, _IDENTITY), source, target, False)
            return
        rest: Loop = tuple(
            (read.shape[axis], (read.strides[axis], write.strides[axis]))
            for axis in read.order
            if axis not in read.lanes + write.lanes
        )
        outer, inner = split_loop(rest, 16)
        rows = self._loop(_row_loop(read, write.lanes), 1) + self._loop(_row_loop(write, read.lanes), 1)
        loops, time = (
            self._loop(outer, 2) + self._loop(inner, 2) + rows,
            2 * read.size * float_time(read.size),
        )
        self.stages[target.stage].append(
            Instruction(Operation.TRANSPOSE, 0, False, source, 0, target, loops, time)
        )

    def apply(self, function: Function, parameter: float, source: Stored, target: Stored) -> None:
        loops, numbers = (0, source.layout.size), self._add_numbers(np.array([parameter]))
        time = source.layout.size * COSTS.moved_number
        self.stages[target.stage].append(
            Instruction(Operation.APPLY, function, False, source, numbers, target, loops, time)
        )

    def clear(self, target: Stored) -> None:
        size = target.layout.size
        instruction = Instruction(
            Operation.CLEAR, 0, False, target, 0, target, (0, size), size * float_time(size)
        )
        self.stages[target.stage].append(instruction)

    def _loop(self, loop: Loop, tensors: int) -> tuple[int, int]:
        if (found := self._loops.get((loop, tensors))) is None:
            found = self._loops[loop, tensors] = self._table(offsets(loop, tensors))
        return found

    def _table(self, table: np.ndarray) -> tuple[int, int]:
        self._tables.append(table.ravel())
        self._table_end += table.size
        return self._table_end - table.size, len(table)

    def _add_numbers(self, numbers: np.ndarray) -> int:
        self._numbers.append(numbers)
        self._number_end += len(numbers)
        return self._number_end - len(numbers)


def _tiled(loop: tuple[int, int], sizes: tuple[int, ...]) -> list[tuple[int, tuple[int, int]]]:
    """Covers a loop over two tensors with the largest tiles first: each size, and its start and count."""
    start, turns = loop
    parts = []
    for size in sizes:
        if turns >= size:
            parts.append((size, (start, turns // size)))
            start, turns = start + 2 * (turns - turns % size), turns % size
    return parts


def _row_loop(layout: MemoryLayout, axes: Axes) -> Loop:
    return tuple((layout.shape[axis], (layout.strides[axis],)) for axis in axes)


def _row_offsets(layout: MemoryLayout, axes: Axes) -> np.ndarray:
    return offsets(_row_loop(layout, axes), 1)[:, 0]
