"""Counts the gates of the real encoding circuits, where the paper gives formulas."""

from collections.abc import Iterator
from functools import cache

import cirq
import numpy as np

from tfq_qnn.circuits import NEQR, as_encoder, elementary
from tfq_qnn.papers.mattern.tables import STRIDES


def count_gates(encoder: str, kernel_size: int, images: np.ndarray) -> dict[str, float]:
    """Returns the mean number of gates that encode all patches of one of the `images`, `[N, H, W, 1]`.

    Returns:
        `patches` in an image; `gates`, where a multi-controlled gate is one; and `elementary_gates`, after
        decomposing into one-qubit gates and CNOT. NEQR also has both counts without Espresso's
        minimisation, as `unminimised_gates` and `unminimised_elementary_gates`.
    """
    stride, shape = STRIDES[kernel_size], (kernel_size, kernel_size)
    windows = np.lib.stride_tricks.sliding_window_view(images[..., 0], (1, *shape))
    patches = windows[:, ::stride, ::stride].reshape(-1, *shape)
    distinct, repeats = np.unique(patches, axis=0, return_counts=True)
    coder = as_encoder(encoder)
    if coder.fixed_structure:
        # One patch stands for all. It is grey, because decomposing drops the rotations of black pixels.
        distinct, repeats = np.full((1, *shape), 0.6), repeats.sum(keepdims=True)
    circuits: dict[str, Iterator[cirq.Circuit]] = {"": map(coder.circuit, distinct)}
    if isinstance(coder, NEQR):
        circuits["unminimised_"] = (coder.circuit(patch, minimize=False) for patch in distinct)
    counts: dict[str, float] = {"patches": len(patches) // len(images)}
    for prefix, each in circuits.items():
        gates, elementary_gates = repeats @ np.array([_count(circuit) for circuit in each]) / len(images)
        counts |= {f"{prefix}gates": float(gates), f"{prefix}elementary_gates": float(elementary_gates)}
    return counts


def _count(circuit: cirq.Circuit) -> tuple[int, int]:
    operations = list(circuit.all_operations())
    return len(operations), sum(map(_elementary_gates, operations))


@cache
def _elementary_gates(operation: cirq.Operation) -> int:
    return len(list(elementary(cirq.Circuit(operation)).all_operations()))
