"""Light on dark, or dark on light. A model trained on one is confidently wrong on the other."""

from typing import Literal

import numpy as np

Background = Literal["dark", "light"]

# A data set has a plain background if this share of its images are this close to black, or to white, there.
_SHARE, _CLOSE = 0.98, 0.15


def background_of(images: np.ndarray) -> Background | None:
    """Returns the background that nearly all the images share, or None, as for photographs."""
    levels = _levels(images)
    if np.mean(levels < _CLOSE) >= _SHARE:
        return "dark"
    return "light" if np.mean(levels > 1 - _CLOSE) >= _SHARE else None


def opposes(images: np.ndarray, background: Background | None) -> np.ndarray:
    """Marks the images whose background is on the other side of mid-grey, and of their own subject."""
    if background is None:
        return np.zeros(len(images), dtype=bool)
    images = images if background == "dark" else 1 - images
    # Paper photographed in dim light is darker than mid-grey, but still lighter than its ink.
    levels = _levels(images)
    return (levels > 0.5) | ((levels > 2 * _CLOSE) & (levels > images.mean(axis=(1, 2, 3))))


def inverted(images: np.ndarray, background: Background | None) -> np.ndarray:
    """Returns the negatives. If they are to have a plain `background`, grey paper is stretched to it."""
    if background is None:
        return 1 - images
    paper = images if background == "dark" else 1 - images
    ink = 1 - np.minimum(paper / np.maximum(_levels(paper), 1 / 255)[:, None, None, None], 1)
    return ink if background == "dark" else 1 - ink


def _levels(images: np.ndarray) -> np.ndarray:
    """Returns the median of each image's outermost pixels."""
    edges = images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]
    return np.median(np.concatenate(edges, axis=1), axis=(1, 2))
