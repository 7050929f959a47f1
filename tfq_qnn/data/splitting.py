"""Turns a source into a data set: picks the classes, makes the missing splits and scales the pixels."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from tfq_qnn.data.arrays import to_unit, white_level
from tfq_qnn.data.dataset import Dataset, Split
from tfq_qnn.data.source import SPLIT_NAMES, Source, listing, own_names, pick_classes

TEST_FRACTION = 0.2
# Scores can be compared between runs only if all are tested on the same images.
_FIXED_SEED = 0


def make_dataset(source: Source, classes: Sequence[str] | None, validation: float, seed: int) -> Dataset:
    """Returns the data set that `load` describes."""
    origin, parts = source.origin, source.parts
    shapes = {"x".join(map(str, part.images.shape[1:])): split for split, part in parts.items()}
    if len(shapes) > 1:
        raise ValueError(f"{origin}: the splits hold images of different shapes, {listing(shapes)}")
    stored = (str(label) for part in parts.values() for label in np.unique(part.labels))
    names = pick_classes(source.names or own_names(stored), classes, origin)
    numbers = {label: number for number, label in enumerate(names)}
    labels = {
        split: np.array([numbers.get(x, -1) for x in part.labels.tolist()]) for split, part in parts.items()
    }

    # Splits are made from row numbers, so that the pixels are copied only once.
    rows = {split: np.flatnonzero(labels[split] >= 0) for split in parts}
    how = dict.fromkeys(parts, "the data's own")
    _check_counts(labels.get("train", np.empty(0, int)), parts.keys(), validation, names, origin)
    for split, fraction, split_seed, note in (
        ("test", TEST_FRACTION, _FIXED_SEED, "the same for every seed"),
        ("validation", validation, seed, f"seed {seed}"),
    ):
        if split not in parts:
            held = _hold_out(labels["train"][rows["train"]], fraction, split_seed)
            rows[split], rows["train"] = rows["train"][held], rows["train"][~held]
            how[split] = f"{100 * fraction:g}% of each class held out, {note}" if fraction else "none"
    if not len(rows["test"]):
        raise ValueError(f"{origin}: the test split has no images of the classes {listing(names.values())}")

    white = white_level((part.images for part in parts.values()), origin)
    splits = {}
    for split in SPLIT_NAMES:
        home = split if split in parts else "train"
        order = np.random.default_rng(_FIXED_SEED).permutation(rows[split]) if source.grouped else rows[split]
        splits[split] = Split(to_unit(parts[home].images[order], white), labels[home][order])

    facts = [*source.notes, f"{next(iter(shapes))} images"] + [f"pixels divided by {white}"] * (white > 1)
    description = (
        f"{origin} ({'; '.join(facts)}), classes {listing(names.values())}: "
        f"{len(splits['train']):,} training, "
        f"{len(splits['validation']):,} validation ({how['validation']}) and "
        f"{len(splits['test']):,} test images ({how['test']})"
    )
    return Dataset(
        **splits, class_names=tuple(names.values()), name=Path(origin).resolve().stem, description=description
    )


def _check_counts(
    labels: np.ndarray, stored: Collection[str], validation: float, names: dict[str, str], origin: str
) -> None:
    needed = 1 + ("test" not in stored) + ("validation" not in stored and validation > 0)
    for name, count in zip(
        names.values(), np.bincount(labels[labels >= 0], minlength=len(names)), strict=True
    ):
        if count < needed:
            raise ValueError(
                f"{origin}: class {name!r} needs at least {needed} images to train on; it has {count}"
            )


def _hold_out(labels: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Marks a fraction of each class, but at least one image and never all.

    Each class draws on its own, so picking other classes does not move an image between splits.
    """
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels) if fraction else ():
        members = np.random.default_rng(seed).permutation(np.flatnonzero(labels == label))
        held[members[: np.clip(round(fraction * len(members)), 1, len(members) - 1)]] = True
    return held
