"""Chooses the reader for a name or a path."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tfq_qnn.data import named, phases
from tfq_qnn.data.assembly import make_dataset
from tfq_qnn.data.dataset import Dataset
from tfq_qnn.data.features import Scaling
from tfq_qnn.data.folders import read_image_folder
from tfq_qnn.data.idx import find_idx_files, read_idx_folder
from tfq_qnn.data.kinds import settle_kind
from tfq_qnn.data.limits import check_size
from tfq_qnn.data.npz import read_npz
from tfq_qnn.data.source import Request, Source, listing
from tfq_qnn.data.table import is_wide, read_table
from tfq_qnn.data.tree import by_split, has_image_folders, split_files
from tfq_qnn.data.white import check_level

_FILE_READERS = {".npz": read_npz, ".csv": read_table, ".tsv": read_table}


def load(
    source: str | Path | None = None,
    *,
    classes: Sequence[str] | None = None,
    validation: float = 0.1,
    seed: int = 0,
    white_level: float | None = None,
    features: bool | Scaling = False,
    label_column: str | None = None,
    fold: tuple[int, int] | None = None,
    whole: bool = False,
    image_shape: tuple[int, int, int] | None = None,
) -> Dataset:
    """Loads labelled images, features or states, and splits them.

    Args:
        source: `digits` (the default: 5,000 MNIST digits, offline); `mnist` or `fashion-mnist` (downloaded
            once); `ising`, `xxz` or `cluster`, with a number of spins as in `ising-16`; or the path of an
            .npz or CSV file, or of a folder of such files, of IDX files or of images for each class.
        classes: The classes to keep, by name. They are labelled 0, 1, ... in this order.
        validation: The share of each class's training samples to hold out, unless the source has its own
            validation split.
        seed: Chooses the validation samples. The test samples never depend on it.
        white_level: The stored value that stands for white, where the data do not make it clear.
        features: Whether the rows are plain features and not pixels. They are scaled on the training rows,
            or by the `Scaling` given here.
        label_column: The name of a CSV file's label column; `first` or `last` if it has no header.
        fold: `(index, count)`. All the source's splits are pooled, and this stratified fold is the test set.
        whole: Hold nothing out: the test split is the source's own, or else all of it. The source may lack
            some of `classes`.
        image_shape: The height, width and channels to read a folder's image files at.

    Raises:
        ValueError: If the data are damaged, ambiguous or too large, or lack a class.
        OSError: If they cannot be found, opened or downloaded.
    """
    check_level(white_level)
    request = Request(
        classes, validation, seed, white_level, features, label_column, fold, whole, image_shape
    )
    return make_dataset(_read("digits" if source is None else source, request), request)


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
    data = _read("mnist" if source is None else source, Request())
    if named.MNIST not in data.notes:
        raise ValueError(
            f"{data.origin}: not the full MNIST, which the papers' protocols need; "
            "use mnist, or a folder with its four IDX files"
        )
    (x_train, y_train, _), (x_test, y_test, _) = data.parts["train"], data.parts["test"]
    return x_train[..., 0], y_train.astype(np.int64), x_test[..., 0], y_test.astype(np.int64)


def is_named(source: str) -> bool:
    """Says whether `load` takes this for a data set's name, and not for a path."""
    return source in ("digits", "mnist", "fashion-mnist") or bool(phases.NAME.fullmatch(source))


def _read(source: str | Path, request: Request) -> Source:
    stored = _read_stored(source, request)
    if request.label_column is not None and not stored.tabular:
        raise ValueError(f"{stored.origin}: is not a CSV file, so --label-column does not apply")
    return named.recognise(settle_kind(stored, request))


def _read_stored(source: str | Path, request: Request) -> Source:
    if source == "digits":
        return named.read_digits()
    if source in ("mnist", "fashion-mnist"):
        return named.download(str(source))
    if isinstance(source, str) and phases.NAME.fullmatch(source):
        return phases.read_chain(source)
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise FileNotFoundError(
            f"{source}: no such file or folder, "
            "nor one of digits, mnist, fashion-mnist, ising, xxz and cluster"
        )
    if path.is_dir():
        return _read_folder(path, request)
    if path.suffix.lower() not in _FILE_READERS:
        raise ValueError(f"{path}: not an .npz or .csv file; for images or IDX files, give their folder")
    return _FILE_READERS[path.suffix.lower()](path, request)


def _read_folder(folder: Path, request: Request) -> Source:
    if find_idx_files(folder):
        return read_idx_folder(folder)
    files = split_files(folder, _FILE_READERS)
    if not request.features and has_image_folders(folder):
        # Beside folders of images, a narrow train.csv only lists them.
        files = [path for path in files if path.suffix.lower() == ".npz" or is_wide(path)]
        files = files if "train" in by_split(files, folder) else []
    if not files:
        return read_image_folder(folder, request)
    return _read_split_files(folder, by_split(files, folder), request)


def _read_split_files(folder: Path, files: dict[str, Path], request: Request) -> Source:
    """Reads one file for each split, and matches the later files' features to the first's by name."""
    sources: list[Source] = []
    parts = {}
    for split, path in files.items():
        source = _FILE_READERS[path.suffix.lower()](path, request)
        sources.append(source)
        first = sources[0]
        if len(source.parts) > 1:
            raise ValueError(f"{path}: holds several splits itself; give this file, not its folder")
        if (source.kind, source.names or first.names) != (first.kind, first.names):
            raise ValueError(
                f"{path}: its kind of data or its class names differ from those of {first.origin}"
            )
        if unmatched := sorted(set(source.columns) ^ set(first.columns)):
            raise ValueError(
                f"{path}: its columns differ from those of {first.origin} in {listing(unmatched)}"
            )
        (part,) = source.parts.values()
        if source.columns != first.columns:
            part = part._replace(samples=part.samples[:, list(map(source.columns.index, first.columns))])
        parts[split] = part
        check_size(sum(part.samples.size for part in parts.values()), folder)
    notes = (listing(path.name for path in files.values()), *sources[0].notes)
    return replace(sources[0], origin=str(folder), parts=parts, notes=notes)
