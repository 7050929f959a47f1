"""Reads a NumPy .npz archive with the key names of Keras or MedMNIST."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np

from tfq_qnn.data.arrays import as_names, as_part
from tfq_qnn.data.limits import check_size
from tfq_qnn.data.source import SPLIT_NAMES, Part, Source, listing

_PATTERNS = (("x_{}", "y_{}"), ("{}_images", "{}_labels"), ("{}_x", "{}_y"))
_UNSPLIT = (("x", "y"), ("images", "labels"))
_NAMES = "class_names"


def read_npz(path: Path) -> Source:
    """Reads the splits that the archive has, and its `class_names` if any. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.lower().removesuffix(".npy"): name for name in archive.namelist()}
            pairs = _find_pairs(list(members), path)
            keys = [key for pair in pairs.values() for key in pair] + [_NAMES] * (_NAMES in members)
            check_size(sum(_count_values(archive, members[key], path) for key in keys), path)
            arrays = {key: _read_array(archive, members[key], path) for key in keys}
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path}: truncated, damaged or not an .npz archive ({error})") from error
    parts = {split: as_part(arrays[x], arrays[y], f"{path} ({x}, {y})") for split, (x, y) in pairs.items()}
    names = _label_names(as_names(arrays[_NAMES], str(path)), parts, path) if _NAMES in arrays else {}
    return Source(str(path), parts, names)


def _find_pairs(keys: list[str], path: Path) -> dict[str, tuple[str, str]]:
    pairs = {}
    for split, spellings in SPLIT_NAMES.items():
        candidates = [(x.format(name), y.format(name)) for x, y in _PATTERNS for name in spellings]
        for x, y in candidates + list(_UNSPLIT) * (split == "train"):
            if x in keys:
                if y not in keys:
                    raise ValueError(f"{path}: has the images {x} but not their labels {y}")
                pairs[split] = x, y
                break
    if "train" not in pairs:
        raise ValueError(
            f"{path}: needs the keys x_train and y_train, train_images and train_labels, or x and y; "
            f"it has {listing(keys)}"
        )
    return pairs


def _count_values(archive: zipfile.ZipFile, member: str, path: Path) -> int:
    with archive.open(member) as file:
        try:
            if np.lib.format.read_magic(file) == (1, 0):
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            else:
                shape, _, dtype = np.lib.format.read_array_header_2_0(file)
        except ValueError as error:
            raise ValueError(f"{path}: {member} is not a NumPy array") from error
    if dtype.hasobject:
        raise ValueError(
            f"{path}: {member} holds pickled Python objects, which are unsafe to load; "
            "save numbers of one shape, or text with .astype(str)"
        )
    # A long string takes the room of many numbers.
    return math.prod(shape) * math.ceil(dtype.itemsize / 8)


def _read_array(archive: zipfile.ZipFile, member: str, path: Path) -> np.ndarray:
    with archive.open(member) as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            raise ValueError(f"{path}: {member} is truncated ({error})") from error


def _label_names(class_names: list[str], parts: dict[str, Part], path: Path) -> dict[str, str]:
    if len(set(class_names)) < len(class_names):
        raise ValueError(f"{path}: class_names has the same name twice")
    labels = {str(label) for part in parts.values() for label in np.unique(part.labels)}
    names = {str(index): name for index, name in enumerate(class_names)}
    if labels <= set(names):
        return names
    if labels <= set(class_names):
        return {name: name for name in class_names}
    raise ValueError(
        f"{path}: the labels {listing(sorted(labels - set(names) - set(class_names)))} have no name; "
        f"class_names covers 0 to {len(names) - 1}"
    )
