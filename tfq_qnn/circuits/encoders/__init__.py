"""Encoders: the ways in which pixels become a quantum state."""

from .._checks import check_choice
from .amplitude import Amplitude
from .base import Encoder
from .frqi import FRQI
from .neqr import NEQR
from .rotations import Angle, DenseAngle, Threshold

__all__ = [
    "ENCODERS",
    "FRQI",
    "NEQR",
    "Amplitude",
    "Angle",
    "DenseAngle",
    "Encoder",
    "Threshold",
    "as_encoder",
]

ENCODERS: dict[str, type[Encoder]] = {
    "angle": Angle,
    "dense_angle": DenseAngle,
    "threshold": Threshold,
    "frqi": FRQI,
    "neqr": NEQR,
    "amplitude": Amplitude,
}


def as_encoder(encoder: str | Encoder) -> Encoder:
    """Returns an encoder as it is, or the one with that name in `ENCODERS` with its default options."""
    if isinstance(encoder, Encoder):
        return encoder
    check_choice("encoder", encoder, ENCODERS)
    return ENCODERS[encoder]()
