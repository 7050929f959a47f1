"""Exact ground states of spin chains.

The ground states are often nearly degenerate, so each Hamiltonian is solved among the states that a group of
its symmetries leaves unchanged. Those symmetries permute the basis states, so the sector has one basis vector
for each orbit: the even sum over it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

from tfq_qnn.data.limits import MAX_QUBITS, check_size

_MIN_SPINS = 3
# Up to this size a dense solver is quicker, and ARPACK cannot take the very smallest.
_DENSE_SIZE = 128
_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class GroundStates:
    """What `spin_chain` returns.

    Attributes:
        states: Real amplitudes, `[N, 2**spins]`, with the first spin as the most significant bit.
        energies: The energy of each state, `[N]`.
        couplings: The couplings of each, `[N]`, or `[N, 2]` for the cluster chain.

    Example:
        >>> spin_chain("ising", 4, [0.0]).energies.round(6).tolist()
        [-4.0]
    """

    states: np.ndarray
    energies: np.ndarray
    couplings: np.ndarray


class _Term(NamedTuple):
    """`factor` times X on some spins and Z on others."""

    factor: float
    x: Sequence[int] = ()
    z: Sequence[int] = ()


class _Chain(NamedTuple):
    """A Hamiltonian and its sector.

    Attributes:
        operators: The part without a coupling, then the part that each coupling multiplies.
        orbits: For each basis state the smallest one in its orbit, or -1 outside the sector.
        turned: The spins whose Z turns an eigenstate of `operators` into one of the stated Hamiltonian.
    """

    operators: list[list[_Term]]
    orbits: np.ndarray
    turned: Sequence[int] = ()


def spin_chain(
    model: str, spins: int, couplings: ArrayLike, parities: tuple[int, int] | None = None
) -> GroundStates:
    """Returns the lowest state of a spin chain in its symmetry sector, at each coupling.

    | model | Hamiltonian | sector |
    |---|---|---|
    | `ising` | ring, -sum ZZ - g sum X | the product of all X is +1 |
    | `xxz` | ring, sum XX + YY + D ZZ | zero magnetisation |
    | `cluster` | open, -sum ZXZ - h1 sum X - h2 sum XX | the products of X on even and on odd spins are +1 |

    In each state, the first amplitude that reaches a third of the largest is positive.

    Args:
        model: `ising`, `xxz` or `cluster`.
        spins: From 3 to 20; even for `xxz`.
        couplings: Values of g or D, or rows of (h1, h2).
        parities: Another sector of `cluster`: the products of X on the even and on the odd spins, +1 or -1.
    """
    if model not in _MODELS:
        raise ValueError(f"model must be one of {', '.join(_MODELS)}; got {model!r}")
    if not isinstance(spins, Integral) or not _MIN_SPINS <= spins <= MAX_QUBITS:
        raise ValueError(
            f"a chain has a whole number of spins from {_MIN_SPINS} to {MAX_QUBITS}; got {spins}"
        )
    spins = int(spins)
    points = _checked_couplings(model, spins, couplings)
    if parities is not None and (model != "cluster" or np.shape(parities) != (2,) or set(parities) - {1, -1}):
        raise ValueError(f"parities are two of +1 and -1, and only for cluster; got {parities} for {model}")
    chain = _MODELS[model](spins) if parities is None else _cluster(spins, parities)
    members = np.flatnonzero(chain.orbits >= 0)
    leaders, orbit, sizes = np.unique(chain.orbits[members], return_inverse=True, return_counts=True)
    basis = sparse.csr_array((sizes[orbit] ** -0.5, (members, orbit)), shape=(2**spins, len(leaders)))
    # A symmetric operator acts alike on all members of an orbit, so the rows of the leaders are enough.
    fixed, *coupled = (
        sparse.diags_array(np.sqrt(sizes)) @ _rows(terms, leaders, spins) @ basis for terms in chain.operators
    )
    signs = _z_values(np.arange(2**spins), chain.turned, spins)

    states, energies = np.empty((len(points), 2**spins)), np.empty(len(points))
    # Threads gain little here, and on a busy machine they wait for each other.
    with threadpool_limits(1, "blas"):
        for index, point in enumerate(points):
            terms = (value * operator for value, operator in zip(np.atleast_1d(point), coupled, strict=True))
            energies[index], vector = _lowest(sum(terms, fixed))
            state = signs * (basis @ vector)
            size = np.abs(state)
            states[index] = state * np.sign(state[np.argmax(size >= size.max() / 3)])
    return GroundStates(states, energies, points)


def _checked_couplings(model: str, spins: int, couplings: ArrayLike) -> np.ndarray:
    shape, wanted = ((2,), "rows of (h1, h2)") if model == "cluster" else ((), "a list of numbers")
    points = np.array(couplings, dtype=float, ndmin=len(shape) + 1)
    if not shape and points.shape[1:] == (1,):
        points = points[:, 0]
    if points.shape[1:] != shape:
        raise ValueError(f"the couplings of {model} must be {wanted}; got shape {list(np.shape(couplings))}")
    if not np.isfinite(points).all():
        raise ValueError("some couplings are NaN or infinite")
    if model == "xxz" and spins % 2:
        raise ValueError(f"xxz has zero magnetisation only with an even number of spins; got {spins}")
    if model == "ising" and spins % 2 and (points < 0).any():
        raise ValueError(
            "with an odd number of spins, the Ising ground state at g < 0 has X-parity -1; use -g"
        )
    # The amplitudes are float64.
    check_size(2 * len(points) * 2**spins, f"{len(points):,} states of {spins} spins")
    return points


def _lowest(hamiltonian: sparse.csr_array) -> tuple[float, np.ndarray]:
    size = hamiltonian.shape[0]
    if size <= _DENSE_SIZE:
        energies, vectors = np.linalg.eigh(hamiltonian.toarray())
    else:
        # A fixed start makes a state independent of the others, and a random one favours no symmetry.
        start = np.random.default_rng(0).random(size)
        energies, vectors = eigsh(hamiltonian, k=1, which="SA", v0=start, tol=_TOLERANCE)
    return energies[0], vectors[:, 0]


def _mask(sites: Sequence[int], spins: int) -> int:
    return sum(1 << (spins - 1 - site % spins) for site in sites)


def _z_values(states: np.ndarray, sites: Sequence[int], spins: int) -> np.ndarray:
    return 1.0 - 2 * (np.bitwise_count(states & _mask(sites, spins)) % 2)


def _rows(terms: list[_Term], states: np.ndarray, spins: int) -> sparse.csr_array:
    """Returns the rows that belong to some basis states, of the sum of the terms."""
    values = np.stack([term.factor * _z_values(states, term.z, spins) for term in terms], axis=1)
    columns = np.stack([states ^ _mask(term.x, spins) for term in terms], axis=1)
    starts = np.arange(len(states) + 1) * len(terms)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(states), 2**spins))


def _rotations(states: np.ndarray, spins: int) -> Iterator[np.ndarray]:
    for shift in range(spins):
        yield (states << shift | states >> (spins - shift)) & (2**spins - 1)


def _ring_orbits(spins: int) -> np.ndarray:
    """Returns the orbits under turning the ring and flipping all its spins.

    A Hamiltonian with no positive entry off its diagonal has a positive ground state, which both leave alone.
    """
    smallest = np.arange(2**spins)
    for states in _rotations(smallest, spins):
        smallest = np.minimum(smallest, np.minimum(states, states ^ (2**spins - 1)))
    return smallest


def _ising(spins: int) -> _Chain:
    bonds = [_Term(-1, z=(site, site + 1)) for site in range(spins)]
    return _Chain([bonds, [_Term(-1, x=(site,)) for site in range(spins)]], _ring_orbits(spins))


def _xxz(spins: int) -> _Chain:
    pairs = [(site, site + 1) for site in range(spins)]
    # XX + YY is XX (1 - ZZ), and Z on every other spin negates it.
    hops = [term for pair in pairs for term in (_Term(-1, x=pair), _Term(1, x=pair, z=pair))]
    balanced = np.bitwise_count(np.arange(2**spins)) == spins // 2
    orbits = np.where(balanced, _ring_orbits(spins), -1)
    return _Chain([hops, [_Term(1, z=pair) for pair in pairs]], orbits, turned=range(0, spins, 2))


def _cluster(spins: int, parities: Sequence[int] = (1, 1)) -> _Chain:
    operators = [
        [_Term(-1, x=(site + 1,), z=(site, site + 2)) for site in range(spins - 2)],
        [_Term(-1, x=(site,)) for site in range(spins)],
        [_Term(-1, x=(site, site + 1)) for site in range(spins - 1)],
    ]
    # Z on the first even or odd spin negates that parity, and with it each term that has X there.
    turned = [site for site, parity in enumerate(parities) if parity < 0]
    operators = [
        [term._replace(factor=term.factor * (-1) ** sum(site in turned for site in term.x)) for term in terms]
        for terms in operators
    ]
    even, odd = (_mask(range(start, spins, 2), spins) for start in (0, 1))
    states = np.arange(2**spins)
    return _Chain(operators, np.min([states ^ flip for flip in (0, even, odd, even | odd)], axis=0), turned)


_MODELS: dict[str, Callable[[int], _Chain]] = {"ising": _ising, "xxz": _xxz, "cluster": _cluster}
