"""The one kernel that runs every plan. It reads instructions and tables of offsets, so it is compiled once.

An instruction is a row of integers: an `Operation`, a variant, whether to add to the target, a region and
an offset for each of A, B and the target, and then where each loop's table starts and how long it is.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from ...compiled import compiled, helper, inlined
from .functions import apply_function
from .vectors import (
    flush_subnormals,
    moved,
    multiply_block,
    pointer_at,
    restore_subnormals,
    scale_vector,
    start_of,
    take_ticket,
    transpose_square,
    transpose_tile,
)
from .writer import VECTOR_BYTES


class Operation(IntEnum):
    MULTIPLY = 0
    SCALE_VECTORS = 1
    SCALE_NUMBERS = 2
    TRANSPOSE = 3
    APPLY = 4
    CLEAR = 5


OPERATION, VARIANT, ADDS, A, B, TARGET, LOOPS, WIDTH = 0, 1, 2, 3, 5, 7, 9, 21
# The regions of memory are those of `Level`.
CHUNK_REGION, TOTALS_REGION = 2, 3
_NO_ARRAYS = np.zeros((0, 6), np.int64)


def run_instructions(
    code: np.ndarray, tables: np.ndarray, numbers: np.ndarray, regions: np.ndarray, parts: int, part: int
) -> None:
    """Runs instructions once. Threads can share one of them, each as a `part` of `parts`."""
    run_chunks(code, tables, numbers, regions, _NO_ARRAYS, np.zeros(1, np.int64), 1, 1, 1, 0, parts, part)


@compiled
def run_chunks(
    code: np.ndarray,
    tables: np.ndarray,
    numbers: np.ndarray,
    regions: np.ndarray,
    arrays: np.ndarray,
    tickets: np.ndarray,
    samples: int,
    chunk: int,
    tasks: int,
    totals: int,
    parts: int,
    part: int,
) -> None:
    """Runs instructions on each chunk of a batch. Every thread calls this, and takes the tasks left.

    Args:
        code: The instructions.
        tables: The offsets of their loops.
        numbers: The coefficients of their sums.
        regions: The address of each region of memory, for this thread.
        arrays: For each input and output: its address, its two strides, its width, its offset in a chunk's
            memory, and whether it is an output.
        tickets: Counts the tasks that have been taken.
        samples: Their number.
        chunk: The samples in a chunk.
        tasks: Each is a fixed run of chunks with sums of its own, so no result depends on who ran it.
        totals: The number of those sums.
        parts: Into how many shares each instruction's outermost loop is cut.
        part: Which share to run.
    """
    setting, like = flush_subnormals(), start_of(numbers)
    memory, first_totals = pointer_at(regions[CHUNK_REGION], like), regions[TOTALS_REGION]
    chunks, lanes = (samples + chunk - 1) // chunk, VECTOR_BYTES // numbers.itemsize
    while True:
        task = take_ticket(start_of(tickets))
        if task >= tasks:
            break
        regions[TOTALS_REGION] = first_totals + task * totals * numbers.itemsize
        _clear(pointer_at(regions[TOTALS_REGION], like), totals)
        for number in range(task * chunks // tasks, (task + 1) * chunks // tasks):
            count = min(chunk, samples - number * chunk)
            _read_inputs(arrays, memory, number * chunk, count, chunk, lanes)
            _run(code, start_of(tables), like, start_of(regions), numbers.itemsize, part, parts)
            _write_outputs(arrays, memory, number * chunk, count, chunk, lanes)
    restore_subnormals(setting)


@helper
def _read_inputs(arrays: np.ndarray, memory: Any, start: int, count: int, chunk: int, lanes: int) -> None:
    """Fills a short chunk with samples that count for nothing: copies of a real one, with slopes of zero."""
    for i in range(len(arrays)):
        address, down, across, width, offset, is_output = _array(arrays, i)
        if is_output:
            continue
        source, target = moved(pointer_at(address, memory), start * down), moved(memory, offset)
        _copy_transposed(source, down, across, target, chunk, count, width, lanes)
        for column in range(width * (count < chunk)):
            for place in range(column * chunk + count, (column + 1) * chunk):
                target[place] = 0 if i else target[place - 1]


@helper
def _write_outputs(arrays: np.ndarray, memory: Any, start: int, count: int, chunk: int, lanes: int) -> None:
    for i in range(len(arrays)):
        address, _, across, width, offset, is_output = _array(arrays, i)
        if is_output:
            target = moved(pointer_at(address, memory), start * width)
            _copy_transposed(moved(memory, offset), chunk, across, target, width, width, count, lanes)


@helper
def _copy_transposed(
    source: Any, down: int, across: int, target: Any, stride: int, rows: int, columns: int, lanes: int
) -> None:
    """Sets `target[column * stride + row]` to `source[row * down + column * across]`."""
    if rows == 1 and stride == 1:
        down, rows, columns = across, columns, 1
    if across == 1 and down != 1:
        for row in range(0, rows, lanes):
            for column in range(0, columns, lanes):
                tile, place = moved(source, row * down + column), moved(target, column * stride + row)
                transpose_tile(tile, down, place, stride, rows - row, columns - column)
    else:
        for column in range(columns):
            _copy(moved(source, column * across), down, moved(target, column * stride), rows)


@helper
def _array(arrays: np.ndarray, i: int) -> tuple[int, int, int, int, int, int]:
    return arrays[i, 0], arrays[i, 1], arrays[i, 2], arrays[i, 3], arrays[i, 4], arrays[i, 5]


@inlined
def _run(code: np.ndarray, tables: Any, numbers: Any, regions: Any, size: int, part: int, parts: int) -> None:
    for index in range(len(code)):
        row = moved(start_of(code), index * WIDTH)
        a = moved(pointer_at(regions[row[A]], numbers), row[A + 1])
        target = moved(pointer_at(regions[row[TARGET]], numbers), row[TARGET + 1])
        first, last = row[LOOPS + 1] * part // parts, row[LOOPS + 1] * (part + 1) // parts
        if row[OPERATION] == Operation.MULTIPLY:
            b = moved(pointer_at(regions[row[B]], numbers), row[B + 1])
            _multiply(row, tables, a, b, target, first, last)
        elif row[OPERATION] == Operation.TRANSPOSE:
            _transpose(row, tables, a, target, first, last)
        elif row[OPERATION] == Operation.APPLY:
            source, result = moved(a, first), moved(target, first)
            apply_function(row[VARIANT], numbers[row[B + 1]], source, result, last - first, size == 4)
        elif row[OPERATION] == Operation.CLEAR:
            _clear(moved(target, first), last - first)
        else:
            _scale(row, tables, a, moved(numbers, row[B + 1]), target, first, last)


@helper
def _loop(row: Any, tables: Any, number: int) -> tuple[Any, int]:
    return moved(tables, row[LOOPS + 2 * number]), row[LOOPS + 2 * number + 1]


@inlined
def _multiply(row: Any, tables: Any, a: Any, b: Any, c: Any, first: int, last: int) -> None:
    """Two outer loops, over the blocks of the result and of the sum, keep each block in the cache."""
    outer, _ = _loop(row, tables, 0)
    summed, sum_count = _loop(row, tables, 1)
    loops = _loop(row, tables, 2) + _loop(row, tables, 3) + _loop(row, tables, 4) + _loop(row, tables, 5)
    for n in range(first, last):
        for k in range(sum_count):
            x, y = moved(a, outer[3 * n] + summed[2 * k]), moved(b, outer[3 * n + 1] + summed[2 * k + 1])
            multiply_block(x, y, moved(c, outer[3 * n + 2]), row[ADDS] + k > 0, row[VARIANT], loops)


@helper
def _scale(row: Any, tables: Any, source: Any, factors: Any, target: Any, first: int, last: int) -> None:
    """One term of a sum. Its entries' loop lies between two loops over the axes that pass through."""
    outer, _ = _loop(row, tables, 0)
    entries, entry_count = _loop(row, tables, 1)
    inner, inner_count = _loop(row, tables, 2)
    adds, has_lanes = row[ADDS] > 0, row[OPERATION] == Operation.SCALE_VECTORS
    for n in range(first, last):
        x, y = moved(source, outer[2 * n]), moved(target, outer[2 * n + 1])
        for e in range(entry_count):
            read, write, factor = moved(x, entries[2 * e]), moved(y, entries[2 * e + 1]), factors[e]
            for i in range(inner_count):
                if has_lanes:
                    scale_vector(moved(read, inner[2 * i]), moved(write, inner[2 * i + 1]), factor, adds)
                elif adds:
                    write[inner[2 * i + 1]] += factor * read[inner[2 * i]]
                else:
                    write[inner[2 * i + 1]] = factor * read[inner[2 * i]]


@helper
def _transpose(row: Any, tables: Any, source: Any, target: Any, first: int, last: int) -> None:
    outer, _ = _loop(row, tables, 0)
    inner, inner_count = _loop(row, tables, 1)
    reads, writes = _loop(row, tables, 2)[0], _loop(row, tables, 3)[0]
    for n in range(first, last):
        x, y = moved(source, outer[2 * n]), moved(target, outer[2 * n + 1])
        for i in range(inner_count):
            transpose_square(moved(x, inner[2 * i]), moved(y, inner[2 * i + 1]), reads, writes)


@helper
def _copy(source: Any, stride: int, target: Any, count: int) -> None:
    if stride == 1:  # Apart, so that it vectorises.
        for i in range(count):
            target[i] = source[i]
    else:
        for i in range(count):
            target[i] = source[i * stride]


@helper
def _clear(target: Any, count: int) -> None:
    for i in range(count):
        target[i] = 0
