"""Cuts images into patches. `tf.image.extract_patches` is slower, and XLA cannot compile its gradient."""

from collections.abc import Sequence
from typing import Any

from ..engine import Operations

Array = Any


def pad(
    ops: Operations, images: Array, padding: str, kernel: Sequence[int], strides: Sequence[int], fill: float
) -> Array:
    """Adds the margins of Keras's padding "valid", "same" or "causal"."""
    if padding == "valid":
        return images
    margins = []
    for length, side, step in zip(ops.shape(images)[1:3], kernel, strides, strict=True):
        overhang = (length - 1) // step * step + side - length
        total = (overhang + abs(overhang)) // 2  # At least zero, for a tensor too.
        margins.append([side - 1, 0] if padding == "causal" else [total // 2, total - total // 2])
    return ops.pad(images, [[0, 0], *margins, [0, 0]], fill)


def cut_patches(ops: Operations, images: Array, kernel: Sequence[int], strides: Sequence[int]) -> Array:
    """Maps `[B, H, W, colours]` to `[B, H', W', colours, pixels]`, with few axes on the way, for speed."""
    batch, height, width, colours = ops.shape(images)
    lines, across = _windows(
        ops, ops.reshape(images, [batch * height, width, colours]), kernel[1], strides[1]
    )
    lines = ops.reshape(lines, [kernel[1] * batch, height, across * colours])
    offsets, down = _windows(ops, lines, kernel[0], strides[0])
    pixels = kernel[0] * kernel[1]
    by_pixel = ops.reshape(offsets, [pixels, batch * down * across * colours])
    return ops.reshape(ops.transpose(by_pixel, [1, 0]), [batch, down, across, colours, pixels])


def _windows(ops: Operations, values: Array, side: int, step: int) -> tuple[Array, Any]:
    """Slides a window along axis 1. Returns its offsets joined along axis 0, and its number of positions."""
    span = ops.length(values, 1) - side + 1
    offsets = [ops.every(values, first, span, step) for first in range(side)]
    return ops.xp.concatenate(offsets, axis=0), (span - 1) // step + 1
