"""Everything that decides a training run. The command line derives its flags from these classes."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

# Spelt out because `tfq_qnn.circuits` imports Cirq, which is too slow for `--help`.
ENCODER_NAMES = ("angle", "dense_angle", "threshold", "frqi", "neqr", "amplitude")
_ENCODER_HELP = f"{', '.join(ENCODER_NAMES)}, or MODULE:CLASS for a registered encoder of your own"
CONTROLS = ("frozen", "no-entanglement", "classical", "logistic")

_S = TypeVar("_S", bound="Settings")


def _option(group: str, default: Any, help: str, **details: Any) -> Any:
    """Declares a setting and its flag.

    `details` may hold the bounds `low`, `high`, `above` and `below`, a `metavar`, `pair=True` for one or two
    numbers, and `circuit=True` if the value may name a Cirq JSON file.
    """
    return field(default=default, metadata={"group": group, "help": help, **details})


def flag(name: str) -> str:
    """Returns the command-line flag of a setting."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """Noise and sampling, which training and evaluation share."""

    noise: float | None = _option(
        "simulation", None, "probability of the noise channel on each qubit of each gate", low=0, high=1
    )
    two_qubit_noise: float | None = _option(
        "simulation", None, "another probability for gates on two or more qubits", low=0, high=1
    )
    noise_channel: Literal["depolarize", "amplitude_damp", "phase_damp"] = _option(
        "simulation", "depolarize", "the Cirq channel for --noise and --two-qubit-noise"
    )
    readout_noise: float | None = _option(
        "simulation", None, "probability that a measured bit is flipped", low=0, high=1
    )
    shots: int | None = _option("simulation", None, "sample each circuit this often", low=1)

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if isinstance(value, list):
                value = tuple(value)
            if each.metadata.get("pair") and value is not None:
                if len(value) not in (1, 2):
                    raise ValueError(f"{flag(each.name)} takes one or two numbers, got {len(value)}")
                value = (value[0], value[-1])
            object.__setattr__(self, each.name, value)
            for item in value if isinstance(value, tuple) else (value,):
                _check_bounds(each, item)


@dataclass(frozen=True, kw_only=True)
class Settings(Simulation):
    """What the two model families share."""

    family: ClassVar[str]

    # Whether the data are those of the family's paper. Only the `paper` presets set it.
    paper: bool = False
    data: str | None = _option(
        "data",
        None,
        "digits (5,000 MNIST digits, offline; the default), mnist, fashion-mnist, a folder of IDX files, a "
        "folder of images for each class, an .npz or a .csv",
        metavar="SOURCE",
    )
    classes: tuple[str, ...] | None = _option(
        "data",
        None,
        "two or more class names, or 'all'; by default all, but a QCNN takes 3 and 6 from the ten digits",
        metavar="CLASS",
    )
    validation: float = _option("data", 0.1, "share of the training images to hold out", low=0, below=1)
    limit: int | None = _option("data", None, "use at most this many images of each split", low=1)
    image_size: tuple[int, ...] | None = _option(
        "data", None, "resize to this side, or height and width; a QCNN picks one that fits", low=1, pair=True
    )
    resize: Literal["area", "pick"] = _option("data", "area", "take area means, or pick single pixels")
    colour: bool = _option("data", False, "keep the colours of colour images")

    encoder: str = _option("encoder", "angle", _ENCODER_HELP, metavar="NAME")
    threshold: float | None = _option("encoder", None, "threshold: the value a pixel must exceed (0.5)")
    frqi_angle: Literal["arcsin", "linear"] | None = _option("encoder", None, "frqi: pixel to angle (arcsin)")
    ancillas: bool | None = _option("encoder", None, "frqi: use the paper's ancillas (yes)")
    bits: int | None = _option("encoder", None, "neqr: colour depth (8)", low=1)
    uploads: int = _option("encoder", 1, "how often the data are encoded", low=1)

    entangle: bool = _option("circuit", True, "keep the entangling gates")
    frozen: bool = _option("circuit", False, "keep the circuit's first weights and train only what follows")

    backend: Literal["fast", "tfq"] = _option("simulation", "fast", "the simulator to train on")
    gradient: Literal["adjoint", "parameter_shift"] = _option(
        "simulation", "adjoint", "how TensorFlow Quantum differentiates"
    )

    epochs: int = _option("training", 6, "passes over the training images", low=1)
    batch_size: int = _option("training", 25, "images in each step", low=1)
    learning_rate: float = _option("training", 0.05, "Adam's first learning rate", above=0)
    cosine_decay: bool = _option("training", True, "lower the learning rate to zero along a cosine")
    keep_best: bool = _option("training", True, "keep the epoch with the best validation accuracy")
    loss: Literal["cross_entropy", "mse"] = _option(
        "training", "cross_entropy", "mse fits the one raw output of a two-class model to labels 0 and 1"
    )
    seed: int = _option("training", 0, "sets weights, batches and validation split", low=0, below=2**31)
    baseline: bool = _option("training", True, "also train a classical network of matched size")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoder not in ENCODER_NAMES and ":" not in self.encoder:
            raise ValueError(f"unknown encoder {self.encoder!r}; choose {_ENCODER_HELP}")
        owners = {"threshold": "threshold", "frqi_angle": "frqi", "ancillas": "frqi", "bits": "neqr"}
        for name, encoder in owners.items():
            if getattr(self, name) is not None and self.encoder != encoder:
                raise ValueError(f"{flag(name)} needs --encoder {encoder}, got {self.encoder}")
        if self.gradient == "parameter_shift" and self.backend != "tfq":
            raise ValueError("--gradient parameter_shift needs --backend tfq")

    def self_contained(self: _S) -> _S:
        """Returns a copy that holds the text of each Cirq JSON file in place of its path.

        That copy can go to another machine, and differs from an earlier one if a file was edited.
        """
        values = {each.name: getattr(self, each.name) for each in fields(self) if "circuit" in each.metadata}
        texts: dict[str, Any] = {name: circuit_text(value) or value for name, value in values.items()}
        return replace(self, **texts)


def _with_default(name: str, default: Any) -> Any:
    """Gives a shared setting another default in one family."""
    return field(default=default, metadata=Settings.__dataclass_fields__[name].metadata)


@dataclass(frozen=True, kw_only=True)
class QCNNSettings(Settings):
    """A QCNN on a resized image, or on its principal components."""

    family = "qcnn"

    pca: bool = _option("data", False, "encode principal components, fitted on the training images")
    binarise: bool = _option("data", False, "cut the resized pixels to 0 or 1 at half scale")
    white_angle: float | None = _option(
        "encoder", None, "angle encoders: the rotation for a white pixel, in radians (pi)", above=0
    )

    qubits: int = _option("circuit", 16, "the circuit's width", low=2)
    layout: Literal["ring", "tree"] = _option("circuit", "ring", "a tree stays cheap on many qubits")
    grid: tuple[int, ...] | None = _option(
        "circuit", None, "rows and columns of qubits, for a tree that pools in 2D", low=1, pair=True
    )
    cluster: bool | None = _option("circuit", None, "start from a cluster state (if the encoder allows)")
    conv: str = _option(
        "circuit",
        "tfq",
        "tfq, hur1 to hur9, or a Cirq .json file on two qubits",
        metavar="BLOCK",
        circuit=True,
    )
    pool: str = _option(
        "circuit", "tfq", "tfq, hur, trace, or a Cirq .json file on two qubits", metavar="BLOCK", circuit=True
    )
    shared: bool = _option("circuit", True, "the blocks of a layer share their weights")
    depth: int = _option("circuit", 1, "convolution layers in each stage", low=1)
    readouts: int | None = _option(
        "circuit", None, "measured qubits: one for each class, or 1 for two classes", low=1
    )
    initializer: Literal["auto", "uniform", "averaging", "identity"] = _option(
        "circuit", "auto", "the circuit's first weights"
    )
    logit_scale: float = _option("training", 32.0, "the first factor from readout to logit", above=0)
    train_readout: bool | None = _option(
        "training",
        None,
        "train each readout's scale and bias (if there are several, or the circuit is frozen)",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.white_angle is not None and self.encoder not in ("angle", "dense_angle"):
            raise ValueError(f"--white-angle needs --encoder angle or dense_angle, got {self.encoder}")
        if self.loss == "mse" and (self.frozen or self.train_readout):
            raise ValueError("--loss mse trains the circuit alone; drop --frozen and --train-readout")
        if self.frozen and self.train_readout is False:
            raise ValueError("--frozen with --no-train-readout leaves nothing to train")
        if self.paper and (self.keep_best or self.validation):
            raise ValueError(
                "the paper validates on its test set, so --keep-best and --validation cannot apply"
            )
        if self.paper and self.classes != ("3", "6"):
            raise ValueError("the paper's classes are 3 and 6; drop --classes or --preset paper")


@dataclass(frozen=True, kw_only=True)
class QuanvSettings(Settings):
    """Quanvolutions, each followed by pooling, and then normalisation and one dense layer."""

    family = "quanv"

    colour: bool = _with_default("colour", True)
    encoder: str = _with_default("encoder", "frqi")
    batch_size: int = _with_default("batch_size", 50)
    learning_rate: float = _with_default("learning_rate", 0.01)

    filters: tuple[int, ...] = _option(
        "circuit", (4,), "filters in each quanvolution, one number a layer", low=1
    )
    kernel_size: tuple[int, ...] = _option(
        "circuit", (2,), "the patch's side, or height and width", low=1, pair=True
    )
    strides: tuple[int, ...] = _option("circuit", (1,), "the step between patches", low=1, pair=True)
    padding: Literal["valid", "same"] = _option("circuit", "valid", "as in Conv2D")
    rotations: int = _option("circuit", 10, "rotations in each random filter", low=0)
    ansatz_layers: int | None = _option(
        "circuit", None, "replace the random filters by this many layers of rotations and CNOTs", low=1
    )
    ansatz: str | None = _option(
        "circuit", None, "replace the random filters by a Cirq .json file", metavar="FILE", circuit=True
    )

    pooling: Literal["max", "average"] = _option("classifier", "max", "the pooling after each quanvolution")
    pool_size: int = _option("classifier", 2, "the side of the pooling window; 1 for no pooling", low=1)
    normalise: bool = _option("classifier", True, "batch normalisation before the dense layer")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ansatz is not None and self.ansatz_layers is not None:
            raise ValueError("give --ansatz or --ansatz-layers, not both")


FAMILIES: dict[str, type[Settings]] = {each.family: each for each in (QCNNSettings, QuanvSettings)}


def from_json(family: str, values: Mapping[str, Any]) -> Settings:
    """Returns the settings that `dataclasses.asdict` described, after a trip through JSON."""
    known = {each.name for each in fields(FAMILIES[family])}
    return FAMILIES[family](**{name: value for name, value in values.items() if name in known})


def circuit_text(value: str | None) -> str | None:
    """Returns the Cirq JSON that a setting names or holds, or None if it is a built-in name."""
    if value is not None and value.lower().endswith(".json"):
        return Path(value).read_text(encoding="utf-8-sig", errors="replace").strip()
    return value if value is not None and value.startswith("{") else None


def _check_bounds(setting: Field[Any], value: Any) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{flag(setting.name)} must be finite, got {value}")
    for key, rule, holds in (
        ("low", "at least", lambda bound: value >= bound),
        ("high", "at most", lambda bound: value <= bound),
        ("above", "above", lambda bound: value > bound),
        ("below", "below", lambda bound: value < bound),
    ):
        if value is not None and key in setting.metadata and not holds(setting.metadata[key]):
            raise ValueError(f"{flag(setting.name)} must be {rule} {setting.metadata[key]}, got {value}")
