"""A tensor network whose leaves are constant, shared by the batch, or different for each sample."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .plan import Level


class Row(NamedTuple):
    """A row of a stack of tensors that is computed at run time."""

    stack: Hashable
    row: int
    level: Level
    is_complex: bool


class Node(NamedTuple):
    labels: tuple[int, ...]
    source: np.ndarray | Row

    @property
    def level(self) -> Level:
        return self.source.level if isinstance(self.source, Row) else Level.CONSTANT

    @property
    def is_complex(self) -> bool:
        return self.source.is_complex if isinstance(self.source, Row) else np.iscomplexobj(self.source)


class Network:
    """Leaves in time order, and the labels left open. A label may join any number of leaves."""

    def __init__(self, batch: int) -> None:
        self.batch = batch
        self.leaves: list[Node] = []
        self.sizes: list[int] = []
        self.output: list[int] = []
        # Labels that tie two halves of a split gate, and are no reason to join them early.
        self.bonds: set[int] = set()
        # Whether the sum of the result's real and imaginary parts will do.
        self.add_parts = False

    @cached_property
    def table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of a finished network: the leaves' ranks and kinds, as in a `Tree`, and all their labels."""
        ranks = np.array([len(leaf.labels) for leaf in self.leaves])
        kinds = np.array([2 * leaf.level + leaf.is_complex for leaf in self.leaves])
        return ranks, kinds, np.array([label for leaf in self.leaves for label in leaf.labels], np.int64)

    def label(self, size: int) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def add(self, source: np.ndarray | Row, labels: Sequence[int]) -> None:
        self.leaves.append(Node(tuple(labels), source))

    def apply(
        self, source: np.ndarray | Row, wires: dict[int, int], qubits: Sequence[int], diagonal: bool = False
    ) -> None:
        """Adds a gate on `qubits`, and moves their entries in `wires` to its outputs."""
        incoming = [wires[qubit] for qubit in qubits]
        outgoing = [] if diagonal else [self.label(self.sizes[label]) for label in incoming]
        wires.update(zip(qubits, outgoing, strict=False))
        self.add(source, outgoing + incoming)
