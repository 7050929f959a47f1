"""This processor's vector registers, and shorthand for the LLVM code that works on them."""

from typing import Any

from llvmlite import binding, ir
from numba import config
from numba.core import cgutils, codegen

_FEATURES = (config.CPU_FEATURES or codegen.get_host_cpu_features()).split(",")  # type: ignore[attr-defined]
IS_X86 = binding.get_process_triple().startswith("x86_64")
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
INT32 = ir.IntType(32)


class Writer:
    """Shorthand for LLVM's builder, on one type of float."""

    def __init__(self, builder: ir.IRBuilder, pointer: Any) -> None:
        self.builder = builder
        self.bytes = pointer.dtype.bitwidth // 8
        self.scalar = ir.FloatType() if self.bytes == 4 else ir.DoubleType()
        self.lanes = VECTOR_BYTES // self.bytes
        self.vector = ir.VectorType(self.scalar, self.lanes)

    def entry(self, table: Any, index: Any, width: int = 1, column: int = 0) -> Any:
        """Reads `table[index * width + column]`."""
        place = self.builder.add(self.builder.mul(index, index.type(width)), index.type(column))
        return self.builder.load(self.builder.gep(table, [place]))

    def moved(self, pointer: Any, offset: Any) -> Any:
        return self.builder.gep(pointer, [offset])

    def load(self, pointer: Any, kind: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, kind.as_pointer()), align=self.bytes)

    def store(self, value: Any, pointer: Any) -> None:
        self.builder.store(value, self.builder.bitcast(pointer, value.type.as_pointer()), align=self.bytes)

    def put(self, values: list[Any], places: list[Any], adds: Any) -> None:
        """Stores the values, or adds them to what is there."""
        with self.builder.if_else(adds) as (adding, setting):
            with adding:
                for value, place in zip(values, places, strict=True):
                    self.store(self.builder.fadd(self.load(place, value.type), value), place)
            with setting:
                for value, place in zip(values, places, strict=True):
                    self.store(value, place)

    def masks(self, rows: Any, columns: Any) -> list[Any]:
        """For each row of a square, which of its lanes lie in the first `rows` and `columns`."""
        builder, flags = self.builder, ir.VectorType(ir.IntType(1), self.lanes)
        places = ir.VectorType(INT32, self.lanes)(list(range(self.lanes)))
        inside = builder.icmp_signed("<", places, self.spread(builder.trunc(columns, INT32)))
        return [
            builder.select(builder.icmp_signed("<", rows.type(row), rows), inside, flags(None))
            for row in range(self.lanes)
        ]

    def masked_load(self, pointer: Any, mask: Any) -> Any:
        return self._masked("load", self.vector, [pointer, INT32(self.bytes), mask, self.vector(None)])

    def masked_store(self, value: Any, pointer: Any, mask: Any) -> None:
        self._masked("store", ir.VoidType(), [value, pointer, INT32(self.bytes), mask])

    def _masked(self, name: str, result: Any, arguments: list[Any]) -> Any:
        place = int(name == "store")
        arguments[place] = self.builder.bitcast(arguments[place], self.vector.as_pointer())
        kind, vector = (
            ir.FunctionType(result, [each.type for each in arguments]),
            f"v{self.lanes}f{8 * self.bytes}",
        )
        function = cgutils.get_or_insert_function(
            self.builder.module, kind, f"llvm.masked.{name}.{vector}.p0{vector}"
        )
        return self.builder.call(function, arguments)

    def transposed(self, rows: list[Any]) -> list[Any]:
        lanes, half = self.lanes, self.lanes // 2
        zips = [[start + lane // 2 + lane % 2 * lanes for lane in range(lanes)] for start in (0, half)]
        for _ in range(lanes.bit_length() - 1):
            rows = [self.shuffle(rows[i], rows[i + half], picks) for i in range(half) for picks in zips]
        return rows

    def shuffle(self, first: Any, second: Any, picks: Any) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT32, len(picks))(list(picks)))

    def spread(self, value: Any) -> Any:
        single = self.builder.insert_element(ir.VectorType(value.type, self.lanes)(None), value, INT32(0))
        return self.shuffle(single, single, [0] * self.lanes)

    def multiply_add(self, total: Any, x: Any, y: Any) -> Any:
        return self.builder.fadd(total, self.builder.fmul(x, y, flags=["contract"]), flags=["contract"])

    def lane_sums(self, vectors: list[Any]) -> list[Any]:
        """Adds up the lanes of each vector. Every round halves two vectors and packs them into one."""
        count, width = len(vectors), self.lanes
        while width > 1:
            pairs = list(zip(vectors[::2], vectors[1::2], strict=False)) or [(vectors[0], vectors[0])]
            halves = range(0, 2 * self.lanes, 2), range(1, 2 * self.lanes, 2)
            vectors = [self.builder.fadd(*(self.shuffle(*pair, half) for half in halves)) for pair in pairs]
            width //= 2
        return [
            self.builder.extract_element(vectors[i // self.lanes], INT32(i % self.lanes))
            for i in range(count)
        ]
