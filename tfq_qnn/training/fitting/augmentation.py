"""Changes the training images at random, with Keras's own layers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

_layers = tf.keras.layers
_KINDS: dict[str, Callable[..., Any]] = {
    "mirror": partial(_layers.RandomFlip, "horizontal"),
    "flip": partial(_layers.RandomFlip, "vertical"),
    "rotate": partial(_layers.RandomRotation, 10 / 360, fill_mode="nearest"),
    "shift": partial(_layers.RandomTranslation, 0.08, 0.08, fill_mode="nearest"),
    "zoom": partial(_layers.RandomZoom, 0.1, fill_mode="nearest"),
    "contrast": partial(_layers.RandomContrast, 0.2),
}


def augmentation(kinds: Sequence[str], seed: int, epoch: int) -> list[Callable[[Any], Any]]:
    """Returns the steps that change one epoch's images. Each epoch has its own seeds, so a run can resume."""
    seeds = np.random.default_rng([seed, epoch]).integers(1, 2**31, len(kinds)).tolist()
    steps = [partial(_KINDS[kind](seed=each), training=True) for kind, each in zip(kinds, seeds, strict=True)]
    return [*steps, lambda images: np.clip(images, 0, 1)]
