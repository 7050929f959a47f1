"""A QCNN's first weights."""

from functools import lru_cache

import cirq
import numpy as np
from scipy.optimize import least_squares

from ..circuits import Block, Layout, check_choice, line
from ..circuits.gates import numbered_symbols
from ..engine import unitary_function

INITIALIZERS = ("auto", "uniform", "identity", "averaging")

_Targets = tuple[tuple[str, float], ...]
# What Z on a block's sink should read from its two qubits.
_MEAN: _Targets = (("ZI", 0.5), ("IZ", 0.5))
# No pair of a cluster state holds any information. These two stages read the stabiliser on three qubits.
_FROM_CLUSTER: tuple[_Targets, ...] = ((("ZX", 0.5), ("YX", 0.5), ("ZI", -0.5), ("YI", 0.5)), (("ZZ", 1.0),))
_SPREAD = 0.02
_ATTEMPTS = 4


def first_weights(
    name: str, kind: str, layout: Layout, conv: Block, pool: Block, cluster: bool, rng: np.random.Generator
) -> np.ndarray:
    """Draws the weights.

    Random blocks shrink the signal at every stage, so a deep tree would start on a plateau. With
    "averaging", each block starts out passing on the mean of its two qubits' Z.
    """
    check_choice("initializer", name, INITIALIZERS)
    if name == "uniform" or (name == "auto" and kind != "tree"):
        return rng.uniform(0, 2 * np.pi, len(layout.symbols))
    weights = rng.normal(0, _SPREAD, len(layout.symbols))
    if name == "identity":
        return weights
    if kind != "tree":
        raise ValueError(f"initializer='averaging' needs layout='tree'; got layout={kind!r}.")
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
    unitary = unitary_function(
        [*conv.on(a, b, symbols[:count]), *pool.on(a, b, symbols[count:])], pair, symbols
    )
    strings = np.array([cirq.unitary(cirq.DensePauliString(letters)) for letters, _ in targets])
    sink = np.diag([1, -1, 1, -1])

    def residuals(parameters: np.ndarray) -> np.ndarray:
        matrix = unitary(parameters)
        return np.einsum("sij,ji->s", strings, matrix.conj().T @ sink @ matrix).real / 4 - [
            v for _, v in targets
        ]

    fits = []
    for start in np.random.default_rng(0).uniform(-1, 1, (_ATTEMPTS, len(symbols))):
        fits.append(least_squares(residuals, start, max_nfev=30, ftol=1e-3))
        if fits[-1].cost < 1e-5:
            break
    return min(fits, key=lambda fit: fit.cost).x
