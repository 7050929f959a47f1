"""A tensor network whose leaves are constant, shared by the batch, or different for each sample."""

from collections.abc import Hashable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Level(IntEnum):
    """How often a tensor changes. A product has the higher level of its two operands."""

    CONSTANT = 0
    SHARED = 1
    SAMPLE = 2


class Slot(NamedTuple):
    """A row of a stack of tensors that is computed at run time."""

    stack: Hashable
    row: int
    level: Level
    is_complex: bool


class Node(NamedTuple):
    labels: tuple[int, ...]
    source: np.ndarray | Slot

    @property
    def level(self) -> Level:
        return self.source.level if isinstance(self.source, Slot) else Level.CONSTANT

    @property
    def is_complex(self) -> bool:
        return self.source.is_complex if isinstance(self.source, Slot) else np.iscomplexobj(self.source)


class Network:
    """Leaves in time order, and the labels left open. A label may join any number of leaves."""

    def __init__(self) -> None:
        self.leaves: list[Node] = []
        self.sizes: list[int] = []
        self.output: list[int] = []
        # Labels that tie two halves of a split gate, and are no reason to join them early.
        self.bonds: set[int] = set()
        # Whether the sum of the result's real and imaginary parts will do.
        self.add_parts = False

    def label(self, size: int) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def add(self, source: np.ndarray | Slot, labels: Sequence[int]) -> None:
        self.leaves.append(Node(tuple(labels), source))

    def apply(
        self, source: np.ndarray | Slot, wires: dict[int, int], qubits: Sequence[int], diagonal: bool = False
    ) -> None:
        """Adds a gate on `qubits`, and moves their entries in `wires` to its outputs."""
        incoming = [wires[qubit] for qubit in qubits]
        outgoing = [] if diagonal else [self.label(self.sizes[label]) for label in incoming]
        wires.update(zip(qubits, outgoing, strict=False))
        self.add(source, outgoing + incoming)
