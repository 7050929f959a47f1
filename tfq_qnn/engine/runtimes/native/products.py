"""Chooses how the kernel runs a product: which axes are its lanes, and which loops stay in the cache."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from ...planning.costs import COSTS
from ...planning.plan import Axes
from .layouts import Loop, MemoryLayout, count, longest_lived, make_layout, split_loop, with_lanes
from .vectors import Mode

# The labels of the result and of the two operands.
Labels = tuple[Axes, Axes, Axes]

_BLOCK = 64


class Operand(NamedTuple):
    """The layouts in which a tensor is already stored, newest first, and how often another would be made."""

    layouts: tuple[MemoryLayout, ...]
    weight: float


class Arrangement(NamedTuple):
    """`loops` are those of the kernel, outermost first. With `swaps`, its A is the second operand."""

    mode: Mode
    operands: tuple[MemoryLayout, MemoryLayout]
    result: MemoryLayout
    swaps: bool
    loops: tuple[Loop, ...]


@lru_cache(maxsize=2048)
def arrange(
    labels: Labels, operands: tuple[Operand, Operand], lives: tuple[int, ...], lanes: Axes | None, width: int
) -> Arrangement:
    """Arranges a product whose result's axes have `lives`. Without `lanes`, it takes the cheapest ones."""
    product = _Product(labels, operands, lives, width)
    return product.arranged(min(product.options(), key=product.time) if lanes is None else lanes)


def copy_time(source: MemoryLayout, lanes: Axes) -> float:
    if not source.lanes:
        return COSTS.instruction + source.size * COSTS.moved_number
    is_direct = set(lanes).isdisjoint(source.lanes)
    each = COSTS.transposed_float * (1 if is_direct else 2)
    return COSTS.instruction + source.size * (
        each if is_direct or detour(source, lanes) else COSTS.moved_number
    )


def detour(source: MemoryLayout, lanes: Axes) -> Axes:
    """A transpose needs lanes that share no axis with the old ones. Returns a third set to go through."""
    if set(lanes).isdisjoint(source.lanes) or lanes == source.lanes:
        return ()
    others = [axis for axis in source.order if source.shape[axis] == 2 and axis not in lanes + source.lanes]
    return tuple(others[-len(lanes) :]) if len(others) >= len(lanes) == len(source.lanes) else ()


