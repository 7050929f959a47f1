"""State vectors as data: their checks, and what local measurements tell of them."""

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from tfq_qnn.data.limits import MAX_QUBITS

# Far above what a simulation in single precision loses.
_NORM_TOLERANCE = 1e-4
# What rounding to single precision can do to a norm.
_ROUNDING = 1e-6
_WIDEST_MARGINAL = 6


def look_like_states(rows: np.ndarray) -> bool:
    """Says whether rows can hardly be pixels: they are complex, or all are state vectors."""
    return rows.dtype.kind == "c" or (rows.dtype.kind == "f" and _fault(rows) is None)


def check_states(rows: np.ndarray, origin: str) -> None:
    """Refuses anything but normalised vectors, `[N, 2**qubits]`."""
    if fault := _fault(rows):
        raise ValueError(f"{origin}: {fault}")


def single_precision(states: np.ndarray) -> np.ndarray:
    """Returns states as float32, or as complex64 if their type is complex, with norms that layers accept."""
    norms = _norms(states)
    if (is_off := np.abs(norms - 1) > _ROUNDING).any():
        states = states / np.where(is_off, norms, 1).astype(np.float32)[:, None]
    return states.astype(np.complex64 if states.dtype.kind == "c" else np.float32, copy=False)


def qubits_of(states: np.ndarray) -> int:
    """Returns the number of qubits of `[N, 2**qubits]`."""
    return states.shape[1].bit_length() - 1


def marginals(states: ArrayLike, width: int = 3) -> np.ndarray:
    """Returns the reduced density matrix of each run of neighbouring qubits, as input for a classical model.

    They hold what measuring `width` neighbours at a time can tell. Run i starts at qubit i, and the last ones
    go round to qubit 0. Each matrix is given as its real part plus its imaginary part, which loses nothing.

    Args:
        states: Normalised amplitudes, `[N, 2**qubits]`.
        width: The qubits in a run, from 1 to 6. A smaller state gives runs of all its qubits.

    Returns:
        float32 `[N, qubits, 4**width]`.

    Example:
        >>> marginals([[0, 1, 0, 0]], width=1).tolist()
        [[[1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0]]]
    """
    states = np.asarray(states)
    check_states(states, "marginals")
    if width not in range(1, _WIDEST_MARGINAL + 1):
        raise ValueError(f"width must be from 1 to {_WIDEST_MARGINAL}; got {width!r}")
    qubits = qubits_of(states)
    result = np.empty((len(states), *marginals_shape(qubits, width)), np.float32)
    # Threads gain nothing on such thin products.
    with threadpool_limits(1, "blas"):
        for state, runs in zip(states, result, strict=True):
            for run in runs:
                rows = state.reshape(2 ** min(width, qubits), -1)
                matrix = rows @ rows.conj().T
                run[:] = (matrix.real + matrix.imag).ravel()
                state = np.stack(np.split(state, 2), axis=1).ravel()  # The first qubit becomes the last.
    return result


def marginals_shape(qubits: int, width: int = 3) -> tuple[int, int]:
    """Returns the shape of one state's `marginals`."""
    return qubits, 4 ** min(width, qubits)


def _norms(rows: np.ndarray) -> np.ndarray:
    # Row by row, as a copy of them all in double precision may not fit.
    return np.array([np.sqrt(np.square(np.abs(row), dtype=float).sum()) for row in rows])


def _fault(rows: np.ndarray) -> str | None:
    sizes = [(2**qubits,) for qubits in range(1, MAX_QUBITS + 1)]
    if rows.shape[1:] not in sizes or rows.dtype.kind not in "buifc":
        return (
            f"states must be numbers, [N, 2**qubits], on 1 to {MAX_QUBITS} qubits; "
            f"got {rows.dtype} {list(rows.shape)}"
        )
    for index, norm in enumerate(_norms(rows)):
        if not abs(norm - 1) <= _NORM_TOLERANCE:
            return f"the state in row {index:,} has norm {norm:g}; divide each state by its norm"
    return None
