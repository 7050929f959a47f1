"""Brings arrays of pixels and labels, however people lay them out, into one form."""

import math
from collections.abc import Iterable

import numpy as np

from tfq_qnn.data.source import Part, clean_name


def as_part(images: np.ndarray, labels: np.ndarray, origin: str) -> Part:
    """Checks stored images and labels against each other, and gives both their standard layout."""
    if images.size == 0:
        raise ValueError(f"{origin}: holds no images")
    part = Part(_as_images(images, origin), _as_labels(labels, origin))
    if len(part.images) != len(part.labels):
        raise ValueError(f"{origin}: has {len(part.images):,} images but {len(part.labels):,} labels")
    return part


def white_level(arrays: Iterable[np.ndarray], origin: object) -> int:
    """Returns the value that stands for white: the first of 1, 255 and 65,535 that no pixel exceeds."""
    extremes = np.array([(array.min(), array.max()) for array in arrays], dtype=float)
    if not np.isfinite(extremes).all():
        raise ValueError(f"{origin}: some pixels are NaN or infinite")
    low, high = extremes.min(), extremes.max()
    for white in (1, 255, 65535):
        # Resized floats overshoot by rounding; that must not darken the data 255-fold.
        slack = white * 1e-5
        if low >= -slack and high <= white + slack:
            return white
    raise ValueError(f"{origin}: pixels run from {low:g} to {high:g}; scale them to 0-1, 0-255 or 0-65535")


def to_unit(pixels: np.ndarray, white: int) -> np.ndarray:
    """Scales pixels to float32 in [0, 1]."""
    scaled = np.divide(pixels, white, dtype=np.float32)
    return scaled.clip(0, 1, out=scaled)


def _as_images(images: np.ndarray, origin: str) -> np.ndarray:
    if images.dtype.kind not in "buif":
        raise ValueError(f"{origin}: pixels must be real numbers, not {images.dtype}")
    if images.ndim == 2:
        return images.reshape(-1, *_square(images.shape[1], origin))
    if images.ndim == 3:
        return images[..., None]
    if images.ndim == 4 and images.shape[3] in (1, 3):
        return images
    if images.ndim == 4 and images.shape[1] in (1, 3):
        return images.transpose(0, 2, 3, 1)
    raise ValueError(
        f"{origin}: images must be [N, H, W], or [N, H, W, C] with 1 or 3 channels; got {list(images.shape)}"
    )


def _square(values: int, origin: str) -> tuple[int, int, int]:
    # Three times a square is never a square, so at most one of these fits.
    for channels in (1, 3):
        side = math.isqrt(values // channels)
        if side * side * channels == values:
            return side, side, channels
    raise ValueError(f"{origin}: {values:,} pixel values a row make no square grey or colour image")


def _as_labels(labels: np.ndarray, origin: str) -> np.ndarray:
    if labels.ndim == 2 and 1 in labels.shape:
        labels = labels.ravel()
    if labels.ndim == 2 and labels.dtype.kind in "buif":
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise ValueError(
                f"{origin}: labels {list(labels.shape)} are not one-hot; give one class an image"
            )
        labels = labels.argmax(axis=1)
    if labels.ndim != 1 or labels.dtype.kind not in "buifSU":
        raise ValueError(
            f"{origin}: labels must be numbers or text, [N], [N, 1] or one-hot; "
            f"got {labels.dtype} {list(labels.shape)}"
        )
    if labels.dtype.kind == "f":
        whole = np.isfinite(labels) & (labels == labels.round())
        if not whole.all():
            raise ValueError(f"{origin}: label {labels[~whole][0]:g} is not a whole number")
    if labels.dtype.kind in "bf":
        labels = labels.astype(np.int64)
    distinct, positions = np.unique(labels, return_inverse=True)
    return np.array(as_names(distinct, origin), dtype=str)[positions]


def as_names(values: np.ndarray, origin: str) -> list[str]:
    """Returns an array of numbers, bytes or text as class names."""
    try:
        text = np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values
    except UnicodeDecodeError as error:
        raise ValueError(f"{origin}: class names are not UTF-8 text") from error
    return [clean_name(value) for value in text.ravel()]
