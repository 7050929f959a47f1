"""Finds the stored value that stands for white, and scales pixels by it."""

import math

import numpy as np

_LEVELS = (1, 255, 65535)
# The shares of the white level by which pixels may leave its range: through rounding alone, and through
# interpolation once the user has named the level.
_ROUNDING, _OVERSHOOT = 1e-5, 0.1
_GIVE_LEVEL = "give it as --white-level, or give --features if they are not pixels"
_UNDO_CENTRING = "undo their centring, as black must be 0, and give --white-level; or give --features"


def check_level(level: float | None) -> None:
    """Refuses a white level that is not a positive number."""
    if level is not None and not 0 < level < math.inf:
        raise ValueError(f"--white-level must be a positive number; got {level}")


def white_level(splits: dict[str, np.ndarray], given: float | None, origin: str) -> float:
    """Returns the given level if the pixels fit it, or else the one level that is clear in every split."""
    ranges = {split: pixel_range(pixels, origin) for split, pixels in splits.items()}
    low, high = min(low for low, _ in ranges.values()), max(high for _, high in ranges.values())
    # Black is black at any level.
    levels = {_clear_level(*ranges[split], splits[split].dtype) for split in splits if any(ranges[split])}
    spans = " and ".join(
        f"from {low:g} to {high:g}" + f" in {split}" * (len(ranges) > 1)
        for split, (low, high) in ranges.items()
    )
    if len(levels - {None}) > 1:
        raise ValueError(
            f"{origin}: pixels run {spans}, and no one --white-level fits both; save all splits on one scale"
        )
    if given is not None:
        check_range(low, high, given, origin)
        return given
    if None in levels:
        fix = _GIVE_LEVEL if fits(low, 0, high, _OVERSHOOT) else _UNDO_CENTRING
        raise ValueError(f"{origin}: pixels run {spans}, so the value of white is not clear; {fix}")
    level = max(filter(None, levels), default=1)
    if level > 1 and (scaled := sum(map(_count_scaled, splits.values()))):
        raise ValueError(
            f"{origin}: pixels run up to {high:g}, but {scaled:,} of the images seem scaled to [0, 1]; "
            f"save all on one scale, or give --white-level {level} if those are nearly black"
        )
    return level


def pixel_range(pixels: np.ndarray, origin: object) -> tuple[float, float]:
    """Returns the lowest and the highest pixel, which must be finite."""
    low, high = float(pixels.min()), float(pixels.max())
    if not math.isfinite(high - low):
        raise ValueError(f"{origin}: some pixels are NaN or infinite")
    return low, high


def fits(low: float, high: float, level: float, slack: float = _ROUNDING) -> bool:
    """Says whether a range lies between black and `level`."""
    return -slack * level <= low and high <= (1 + slack) * level


def check_range(low: float, high: float, level: float, origin: object) -> None:
    """Refuses pixels that lie too far outside the user's white level to be clipped."""
    if not fits(low, high, level, _OVERSHOOT):
        raise ValueError(
            f"{origin}: pixels run from {low:g} to {high:g}, but with --white-level {level:g} they must "
            f"lie between 0 and {level:g}"
        )


def to_unit(pixels: np.ndarray, white: float) -> np.ndarray:
    """Scales pixels to float32 in [0, 1]."""
    scaled = np.divide(pixels, white, dtype=np.float32)
    return scaled.clip(0, 1, out=scaled)


def _count_scaled(images: np.ndarray) -> int:
    """Counts the images whose own white would be 1. Whole numbers alone are only dark."""
    if images.dtype.kind != "f":
        return 0
    axes = tuple(range(1, images.ndim))
    highs = images.max(axis=axes)
    dim = images[(highs >= 1 / 2) & (highs <= 1 + _OVERSHOOT)]
    return int((dim != dim.round()).any(axis=axes).sum())


def _clear_level(low: float, high: float, dtype: np.dtype) -> int | None:
    for level in _LEVELS:
        if fits(low, high, level) and high >= level / 2:
            return level
    return 255 if dtype == np.uint8 else None
