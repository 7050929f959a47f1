"""The images of Upadhyay."""

from pathlib import Path

import numpy as np

from tfq_qnn.data import Dataset, Split, load_full_mnist
from tfq_qnn.papers.upadhyay.preset import CLASSES


def paper_data(source: str | Path | None) -> Dataset:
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
    return Dataset(train, test, test, CLASSES, "mnist", description)
