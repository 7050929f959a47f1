"""Chooses the rows of each split. Only row numbers move, so that the samples are copied just once."""

from typing import NamedTuple

import numpy as np

from tfq_qnn.data.source import Request, Source, listing

TEST_FRACTION = 0.2
# Scores can be compared between runs only if all are tested on the same samples.
FIXED_SEED = 0


class ChosenRows(NamedTuple):
    """One split: the stored part that it comes from, its rows there, and how they were chosen."""

    home: str
    rows: np.ndarray
    how: str


def choose_rows(
    labels: dict[str, np.ndarray], names: list[str], request: Request, source: Source
) -> dict[str, ChosenRows]:
    """Keeps the stored splits, and takes the missing ones from the training rows.

    Args:
        labels: For each stored part, its rows' positions in `names`, or -1 for a class that is left out.
        names: The wanted classes.
        request: How to split.
        source: The data, for messages.
    """
    chosen = {
        split: ChosenRows(split, np.flatnonzero(numbers >= 0), "the data's own")
        for split, numbers in labels.items()
    }
    if request.whole:
        if "test" not in chosen:
            chosen = {"test": chosen["train"]._replace(how="all of the data")}
        nothing = ChosenRows(chosen["test"].home, np.empty(0, int), "none")
        chosen = {"train": nothing, "validation": nothing} | chosen
    else:
        _check_counts(labels, names, request, source)
        for split in (split for split in ("test", "validation") if split not in chosen):
            rows = chosen["train"].rows
            held, how = _held_out(split, labels["train"][rows], request)
            chosen[split] = ChosenRows("train", rows[held], how)
            chosen["train"] = chosen["train"]._replace(rows=rows[~held])
    if not len(chosen["test"].rows):
        raise ValueError(
            f"{source.origin}: the test split has no {source.noun} of the classes {listing(names)}"
        )
    return chosen


def _check_counts(labels: dict[str, np.ndarray], names: list[str], request: Request, source: Source) -> None:
    if "train" not in labels:
        raise ValueError(f"{source.origin}: has no training split, only {listing(labels)}")
    needed = 1 + ("test" not in labels) + ("validation" not in labels and request.validation > 0)
    if request.fold is not None:
        needed = max(needed, request.fold[1])
    counts = np.bincount(labels["train"] + 1, minlength=len(names) + 1)[1:]
    for name, count in zip(names, counts, strict=True):
        if count < needed:
            raise ValueError(
                f"{source.origin}: class {name!r} needs at least {needed} {source.noun} to train on; "
                f"it has {count}"
            )


def _held_out(split: str, labels: np.ndarray, request: Request) -> tuple[np.ndarray, str]:
    """Marks the training rows that go to another split, and says how they were chosen."""
    if split == "test" and request.fold is not None:
        index, count = request.fold
        return _folds(labels, count) == index, f"stratified fold {index + 1} of {count}, of all the data"
    fraction, seed, note = (
        (TEST_FRACTION, FIXED_SEED, "the same for every seed")
        if split == "test"
        else (request.validation, request.seed, f"seed {request.seed}")
    )
    how = f"{100 * fraction:g}% of each class held out, {note}" if fraction else "none"
    return _share(labels, fraction, seed), how


def _folds(labels: np.ndarray, count: int) -> np.ndarray:
    """Deals the shuffled rows to the folds class by class, which evens out each class and the totals."""
    shuffled = np.random.default_rng(FIXED_SEED).permutation(len(labels))
    folds = np.empty(len(labels), int)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % count
    return folds


def _share(labels: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Marks a fraction of each class, but at least one sample and never all.

    Each class draws on its own, so picking other classes does not move a sample between splits.
    """
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels) if fraction else ():
        members = np.random.default_rng(seed).permutation(np.flatnonzero(labels == label))
        held[members[: np.clip(round(fraction * len(members)), 1, len(members) - 1)]] = True
    return held
