"""The settings of Mattern et al. (arXiv:2106.07327) and the figures in their tables 1 to 3."""

from typing import Any

ENCODERS = {"frqi": "FRQI", "neqr": "NEQR", "threshold": "Threshold"}
EPOCHS = 50
STEPS = 100
BATCH_SIZE = 2
LEARNING_RATE = 0.01
# By the side of the filter.
STRIDES = {2: 1, 4: 2}
ROTATIONS = {2: 4, 4: 10}

# Table 1, by encoder and filter: qubits, gates for one image (NEQR's are upper bounds), dense weights.
_RESOURCES = {
    ("frqi", 2): (3, "3,380", 5070),
    ("neqr", 2): (10, "< 83,486", 16900),
    ("threshold", 2): (4, "1,352", 6760),
    ("frqi", 4): (8, "9,576", 2880),
    ("neqr", 4): (12, "< 421,992", 4320),
    ("threshold", 4): (16, "936", 5760),
}

# Tables 2 and 3, by encoder, filter and whether the circuit trains.
_COLUMNS = ("train_mean", "train_max", "validation_mean", "validation_max", "test_mean", "test_max", "hours")
_RESULTS = {
    ("frqi", 2, False): (0.793, 0.940, 0.789, 0.95, 0.806, 0.878, 1.34),
    ("frqi", 2, True): (0.862, 0.935, 0.853, 0.93, 0.854, 0.884, 7.78),
    ("neqr", 2, False): (0.785, 0.875, 0.773, 0.93, 0.760, 0.830, 3.51),
    ("neqr", 2, True): (0.786, 0.860, 0.769, 0.89, 0.774, 0.839, 13.75),
    ("threshold", 2, False): (0.818, 0.910, 0.796, 0.90, 0.792, 0.882, 1.9),
    ("threshold", 2, True): (0.827, 0.925, 0.796, 0.92, 0.825, 0.881, 8.19),
    ("frqi", 4, False): (0.639, 0.870, 0.623, 0.84, 0.602, 0.826, 0.53),
    ("frqi", 4, True): (0.737, 0.865, 0.732, 0.87, 0.715, 0.836, 7.31),
    ("neqr", 4, False): (0.755, 0.870, 0.756, 0.92, 0.727, 0.789, 1.55),
    ("neqr", 4, True): (0.783, 0.880, 0.780, 0.92, 0.759, 0.846, 12.3),
    ("threshold", 4, False): (0.818, 0.890, 0.796, 0.91, 0.828, 0.859, 24.52),
    ("threshold", 4, True): (0.812, 0.880, 0.793, 0.89, 0.802, 0.845, 78.32),
}

VARIANTS = tuple(_RESULTS)
"""Each (encoder, filter, trainable), in the paper's order."""


def label(encoder: str, kernel_size: int, trainable: bool | None = None) -> str:
    """Returns a name such as "FRQI 2x2" or "FRQI 2x2 trained"."""
    circuit = {None: "", False: " frozen", True: " trained"}[trainable]
    return f"{ENCODERS[encoder]} {kernel_size}x{kernel_size}{circuit}"


def published_resources(encoder: str, kernel_size: int) -> dict[str, Any]:
    """Returns a row of table 1."""
    return dict(zip(("qubits", "gates", "dense_parameters"), _RESOURCES[encoder, kernel_size], strict=True))


def published_results(encoder: str, kernel_size: int, trainable: bool) -> dict[str, float]:
    """Returns a row of table 2, with the hours of table 3."""
    return dict(zip(_COLUMNS, _RESULTS[encoder, kernel_size, trainable], strict=True))
