"""The built-in layouts, each a function from the width to a `Layout`."""

from collections.abc import Callable, Iterator, Sequence

import cirq

from .blocks import Block
from .gates import ring_pairs
from .layout import Conv, Layout, LayoutStep, Pool


def ring(qubits: int) -> Layout:
    """A conv block on every edge of a ring, whose first half is then pooled into its second."""
    steps: list[LayoutStep] = []
    live = list(range(qubits))
    while half := len(live) // 2:
        steps.append(Conv((live[a], live[b]) for a, b in ring_pairs(len(live))))
        steps.append(Pool(zip(live[:half], live[-half:], strict=True)))
        live = live[half:]
    return Layout(qubits, steps)


def tree(qubits: int) -> Layout:
    """A conv block on the pairs (0, 1), (2, 3) and so on, each then pooled into its second qubit."""
    return grid_tree(1, qubits)[0]


def grid_tree(rows: int, columns: int) -> tuple[Layout, list[int]]:
    """Merges neighbouring cells along each axis in turn, and returns the tree and the pixel order.

    A cell lists its pixels, and the last of them carries it into the next stage. The root's list is the
    qubit order, so every subtree is a contiguous run of qubits.
    """
    cells = [[[row * columns + column] for column in range(columns)] for row in range(rows)]
    merges = []
    while len(cells) > 1 or len(cells[0]) > 1:
        if len(cells[0]) > 1:
            merges.append([(a[-1], b[-1]) for row in cells for a, b in _windows(row, 2, step=2)])
            cells = [[sum(row[i : i + 2], []) for i in range(0, len(row), 2)] for row in cells]  # noqa: RUF017
        cells = [list(column) for column in zip(*cells, strict=True)]
    pixel_order = cells[0][0]
    qubit_of = {pixel: qubit for qubit, pixel in enumerate(pixel_order)}
    stages = [sorted((qubit_of[a], qubit_of[b]) for a, b in merge) for merge in merges]
    return Layout(rows * columns, [kind(pairs) for pairs in stages for kind in (Conv, Pool)]), pixel_order


def hur(qubits: int) -> Layout:
    """The wiring of Hur, Kim and Park (arXiv:2108.00661), whose own has 8 qubits."""
    steps: list[LayoutStep] = []
    live = list(range(qubits))
    while len(live) > 2:
        steps.append(Conv([(live[0], live[-1]), *_bricks(live)]))
        steps.append(Pool((source, sink) for sink, source in _windows(live, 2, step=2)))
        live = live[::2]
    return Layout(qubits, [*steps, Conv([live]), Pool([live])])


def cong(qubits: int) -> Layout:
    """The trained circuit of Cong, Choi and Lukin (arXiv:1810.03787): 1,308 weights on 15 qubits."""
    steps: list[LayoutStep] = []
    *stages, survivors = _thirds(qubits)
    for live in stages:
        steps.append(Conv(_windows(live[1:], 4, step=3)))
        steps += [Conv(_windows(live[start:], 3, step=3), "general") for start in range(3)]
        steps.append(Pool(_around_kept(live), "measure"))
    return Layout(qubits, [*steps, Conv([_middle(survivors, 5)], "general")], _stabiliser(survivors))


def cong_exact(qubits: int) -> Layout:
    """Their circuit without weights, which gives 1 on the cluster state even after X on any one qubit."""
    cz = Block.from_function(lambda a, b, p: cirq.CZ(a, b), 0, name="cz")
    swap = Block.from_function(lambda a, b, p: cirq.SWAP(a, b), 0, name="swap")
    steps: list[LayoutStep] = []
    *stages, survivors = _thirds(qubits)
    for live in stages:
        steps.append(Conv([*_bricks(live), *_bricks(live[1::3])], cz))
        steps.append(Conv(_around_kept(live), Block.from_function(_correct, 0, name="correct")))
        steps.append(Conv(_windows(live[2:], 2, step=3), swap))
        steps.append(Pool(_around_kept(live), Block.from_function(_measure_x, 0, name="measure X")))
    return Layout(qubits, steps, _stabiliser(survivors))


LAYOUTS: dict[str, Callable[[int], Layout]] = {
    each.__name__: each for each in (ring, tree, hur, cong, cong_exact)
}


def _windows(items: Sequence, width: int, step: int) -> list[Sequence]:
    return [items[start : start + width] for start in range(0, len(items) - width + 1, step)]


def _bricks(live: Sequence[int]) -> list[Sequence[int]]:
    return _windows(live, 2, step=2) + _windows(live[1:], 2, step=2)


def _thirds(qubits: int) -> list[range]:
    """Returns the qubits of each of Cong's stages, and then the survivors."""
    stages = [range(qubits)]
    while len(stages[-1]) >= 9 and len(stages[-1]) % 3 == 0:
        stages.append(stages[-1][1::3])
    if len(stages) == 1:
        raise ValueError(f"Cong's layouts need a multiple of 3 qubits, at least 9, such as 15; got {qubits}.")
    return stages


def _around_kept(live: Sequence[int]) -> list[tuple[int, int, int]]:
    return [(left, right, kept) for left, kept, right in _windows(live, 3, step=3)]


def _middle(live: Sequence[int], count: int) -> Sequence[int]:
    return live[max(0, (len(live) - count) // 2) :][:count]


def _stabiliser(survivors: Sequence[int]) -> list[dict[int, str]]:
    return [dict(zip(_middle(survivors, 3), "ZXZ", strict=True))]


def _correct(left: cirq.Qid, right: cirq.Qid, kept: cirq.Qid, p: Sequence) -> Iterator[cirq.OP_TREE]:
    yield cirq.H.on_each(left, right), cirq.TOFFOLI(left, right, kept), cirq.H.on_each(left, right)


def _measure_x(source: cirq.Qid, sink: cirq.Qid, p: Sequence) -> Iterator[cirq.OP_TREE]:
    yield cirq.H(source), cirq.measure(source, key="m"), cirq.Z(sink).with_classical_controls("m")
