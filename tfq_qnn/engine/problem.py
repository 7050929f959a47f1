"""What the engine is asked to compute, and the interface of the methods that compute it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import sympy
import tensorflow as tf
from scipy.linalg import hadamard

from .lowering.forms import Z
from .lowering.gates import Gate
from .tensors import Tensor

OUTPUT = "output"
# Pairs of a qubit and an index into `PAULIS`, sorted, without identities.
PauliString = tuple[tuple[int, int], ...]


class Slots(NamedTuple):
    """A batch of sparse states, each array `[samples, slots]`."""

    real: tf.Tensor
    imag: tf.Tensor | None = None
    flips: tf.Tensor | None = None


@dataclass(frozen=True)
class SparseState:
    """An initial state `sum_j amplitude[j] |support[j] XOR flips[j]>` that is computed from each sample.

    Attributes:
        support: Distinct basis states, with the first qubit as the most significant bit.
        evaluate: Maps `[samples, features]` to amplitudes and flips, in ops that XLA can compile.
        flip_mask: The bits that flips may set; they are zero throughout `support`.
        is_complex: Whether `evaluate` gives imaginary parts.
    """

    support: np.ndarray
    evaluate: Callable[[tf.Tensor], Slots]
    flip_mask: int = 0
    is_complex: bool = False


@dataclass(frozen=True)
class Expectations:
    """Outputs that are weighted sums of Pauli strings; `weights` is `[strings, outputs]`."""

    strings: Sequence[PauliString]
    weights: np.ndarray

    @property
    def qubits(self) -> list[int]:
        return sorted({qubit for string in self.strings for qubit, _ in string}) or [0]

    @property
    def size(self) -> int:
        return self.weights.shape[1]

    @property
    def mixes(self) -> bool:
        """False if each output is just the string of the same number."""
        return not np.array_equal(self.weights, np.eye(len(self.strings)))

    def paulis_on(self, qubit: int) -> list[int]:
        return [dict(string).get(qubit, 0) for string in self.strings]


@dataclass(frozen=True)
class Outcomes:
    """Outputs that are the probabilities of all bit strings on `qubits`, the first most significant."""

    qubits: Sequence[int]

    @property
    def size(self) -> int:
        return 2 ** len(self.qubits)

    def as_expectations(self) -> Expectations:
        strings = [
            tuple((qubit, Z) for bit, qubit in enumerate(self.qubits[::-1]) if index >> bit & 1)[::-1]
            for index in range(self.size)
        ]
        return Expectations(strings, hadamard(self.size, np.float32) / self.size)


class Head(NamedTuple):
    """One circuit and what is read from it."""

    gates: Sequence[Gate]
    readout: Expectations | Outcomes


@dataclass(frozen=True)
class Problem:
    """Heads that share their symbols and their initial state. Their outputs are concatenated."""

    heads: Sequence[Head]
    qubits: int
    inputs: Sequence[sympy.Symbol]
    weights: Sequence[sympy.Symbol]
    state: SparseState | None = None

    @cached_property
    def input_set(self) -> frozenset[sympy.Symbol]:
        return frozenset(self.inputs)

    @cached_property
    def weight_rows(self) -> dict[sympy.Symbol, int]:
        return {symbol: row for row, symbol in enumerate(self.weights)}

    @cached_property
    def mixed_weights(self) -> list[int]:
        """The weights that share an angle with an input."""
        sums = {g.angle for head in self.heads for g in head.gates if g.angle is not None and g.angle.args}
        mixed = {s for angle in sums if angle.free_symbols & self.input_set for s in angle.free_symbols}
        return sorted(self.weight_rows[symbol] for symbol in mixed - self.input_set)

    @cached_property
    def sample_rows(self) -> dict[sympy.Symbol, int]:
        symbols = [*self.inputs, *(self.weights[row] for row in self.mixed_weights)]
        return {symbol: row for row, symbol in enumerate(symbols)}


class Chunk(NamedTuple):
    """Some samples: their symbols' values `[rows, samples]`, their initial states, and their usual number."""

    values: tf.Tensor
    slots: Slots | None
    size: int


class Cost(NamedTuple):
    """Estimates of a method's needs. All but `shared_floats` are for one sample."""

    nanoseconds: float
    multiply_adds: float
    largest_floats: float
    sample_floats: float
    shared_floats: float

    @staticmethod
    def total(parts: Sequence["Cost"]) -> "Cost":
        sums = Cost(*map(sum, zip(*parts, strict=True)))
        return sums._replace(largest_floats=max(part.largest_floats for part in parts))


class Method(Protocol):
    """A way to compute some heads, in a part that the batch shares and a part for each chunk of samples."""

    name: str

    @property
    def cost(self) -> Cost: ...

    def prepare(self, weights: tf.Tensor) -> Mapping[Hashable, Tensor]:
        """Takes the weights as `[weights, 1]`."""

    def apply(self, shared: Mapping[Hashable, Tensor], chunk: Chunk) -> Tensor:
        """Returns a tensor with the label `OUTPUT`, and `SAMPLE` unless the result is the same for all."""
