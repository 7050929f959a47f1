"""Loads the data that a run's settings ask for."""

from dataclasses import replace
from typing import Any

import numpy as np

from tfq_qnn.data import Dataset, Split, load
from tfq_qnn.training.settings import QCNNSettings, Settings

# What `qcnn` takes from MNIST's digits, unless it is told the classes.
_DEMO_CLASSES = ("3", "6")


def load_dataset(settings: Settings, **options: Any) -> Dataset:
    """Returns the chosen classes, split and cut to `settings.limit`. `options` go to `tfq_qnn.data.load`."""
    is_qcnn = isinstance(settings, QCNNSettings)
    options = {
        "classes": None if settings.classes == ("all",) else settings.classes,
        "validation": settings.validation,
        "seed": settings.seed,
        "white_level": settings.white_level,
        "label_column": settings.label_column,
        "features": isinstance(settings, QCNNSettings) and settings.features,
        **options,
    }
    data = load(settings.data, **options)
    if is_qcnn and settings.classes is None and data.mnist_digits:
        options["classes"] = _DEMO_CLASSES
        data = load(settings.data, **options)
    data = limited(data, settings.limit)
    return noted(data, copies_note(count)) if (count := copies(data).sum()) else data


def can_choose(data: Dataset) -> bool:
    """Whether there are validation images, apart from the test images, to choose settings by."""
    return len(data.validation) > 0 and data.validation is not data.test


def seen_fingerprints(data: Dataset) -> np.ndarray:
    """Returns the fingerprints of the images that a model is fitted to or chosen by."""
    seen = [data.train, data.validation] if can_choose(data) else [data.train]
    return np.concatenate([split.fingerprints() for split in seen])


def copies(data: Dataset) -> np.ndarray:
    """Marks the test images that equal one of those."""
    return np.isin(data.test.fingerprints(), seen_fingerprints(data))


def copies_note(count: int) -> str:
    """Says how many test images `copies` has marked."""
    subject = "1 test image is a copy" if count == 1 else f"{count:,} test images are copies"
    return f"{subject} of training or validation images"


def noted(data: Dataset, note: str) -> Dataset:
    """Returns the data with one more fact in their description."""
    return replace(data, description=f"{data.description}; {note}")


def limited(data: Dataset, limit: int | None) -> Dataset:
    """Returns the data with at most `limit` images in each split, the same ones for every seed."""
    if limit is None:
        return data
    train, test = sample(data.train, limit), sample(data.test, limit)
    validation = test if data.validation is data.test else sample(data.validation, limit)
    note = f"limited to {len(train):,}, {len(validation):,} and {len(test):,} of them"
    return noted(replace(data, train=train, validation=validation, test=test), note)


def sample(split: Split, limit: int) -> Split:
    """Returns at most `limit` images, drawn at random but so that a rare class is not lost."""
    order = np.random.default_rng(0).permutation(len(split))
    is_later = np.ones(len(split), dtype=bool)
    is_later[np.unique(split.labels[order], return_index=True)[1]] = False
    return split.take(np.sort(order[np.argsort(is_later, kind="stable")][:limit]))
