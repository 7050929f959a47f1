"""A layer's first weights."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import cirq
import numpy as np
from scipy.optimize import least_squares

from ..circuits import Block, FilledLayout, defer_measurements, is_gate, line
from ..circuits.gates import numbered_symbols
from ..engine import unitary_function
from .framework import keras

INITIALIZERS = ("auto", "uniform", "identity", "averaging")

_Targets = tuple[tuple[str, float], ...]
# What Z on a block's sink should read from its two qubits.
_MEAN: _Targets = (("ZI", 0.5), ("IZ", 0.5))
# No pair of a cluster state holds any information. These two stages read the stabiliser on three qubits.
_FROM_CLUSTER: tuple[_Targets, ...] = ((("ZX", 0.5), ("YX", 0.5), ("ZI", -0.5), ("YI", 0.5)), (("ZZ", 1.0),))
_SPREAD = 0.02
_ATTEMPTS = 4


def as_initializer(initializer: Any, seed: int | None) -> Any:
    """Returns a name in `INITIALIZERS` as it is, and anything else as a Keras initialiser."""
    if initializer is None or (isinstance(initializer, str) and initializer in INITIALIZERS):
        return initializer or "auto"
    try:
        found = keras.initializers.get(initializer)
    except ValueError:
        found = None
    if not callable(found):
        raise ValueError(
            f"Unknown initializer {initializer!r}; choose from {', '.join(map(repr, INITIALIZERS))}, "
            "or pass a Keras initialiser or its name."
        )
    if isinstance(initializer, str) and "seed" in (config := found.get_config()):
        return type(found).from_config({**config, "seed": seed})
    return found


def first_angles(
    initializer: Any, rng: np.random.Generator, low: float, tree: Callable[[np.ndarray], np.ndarray] | None
) -> Callable[..., Any]:
    """Returns what `add_weight` takes for the result of `as_initializer`.

    Args:
        initializer: A name, or a Keras initialiser, which is returned as it is.
        rng: The source of the angles.
        low: The start of the full turn that "uniform" draws from.
        tree: For a tree, `averaging` with all but its last argument given.
    """
    if not isinstance(initializer, str):
        return initializer
    if initializer == "averaging" and tree is None:
        raise ValueError("initializer='averaging' needs a QCNN with layout='tree'.")

    def draw(shape: tuple[int, ...]) -> np.ndarray:
        if initializer == "uniform" or (initializer == "auto" and tree is None):
            return rng.uniform(low, low + 2 * np.pi, shape)
        small = rng.normal(0, _SPREAD, shape)
        return small if tree is None or initializer == "identity" else tree(small)

    return lambda shape, dtype=None: draw(tuple(shape)).astype(getattr(dtype, "name", dtype))


def averaging(
    layout: FilledLayout, conv: Block, pool: Block, cluster: bool, weights: np.ndarray
) -> np.ndarray:
    """Adds to `weights` the angles with which each block passes on the mean of its two qubits' Z.

    Random blocks shrink the signal at every stage, so a deep tree would start on a plateau.
    """
    for slot in layout.slots:
        if slot.repeat == 0:
            fitted = _fit(conv, pool, _FROM_CLUSTER[slot.stage] if cluster and slot.stage < 2 else _MEAN)
            weights[slot.start : slot.stop] += np.split(fitted, [conv.num_parameters])[slot.kind == "pool"]
    return weights


@lru_cache(maxsize=32)
def _fit(conv: Block, pool: Block, targets: _Targets) -> np.ndarray:
    """Finds the parameters with which the two blocks come closest to `targets`."""
    a, b = pair = line(2)
    count = conv.num_parameters
    symbols = numbered_symbols("p", count + pool.num_parameters)
    blocks = [*conv.on(a, b, symbols[:count]), *pool.on(a, b, symbols[count:])]
    operations, spares = defer_measurements(blocks, [cirq.Z(b)], pure=True)
    if not symbols or not all(map(is_gate, operations)):  # A reset has no matrix to fit.
        return np.zeros(len(symbols))
    unitary = unitary_function(operations, [*spares, *pair], symbols)
    strings = np.array([cirq.unitary(cirq.DensePauliString(letters)) for letters, _ in targets])
    sink = np.diag([1, -1] * 2 ** (1 + len(spares)))

    def residuals(parameters: np.ndarray) -> np.ndarray:
        matrix = unitary(parameters)[:, :4]  # The spare qubits start in 0.
        return np.einsum("sij,ji->s", strings, matrix.conj().T @ sink @ matrix).real / 4 - [
            v for _, v in targets
        ]

    fits = []
    for start in np.random.default_rng(0).uniform(-1, 1, (_ATTEMPTS, len(symbols))):
        fits.append(least_squares(residuals, start, max_nfev=30, ftol=1e-3))
        if fits[-1].cost < 1e-5:
            break
    return min(fits, key=lambda fit: fit.cost).x
