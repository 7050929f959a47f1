"""The innermost loops, on whole vector registers. Numba has no such type, so these write LLVM's own code.

The values that lie side by side in a register are called lanes.
"""

from collections.abc import Callable
from enum import IntEnum
from itertools import product
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from .writer import INT32, IS_X86, VECTOR_BYTES, Writer

# Numba supplies the first argument of each intrinsic, which a type checker cannot know.
intrinsic: Any = extending.intrinsic

# A tile of 4 x 4 sums needs 32 registers.
TILE_ROWS = (2, 1) if IS_X86 and VECTOR_BYTES < 64 else (4, 2, 1)
TILE_COLUMNS = (4, 2, 1)
_FLUSH_TO_ZERO = 0x8040


class Mode(IntEnum):
    """Which tensors of `C = A B` have lanes."""

    SCALAR = 0
    BROADCAST = 1  # B and C.
    LANEWISE = 2  # All three.
    REDUCE = 3  # A and B: the lanes are summed.


TILES = list(product(Mode, TILE_ROWS, TILE_COLUMNS))
ELEMENTWISE = len(TILES)


def _tile(
    writer: Writer, mode: Mode, rows: list[Any], columns: list[Any], table: Any, count: Any
) -> list[Any]:
    """Sums the products of each row and each column over `table`, with all the sums in registers."""
    builder = writer.builder
    kind = writer.scalar if mode is Mode.SCALAR else writer.vector
    sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(len(rows) * len(columns))]
    with cgutils.for_range(builder, count) as loop:
        in_a, in_b = (writer.entry(table, loop.index, 2, side) for side in (0, 1))
        if mode is Mode.BROADCAST:
            xs = [writer.spread(writer.load(writer.moved(row, in_a), writer.scalar)) for row in rows]
        else:
            xs = [writer.load(writer.moved(row, in_a), kind) for row in rows]
        ys = [writer.load(writer.moved(column, in_b), kind) for column in columns]
        for total, (x, y) in zip(sums, product(xs, ys), strict=True):
            builder.store(writer.multiply_add(builder.load(total), x, y), total)
    values = [builder.load(total) for total in sums]
    return writer.lane_sums(values) if mode is Mode.REDUCE else values


def _block(writer: Writer, tile: tuple[Mode, int, int], arguments: list[Any]) -> None:
    mode, height, width = tile
    builder = writer.builder
    a, b, c, adds, batches, batch_count, rows, row_tiles, columns, column_tiles, summed, sum_count = arguments
    with cgutils.for_range(builder, batch_count) as batch:
        a, b, c = (writer.moved(p, writer.entry(batches, batch.index, 3, i)) for i, p in enumerate((a, b, c)))
        with cgutils.for_range(builder, column_tiles) as j, cgutils.for_range(builder, row_tiles) as i:

            def offsets(table: Any, index: Any, count: int, side: int) -> list[Any]:
                return [writer.entry(table, index, 2 * count, 2 * n + side) for n in range(count)]

            xs = [writer.moved(a, offset) for offset in offsets(rows, i.index, height, 0)]
            ys = [writer.moved(b, offset) for offset in offsets(columns, j.index, width, 0)]
            values = _tile(writer, mode, xs, ys, summed, sum_count)
            pairs = product(offsets(rows, i.index, height, 1), offsets(columns, j.index, width, 1))
            places = [writer.moved(writer.moved(c, down), across) for down, across in pairs]
            writer.put(values, places, adds)


def _elementwise(writer: Writer, arguments: list[Any]) -> None:
    """A block without rows, columns or a sum, which spares the three inner loops."""
    a, b, c, adds, batches, batch_count, *_ = arguments
    with cgutils.for_range(writer.builder, batch_count) as batch:
        x, y, z = (writer.moved(p, writer.entry(batches, batch.index, 3, i)) for i, p in enumerate((a, b, c)))
        writer.put(
            [writer.builder.fmul(writer.load(x, writer.vector), writer.load(y, writer.vector))], [z], adds
        )


