"""A problem's inputs as tensors: the values of its symbols, and the state that each sample brings."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from ..planning.network import Row
from ..planning.plan import Function, Level
from ..planning.tape import Tape
from ..planning.tensors import REIM, Tensor, conjugate, entries, mapped, take, weighted_sum
from ..problem import Problem, SparseState
from .angles import ROW, Symbols

OUTPUT, SLOT = "output", "slot"


def state_qubits(problem: Problem) -> list[int]:
    """The qubits that the given state may set. The others start at zero."""
    if problem.state is None:
        return []
    used = int(np.bitwise_or.reduce(problem.state.support)) | problem.state.flip_mask
    return [qubit for qubit in range(problem.qubits) if used >> (problem.qubits - 1 - qubit) & 1]


def state_leaf(state: SparseState, conjugated: bool = False) -> Row:
    """Stands in a network for the given state, with a label for each of `state_qubits`."""
    return Row("bra" if conjugated else "ket", 0, Level.SAMPLE, state.is_complex)


class Given:
    """Opens a tape with its two inputs: the weights, and the samples."""

    def __init__(self, problem: Problem) -> None:
        self.tape, self._problem = Tape(), problem
        self._weights = Tensor.input(self.tape, {ROW: len(problem.weights)}, per_sample=False)
        self._samples = Tensor.input(self.tape, {ROW: problem.features}, per_sample=True)

    @cached_property
    def symbols(self) -> Symbols:
        kinds = {"weight": self._problem.weights, "input": self._problem.inputs}
        places = {symbol: (kind, row) for kind, own in kinds.items() for row, symbol in enumerate(own)}
        return Symbols({"weight": self._weights, "input": self._columns(0, len(kinds["input"]))}, places)

    @cached_property
    def amplitudes(self) -> Tensor:
        """The amplitude of each `SLOT` of the sparse state."""
        slots, start = len(self._state.support), len(self._problem.inputs)
        dims = {REIM: 2, SLOT: slots} if self._state.is_complex else {SLOT: slots}
        size = slots * len(dims)
        if size == self._problem.features and slots & (slots - 1) == 0:
            return self._samples.split(ROW, dims)
        return mapped(self._samples, [ROW], dims, entries(np.arange(size), start + np.arange(size)))

    @cached_property
    def flips(self) -> Tensor:
        end = self._problem.features
        return self._columns(end - len(self._state.support), end).rename({ROW: SLOT})

    def state_stacks(self) -> dict[Hashable, Tensor]:
        """The tensors that `state_leaf` stands for."""
        return {"ket": self._vector, "bra": conjugate(self._vector)} if self._problem.state else {}

    @cached_property
    def _vector(self) -> Tensor:
        state, qubits = self._state, state_qubits(self._problem)
        places = [self._problem.qubits - 1 - qubit for qubit in reversed(qubits)]

        def packed(basis: np.ndarray) -> np.ndarray:
            return sum(((basis >> place & 1) << bit for bit, place in enumerate(places)), 0 * basis)

        amplitudes, basis = self.amplitudes, state.support
        if state.flip_mask:
            # Each slot spreads over all the flips that it may have, and is zero at all but its own.
            options = np.arange(state.flip_mask // state.flip_unit + 1)
            options = options[options * state.flip_unit & ~state.flip_mask == 0]
            own = mapped(
                self.flips, [], {"flips": len(options)}, entries(np.arange(len(options)), 0 * options)
            )
            each = Tensor.constant(
                self.tape, np.add.outer(options, 0 * basis), ["flips", SLOT], per_sample=True
            )
            is_own = weighted_sum((1, own), (-1, each)).apply(Function.IS_ZERO)
            amplitudes = (amplitudes * is_own).merged(["flips", SLOT], SLOT)
            basis = np.bitwise_or.outer(options * state.flip_unit, basis).ravel()
        rows = np.full(2 ** len(qubits), -1)
        rows[packed(basis)] = np.arange(len(basis))
        return take(amplitudes, SLOT, rows).split(SLOT, dict.fromkeys(range(len(qubits)), 2))

    @property
    def _state(self) -> SparseState:
        assert self._problem.state is not None
        return self._problem.state

    def _columns(self, start: int, stop: int) -> Tensor:
        return take(self._samples, ROW, np.arange(start, stop))
