"""Computes shallow circuits as a few Pauli strings of the initial state, with shared coefficients."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from math import prod

import numpy as np
import tensorflow as tf
from scipy.linalg import block_diag

from .angles import Angles
from .indexing import accumulate, take
from .lowering.gates import MAX_DENSE_WIDTH
from .pauli_paths import Wave, pull_back_string
from .pauli_states import ProductAtoms, SparseAtoms
from .problem import OUTPUT, Chunk, Cost, Head, Outcomes, Problem
from .tensors import SAMPLE, Tensor, contract, isolate, settle

_MAX_OUTCOMES = 4096
_ENTRIES_A_PATH = 32


class PauliMethod:
    """Collects every head that is shallow enough; they share one evaluation of the state."""

    name = "Pauli strings"

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._state = SparseAtoms(problem, problem.state) if problem.state else ProductAtoms(problem)
        self._atoms: dict[Hashable, int] = {}
        self._monomials: dict[tuple[Wave, ...], int] = {}
        self._entries: dict[tuple[int, int, int], float] = defaultdict(float)  # (monomial, atom, term)
        self._weights: list[np.ndarray] = []
        self._terms = 0
        self._mixes = False

    def add(self, head: Head, max_paths: int, max_atoms: float) -> bool:
        """Takes `head` if it stays within the limits."""
        gates, readout = self._state.begin(head.gates), head.readout
        if gates is None or any(len(gate.qubits) > MAX_DENSE_WIDTH for gate in gates):
            return False
        if isinstance(readout, Outcomes):
            if readout.size > min(_MAX_OUTCOMES, max_paths / 16):
                return False
            readout = readout.as_expectations()
        entries = []
        budget = max_paths
        for term, string in enumerate(readout.strings, self._terms):
            paths = pull_back_string(string, gates, budget)
            if paths is None:
                return False
            budget -= len(paths)
            for path in paths:
                atoms = self._state.expand(path.string)
                entries += [(path.waves, atom, term, sign * path.coefficient) for atom, sign in atoms]
                if len(entries) > _ENTRIES_A_PATH * max_paths:
                    return False
        if not 0 < len({atom for _, atom, _, _ in entries}) <= max_atoms:
            return False
        for waves, atom, term, coefficient in entries:
            monomial = self._monomials.setdefault(waves, len(self._monomials))
            self._entries[monomial, self._atoms.setdefault(atom, len(self._atoms)), term] += coefficient
        self._weights.append(readout.weights)
        self._mixes |= readout.mixes
        self._terms += len(readout.strings)
        return True

    @property
    def cost(self) -> Cost:
        atoms, outputs = len(self._atoms), sum(weights.shape[1] for weights in self._weights)
        floats = 2 * atoms + outputs + 20 * len(self._problem.inputs)
        shared = 4 * len(self._entries) + (2 * atoms + self._mixes * outputs) * self._terms
        return Cost(floats + atoms * outputs / 50, atoms * outputs, max(atoms, outputs), floats, shared)

    def prepare(self, weights: tf.Tensor) -> Mapping[Hashable, Tensor]:
        waves = {
            wave: i for i, wave in enumerate(dict.fromkeys(w for waves in self._monomials for w in waves))
        }
        values = tf.ones([len(self._monomials)], weights.dtype)
        if waves:
            angles = Angles([wave.angle for wave in waves], self._problem.weight_rows)(weights)[:, 0]
            angles *= np.array([wave.frequency for wave in waves])
            factors = settle(tf.where([wave.is_sine for wave in waves], tf.sin(angles), tf.cos(angles)))
            table = np.full((max(map(len, self._monomials)), len(self._monomials)), -1)
            for monomial, column in self._monomials.items():
                table[: len(monomial), column] = [waves[wave] for wave in monomial]
            gathered = tf.reshape(take(factors, table.ravel(), fill=1.0), table.shape)
            values = settle(prod(tf.unstack(gathered), start=values))
        monomial, atom, term = np.array(list(self._entries)).T
        entries = take(values, monomial) * np.array(list(self._entries.values()))
        summed = accumulate(entries, atom * self._terms + term, len(self._atoms) * self._terms)
        matrix = Tensor(summed, {"atom": len(self._atoms), "term": self._terms})
        if not self._mixes:
            return {"matrix": matrix.rename({"term": OUTPUT})}
        mixing = block_diag(*self._weights)
        return {"matrix": contract(matrix, Tensor.constant(mixing, ["term", OUTPUT]), ["atom", OUTPUT])}

    def apply(self, shared: Mapping[Hashable, Tensor], chunk: Chunk) -> Tensor:
        values = self._state.evaluate(list(self._atoms), chunk)  # type: ignore[arg-type]
        samples: dict[Hashable, int] = {SAMPLE: chunk.size} if values.shape[1] is None else {}
        atoms = Tensor(settle(values), {"atom": len(self._atoms), **samples})
        outputs = contract(shared["matrix"], atoms, [OUTPUT]).ordered([OUTPUT, *samples])
        # XLA would fold the transpose that follows into the product, which then reorders all the atoms.
        return Tensor(isolate(outputs.array([OUTPUT], list(samples))), outputs.dims)
