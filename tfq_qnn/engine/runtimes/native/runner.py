"""Runs a plan on a batch: the work on the weights, then the samples in chunks on all cores, then the sums."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...planning.costs import COSTS, float_time
from ...planning.memory import check_fits
from ...planning.plan import Level, Plan, Product
from .kernel import run_chunks, run_instructions
from .program import Program
from .vectors import VECTOR_BYTES
from .workers import borrow, give_back, on_threads, thread_count

_MAX_TASKS = 64
_MAX_CHUNK = 256
# The values of a chunk that should fit the fastest cache, and those that it may hold at all.
_SMALL_CHUNK_FLOATS, _LARGE_CHUNK_FLOATS = 2**14, 2**26
# A task's work, as a multiple of the time to clear and add its totals.
_TASK_WORK = 64


class _Split(NamedTuple):
    tasks: int
    threads: int
    bytes: int


class NativeFunction:
    """A plan as a function of NumPy arrays. Its results do not depend on the number of threads."""

    def __init__(self, plan: Plan, dtype: Any, limit: float) -> None:
        """`limit` is the working memory in bytes."""
        self._plan, self._dtype, self._limit = plan, np.dtype(dtype), limit
        self._width = VECTOR_BYTES // self._dtype.itemsize
        self._programs: dict[int, Program] = {}
        self._alone, self._in_lanes, floats = _sample_times(plan, self._width)
        if floats * self._width > min(_LARGE_CHUNK_FLOATS, limit / 8 / self._dtype.itemsize):
            self._in_lanes = np.inf
        self._long_chunk = self._width
        while self._long_chunk < _MAX_CHUNK and self._long_chunk * floats <= _SMALL_CHUNK_FLOATS:
            self._long_chunk *= 2

    def __call__(self, *inputs: Any) -> list[np.ndarray]:
        arrays = [np.asarray(array, self._dtype) for array in inputs]
        arrays = [array if array.flags.aligned else array.copy() for array in arrays]
        samples = len(arrays[1])
        program = self._program(samples)
        for array, (_, width, per_sample) in zip(arrays, program.inputs, strict=True):
            if (array.shape != (samples, width)) if per_sample else (array.size != width):
                raise ValueError(
                    f"Expected {width} values{' a sample' * per_sample}; got shape {array.shape}."
                )
        split, size = self._split(program, samples), self._dtype.itemsize
        _, shared, _, totals = program.sizes
        scratch = borrow(split.bytes)
        memory = scratch.memory[: split.bytes].view(self._dtype)
        first_chunk = scratch.address + (shared + split.tasks * totals) * size
        regions = np.array(
            [program.constants_address, scratch.address, first_chunk, scratch.address + shared * size]
        )
        outputs = [
            np.empty((samples, width) if each else width, self._dtype) for _, width, each in program.outputs
        ]
        for array, (offset, width, per_sample) in zip(arrays, program.inputs, strict=True):
            if not per_sample:
                memory[offset : offset + width] = array.ravel()
        _run_stage(program, Level.SHARED, memory, regions)
        if split.threads == 1 and program.chunk == 1 and len(program.stages[Level.SAMPLE].runs) > 1:
            _run_one_by_one(program, memory[shared:], regions, arrays, outputs, split.tasks)
        else:
            _run_side_by_side(program, memory, regions, arrays, outputs, split)
        if totals and split.tasks > 1:
            sums = memory[shared : shared + split.tasks * totals].reshape(split.tasks, totals)
            with np.errstate(all="ignore"):
                sums[0] = sums.sum(0)
        _run_stage(program, Level.TOTAL, memory, regions)
        for array, (offset, width, per_sample) in zip(outputs, program.outputs, strict=True):
            if not per_sample:
                array[:] = memory[offset : offset + width]
        give_back(scratch)
        return outputs

    def bytes(self) -> int:
        """The most memory that a call takes, apart from its inputs and outputs."""
        programs = {self._program(samples): None for samples in (1, 4 * self._width, 2**30)}
        scratch = max(self._split(program, 2**30).bytes for program in programs)
        return scratch + sum(program.fixed_bytes for program in programs)

    def _program(self, samples: int) -> Program:
        if not samples or samples * self._alone < -(-samples // self._width) * self._width * self._in_lanes:
            chunk = 1
        else:
            chunk = self._long_chunk if samples >= 8 * self._long_chunk else self._width
        if chunk not in self._programs:
            self._programs[chunk] = Program(self._plan, chunk, self._dtype)
        return self._programs[chunk]

    def _split(self, program: Program, samples: int) -> _Split:
        """The tasks follow from the plan and the batch alone. The threads are as many as pay and fit."""
        _, shared, each, totals = program.sizes
        chunks, size = -(-samples // program.chunk), self._dtype.itemsize
        time = chunks * program.stages[Level.SAMPLE].nanoseconds
        worth = time / max(COSTS.waking_a_thread, _TASK_WORK * totals * COSTS.uncached_float / 8)
        tasks = max(min(chunks, int(worth), _MAX_TASKS, int(self._limit / 8 / size / (totals + 1))), 1)
        fixed = (shared + tasks * totals) * size
        check_fits(fixed + each * size, self._limit)
        threads = min(thread_count(), tasks, int((self._limit - fixed) / (each * size + 1)) or 1)
        return _Split(tasks, threads, fixed + threads * each * size)


def _run_stage(program: Program, level: Level, memory: np.ndarray, regions: np.ndarray) -> None:
    for code, is_shared in program.stages[level].runs:
        parts = thread_count() if is_shared else 1
        work = partial(run_instructions, code, program.tables, program.numbers, regions, parts)
        on_threads(work, parts, (program, memory))


def _run_side_by_side(
    program: Program,
    memory: np.ndarray,
    regions: np.ndarray,
    inputs: Sequence[np.ndarray],
    outputs: Sequence[np.ndarray],
    split: _Split,
) -> None:
    """Gives each thread whole chunks."""
    table = np.array(
        [
            (array.ctypes.data, *(step // array.itemsize for step in array.strides), width, offset, is_output)
            for is_output, (arrays, places) in enumerate(
                [(inputs, program.inputs), (outputs, program.outputs)]
            )
            for array, (offset, width, per_sample) in zip(arrays, places, strict=True)
            if per_sample
        ]
    )
    code, tickets = program.stages[Level.SAMPLE].code, np.zeros(1, np.int64)
    counts = len(inputs[1]), program.chunk, split.tasks, program.sizes[Level.TOTAL]

    def work(thread: int) -> None:
        own = regions.copy()
        own[Level.SAMPLE] += thread * program.sizes[Level.SAMPLE] * memory.itemsize
        run_chunks(code, program.tables, program.numbers, own, table, tickets, *counts, 1, 0)

    on_threads(work, split.threads, (memory, inputs, outputs))


def _run_one_by_one(
    program: Program,
    memory: np.ndarray,
    regions: np.ndarray,
    inputs: Sequence[np.ndarray],
    outputs: Sequence[np.ndarray],
    tasks: int,
) -> None:
    """For large samples: the threads share each long instruction. `memory` starts at the totals."""
    totals, samples = program.sizes[Level.TOTAL], len(inputs[1])
    memory[: tasks * totals] = 0
    chunk = memory[tasks * totals :]
    for task in range(tasks):
        own = regions.copy()
        own[Level.TOTAL] += task * totals * memory.itemsize
        for sample in range(task * samples // tasks, (task + 1) * samples // tasks):
            for array, (offset, width, per_sample) in zip(inputs, program.inputs, strict=True):
                if per_sample:
                    chunk[offset : offset + width] = array[sample]
            _run_stage(program, Level.SAMPLE, memory, own)
            for array, (offset, width, per_sample) in zip(outputs, program.outputs, strict=True):
                if per_sample:
                    array[sample] = chunk[offset : offset + width]


def _sample_times(plan: Plan, width: int) -> tuple[float, float, int]:
    """Estimates a sample's time in a chunk of its own and in one lane of many, and counts its values."""
    alone = in_lanes = 0.0
    floats = sum(plan.tensors[tensor].size for tensor in plan.inputs if plan.per_sample(tensor))
    for step in plan.steps:
        if plan.stage(step) is Level.SAMPLE:
            work, size = plan.multiply_adds(step), plan.tensors[step.target].size
            sizes = [
                plan.tensors[tensor].size
                for tensor in (step.target, *step.sources)
                if plan.per_sample(tensor)
            ]
            traffic, largest = (sum(sizes), max(sizes)) if isinstance(step, Product) else (2 * work, size)
            floats += size * plan.per_sample(step.target)
            in_lanes += (
                work * COSTS.multiply_add + traffic * float_time(largest * width) + COSTS.instruction / width
            )
            if isinstance(step, Product) and largest >= width**2:
                alone += work * COSTS.multiply_add + traffic * (
                    float_time(largest) + COSTS.transposed_float / 3
                )
            else:
                alone += work * (
                    COSTS.scalar_multiply_add if isinstance(step, Product) else COSTS.moved_number / 2
                )
            alone += COSTS.instruction
    return alone, in_lanes, floats
