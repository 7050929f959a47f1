"""Loads the data that a run's settings ask for."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tfq_qnn.data import Dataset, Split, load, load_full_mnist
from tfq_qnn.training.settings import Settings

_DIGITS = tuple("0123456789")
_THREE_SIX = ("3", "6")


def load_dataset(settings: Settings) -> Dataset:
    """Returns the chosen classes, split and cut to `settings.limit`."""
    if settings.paper and settings.family == "qcnn":
        data = upadhyay_dataset(settings.data)
    else:
        data = _load(settings, None if settings.classes == ("all",) else settings.classes)
        if settings.family == "qcnn" and settings.classes is None and data.class_names == _DIGITS:
            data = _load(settings, _THREE_SIX)
    return limited(data, settings.limit)


def _load(settings: Settings, classes: tuple[str, ...] | None) -> Dataset:
    return load(settings.data, classes=classes, validation=settings.validation, seed=settings.seed)


def limited(data: Dataset, limit: int | None) -> Dataset:
    """Returns the data with at most `limit` images in each split, the same ones for every seed."""
    if limit is None:
        return data
    train, validation, test = (_sample(split, limit) for split in (data.train, data.validation, data.test))
    note = f"; limited to {len(train):,}, {len(validation):,} and {len(test):,} of them"
    return replace(data, train=train, validation=validation, test=test, description=data.description + note)


def _sample(split: Split, limit: int) -> Split:
    rows = np.sort(np.random.default_rng(0).permutation(len(split))[:limit])
    return Split(split.images[rows], split.labels[rows])


def upadhyay_dataset(source: str | Path | None) -> Dataset:
    """Returns Upadhyay's threes and sixes from the full MNIST.

    A test image is dropped if its 16 picked pixels equal those of any training image. The 1,597 that stay
    also serve as the validation split, as in the paper, so no epoch or setting may be chosen by it.
    """
    x_train, y_train, x_test, y_test = load_full_mnist(source)
    in_train, in_test = np.isin(y_train, (3, 6)), np.isin(y_test, (3, 6))
    seen = {image[3::7, 3::7].tobytes() for image in x_train[in_train]}
    unseen = in_test & [image[3::7, 3::7].tobytes() not in seen for image in x_test]
    train, test = (
        Split(images[rows, ..., None] / np.float32(255), (labels[rows] == 6).astype(np.int64))
        for images, labels, rows in ((x_train, y_train, in_train), (x_test, y_test, unseen))
    )
    description = (
        f"{source or 'mnist'} (the full MNIST), classes 3, 6, as Upadhyay splits them: {len(train):,} "
        f"training and {len(test):,} test images ({in_test.sum() - len(test)} more equal a training image at "
        "4x4 and are dropped); the validation scores are those of the test images"
    )
    return Dataset(train, test, test, _THREE_SIX, "mnist", description)
