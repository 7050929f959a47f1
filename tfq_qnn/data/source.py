"""What every reader returns: the data as stored, before classes are picked and splits are made."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# The names under which people store each split.
SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation"),
    "test": ("test", "testing", "t10k"),
}


class Part(NamedTuple):
    """Images `[N, H, W, C]` in their stored type and range, and a string label for each."""

    images: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Source:
    """A data set as stored.

    Attributes:
        origin: The path or name that the user gave, for messages.
        parts: The stored splits, by the keys of `SPLIT_NAMES`. Data that are not split count as `train`.
        names: The class name of each label, where the source names them apart from the labels.
        notes: What the description should say about the data.
        grouped: Whether the images come class by class, and so need shuffling.
    """

    origin: str
    parts: dict[str, Part]
    names: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    grouped: bool = False


def clean_name(name: object) -> str:
    """Returns a class name in one spelling: macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", str(name)).strip()


def own_names(labels: Iterable[str]) -> dict[str, str]:
    """Names each distinct label after itself, with whole numbers first and in numeric order."""

    def rank(label: str) -> tuple[float, str]:
        return (int(label) if label.removeprefix("-").isdecimal() else np.inf, label)

    return {label: label for label in sorted(set(labels), key=rank)}


def pick_classes(names: dict[str, str], wanted: Sequence[str] | None, origin: str) -> dict[str, str]:
    """Returns the entries of `names` that `wanted` asks for by name or by label, in its order."""
    if wanted is None:
        picked = names
    else:
        labels = {label: label for label in names} | {name: label for label, name in names.items()}
        picked = {}
        for name in map(clean_name, wanted):
            if name not in labels:
                raise ValueError(
                    f"{origin}: has no class {name!r}; its classes are {listing(names.values())}"
                )
            if labels[name] in picked:
                raise ValueError(f"{origin}: class {name!r} was asked for twice")
            picked[labels[name]] = names[labels[name]]
    if len(picked) < 2:
        raise ValueError(f"{origin}: a classifier needs at least two classes; got {listing(picked.values())}")
    return picked


def listing(names: Iterable[str], limit: int = 12) -> str:
    """Joins names into a list that is short enough for a one-line message."""
    names = [name if name.isprintable() else repr(name) for name in names]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest or "none"
