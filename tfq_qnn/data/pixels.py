"""Lays stored pixels out as upright images, `[N, H, W, C]`."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tfq_qnn.data.source import Source

# Flat rows are read as colour planes if that leaves at most this share of the contrast between neighbours.
_SMOOTHER = 0.85
# Smaller images have too few neighbours to judge by.
_SMALLEST_JUDGED = 6
_JUDGED_IMAGES = 256


def as_images(source: Source) -> Source:
    """Returns the source with every split laid out as images. All its splits must have one shape."""
    first = next(iter(source.parts.values())).samples
    origin, shape = source.origin, first.shape[1:]
    if any(part.samples.dtype.kind == "c" for part in source.parts.values()):
        raise ValueError(f"{origin}: pixels must be real numbers, not complex")
    if len(shape) == 1:
        return _unflattened(source, first)
    if len(shape) == 2:
        return _mapped(source, lambda images: images[..., None])
    if len(shape) == 3 and shape[2] in (1, 3):
        return source
    if len(shape) == 3 and shape[0] in (1, 3):
        return _mapped(source, lambda images: images.transpose(0, 2, 3, 1))
    raise ValueError(
        f"{origin}: images must be [N, H, W], or [N, H, W, C] with 1 or 3 channels; got {list(first.shape)}"
    )


def is_emnist(path: Path) -> bool:
    """Says whether a file has the name of one of EMNIST's, whose images run by columns."""
    return bool(
        re.match(
            r"emnist-(balanced|byclass|bymerge|digits|letters|mnist)-(train|test)[-.]", path.name.lower()
        )
    )


def transposed(source: Source) -> Source:
    """Returns the source as images, with their rows and columns swapped."""
    return _mapped(as_images(source), lambda images: images.swapaxes(1, 2), "transposed, as EMNIST needs")


def _mapped(source: Source, change: Callable[[np.ndarray], np.ndarray], *notes: str) -> Source:
    parts = {split: part._replace(samples=change(part.samples)) for split, part in source.parts.items()}
    return replace(source, parts=parts, notes=(*source.notes, *notes))


def square(values: int) -> tuple[int, int] | None:
    """Returns the side and the channels of the square image with so many values, if there is one."""
    # Three times a square is never a square, so at most one of these fits.
    for channels in (1, 3):
        side = math.isqrt(values // channels)
        if side * side * channels == values:
            return side, channels
    return None


def _unflattened(source: Source, rows: np.ndarray) -> Source:
    if (found := square(rows.shape[1])) is None:
        raise ValueError(
            f"{source.origin}: {rows.shape[1]:,} pixel values a row make no square grey or colour image; "
            "if they are not pixels, give --features"
        )
    side, channels = found

    def by_pixel(rows: np.ndarray) -> np.ndarray:
        return rows.reshape(-1, side, side, channels)

    def by_plane(rows: np.ndarray) -> np.ndarray:
        return rows.reshape(-1, channels, side, side).transpose(0, 2, 3, 1)

    if channels == 3 and side >= _SMALLEST_JUDGED:
        some = rows[:: math.ceil(len(rows) / _JUDGED_IMAGES)].astype(np.float32)
        if _contrast(by_plane(some)) < _SMOOTHER * _contrast(by_pixel(some)):
            return _mapped(source, by_plane, "rows read as red, green and blue planes")
    return _mapped(source, by_pixel)


def _contrast(images: np.ndarray) -> float:
    """Returns how much neighbouring pixels differ, which scrambling a picture raises."""
    return sum(float(np.abs(np.diff(images, axis=axis)).mean()) for axis in (1, 2))
