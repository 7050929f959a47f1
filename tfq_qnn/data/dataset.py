"""What `load` returns."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tfq_qnn.data.features import Scaling

Kind = Literal["pixels", "features", "states"]
NOUNS = {"pixels": "images", "features": "rows", "states": "states"}


@dataclass(frozen=True, eq=False)
class Split:
    """Labelled samples.

    Attributes:
        images: The samples. Pixels are float32 `[N, H, W, C]` and features float32 `[N, F]`, both in [0, 1].
            States are float32 or complex64 `[N, 2**qubits]`.
        labels: Integers, `[N]`, that index the data set's `class_names`.
        couplings: The couplings of the Hamiltonian behind each state, where they are known.

    Example:
        >>> test = load().test
        >>> zeros = test.take(test.labels == 0)
    """

    images: np.ndarray
    labels: np.ndarray
    couplings: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray | slice) -> "Split":
        """Returns the samples that row numbers, a mask or a slice pick."""
        return Split(
            self.images[rows], self.labels[rows], None if self.couplings is None else self.couplings[rows]
        )

    def fingerprints(self) -> np.ndarray:
        """Returns the `fingerprints` of the samples."""
        return fingerprints(self.images)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Three disjoint splits of labelled samples of one shape.

    Attributes:
        train: The samples to fit to.
        validation: The samples to choose settings by; may be empty.
        test: The samples to score on.
        class_names: The name of each label.
        name: A short name for the source.
        description: One line that says which data these are and how they were split.
        kind: What the samples are: `pixels`, `features` or `states`.
        mnist_digits: Whether the source is `digits` or exactly the full MNIST.
        white_level: What the pixels of arrays or a CSV file were divided by.
        scaling: How features were brought into [0, 1].
        own_splits: The splits that come from the source's own. Unsplit or pooled data count as `train`.

    Example:
        >>> data = load(classes=["3", "6"])
        >>> data.kind, data.train.images.shape
        ('pixels', (720, 28, 28, 1))
    """

    train: Split
    validation: Split
    test: Split
    class_names: tuple[str, ...]
    name: str
    description: str
    kind: Kind = "pixels"
    mnist_digits: bool = False
    white_level: float | None = None
    scaling: Scaling | None = None
    # Not a set, whose order differs between processes: studies find their stored runs by a hash of the data.
    own_splits: tuple[str, ...] = ()

    @property
    def noun(self) -> str:
        """What messages call the samples."""
        return NOUNS[self.kind]


def fingerprints(samples: np.ndarray) -> np.ndarray:
    """Returns a uint64 for each loaded sample, which equal samples share on every machine.

    Values are compared at 16 bits, so an image keeps its fingerprint whether it was stored as bytes or as
    floats.
    """

    def digest(sample: np.ndarray) -> bytes:
        parts = [sample.real, sample.imag] if np.iscomplexobj(sample) and sample.imag.any() else [sample.real]
        levels = np.rint(np.multiply(parts, 65535, dtype=np.float64)).astype("<i4")
        return hashlib.sha256(levels.tobytes()).digest()[:8]

    return np.frombuffer(b"".join(map(digest, np.asarray(samples))), "<u8").astype(np.uint64)
