"""Argument checks that word their errors the same way."""

from collections.abc import Collection
from numbers import Integral


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Returns `value` as an int, or raises ValueError if it is not a whole number from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if count >= low and (high is None or count <= high):
            return count
    bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(f"`{name}` must be a whole number {bounds}; got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raises ValueError unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"Unknown {name} {value!r}; choose from {', '.join(map(repr, choices))}.")
