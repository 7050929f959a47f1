"""Brings arrays of samples and labels, however people lay them out, into one form."""

import numpy as np

from tfq_qnn.data.source import StoredPart, clean_name
from tfq_qnn.data.split_names import SPLITS, parse_split


def as_part(
    samples: np.ndarray, labels: np.ndarray, origin: str, couplings: np.ndarray | None = None
) -> StoredPart:
    """Checks stored samples against their labels and couplings, and gives the labels their standard form."""
    noun = "images" if samples.ndim > 2 else "rows"
    if samples.size == 0 or samples.ndim == 0:
        raise ValueError(f"{origin}: holds no {noun}")
    if samples.dtype.kind not in "buifc":
        raise ValueError(f"{origin}: samples must be numbers, not {samples.dtype}")
    part = StoredPart(samples, _as_labels(labels, origin), couplings)
    for what, array in (("labels", part.labels), ("couplings", couplings)):
        if array is not None and array.shape[:1] != samples.shape[:1]:
            raise ValueError(
                f"{origin}: has {len(samples):,} {noun} but {len(np.atleast_1d(array)):,} {what}"
            )
    return part


def divide(part: StoredPart, marks: np.ndarray, origin: str) -> dict[str, StoredPart]:
    """Divides a part into the splits that `marks` names for its rows."""
    if marks.shape != part.labels.shape:
        raise ValueError(f"{origin}: has {len(part.labels):,} samples but {marks.size:,} split names")
    distinct, positions = np.unique(marks, return_inverse=True)
    homes = []
    for mark in as_names(distinct, origin):
        name = parse_split(mark)
        if name is None:
            raise ValueError(f"{origin}: {mark!r} names no split; use train, validation and test")
        homes.append(name.split)
    return {split: part.take(np.array(homes)[positions] == split) for split in SPLITS if split in homes}


def join(parts: list[StoredPart]) -> StoredPart:
    """Returns the rows of all the parts as one."""
    if len(parts) == 1:
        return parts[0]
    couplings = [part.couplings for part in parts if part.couplings is not None]
    return StoredPart(
        np.concatenate([part.samples for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.concatenate(couplings) if len(couplings) == len(parts) else None,
    )


def _as_labels(labels: np.ndarray, origin: str) -> np.ndarray:
    if labels.ndim == 2 and 1 in labels.shape:
        labels = labels.ravel()
    if labels.ndim == 2 and labels.dtype.kind in "buif":
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise ValueError(
                f"{origin}: labels {list(labels.shape)} are not one-hot; give one class a sample"
            )
        labels = labels.argmax(axis=1)
    if labels.ndim != 1 or labels.dtype.kind not in "buifSU":
        raise ValueError(
            f"{origin}: labels must be numbers or text, [N], [N, 1] or one-hot; "
            f"got {labels.dtype} {list(labels.shape)}"
        )
    if labels.dtype.kind == "f":
        whole = np.isfinite(labels) & (labels == labels.round())
        if not whole.all():
            raise ValueError(f"{origin}: label {labels[~whole][0]:g} is not a whole number")
    if labels.dtype.kind in "bf":
        labels = labels.astype(np.int64)
    distinct, positions = np.unique(labels, return_inverse=True)
    return np.array(as_names(distinct, origin), dtype=str)[positions]


def as_names(values: np.ndarray, origin: str) -> list[str]:
    """Returns an array of numbers, bytes or text as class names."""
    try:
        text = np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values
    except UnicodeDecodeError as error:
        raise ValueError(f"{origin}: class names are not UTF-8 text") from error
    return [clean_name(value) for value in text.ravel()]
