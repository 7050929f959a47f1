"""Fills a layout with blocks, and gives each block its weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import NamedTuple

import cirq
import numpy as np
import sympy

from ._checks import check_choice, check_count
from ._fragment import Parameters
from .blocks import Block, BlockLike, as_block
from .encoders import Angle
from .gates import cluster_state, line, numbered_symbols
from .layout import MAX_QUBITS, Layout, LayoutStep, Place, Pool
from .named_layouts import LAYOUTS, grid_tree
from .standard import substitute


class Part(NamedTuple):
    """A run of gates that a drawing shows as one box.

    Example:
        >>> qubits = tuple(line(2))
        >>> drawing = draw([Part("pair", qubits, (cirq.CZ(*qubits),))], qubits)
    """

    label: str
    qubits: tuple[cirq.Qid, ...]
    operations: tuple[cirq.Operation, ...]


class Slot(NamedTuple):
    """One block's worth of weights, `symbols[start:stop]`.

    Attributes:
        kind: "conv" or "pool".
        stage: The number of pooling layers before it.
        repeat: The number of conv steps between it and its stage's end; 0 for the pooling itself.
        start: The index of its first weight.
        stop: The index after its last weight.

    Example:
        >>> qcnn_layout(2).slots[1]
        Slot(kind='pool', stage=0, repeat=0, start=15, stop=21)
    """

    kind: str
    stage: int
    repeat: int
    start: int
    stop: int


@dataclass(frozen=True)
class FilledLayout:
    """The trainable part of a QCNN, on `line(n)`.

    Attributes:
        segments: The blocks that follow each upload of the data. The last holds the whole network.
        symbols: The weights in time order. Their names sort in the same order, as TFQ needs.
        observables: The outputs.
        readout_qubits: The qubits that they act on.
        pixel_order: Qubit i takes pixel `pixel_order[i]` of the image, flattened by rows.
        slots: Every distinct set of block weights.

    Example:
        >>> network = qcnn_layout(8)
        >>> len(network.symbols), network.readout_qubits
        (63, [cirq.GridQubit(0, 7)])
    """

    segments: list[list[Part]]
    symbols: list[sympy.Symbol]
    observables: list[cirq.PauliString]
    readout_qubits: list[cirq.Qid]
    pixel_order: list[int]
    slots: list[Slot]


class _Layer(NamedTuple):
    segment: int
    stage: int
    repeat: int
    step: LayoutStep


def qcnn_layout(
    qubits: int,
    layout: str | Layout = "ring",
    *,
    conv: BlockLike = "tfq",
    pool: BlockLike = "tfq",
    readouts: int = 1,
    shared: bool = True,
    depth: int = 1,
    uploads: int = 1,
    grid: tuple[int, int] | None = None,
) -> FilledLayout:
    """Builds the trainable part of a QCNN: stages of convolution, each followed by pooling.

    Args:
        qubits: The width, from 2 to 4,096.
        layout: A name in `LAYOUTS`, or a `Layout` of that width.
        conv: The two-qubit block of each `Conv` that names none; see `as_block`.
        pool: The same for each `Pool`.
        readouts: 1 reads what the layout says. With more, pooling stops at the last stage with at least
            this many qubits, which still gets its conv steps, and Z is read on this many.
        shared: Whether the blocks of a step share their weights.
        depth: How often each stage's conv steps run, each time with their own weights.
        uploads: How often the data are encoded. `depth` runs of the first stage's conv steps lie between.
        grid: The image's (rows, columns), for a tree that pools columns and rows in turn.
    """
    qubits = check_count("qubits", qubits, low=2, high=MAX_QUBITS)
    readouts = check_count("readouts", readouts, high=qubits)
    layout, pixel_order = _as_layout(layout, qubits, grid)
    blocks = {"conv": _default_block(conv, "conv", layout), "pool": _default_block(pool, "pool", layout)}
    layers, outputs = _layers(layout, readouts, check_count("depth", depth), check_count("uploads", uploads))

    placed: list[tuple[_Layer, Block, Place, int]] = []
    slots: list[Slot] = []
    total = 0
    for layer in layers:
        step = layer.step
        block = step.block or blocks[step.kind]
        starts: dict[tuple[int, int], int] = {}
        for number, place in enumerate(step.places):
            for copy, members in enumerate(_copies(step, block, place)):
                if (key := (0 if shared else number, copy)) not in starts:
                    starts[key], total = total, total + block.num_parameters
                    slots.append(Slot(step.kind, layer.stage, layer.repeat, starts[key], total))
                placed.append((layer, block, members, starts[key]))

    symbols = numbered_symbols("w", total, digits=max(4, len(str(total))))
    register = line(qubits)
    segments: list[list[Part]] = [[] for _ in range(uploads)]
    for layer, block, members, start in placed:
        own = tuple(register[member] for member in members)
        operations = block.on(*own, symbols[start : start + block.num_parameters])
        segments[layer.segment].append(Part(f"{layer.step.kind} {layer.stage + 1}", own, tuple(operations)))
    observables = [_observable({register[qubit]: letter for qubit, letter in each}) for each in outputs]
    read = list(dict.fromkeys(qubit for observable in observables for qubit in observable.qubits))
    return FilledLayout(
        segments, symbols, observables, read, pixel_order, [s for s in slots if s.start < s.stop]
    )


def qcnn_circuit(
    qubits: int = 16,
    layout: str | Layout = "ring",
    *,
    pixels: np.ndarray | None = None,
    weights: Parameters | None = None,
) -> cirq.Circuit:
    """Returns a whole QCNN: cluster state, angle encoder, then the layout with the default blocks.

    The defaults give Upadhyay's circuit, with 16 qubits, 84 weights and 648 gates. Read Z on the last qubit.

    Args:
        qubits: The width, which is also the number of pixels.
        layout: A name or a `Layout`; see `qcnn_layout`.
        pixels: Values in [0, 1]. By default their angles stay the symbols x0, x1 and so on.
        weights: Exponents in half-turns. By default they stay the symbols w0000, w0001 and so on.
    """
    network = qcnn_layout(qubits, layout)
    for name, given, wanted in ("pixels", pixels, qubits), ("weights", weights, len(network.symbols)):
        if given is not None and np.size(given) != wanted:
            raise ValueError(f"This QCNN takes {wanted} {name}; got {np.size(given)}.")
    encoder = Angle().template((qubits,))[0] if pixels is None else Angle().circuit(np.ravel(pixels))
    circuit = cirq.Circuit(cluster_state(qubits), encoder, [part.operations for part in network.segments[0]])
    if weights is None:
        return circuit
    return cirq.Circuit(substitute(circuit, dict(zip(network.symbols, map(float, weights), strict=True))))


def _as_layout(layout: str | Layout, qubits: int, grid: Sequence[int] | None) -> tuple[Layout, list[int]]:
    """Returns the layout and its pixel order."""
    if not isinstance(layout, Layout):
        check_choice("layout", layout, LAYOUTS)
    elif layout.qubits != qubits:
        raise ValueError(f"The layout has {layout.qubits} qubits; got qubits={qubits}.")
    if grid is None:
        return layout if isinstance(layout, Layout) else LAYOUTS[layout](qubits), list(range(qubits))
    if layout != "tree":
        raise ValueError("`grid` needs layout='tree'.")
    if np.shape(grid) != (2,) or np.prod(grid) != qubits:
        raise ValueError(f"`grid` must be (rows, columns) with {qubits} cells, one a qubit; got {grid!r}.")
    return grid_tree(check_count("grid[0]", grid[0]), check_count("grid[1]", grid[1]))


def _default_block(given: BlockLike, kind: str, layout: Layout) -> Block:
    block = as_block(given, kind)
    if block.qubits != 2:
        raise ValueError(
            f"`{kind}` must act on two qubits; got {block.qubits}. Give a wider block to a step of a Layout."
        )
    if all(step.block for step in layout.steps if step.kind == kind) and block != as_block("tfq", kind):
        raise ValueError(f"This layout names all its {kind} blocks itself, so it takes no `{kind}`.")
    return block


def _copies(step: LayoutStep, block: Block, place: Place) -> list[Place]:
    """Returns the qubits of each copy of the block within one place."""
    if block.qubits == len(place):
        return [place]
    if isinstance(step, Pool):
        return [(source, place[-1]) for source in place[:-1]]
    return list(combinations(place, 2))


def _observable(letters: dict[cirq.GridQubit, str]) -> cirq.PauliString:
    first, *others = (getattr(cirq, letter).on(qubit) for qubit, letter in letters.items())
    return prod(others, start=first)


def _layers(
    layout: Layout, readouts: int, depth: int, uploads: int
) -> tuple[list[_Layer], Sequence[Sequence[tuple[int, str]]]]:
    """Returns the layers in time order, and the Pauli string of each output."""
    layers = []
    live, last = list(range(layout.qubits)), uploads - 1
    for number, (convs, pool) in enumerate(_stages(layout)):
        runs = depth * uploads if number == 0 else depth
        for run, step in enumerate(convs * runs):
            repeat = len(convs) * runs - 1 - run
            layers.append(_Layer(last - repeat // (depth * len(convs)), number, repeat, step))
        if number == 0 and uploads > 1 and not convs:
            raise ValueError("`uploads` above 1 needs a layout that starts with a Conv.")
        if pool is None:
            break
        sources = {source for place in pool.places for source in place[:-1]}
        if len(live) - len(sources) < readouts:
            return layers, [[(qubit, "Z")] for qubit in _spread_readouts(live, convs, sources, readouts)]
        layers.append(_Layer(last, number, 0, pool))
        live = [qubit for qubit in live if qubit not in sources]
    if readouts in (1, len(layout.readout)):
        return layers, layout.readout
    if readouts < len(live):
        raise ValueError(
            f"This layout ends with {len(live)} qubits, so `readouts` must be 1, for its own readout, "
            f"or at least {len(live)}; got {readouts}."
        )
    return layers, [[(qubit, "Z")] for qubit in live]


def _stages(layout: Layout) -> Iterator[tuple[list[LayoutStep], LayoutStep | None]]:
    convs: list[LayoutStep] = []
    for step in layout.steps:
        if isinstance(step, Pool):
            yield convs, step
            convs = []
        else:
            convs.append(step)
    yield convs, None


def _spread_readouts(live: list[int], convs: list[LayoutStep], sources: set[int], readouts: int) -> list[int]:
    """Picks readouts so that each qubit left out, if it can, shares a conv block with one that is read."""
    spare: list[int] = []
    covered: set[int] = set()
    for place in (place for step in convs for place in step.places):
        if covered.isdisjoint(place):
            covered.update(place)
            spare.extend(place[:-1])
    surplus = len(live) - readouts
    if len(spare) < surplus:
        spare = sorted(sources)
    unread = {spare[index * len(spare) // surplus] for index in range(surplus)}
    return [qubit for qubit in live if qubit not in unread]
