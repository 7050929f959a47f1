"""Scales plain features to the range that the encoders take."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scaling:
    """Maps each feature's range on the training rows to [0, 1].

    `dataclasses.asdict(scaling)` is plain JSON, from which `Scaling(**stored)` restores it.

    Attributes:
        columns: The name of each feature.
        low: Each feature's value that becomes 0.
        high: Each feature's value that becomes 1.

    Example:
        >>> Scaling(("age",), (20,), (60,)).apply([[30], [70]]).tolist()
        [[0.25], [1.0]]
    """

    columns: tuple[str, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def __post_init__(self) -> None:
        # JSON gives lists.
        for name, convert in (("columns", str), ("low", float), ("high", float)):
            object.__setattr__(self, name, tuple(map(convert, getattr(self, name))))
        if not len(self.columns) == len(self.low) == len(self.high):
            raise ValueError("a Scaling needs one low and one high value for each column")
        if not all(-np.inf < low <= high < np.inf for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("a Scaling needs finite ranges, with low at most high")

    @classmethod
    def fit(cls, rows: np.ndarray, columns: tuple[str, ...]) -> "Scaling":
        """Returns the scaling for these training rows."""
        return cls(columns, tuple(rows.min(axis=0)), tuple(rows.max(axis=0)))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Returns rows `[N, F]` as float32 in [0, 1]. Outliers are clipped, and a constant feature is 0."""
        rows = np.asarray(rows, dtype=np.float64)
        if rows.shape[1:] != (len(self.columns),):
            raise ValueError(f"the rows must be [N, {len(self.columns)}] features; got {list(rows.shape)}")
        if not np.isfinite(rows).all():
            raise ValueError("some features are NaN or infinite")
        spans = np.subtract(self.high, self.low)
        return ((rows.clip(self.low, self.high) - self.low) / np.where(spans, spans, 1)).astype(np.float32)
