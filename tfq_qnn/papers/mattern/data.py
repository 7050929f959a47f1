"""The images of Mattern et al., to the bit."""

from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

from tfq_qnn.data import Dataset, Split, load_full_mnist

IMAGE_SHAPE = (14, 14, 1)
_SPLIT_SEED = 362356


def paper_data(source: str | Path | None = None) -> tuple[Dataset, Split]:
    """Returns the authors' three subsets of MNIST at 14x14, and the official test set at that size.

    Args:
        source: `mnist` (the default), or the path of a copy of the full MNIST.
    """
    x_train, y_train, x_test, y_test = load_full_mnist(source)
    train, validation, test = (Split(halve(x_train[rows]), y_train[rows]) for rows in subset_rows(y_train))
    description = (
        "the full MNIST at 14x14, in the subsets of Mattern et al.: 10,000 training, 200 validation and "
        "1,000 test images. The authors drew their test images from MNIST's training set, and 977 of them "
        "are among the 10,000"
    )
    data = Dataset(train, validation, test, tuple("0123456789"), "mnist", description)
    return data, Split(halve(x_test), y_test)


def halve(images: np.ndarray) -> np.ndarray:
    """Averages the 2x2 blocks of bytes `[N, 2H, 2W]`, and returns float32 `[N, H, W, 1]` in [0, 1]."""
    quarters = images.astype(np.float32) / np.float32(255) * np.float32(0.25)
    # Many means are ties when NEQR rounds them to 8 bits, so the type and the order of this sum matter.
    total = quarters[:, ::2, ::2] + quarters[:, ::2, 1::2] + quarters[:, 1::2, ::2] + quarters[:, 1::2, 1::2]
    return total[..., None]


def subset_rows(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the rows of MNIST's training set that the authors train, validate and test on."""

    def split(rows: np.ndarray, size: int) -> list[np.ndarray]:
        return train_test_split(rows, test_size=size, stratify=labels[rows], random_state=_SPLIT_SEED)

    everything = np.arange(len(labels))
    train, validation = split(split(everything, 10_200)[1], 200)
    return train, validation, split(everything, 1000)[1]
