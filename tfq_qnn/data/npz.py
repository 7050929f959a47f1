"""Reads NumPy's files, with the key names of Keras, MedMNIST and their like. Nothing is unpickled."""

import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from tfq_qnn.data.arrays import as_names, as_part, divide
from tfq_qnn.data.limits import check_size
from tfq_qnn.data.source import Request, Source, StoredPart, listing
from tfq_qnn.data.split_names import SPLITS, parse_split, snake_case
from tfq_qnn.data.states import check_states, look_like_states, single_precision

# What a key says, apart from its split, for each role. Where an archive has two, the earlier one is read.
_ROLES = {
    "samples": ("x", "images", "states", "image", "imgs", "img", "pixels", "data", "features", "inputs", ""),
    "labels": ("y", "labels", "label", "targets", "target"),
    "couplings": ("couplings", "coupling"),
    "split": ("split", "splits"),
}
_NAMES = "class_names"
_T = TypeVar("_T")


def read_npz(path: Path, request: Request) -> Source:
    """Reads the splits that the archive has, and its `class_names` if any."""
    with _archive(path) as archive:
        keys = archive.keys
        homes = _find_splits(keys, path)
        used = [key for roles in homes.values() for key in roles.values()]
        used += (names_keys := [key for key in keys if snake_case(key) == _NAMES])
        arrays = archive.read(used)
        others = [key for key in keys if key not in used]
        if "test" not in homes:
            samples = [arrays[roles["samples"]] for roles in homes.values()]
            _check_no_hidden_split(archive.shapes(others), samples, path)
    parts = {}
    for split, roles in homes.items():
        origin = f"{path} ({roles['samples']}, {roles['labels']})"
        couplings = arrays[roles["couplings"]] if "couplings" in roles else None
        parts[split] = as_part(arrays[roles["samples"]], arrays[roles["labels"]], origin, couplings)
        if "split" in roles and len(homes) == 1:
            parts = divide(parts[split], arrays[roles["split"]], f"{path} ({roles['split']})")
    names = _label_names(as_names(arrays[names_keys[0]], str(path)), parts, path) if names_keys else {}
    notes = (f"keys ignored: {listing(others)}",) if others else ()

    named_states = any("states" in roles["samples"].lower() for roles in homes.values())
    told = request.features or request.white_level is not None
    if named_states or (not told and all(look_like_states(part.samples) for part in parts.values())):
        return Source(str(path), parts, names, notes, kind="states")
    return Source(str(path), parts, names, notes)


def read_states(path: str | Path) -> np.ndarray:
    """Reads states that need no labels: an .npy file, or the `states` or the only array of an .npz file.

    Returns:
        float32 or complex64 amplitudes, `[N, 2**qubits]`.
    """
    path = Path(path)
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            check_size(_count_values(file, str(path)), path)
            file.seek(0)
            states = _read_array(file, str(path))
    else:
        with _archive(path) as archive:
            keys = archive.keys
            found = [key for key in keys if len(keys) == 1 or key.lower() in ("states", "x")]
            if len(found) != 1:
                raise ValueError(f"{path}: needs the key states; it has {listing(keys)}")
            states = archive.read(found)[found[0]]
    states = np.atleast_2d(states)
    check_states(states, str(path))
    return single_precision(states)


class _Archive:
    """An open .npz file."""

    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self._path = archive, path
        self._members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        self.keys = list(self._members)

    def read(self, keys: list[str]) -> dict[str, np.ndarray]:
        """Reads these arrays, once their size is checked."""
        check_size(sum(self._apply(_count_values, key) for key in keys), self._path)
        return {key: self._apply(_read_array, key) for key in keys}

    def shapes(self, keys: list[str]) -> dict[str, tuple[int, ...]]:
        """Returns the shapes of those members that are arrays, from their headers."""
        return {key: self._apply(_read_header, key)[0] for key in keys if self._members[key] != key}

    def _apply(self, reader: Callable[[IO[bytes], str], _T], key: str) -> _T:
        with self._archive.open(self._members[key]) as file:
            return reader(file, f"{self._path}: {key}")


@contextmanager
def _archive(path: Path) -> Iterator[_Archive]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield _Archive(archive, path)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path}: truncated, damaged or not an .npz archive ({error})") from error


def _find_splits(keys: list[str], path: Path) -> dict[str, dict[str, str]]:
    """Returns the key of each role in each split. A split that any key mentions must be complete."""
    groups: dict[str | None, list[tuple[str, str]]] = {}
    for key in keys:
        split, _, rest = parse_split(key) or (None, None, snake_case(key))
        groups.setdefault(split, []).append((re.sub("^(data)?set|(data)?set$", "", rest), key))
    unsplit = groups.pop(None, [])
    if "samples" not in _assign(groups.get("train", []), path) and "samples" in _assign(unsplit, path):
        groups["train"] = groups.get("train", []) + unsplit
    homes = {split: _assign(groups[split], path) for split in SPLITS if split in groups}
    if not any("samples" in roles for roles in homes.values()):
        raise ValueError(
            f"{path}: needs the keys x_train and y_train, train_images and train_labels, x and y, or states "
            f"and labels; it has {listing(keys)}"
        )
    for split, roles in homes.items():
        if "samples" not in roles or "labels" not in roles:
            raise ValueError(
                f"{path}: has {listing(key for _, key in groups[split])}, but the {split} split needs both "
                f"samples and labels; name them x_{split} and y_{split}"
            )
    return homes


def _assign(entries: list[tuple[str, str]], path: Path) -> dict[str, str]:
    """Returns the key for each role, given what each key says apart from its split."""
    roles = {}
    for role, words in _ROLES.items():
        keys = [key for word in words for rest, key in entries if rest == word]
        if keys:
            roles[role] = keys[0]
    # Beside x_test, test_features is another view of that split, but x_holdout is another split.
    mentions = {name.word: key for _, key in reversed(entries) if (name := parse_split(key))}
    if len(mentions) > 1:
        raise ValueError(f"{path}: {' and '.join(sorted(mentions.values()))} name the same split; keep one")
    return roles


def _check_no_hidden_split(others: dict[str, tuple[int, ...]], samples: list[np.ndarray], path: Path) -> None:
    """Refuses to ignore further samples that have a label each, which are most likely the test set."""
    shapes = [array.shape for array in samples]
    rows = {key: shape[0] for key, shape in others.items() if shape}
    for key, count in rows.items():
        group = [other for other in rows if rows[other] == count]
        is_new = count > 1 and (count,) not in [shape[:1] for shape in shapes]
        if is_new and len(group) > 1 and others[key][1:] == shapes[0][1:]:
            raise ValueError(
                f"{path}: {listing(group)} look like another split; name them x_test and y_test, or x_val "
                "and y_val, or leave them out"
            )


def _read_header(file: IO[bytes], origin: str) -> tuple[tuple[int, ...], np.dtype]:
    try:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    except ValueError as error:
        raise ValueError(f"{origin} is not a NumPy array") from error
    return shape, dtype


def _count_values(file: IO[bytes], origin: str) -> int:
    shape, dtype = _read_header(file, origin)
    if dtype.hasobject:
        raise ValueError(
            f"{origin} holds pickled Python objects, which are unsafe to load; "
            "save numbers of one shape, or text with .astype(str)"
        )
    # A long string takes the room of many numbers.
    return math.prod(shape) * math.ceil(dtype.itemsize / 8)


def _read_array(file: IO[bytes], origin: str) -> np.ndarray:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        raise ValueError(f"{origin} is truncated ({error})") from error


def _label_names(class_names: list[str], parts: dict[str, StoredPart], path: Path) -> dict[str, str]:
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
