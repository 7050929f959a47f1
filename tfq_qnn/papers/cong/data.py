"""The cluster chain's ground states: a line to learn from, and a grid to test on."""

from functools import cache

import numpy as np

from tfq_qnn.data import Split, cluster_boundaries, spin_chain
from tfq_qnn.data.phases import cluster_grid

TRAINING_STATES = 40
# On h2 = 0 the chain is solvable, and leaves the SPT phase at h1 = 1.
_LINE = np.linspace(0, 2, TRAINING_STATES)
_CRITICAL_H1 = 1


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
    states = spin_chain("cluster", spins, couplings).states
    return Split(states.astype(np.float32), is_spt.astype(int), couplings)
