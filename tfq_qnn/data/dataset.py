"""What `load` returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Split:
    """Labelled images.

    Attributes:
        images: float32, `[N, H, W, C]`, in [0, 1].
        labels: Integers, `[N]`, that index the data set's `class_names`.
    """

    images: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Three disjoint splits of labelled images of one shape.

    Attributes:
        train: The images to fit to.
        validation: The images to choose settings by; may be empty.
        test: The images to score on.
        class_names: The name of each label.
        name: A short name for the source.
        description: One line that says which data these are and how they were split.
    """

    train: Split
    validation: Split
    test: Split
    class_names: tuple[str, ...]
    name: str
    description: str
