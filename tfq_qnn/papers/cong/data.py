"""The cluster chain's ground states: a line to learn from, and a grid to test on."""

from functools import cache
from itertools import product

import numpy as np

from tfq_qnn.data import Split, cluster_boundaries, spin_chain
from tfq_qnn.data.phases import cluster_grid

TRAINING_STATES = 40
# On h2 = 0 the chain is solvable, and leaves the SPT phase at h1 = 1.
_LINE = np.linspace(0, 2, TRAINING_STATES)
_CRITICAL_H1 = 1
# Above the solver's error. Among sectors of equal energy, the first is taken.
_TIE = 1e-9


@cache
def training_line(spins: int) -> Split:
    """Returns the states at even steps along h2 = 0, labelled 1 in the SPT phase and otherwise 0."""
    return _on_line(spins, _LINE)


def validation_line(spins: int) -> Split:
    """Returns the states halfway between those, but for the critical one."""
    middles = (_LINE[1:] + _LINE[:-1]) / 2
    return _on_line(spins, middles[~np.isclose(middles, _CRITICAL_H1)])


@cache
def grid(spins: int) -> Split:
    """Returns the states of the phase diagram, labelled by the published boundaries."""
    couplings = cluster_grid().reshape(-1, 2)
    lower, upper = cluster_boundaries(couplings[:, 0])
    return _solved(spins, couplings, (lower < couplings[:, 1]) & (couplings[:, 1] <= upper))


def _on_line(spins: int, h1: np.ndarray) -> Split:
    return _solved(spins, np.column_stack([h1, np.zeros_like(h1)]), h1 < _CRITICAL_H1)


def _solved(spins: int, couplings: np.ndarray, is_spt: np.ndarray) -> Split:
    """Takes the lowest of all four sectors, as that of an antiferromagnet depends on the chain's length."""
    states, lowest = np.empty((len(couplings), 2**spins), np.float32), np.full(len(couplings), np.inf)
    for parities in product((1, -1), (1, -1)):
        sector = spin_chain("cluster", spins, couplings, parities)
        is_lower = sector.energies < lowest - _TIE
        states[is_lower], lowest[is_lower] = sector.states[is_lower], sector.energies[is_lower]
    return Split(states, is_spt.astype(int), couplings)
