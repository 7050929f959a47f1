"""Cuts images into patches. `tf.image.extract_patches` is slower, and XLA cannot compile its gradient."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .framework import is_under_xla, sizes


def pad(
    images: tf.Tensor, padding: str, kernel: Sequence[int], strides: Sequence[int], fill: float
) -> tf.Tensor:
    """Adds the margins of Keras's padding "valid", "same" or "causal"."""
    if padding == "valid":
        return images
    margins = []
    for length, side, step in zip(sizes(images)[1:3], kernel, strides, strict=True):
        total = tf.maximum((length - 1) // step * step + side - length, 0)
        margins.append([side - 1, 0] if padding == "causal" else [total // 2, total - total // 2])
    return tf.pad(images, [[0, 0], *margins, [0, 0]], constant_values=fill)


def cut_patches(images: tf.Tensor, kernel: Sequence[int], strides: Sequence[int]) -> tf.Tensor:
    """Maps `[B, H, W, colours]` to `[B, H', W', colours, pixels]`, with few axes on the way, for speed."""
    batch, height, width, colours = sizes(images)
    lines, across = _windows(tf.reshape(images, [batch * height, width, colours]), kernel[1], strides[1])
    lines = tf.reshape(lines, [kernel[1] * batch, height, across * colours])
    offsets, down = _windows(lines, kernel[0], strides[0])
    pixels = kernel[0] * kernel[1]
    return tf.reshape(tf.transpose(tf.reshape(offsets, [pixels, -1])), [batch, down, across, colours, pixels])


def _windows(values: tf.Tensor, side: int, step: int) -> tuple[tf.Tensor, Any]:
    """Slides a window along axis 1. Returns its offsets joined along axis 0, and its number of positions."""
    span = sizes(values)[1] - side + 1
    if is_under_xla():
        offsets = [values[:, first : first + span : step] for first in range(side)]
    else:  # TensorFlow's own slices with a step, and their gradients, take up to ten times as long.
        starts = tf.range(0, span, step)
        offsets = [tf.gather(values, starts + first, axis=1) for first in range(side)]
    return tf.concat(offsets, 0), (span - 1) // step + 1
