"""The random numbers that all runs of Mattern et al. share: first weights and the order of the images.

The authors drew most of them with PyTorch. Its CPU generator is the Mersenne Twister of NumPy's
`RandomState`, so the same draws can be made without it.
"""

import numpy as np

_WEIGHTS_SEED = 11111
_EPOCHS_SEED = 10
# The authors' data loader takes two 64-bit seeds from the stream before it shuffles.
_LOADER_DRAWS = 4


def first_angles(rotations: int) -> np.ndarray:
    """Returns the circuit's first angles, `[1, rotations]`, in radians."""
    return np.random.default_rng(_WEIGHTS_SEED).uniform(-1, 1, (1, rotations)).astype(np.float32)


def first_dense_weights(features: int, classes: int, rotations: int) -> list[np.ndarray]:
    """Returns the dense layer's kernel and bias, uniform within 1/sqrt(features) of zero."""
    # Their circuit layer is built first, and takes one draw for each rotation.
    draws = _stream(_WEIGHTS_SEED, rotations + (features + 1) * classes)[rotations:]
    values = ((2 * (draws % 2**24) / 2**24 - 1) / np.sqrt(features)).astype(np.float32)
    return [values[:-classes].reshape(classes, features).T, values[-classes:]]


def epoch_rows(epochs: int, pool: int, count: int) -> np.ndarray:
    """Returns `[epochs, count]`: for each epoch, the start of a fresh shuffle of `pool` rows."""
    rows = np.empty((epochs, count), dtype=np.int64)
    for epoch, seed in enumerate(np.random.RandomState(_EPOCHS_SEED).randint(0, 10**7, epochs)):
        order = np.arange(pool)
        for place, draw in enumerate(_stream(seed, _LOADER_DRAWS + count)[_LOADER_DRAWS:].tolist()):
            other = place + draw % (pool - place)
            order[place], order[other] = order[other], order[place]
        rows[epoch] = order[:count]
    return rows


def _stream(seed: int, count: int) -> np.ndarray:
    return np.random.RandomState(seed).randint(0, 2**32, count, dtype=np.uint32)
