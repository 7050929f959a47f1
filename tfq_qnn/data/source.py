"""What every reader returns: the data as stored, before classes are picked and splits are made."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tfq_qnn.data.dataset import NOUNS, Kind
from tfq_qnn.data.features import Scaling


@dataclass(frozen=True)
class Request:
    """The arguments of `load`, checked."""

    classes: Sequence[str] | None = None
    validation: float = 0.1
    seed: int = 0
    white_level: float | None = None
    features: bool | Scaling = False
    label_column: str | None = None
    fold: tuple[int, int] | None = None
    whole: bool = False
    image_shape: tuple[int, int, int] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.validation < 1:
            raise ValueError(f"validation must be at least 0 and below 1; got validation={self.validation}")
        if isinstance(self.classes, str):
            raise ValueError(f"classes must be a list of names; got classes={self.classes!r}")
        if self.fold is not None and not (
            np.shape(self.fold) == (2,) and self.fold[1] >= 2 and self.fold[0] in range(self.fold[1])
        ):
            raise ValueError(
                "fold must be (index, count), with at least 2 folds that are counted from 0; "
                f"got fold={self.fold}"
            )
        if self.fold is not None and self.whole:
            raise ValueError("whole=True holds nothing out, so it cannot go with fold")


class StoredPart(NamedTuple):
    """Samples in their stored type and range, a string label for each, and the couplings of states."""

    samples: np.ndarray
    labels: np.ndarray
    couplings: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "StoredPart":
        """Returns the rows that a mask or row numbers pick."""
        return StoredPart(
            self.samples[rows], self.labels[rows], None if self.couplings is None else self.couplings[rows]
        )


@dataclass(frozen=True)
class Source:
    """A data set as stored.

    Attributes:
        origin: The path or name that the user gave, for messages.
        parts: The stored splits, by their names in `SPLITS`. Data that are not split count as `train`.
        names: The class name of each label, where the source names them apart from the labels.
        notes: What the description should say about the data.
        grouped: Whether the samples come class by class, and so need shuffling.
        kind: What the samples are.
        decoded: Whether they come from image files, and so lie in [0, 1] already.
        tabular: Whether they come from CSV files.
        columns: The name of each feature.
        mnist_digits: As in `Dataset`.
    """

    origin: str
    parts: dict[str, StoredPart]
    names: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    grouped: bool = False
    kind: Kind = "pixels"
    decoded: bool = False
    tabular: bool = False
    columns: tuple[str, ...] = ()
    mnist_digits: bool = False

    @property
    def noun(self) -> str:
        """What messages call the samples."""
        return NOUNS[self.kind]


def clean_name(name: object) -> str:
    """Returns a class name in one spelling: macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", str(name)).strip()


def own_names(labels: Iterable[str]) -> dict[str, str]:
    """Names each distinct label after itself, with whole numbers first and in numeric order."""

    def rank(label: str) -> tuple[float, str]:
        return (int(label) if label.removeprefix("-").isdecimal() else np.inf, label)

    return {label: label for label in sorted(set(labels), key=rank)}


def pick_classes(names: dict[str, str], request: Request, origin: str) -> dict[str, str]:
    """Returns the entries of `names` that are asked for by name or by label, in that order.

    Data that are loaded whole are only scored, so they may lack all the classes but one.
    """
    picked = names
    if request.classes is not None:
        labels = {label: label for label in names} | {name: label for label, name in names.items()}
        wanted = [clean_name(name) for name in request.classes]
        missing = [name for name in wanted if name not in labels]
        if missing and not (request.whole and len(missing) < len(wanted)):
            raise ValueError(
                f"{origin}: has no class {missing[0]!r}; its classes are {listing(names.values())}"
            )
        picked = {}
        for name in wanted:
            label = labels.get(name, name)
            if label in picked:
                raise ValueError(f"{origin}: class {name!r} was asked for twice")
            picked[label] = names.get(label, name)
    if len(picked) < (1 if request.whole else 2):
        raise ValueError(f"{origin}: a classifier needs at least two classes; got {listing(picked.values())}")
    return picked


def listing(names: Iterable[str], limit: int = 12) -> str:
    """Joins names into a list that is short enough for a one-line message."""
    names = [name if name.isprintable() else repr(name) for name in names]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest or "none"
