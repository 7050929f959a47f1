"""Checks stored state vectors."""

import numpy as np

from tfq_qnn.data.limits import MAX_QUBITS

# Far above what a simulation in single precision loses.
_NORM_TOLERANCE = 1e-4


def look_like_states(rows: np.ndarray) -> bool:
    """Says whether rows can hardly be pixels: they are complex, or all are state vectors."""
    return rows.dtype.kind == "c" or (rows.dtype.kind == "f" and _fault(rows) is None)


def check_states(rows: np.ndarray, origin: str) -> None:
    """Refuses anything but normalised vectors, `[N, 2**qubits]`."""
    if fault := _fault(rows):
        raise ValueError(f"{origin}: {fault}")


def single_precision(states: np.ndarray) -> np.ndarray:
    """Returns states as float32, or as complex64 if their type is complex."""
    return states.astype(np.complex64 if states.dtype.kind == "c" else np.float32, copy=False)


def _fault(rows: np.ndarray) -> str | None:
    sizes = [(2**qubits,) for qubits in range(1, MAX_QUBITS + 1)]
    if rows.shape[1:] not in sizes or rows.dtype.kind not in "buifc":
        return (
            f"states must be numbers, [N, 2**qubits], on 1 to {MAX_QUBITS} qubits; "
            f"got {rows.dtype} {list(rows.shape)}"
        )
    for index, row in enumerate(rows):
        norm = np.linalg.norm(row.astype(np.complex128))
        if not abs(norm - 1) <= _NORM_TOLERANCE:
            return f"the state in row {index:,} has norm {norm:g}; divide each state by its norm"
    return None
