"""Chooses the reader for a name or a path."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfq_qnn.data import named
from tfq_qnn.data.dataset import Dataset
from tfq_qnn.data.folders import read_image_folder
from tfq_qnn.data.idx import find_idx_files, read_idx_folder
from tfq_qnn.data.npz import read_npz
from tfq_qnn.data.source import Source
from tfq_qnn.data.splitting import make_dataset
from tfq_qnn.data.table import read_table

_FILE_READERS = {".npz": read_npz, ".csv": read_table, ".tsv": read_table}


def load(
    source: str | Path | None = None,
    *,
    classes: Sequence[str] | None = None,
    validation: float = 0.1,
    seed: int = 0,
) -> Dataset:
    """Loads labelled images and splits them.

    Args:
        source: `digits` (the default: 5,000 MNIST digits, offline), `mnist` or `fashion-mnist` (downloaded
            once), or the path of an .npz file, a CSV file, a folder of IDX files or a folder of images for
            each class.
        classes: The classes to keep, by name. They are labelled 0, 1, ... in this order.
        validation: The share of each class's training images to hold out, unless the source has its own
            validation split.
        seed: Chooses the validation images. The test images never depend on it.

    Raises:
        ValueError: If the data are damaged, ambiguous or too large, or lack a class.
        OSError: If they cannot be found, opened or downloaded.
    """
    if not 0 <= validation < 1:
        raise ValueError(f"validation must be at least 0 and below 1; got validation={validation}")
    if isinstance(classes, str):
        raise ValueError(f"classes must be a list of names; got classes={classes!r}")
    return make_dataset(_read("digits" if source is None else source, classes), classes, validation, seed)


def load_full_mnist(
    source: str | Path | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Loads MNIST in its official order, for reproductions that depend on every byte.

    Args:
        source: `mnist` (the default), or the path of a copy: a folder of IDX files or Keras's mnist.npz.

    Returns:
        The training images (uint8, `[60000, 28, 28]`) and labels, then the test images and labels.

    Raises:
        ValueError: If the data are anything but the full MNIST.
    """
    data = _read("mnist" if source is None else source, None)
    if named.MNIST not in data.notes:
        raise ValueError(
            f"{data.origin}: not the full MNIST, which the papers' protocols need; "
            "use mnist, or a folder with its four IDX files"
        )
    (x_train, y_train), (x_test, y_test) = data.parts["train"], data.parts["test"]
    return x_train[..., 0], y_train.astype(np.int64), x_test[..., 0], y_test.astype(np.int64)


def _read(source: str | Path, classes: Sequence[str] | None) -> Source:
    if source == "digits":
        return named.read_digits()
    if source in ("mnist", "fashion-mnist"):
        return named.recognise(named.download(str(source)))
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise FileNotFoundError(
            f"{source}: no such file or folder, nor one of digits, mnist and fashion-mnist"
        )
    if path.is_dir():
        return (
            named.recognise(read_idx_folder(path))
            if find_idx_files(path)
            else read_image_folder(path, classes)
        )
    if path.suffix.lower() not in _FILE_READERS:
        raise ValueError(f"{path}: not an .npz or .csv file; for images or IDX files, give their folder")
    return named.recognise(_FILE_READERS[path.suffix.lower()](path))
