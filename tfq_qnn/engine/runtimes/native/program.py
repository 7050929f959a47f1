"""A plan as the kernel reads it: arrays of instructions, with a place in memory for every tensor."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...planning.costs import COSTS
from ...planning.plan import Level, Plan
from .assembly import Assembler
from .instructions import Instruction, Stored
from .kernel import LOOPS, WIDTH, run_instructions
from .writer import VECTOR_BYTES


class Stage(NamedTuple):
    """`runs` is the same code in pieces, each with whether it is one instruction for all threads."""

    code: np.ndarray
    runs: list[tuple[np.ndarray, bool]]
    nanoseconds: float


class Place(NamedTuple):
    """Where an input or output lies in its region, and its number of values, or of one sample's."""

    offset: int
    width: int
    per_sample: bool


class Program:
    """A plan for chunks of one size.

    Attributes:
        stages: The code of each `Level`. That of the constants has already run.
        sizes: The number of values in each level's region of memory.
    """

    def __init__(self, plan: Plan, chunk: int, dtype: np.dtype) -> None:
        assembler = Assembler(plan, chunk, VECTOR_BYTES // dtype.itemsize)
        listing = assembler.listing
        given = [*assembler.inputs, *(stored for stored, _ in assembler.constants)]
        self.chunk = chunk
        self.sizes = _allocate([each for stage in listing.stages for each in stage], given, assembler.outputs)
        self.tables, self.numbers = listing.tables(), listing.numbers().astype(dtype)
        self.stages = [_encode(stage) for stage in listing.stages]
        self.inputs, self.outputs = (
            [
                Place(s.offset, plan.tensors[t].size, plan.per_sample(t))
                for t, s in zip(tensors, stored, strict=True)
            ]
            for tensors, stored in ((plan.inputs, assembler.inputs), (plan.outputs, assembler.outputs))
        )
        self.constants = aligned_zeros(self.sizes[Level.CONSTANT] * dtype.itemsize).view(dtype)
        for stored, values in assembler.constants:
            self.constants[stored.offset : stored.offset + len(values)] = values
        self.constants_address = self.constants.ctypes.data
        regions = np.full(len(Level), self.constants_address)
        run_instructions(self.stages[Level.CONSTANT].code, self.tables, self.numbers, regions, 1, 0)

    @property
    def fixed_bytes(self) -> int:
        """The memory that the program itself keeps."""
        arrays = self.tables, self.numbers, self.constants, *(stage.code for stage in self.stages)
        return sum(array.nbytes for array in arrays)


def aligned_zeros(size: int) -> np.ndarray:
    """Returns bytes that start on a cache line."""
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size]


def _allocate(code: Sequence[Instruction], given: Sequence[Stored], kept: Sequence[Stored]) -> list[int]:
    """Sets every tensor's offset, and returns each region's size. Memory is reused after its last reader."""
    last_use = {stored: i for i, each in enumerate(code) for stored in (each.a, each.b, each.target)}
    last_use.update(dict.fromkeys(kept, -1))
    sizes = [0] * len(Level)
    free: dict[tuple[Level, int], list[int]] = defaultdict(list)

    def place(stored: Stored) -> None:
        if unused := free[stored.region, stored.layout.size]:
            stored.offset = unused.pop()
        else:
            stored.offset = sizes[stored.region]
            sizes[stored.region] += stored.layout.size

    for stored in given:
        place(stored)
    for index, instruction in enumerate(code):
        if instruction.target.offset < 0:
            place(instruction.target)
        for source in dict.fromkeys((instruction.a, instruction.b)):
            if (
                isinstance(source, Stored)
                and last_use[source] == index
                and source.region in (Level.SHARED, Level.SAMPLE)
            ):
                free[source.region, source.layout.size].append(source.offset)
    return sizes


def _encode(instructions: Sequence[Instruction]) -> Stage:
    rows = []
    for operation, variant, adds, a, b, target, loops, _ in instructions:
        second = (b.region, b.offset) if isinstance(b, Stored) else (0, b)
        padding = (0,) * (WIDTH - LOOPS - len(loops))
        rows.append(
            (
                operation,
                variant,
                adds,
                a.region,
                a.offset,
                *second,
                target.region,
                target.offset,
                *loops,
                *padding,
            )
        )
    code = np.array(rows, np.int64).reshape(-1, WIDTH)

    def own_run(index: int) -> int:
        is_long = instructions[index].nanoseconds > COSTS.worth_sharing * COSTS.waking_a_thread
        return index if is_long and instructions[index].loops[1] > 1 else -1

    groups = [(key, list(indices)) for key, indices in groupby(range(len(code)), own_run)]
    runs = [(code[indices[0] : indices[-1] + 1], key >= 0) for key, indices in groups]
    return Stage(code, runs, sum(each.nanoseconds + COSTS.instruction for each in instructions))
