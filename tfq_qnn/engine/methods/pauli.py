"""Computes shallow circuits as a few Pauli strings of the initial state, with shared coefficients."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from operator import mul
from typing import NamedTuple

import numpy as np

from ..lowering.gates import MAX_DENSE_WIDTH
from ..planning.costs import COSTS, Cost, shared_weight
from ..planning.paths import Search
from ..planning.plan import Entries, Function
from ..planning.tensors import Tensor, concatenate, contract, entries, mapped, matrix_entries, take
from ..problem import Head, Outcomes, PauliSums, Problem
from .angles import ROW, evaluate_angles
from .given import OUTPUT, Given
from .method import Method
from .pauli_paths import Wave, pull_back_string
from .pauli_states import ATOM, ProductAtoms, SparseAtoms

# With noise after an encoder's flips, the only rival is a density matrix of ten qubits or more.
_MAX_PATHS, _MAX_PATHS_WITH_FLIPS = 2048, 200_000
_ENTRIES_A_PATH = 32
_PATHS_AN_OUTCOME = 16


class PauliStrings(NamedTuple):
    """`terms` has the coefficient of each product of waves, atom and string of the readout."""

    terms: dict[tuple[tuple[Wave, ...], Hashable, int], float]
    readout: PauliSums
    cost: Cost
    searches: Sequence[Search] = ()


class PauliMethod(Method):
    """All the heads that it computes share one evaluation of the state."""

    name = "Pauli strings"
    needs = "needs a shallow circuit whose data gates come first, each on one qubit"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._state = SparseAtoms(problem, problem.state) if problem.state else ProductAtoms(problem)

    def candidates(self, head: Head) -> Iterator[PauliStrings]:
        gates, readout, state = self._state.begin(head.gates), head.readout, self.problem.state
        budget = _MAX_PATHS_WITH_FLIPS if state and state.flip_mask and head.is_noisy else _MAX_PATHS
        most_terms = _ENTRIES_A_PATH * budget
        if gates is None or any(len(gate.qubits) > MAX_DENSE_WIDTH for gate in gates):
            return
        if isinstance(readout, Outcomes):
            if readout.size > min(budget / _PATHS_AN_OUTCOME, 4096):
                return
            readout = readout.as_expectations()
        expanded = []
        for string in readout.strings:
            paths = pull_back_string(string, gates, budget)
            if paths is None:
                return
            budget -= len(paths)
            expanded.append(paths)
        if sum(map(len, expanded)) * self._state.atoms_a_string > 4 * most_terms:
            return
        terms: dict[tuple[tuple[Wave, ...], Hashable, int], float] = defaultdict(float)
        for number, paths in enumerate(expanded):
            for path in paths:
                for atom, sign in self._state.expand(path.string):
                    terms[path.waves, atom, number] += sign * path.coefficient
            if len(terms) > most_terms:
                return
        if terms:
            yield PauliStrings(terms, readout, self._cost(terms, readout))

    def _cost(self, terms: dict[tuple[tuple[Wave, ...], Hashable, int], float], readout: PauliSums) -> Cost:
        atoms, monomials = {atom for _, atom, _ in terms}, {waves for waves, _, _ in terms}
        floats, work = len(atoms) * self._state.passes(atoms) + readout.size, len(atoms) * readout.size
        shared = 2 * len(monomials) * max(map(len, monomials)) + len(terms) + work
        time = floats * 2 * COSTS.cached_float + work * COSTS.multiply_add
        time += shared * COSTS.moved_number * shared_weight(self.problem.batch)
        return Cost(time, work, max(len(atoms), readout.size), floats, shared)

    def write(self, chosen: Sequence[PauliStrings], given: Given) -> Tensor:
        monomials: dict[tuple[Wave, ...], int] = {}
        atoms: dict[Hashable, int] = {}
        places, coefficients, strings = [], [], 0
        for candidate in chosen:
            for (waves, atom, string), coefficient in candidate.terms.items():
                places.append(
                    (
                        monomials.setdefault(waves, len(monomials)),
                        atoms.setdefault(atom, len(atoms)),
                        strings + string,
                    )
                )
                coefficients.append(coefficient)
            strings += len(candidate.readout.strings)
        products, values = _monomials(list(monomials), given), self._state.write(list(atoms), given)
        monomial, atom, string = np.array(places).T
        pairs, pair_of = np.unique(atom * strings + string, return_inverse=True)

        def mixed(tensor: Tensor) -> Tensor:
            readouts = [candidate.readout for candidate in chosen]
            if not any(readout.mixes for readout in readouts):
                return tensor
            return mapped(tensor, [OUTPUT], {OUTPUT: sum(r.size for r in readouts)}, _mixing(readouts))

        if len(atoms) * strings * COSTS.multiply_add < len(pairs) * 8 * COSTS.cached_float:
            dims = {ATOM: len(atoms), OUTPUT: strings}
            matrix = mapped(products, [ROW], dims, entries(pairs[pair_of], monomial, coefficients))
            return contract(mixed(matrix), values, [OUTPUT])
        # Each string has few of the atoms, so only those pairs are multiplied.
        factors = mapped(products, [ROW], {ATOM: len(pairs)}, entries(pair_of, monomial, coefficients))
        parts = factors * take(values, ATOM, pairs // strings)
        return mixed(
            mapped(parts, [ATOM], {OUTPUT: strings}, entries(pairs % strings, np.arange(len(pairs))))
        )


def _monomials(monomials: Sequence[tuple[Wave, ...]], given: Given) -> Tensor:
    """The value of each product of sines and cosines, along `ROW`."""
    one = Tensor.constant(given.tape, [1.0], [ROW])
    phases = {phase: i for i, phase in enumerate(dict.fromkeys(w[:2] for waves in monomials for w in waves))}
    if not phases:
        return one
    angles, rows = evaluate_angles([angle for angle, _ in phases], given.symbols)
    scaled = entries(np.arange(len(phases)), rows, [frequency for _, frequency in phases])
    turned = mapped(angles, [ROW], {ROW: len(phases)}, scaled)
    factors = concatenate([one, turned.apply(Function.COS), turned.apply(Function.SIN)], ROW)
    table = np.zeros((max(map(len, monomials)), len(monomials)), int)
    for column, waves in enumerate(monomials):
        table[: len(waves), column] = [1 + wave.is_sine * len(phases) + phases[wave[:2]] for wave in waves]
    return reduce(mul, (take(factors, ROW, order) for order in table))


def _mixing(readouts: Sequence[PauliSums]) -> Entries:
    """The matrix from all the readouts' strings to all their outputs."""
    parts, strings, outputs = [], 0, 0
    for readout in readouts:
        targets, sources, coefficients = matrix_entries(readout.weights.T)
        parts.append((targets + outputs, sources + strings, coefficients))
        strings, outputs = strings + len(readout.strings), outputs + readout.size
    return Entries(*map(np.concatenate, zip(*parts, strict=True)))
