"""Runs a plan on a batch: the work on the weights, then the samples in chunks on all cores, then the sums."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...planning.costs import COSTS
from ...planning.memory import check_fits
from ...planning.plan import Level, Plan
from .chunks import ChunkSizes
from .kernel import run_chunks, run_instructions
from .program import Program
from .workers import borrow, give_back, on_threads, thread_count

_MAX_TASKS = 64


class _Split(NamedTuple):
    tasks: int
    threads: int
    bytes: int


class NativeFunction:
    """A plan as a function of NumPy arrays. Its results do not depend on the number of threads."""

    def __init__(self, plan: Plan, dtype: Any, limit: float) -> None:
        """`limit` is the working memory in bytes."""
        self._plan, self._dtype, self._limit = plan, np.dtype(dtype), limit
        self._chunks = ChunkSizes(plan, self._dtype.itemsize, limit)
        self._programs: dict[int, Program] = {}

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
        programs = {self._program(samples): None for samples in (1, 4 * self._chunks.width, 2**30)}
        scratch = max(self._split(program, 2**30).bytes for program in programs)
        return scratch + sum(program.fixed_bytes for program in programs)

    def _program(self, samples: int) -> Program:
        chunk = self._chunks.size(samples)
        if chunk not in self._programs:
            self._programs[chunk] = Program(self._plan, chunk, self._dtype)
        return self._programs[chunk]

    def _split(self, program: Program, samples: int) -> _Split:
        """The tasks follow from the plan and the batch alone. The threads are as many as pay and fit."""
        _, shared, each, totals = program.sizes
        chunks, size = -(-samples // program.chunk), self._dtype.itemsize
        time = chunks * program.stages[Level.SAMPLE].nanoseconds
        worth = time / max(COSTS.waking_a_thread, COSTS.task_work * totals * COSTS.moved_number)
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