def _void(arguments: tuple[Any, ...], write: Callable[..., None]) -> Any:
    """An intrinsic without a result, whose first argument points to floats."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        write(Writer(builder, arguments[0]), *values)
        return context.get_dummy_value()

    return types.void(*arguments), generate


@intrinsic
def multiply_block(_: Any, a: Any, b: Any, c: Any, adds: Any, tile: Any, loops: Any) -> Any:
    """`C[n, i, j] = sum over k of A[n, i, k] B[n, k, j]`, added to C if `adds`.

    `tile` is an index into `TILES`, or `ELEMENTWISE`. `loops` has a table and a count for each of n, i, j
    and k. A table holds the index's offset in each tensor that has it; i and j are counted in tiles.
    """

    def write(writer: Writer, a: Any, b: Any, c: Any, adds: Any, tile: Any, loops: Any) -> None:
        builder = writer.builder
        arguments = [a, b, c, adds, *cgutils.unpack_tuple(builder, loops)]
        end = builder.append_basic_block()
        switch = builder.switch(tile, end)
        for number in range(len(TILES) + 1):
            case = builder.append_basic_block()
            switch.add_case(tile.type(number), case)
            builder.position_at_end(case)
            if number == ELEMENTWISE:
                _elementwise(writer, arguments)
            else:
                _block(writer, TILES[number], arguments)
            builder.branch(end)
        builder.position_at_end(end)

    return _void((a, b, c, adds, tile, loops), write)


@intrinsic
def scale_vector(_: Any, source: Any, target: Any, factor: Any, adds: Any) -> Any:
    """Sets the vector at `target` to `factor` times that at `source`, or adds that to it."""

    def write(writer: Writer, source: Any, target: Any, factor: Any, adds: Any) -> None:
        factors, values = writer.spread(factor), writer.load(source, writer.vector)
        with writer.builder.if_else(adds) as (adding, setting):
            with adding:
                writer.store(writer.multiply_add(writer.load(target, writer.vector), factors, values), target)
            with setting:
                writer.store(writer.builder.fmul(factors, values), target)

    return _void((source, target, factor, adds), write)


@intrinsic
def transpose_square(_: Any, source: Any, target: Any, reads: Any, writes: Any) -> Any:
    """Transposes a square of vectors. The two tables hold the offsets of its rows, before and after."""

    def write(writer: Writer, source: Any, target: Any, reads: Any, writes: Any) -> None:
        indices = [ir.IntType(64)(lane) for lane in range(writer.lanes)]
        rows = [writer.load(writer.moved(source, writer.entry(reads, i)), writer.vector) for i in indices]
        for index, row in zip(indices, writer.transposed(rows), strict=True):
            writer.store(row, writer.moved(target, writer.entry(writes, index)))

    return _void((source, target, reads, writes), write)


@intrinsic
def transpose_tile(_: Any, source: Any, down: Any, target: Any, across: Any, rows: Any, columns: Any) -> Any:
    """Transposes up to a square of vectors, with rows `down` apart before and `across` apart after."""

    def write(writer: Writer, source: Any, down: Any, target: Any, across: Any, *counts: Any) -> None:
        builder, indices = writer.builder, [ir.IntType(64)(lane) for lane in range(writer.lanes)]
        reads, writes = writer.masks(*counts), writer.masks(*counts[::-1])
        vectors = [
            writer.masked_load(writer.moved(source, builder.mul(i, down)), mask)
            for i, mask in zip(indices, reads, strict=True)
        ]
        for i, vector, mask in zip(indices, writer.transposed(vectors), writes, strict=True):
            writer.masked_store(vector, writer.moved(target, builder.mul(i, across)), mask)

    return _void((source, down, target, across, rows, columns), write)


@intrinsic
def moved(_: Any, pointer: Any, offset: Any) -> Any:
    return pointer(pointer, types.intp), lambda context, builder, _, values: builder.gep(
        values[0], [values[1]]
    )


@intrinsic
def start_of(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def pointer_at(_: Any, address: Any, like: Any) -> Any:
    """Turns an address into a pointer of the same type as `like`."""
    return like(types.intp, like), lambda context, builder, _, values: builder.inttoptr(
        values[0], values[1].type
    )


@intrinsic
def take_ticket(_: Any, counter: Any) -> Any:
    """Returns a counter's value and raises it by one, safely among threads."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", values[0], ir.IntType(64)(1), "monotonic")

    return types.int64(counter), generate


def _control_register(builder: ir.IRBuilder, instruction: str, value: Any) -> Any:
    """Reads ("st") or sets ("ld") the register that controls an x86's floats. Elsewhere it does nothing."""
    if not IS_X86:
        return value
    cell = cgutils.alloca_once_value(builder, value)
    pointer = builder.bitcast(cell, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type])
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{instruction}mxcsr"), [pointer]
    )
    return builder.load(cell)


@intrinsic
def flush_subnormals(_: Any) -> Any:
    """Has this thread treat subnormal floats as zero, and returns the setting for `restore_subnormals`.

    They are slow on some processors, and a framework sets this on its own threads but not on ours.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        before = _control_register(builder, "st", INT32(0))
        _control_register(builder, "ld", builder.or_(before, INT32(_FLUSH_TO_ZERO)))
        return before

    return types.int32(), generate


@intrinsic
def restore_subnormals(_: Any, setting: Any) -> Any:
    return types.int32(types.int32), lambda context, builder, _, values: _control_register(
        builder, "ld", values[0]
    )
