"""Where the blocks of a QCNN go, and which weights each one takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cirq
import numpy as np
import sympy

from ._checks import check_choice, check_count
from ._fragment import Parameters
from .blocks import Block, BlockFunction, as_block
from .encoders import Angle
from .gates import cluster_state, line, numbered_symbols, ring_pairs

MAX_QUBITS = 4096
LAYOUTS = ("ring", "tree")

_Pairs = list[tuple[int, int]]


class Part(NamedTuple):
    """A run of gates that a drawing shows as one box."""

    label: str
    qubits: tuple[cirq.Qid, ...]
    operations: tuple[cirq.Operation, ...]


class Slot(NamedTuple):
    """One block's worth of weights, `symbols[start:stop]`.

    Attributes:
        kind: "conv" or "pool".
        stage: The number of pooling layers before it.
        repeat: The number of conv layers between it and its stage's pooling; 0 for the pooling itself.
        start: The index of its first weight.
        stop: The index after its last weight.
    """

    kind: str
    stage: int
    repeat: int
    start: int
    stop: int


@dataclass(frozen=True)
class Layout:
    """The trainable part of a QCNN, on `line(n)`.

    Attributes:
        segments: The blocks that follow each upload of the data. The last holds the whole network.
        symbols: The weights in time order. Their names sort in the same order, as TFQ needs.
        readout_qubits: The qubits whose Z expectations are the outputs.
        pixel_order: Qubit i takes pixel `pixel_order[i]` of the image, flattened by rows.
        slots: Every distinct set of block weights.
    """

    segments: list[list[Part]]
    symbols: list[sympy.Symbol]
    readout_qubits: list[cirq.Qid]
    pixel_order: list[int]
    slots: list[Slot]


class _Stage(NamedTuple):
    live: list[int]
    conv: _Pairs
    pool: _Pairs


class _Layer(NamedTuple):
    segment: int
    kind: str
    stage: int
    repeat: int
    pairs: _Pairs


def qcnn_layout(
    qubits: int,
    layout: str = "ring",
    *,
    conv: str | BlockFunction | Block = "tfq",
    pool: str | BlockFunction | Block = "tfq",
    readouts: int = 1,
    shared: bool = True,
    depth: int = 1,
    uploads: int = 1,
    grid: tuple[int, int] | None = None,
) -> Layout:
    """Lays out a QCNN: stages of convolution and pooling, each of which halves the qubits in use.

    Args:
        qubits: The width, from 2 to 4,096. In a stage of odd width, one qubit passes on unpooled.
        layout: "ring" puts a conv block on every edge of a ring, and pools its first half into its second.
            "tree" puts one on the pairs (0, 1), (2, 3) and so on, and pools each pair into its second qubit.
        conv: The convolution block; see `as_block`.
        pool: The pooling block.
        readouts: The number of outputs. Pooling stops at the last stage with at least this many qubits.
            With several outputs, that stage still gets its conv layers.
        shared: Whether the blocks of a layer share their weights.
        depth: Conv layers in each stage, each with its own weights.
        uploads: How often the data are encoded. `depth` first-stage conv layers lie between uploads.
        grid: The image's (rows, columns), for a tree that pools columns and rows in turn.
    """
    qubits = check_count("qubits", qubits, low=2, high=MAX_QUBITS)
    readouts = check_count("readouts", readouts, high=qubits)
    check_choice("layout", layout, LAYOUTS)
    blocks = {"conv": as_block(conv, "conv"), "pool": as_block(pool, "pool")}
    if layout == "tree":
        stages, pixel_order = _tree_stages(*_check_grid(grid, qubits))
    elif grid is None:
        stages, pixel_order = _ring_stages(qubits), list(range(qubits))
    else:
        raise ValueError(f"`grid` needs layout='tree'; got layout={layout!r}.")
    layers, outputs = _layers(stages, readouts, check_count("depth", depth), check_count("uploads", uploads))

    total = sum(blocks[each.kind].num_parameters * (1 if shared else len(each.pairs)) for each in layers)
    symbols = numbered_symbols("w", total, digits=max(4, len(str(total))))
    register = line(qubits)
    segments: list[list[Part]] = [[] for _ in range(uploads)]
    slots = []
    start = stop = 0
    for layer in layers:
        block = blocks[layer.kind]
        for index, (first, second) in enumerate(layer.pairs):
            if block.num_parameters and (index == 0 or not shared):
                start, stop = stop, stop + block.num_parameters
                slots.append(Slot(layer.kind, layer.stage, layer.repeat, start, stop))
            pair = register[first], register[second]
            operations = block.on(*pair, symbols[start : start + block.num_parameters])
            segments[layer.segment].append(Part(f"{layer.kind} {layer.stage + 1}", pair, tuple(operations)))
    return Layout(segments, symbols, [register[index] for index in outputs], pixel_order, slots)


def qcnn_circuit(
    qubits: int = 16,
    layout: str = "ring",
    *,
    pixels: np.ndarray | None = None,
    weights: Parameters | None = None,
) -> cirq.Circuit:
    """Returns a whole QCNN: cluster state, angle encoder, then the default blocks. Read Z on the last qubit.

    The defaults give Upadhyay's circuit, with 16 qubits, 84 weights and 648 gates.

    Args:
        qubits: The width, which is also the number of pixels.
        layout: "ring" or "tree"; see `qcnn_layout`.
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
    return cirq.resolve_parameters(circuit, dict(zip(network.symbols, map(float, weights), strict=True)))


