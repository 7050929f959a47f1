"""Remembers which images a run used, so that a later test leaves out those it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from tfq_qnn.data import Dataset, Split
from tfq_qnn.files import atomic_path
from tfq_qnn.training.datasets import seen_fingerprints

SPLITS_FILE = "splits.npz"


@dataclass(frozen=True)
class SplitRecord:
    """The fingerprints of a run's images.

    Attributes:
        seen: The training and validation images.
        test: The test images, in order.
        test_labels: Their classes, as one image can be filed under two.
    """

    seen: np.ndarray
    test: np.ndarray
    test_labels: np.ndarray

    @classmethod
    def of(cls, data: Dataset) -> "SplitRecord":
        """Returns the record of a run on these data."""
        return cls(seen_fingerprints(data), data.test.fingerprints(), data.test.labels)

    def write(self, path: Path) -> None:
        """Writes the record atomically."""
        with atomic_path(path) as temporary:
            np.savez(temporary, **vars(self))

    @classmethod
    def read(cls, path: Path) -> "SplitRecord":
        """Undoes `write`."""
        try:
            with path.open("rb") as file:
                return cls(**np.load(file))
        except (BadZipFile, EOFError, TypeError, ValueError):
            raise ValueError(f"{path}: damaged, so the run's test images are unknown") from None

    def find_test(self, data: Dataset) -> Split:
        """Returns those of the run's test images that `data` still hold, in whichever split."""
        pool = joined([data.train, data.validation, data.test])
        keys = zip(pool.fingerprints().tolist(), pool.labels.tolist(), strict=True)
        rows = {key: row for row, key in enumerate(keys)}
        wanted = zip(self.test.tolist(), self.test_labels.tolist(), strict=True)
        return pool.take(np.array([rows[key] for key in wanted if key in rows], dtype=int))

    def is_seen(self, split: Split) -> np.ndarray:
        """Marks the images that the model was fitted to or chosen by."""
        return np.isin(split.fingerprints(), self.seen)

    def is_tested(self, split: Split) -> np.ndarray:
        """Marks the run's own test images."""
        return np.isin(split.fingerprints(), self.test)


def joined(splits: Sequence[Split]) -> Split:
    """Returns the splits' images, one after another."""
    return Split(
        np.concatenate([each.images for each in splits]), np.concatenate([each.labels for each in splits])
    )
