"""The named data sets of ground states, labelled by their phases."""

import re

import numpy as np
from numpy.typing import ArrayLike

from tfq_qnn.data.chains import spin_chain
from tfq_qnn.data.source import Source, StoredPart

NAME = re.compile(r"(?P<model>ising|xxz|cluster)(-(?P<spins>\d+))?")
_DEFAULT_SPINS = 8
# The rings' phases below and above their critical coupling, 1.
_RING_PHASES = {"ising": ("ferromagnet", "paramagnet"), "xxz": ("critical", "antiferromagnet")}
_CLUSTER_PHASES = ("antiferromagnet", "SPT", "paramagnet")

# Points on the infinite cluster chain's boundaries, from the phase diagram of Cong, Choi and Lukin (2019).
CLUSTER_H1 = (0.1, 0.2556, 0.4111, 0.5667, 0.7222, 0.8778, 1.0333, 1.1889, 1.3444, 1.5)
CLUSTER_LOWER_H2 = (-1.004, -1.0009, -1.024, -1.049, -1.079, -1.109, -1.154, -1.225, -1.285, -1.35)
CLUSTER_UPPER_H2 = (0.8439, 0.6636, 0.5033, 0.3631, 0.2229, 0.0977, -0.0276, -0.1377, -0.2479, -0.3531)


def cluster_boundaries(h1: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Returns the h2 below which the cluster chain is an antiferromagnet, and above which a paramagnet.

    The symmetry-protected (SPT) phase lies between. The published points run from h1 = 0.1 to 1.5, and
    outside them the result is NaN.
    """
    lower, upper = (
        np.interp(np.asarray(h1, dtype=float), CLUSTER_H1, h2, left=np.nan, right=np.nan)
        for h2 in (CLUSTER_LOWER_H2, CLUSTER_UPPER_H2)
    )
    return lower, upper


def cluster_grid() -> np.ndarray:
    """Returns the (h1, h2) of the cluster chain's phase diagram, `[16, 16, 2]`."""
    return np.stack(
        np.meshgrid(np.linspace(0.1, 1.5, 16), np.linspace(-1.6, 1.6, 16), indexing="ij"), axis=-1
    )


def read_chain(name: str) -> Source:
    """Solves the chain that a name such as `ising-16` asks for."""
    model, _, spins = name.partition("-")
    phases: tuple[str, ...]
    if model == "cluster":
        couplings = cluster_grid().reshape(-1, 2)
        labels = (couplings[:, 1] > np.array(cluster_boundaries(couplings[:, 0]))).sum(axis=0)
        phases, note = _CLUSTER_PHASES, "ground states on a 16x16 grid of h1 and h2"
    else:
        # An even count leaves out the critical point, which is in neither phase.
        couplings = np.linspace(0.2, 1.8, 200)
        labels = (couplings > 1).astype(int)
        phases, note = _RING_PHASES[model], "ground states at 200 couplings from 0.2 to 1.8"
    states = spin_chain(model, int(spins or _DEFAULT_SPINS), couplings).states
    part = StoredPart(states, np.array(phases)[labels], couplings)
    return Source(
        name, {"train": part}, {phase: phase for phase in phases}, (note,), grouped=True, kind="states"
    )