class _Product:
    def __init__(self, labels: Labels, operands: tuple[Operand, Operand], lives: Axes, width: int) -> None:
        self._labels, self._operands, self._width = labels, operands, width
        result, a, b = labels
        self._lengths = dict(
            zip(a + b, operands[0].layouts[0].shape + operands[1].layouts[0].shape, strict=True)
        )
        self._lives = dict.fromkeys(self._lengths, 0) | dict(zip(result, lives, strict=True))
        self._batch = [label for label in a if label in b and label in result]
        self._summed = [label for label in a if label not in result]
        self._free = [label for label in a if label not in b], [label for label in b if label not in a]

    def options(self) -> list[Axes]:
        """Lanes must all be of one kind. They are those that an operand has, or the best of their kind."""
        kinds = self._batch, *self._free, self._summed
        stored = [
            tuple(labels[axis] for axis in layout.lanes)
            for labels, operand in zip(self._labels[1:], self._operands, strict=True)
            for layout in operand.layouts
        ]
        taken = {label for lanes in stored for label in lanes}
        fresh = [
            longest_lived(some, self._lengths, self._lives, self._width)  # type: ignore[arg-type]
            for kind in kinds
            for some in ([label for label in kind if label not in taken], kind)
        ]
        pure = [lanes for lanes in stored if any(set(kind).issuperset(lanes) for kind in kinds)]
        return list(dict.fromkeys([*pure, *fresh, ()]))

    def time(self, lanes: Axes) -> float:
        batch, rows, columns, summed = (
            self._count(kind, lanes) for kind in (self._batch, *self._free, self._summed)
        )
        mode, results = self._mode(lanes), batch * rows * columns
        height, length = min(rows, 4), min(columns, 4)
        one = COSTS.multiply_add * COSTS.lanes
        # A small tile waits for its loads, and for its own sums.
        time = (
            results * summed * one * max(1, (height + length + 2) / (height * length), 8 / (height * length))
        )
        time += results * -(-summed // _BLOCK) * (COSTS.lane_sum if mode is Mode.REDUCE else 2 * one)
        for side, operand in enumerate(self._operands):
            axes = self._axes(side + 1, lanes)
            if axes and all(layout.lanes != axes for layout in operand.layouts):
                time += operand.weight * min(copy_time(layout, axes) for layout in operand.layouts)
        if mode in (Mode.BROADCAST, Mode.LANEWISE):
            # Lanes that are soon summed over will need a transpose.
            time += (
                results
                * self._width
                * COSTS.transposed_float
                / (1 + min(map(self._lives.__getitem__, lanes)))
            )
        return time

    def arranged(self, lanes: Axes) -> Arrangement:
        mode = self._mode(lanes)
        first, second = self._layout(0, lanes), self._layout(1, lanes)
        result = self._result(mode, lanes, first, second)
        swaps = lanes[0] in self._labels[1] if mode is Mode.BROADCAST else first.size > second.size
        of_c, of_a, of_b = (
            dict(zip(labels, layout.strides, strict=True))
            for labels, layout in zip(self._labels, (result, first, second), strict=True)
        )
        by_size = sorted(
            zip((result.size, first.size, second.size), (of_c, of_a, of_b), strict=True),
            key=lambda pair: pair[0],
        )
        rank = {label: stride for _, strides in by_size for label, stride in strides.items()}
        if swaps:
            of_a, of_b = of_b, of_a

        def loop(labels: list[int]) -> Loop:
            ordered = sorted(
                (label for label in labels if label not in lanes), key=rank.__getitem__, reverse=True
            )
            return tuple(
                (self._lengths[i], (of_a.get(i, 0), of_b.get(i, 0), of_c.get(i, 0))) for i in ordered
            )

        outer_sum, summed = split_loop(loop(self._summed), _BLOCK)
        most_rows = (
            _BLOCK
            if mode in (Mode.SCALAR, Mode.BROADCAST)
            else max(4, COSTS.nearest_vectors // count(summed))
        )
        outer_rows, rows = split_loop(loop(self._free[swaps]), min(most_rows, _BLOCK))
        outer_columns, columns = split_loop(loop(self._free[not swaps]), _BLOCK)
        outer_batch, batch = split_loop(
            loop(self._batch), 4096 // (count(rows) * count(columns) * count(summed))
        )
        loops = (
            outer_batch + outer_columns + outer_rows,
            _only(outer_sum, 0, 1),
            batch,
            _only(rows, 0, 2),
            _only(columns, 1, 2),
            _only(summed, 0, 1),
        )
        return Arrangement(mode, (first, second), result, swaps, loops)

    def _mode(self, lanes: Axes) -> Mode:
        if not lanes:
            return Mode.SCALAR
        if lanes[0] in self._summed:
            return Mode.REDUCE
        return Mode.LANEWISE if lanes[0] in self._batch else Mode.BROADCAST

    def _count(self, labels: list[int], lanes: Axes) -> int:
        return prod(self._lengths[label] for label in labels if label not in lanes)

    def _axes(self, tensor: int, lanes: Axes) -> Axes:
        labels = self._labels[tensor]
        return tuple(map(labels.index, lanes)) if lanes and lanes[0] in labels else ()

    def _layout(self, side: int, lanes: Axes) -> MemoryLayout:
        layouts, axes = self._operands[side].layouts, self._axes(side + 1, lanes)
        ready = (layout for layout in layouts if not axes or layout.lanes == axes)
        return next(ready, None) or with_lanes(layouts[0].shape, layouts[0].order, axes, self._width)

    def _result(self, mode: Mode, lanes: Axes, first: MemoryLayout, second: MemoryLayout) -> MemoryLayout:
        """Follows the larger operand's order, so that both are walked from start to end."""
        result = self._labels[0]
        sides = sorted(zip((first, second), self._labels[1:], strict=True), key=lambda side: -side[0].size)
        labels = dict.fromkeys(labels[axis] for layout, labels in sides for axis in layout.order)
        order = [result.index(label) for label in labels if label in result]
        shape = tuple(self._lengths[label] for label in result)
        if mode in (Mode.BROADCAST, Mode.LANEWISE):
            return with_lanes(shape, order, self._axes(0, lanes), self._width)
        order.sort(key=lambda axis: (shape[axis] == 2, self._lives[result[axis]]))
        return make_layout(shape, tuple(order), self._width)


def _only(loop: Loop, first: int, second: int) -> Loop:
    return tuple((length, (strides[first], strides[second])) for length, strides in loop)