def _check_grid(grid: Sequence[int] | None, qubits: int) -> tuple[int, int]:
    if grid is None:
        return 1, qubits
    if np.shape(grid) != (2,) or np.prod(grid) != qubits:
        raise ValueError(f"`grid` must be (rows, columns) with {qubits} cells, one a qubit; got {grid!r}.")
    return check_count("grid[0]", grid[0]), check_count("grid[1]", grid[1])


def _ring_stages(qubits: int) -> list[_Stage]:
    stages = []
    live = list(range(qubits))
    while half := len(live) // 2:
        conv = [(live[a], live[b]) for a, b in ring_pairs(len(live))]
        stages.append(_Stage(live, conv, list(zip(live[:half], live[-half:], strict=True))))
        live = live[half:]
    return stages


def _tree_stages(rows: int, columns: int) -> tuple[list[_Stage], list[int]]:
    """Merges neighbouring cells along each axis in turn, and returns the stages and the pixel order.

    A cell lists its pixels, and the last of them carries it into the next stage. The root's list is the
    qubit order, so every subtree is a contiguous run of qubits.
    """
    cells = [[[row * columns + column] for column in range(columns)] for row in range(rows)]
    merges = []
    while len(cells) > 1 or len(cells[0]) > 1:
        if len(cells[0]) > 1:
            merges.append(
                [(a[-1], b[-1]) for row in cells for a, b in zip(row[::2], row[1::2], strict=False)]
            )
            cells = [[sum(row[i : i + 2], []) for i in range(0, len(row), 2)] for row in cells]  # noqa: RUF017
        cells = [list(column) for column in zip(*cells, strict=True)]
    pixel_order = cells[0][0]
    qubit_of = {pixel: qubit for qubit, pixel in enumerate(pixel_order)}
    stages = []
    live = list(range(rows * columns))
    for merge in merges:
        pairs = sorted((qubit_of[a], qubit_of[b]) for a, b in merge)
        stages.append(_Stage(live, pairs, pairs))
        live = sorted(set(live).difference(source for source, _ in pairs))
    return stages, pixel_order


def _layers(stages: list[_Stage], readouts: int, depth: int, uploads: int) -> tuple[list[_Layer], list[int]]:
    """Returns the layers in time order, and the readout qubits."""
    layers = []
    last = uploads - 1
    for number, stage in enumerate(stages):
        for repeat in reversed(range(depth * uploads if number == 0 else depth)):
            layers.append(_Layer(last - repeat // depth, "conv", number, repeat, stage.conv))
        if len(stage.live) - len(stage.pool) < readouts:
            return layers, _spread_readouts(stage, readouts)
        layers.append(_Layer(last, "pool", number, 0, stage.pool))
    return layers, stages[-1].live[-1:]


def _spread_readouts(stage: _Stage, readouts: int) -> list[int]:
    """Picks readouts so that each qubit left out shares a conv block with one that is read."""
    # In both layouts the conv layer starts with as many disjoint pairs as the pooling has.
    spare = [first for first, _ in stage.conv[: len(stage.pool)]]
    surplus = len(stage.live) - readouts
    unread = {spare[index * len(spare) // surplus] for index in range(surplus)}
    return [qubit for qubit in stage.live if qubit not in unread]
