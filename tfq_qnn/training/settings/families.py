"""The settings of each model family."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from tfq_qnn.training.settings.common import Settings, with_encoder
from tfq_qnn.training.settings.options import Need, option

ANSATZES = ("balanced", "random")

_CROSS_ENTROPY = Need("--loss cross_entropy", lambda s: s.loss == "cross_entropy")
_DRAWN_FILTERS = Need(
    "the balanced or random filters, which --ansatz-layers or a file replaces",
    lambda s: s.ansatz in (None, *ANSATZES) and s.ansatz_layers is None,
)


def _with_default(name: str, default: Any) -> Any:
    """Gives a shared setting another default in one family."""
    return field(default=default, metadata=Settings.__dataclass_fields__[name].metadata)


@dataclass(frozen=True, kw_only=True)
class QCNNSettings(Settings):
    """A QCNN on a resized image, on its principal components, or on a row of features.

    Example:
        settings = QCNNSettings(qubits=8, pca=True, epochs=3)
        folder, metrics = settings.train(settings.load_data(), Destination())
    """

    family = "qcnn"

    features: bool = option(
        "data", False, "the rows of --data are plain features, not pixels; scale each on the training rows"
    )
    pca: bool = option("data", False, "encode principal components, fitted on the training images")
    binarise: bool = option("data", False, "cut the resized pixels to 0 or 1 at half scale")
    white_angle: float | None = option(
        "encoder",
        None,
        "angle encoders: the rotation for a white pixel, in radians (pi)",
        above=0,
        needs=[with_encoder("angle", "dense_angle")],
    )

    qubits: int = option("circuit", 16, "the circuit's width; with --features, fewer if they suffice", low=2)
    layout: Literal["ring", "tree", "hur", "cong"] = option(
        "circuit",
        "ring",
        "a tree stays cheap on many qubits; the last two are the wirings of Hur et al. and Cong et al.",
    )
    grid: tuple[int, ...] | None = option(
        "circuit",
        None,
        "rows and columns of qubits, for a tree that pools in 2D",
        low=1,
        pair=True,
        needs=[Need("--layout tree", lambda s: s.layout == "tree")],
    )
    cluster: bool | None = option("circuit", None, "start from a cluster state (if the encoder allows)")
    conv: str = option(
        "circuit",
        "tfq",
        "tfq, hur1 to hur9, general, or a Cirq .json file on two qubits",
        metavar="BLOCK",
        circuit=True,
    )
    pool: str = option(
        "circuit",
        "tfq",
        "tfq, hur, trace, measure, or a Cirq .json file on two qubits",
        metavar="BLOCK",
        circuit=True,
        needs=[
            Need("a --layout other than cong, which has its own pooling", lambda s: s.layout != "cong"),
            Need(
                "enough --qubits to pool half of them and still read out each class",
                lambda s, data: (s.qubits + 1) // 2 >= s.measured_qubits(len(data.class_names)),
                on_data=True,
            ),
        ],
    )
    shared: bool = option("circuit", True, "the blocks of a layer share their weights")
    depth: int = option("circuit", 1, "convolution layers in each stage", low=1)
    readouts: int | None = option(
        "circuit", None, "measured qubits; by default the fewest that tell the classes apart", low=1
    )

    normalise: bool = option(
        "classifier",
        False,
        "standardise the readouts before their scale and bias",
        needs=[_CROSS_ENTROPY, Need("Pauli --observables", lambda s: not s.reads_probabilities)],
    )
    logit_scale: float | None = option(
        "classifier",
        None,
        "the first factor from readout to logit (32, or 1 for the logarithms of probabilities)",
        above=0,
        needs=[_CROSS_ENTROPY],
    )
    train_readout: bool | None = option(
        "classifier",
        None,
        "train each readout's scale and bias (if there are several, or the circuit is frozen)",
        needs=[Need(_CROSS_ENTROPY.text, lambda s: _CROSS_ENTROPY.holds(s) or not s.train_readout)],
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frozen and (self.loss == "mse" or self.train_readout is False):
            other = "--loss mse" if self.loss == "mse" else "--no-train-readout"
            raise ValueError(f"--frozen with {other} leaves nothing to train")

    @property
    def fills_encoder(self) -> bool:
        return not self.pca

    def measured_qubits(self, classes: int) -> int:
        """Returns how many qubits are read out for so many classes."""
        if self.reads_probabilities:
            return self.readouts or (classes - 1).bit_length()
        return self.readouts or (1 if classes == 2 else math.ceil(classes / len(self.observables)))

    def outputs(self, classes: int) -> int:
        qubits = self.measured_qubits(classes)
        return min(classes, 2**qubits if self.reads_probabilities else qubits * len(self.observables))


@dataclass(frozen=True, kw_only=True)
class QuanvSettings(Settings):
    """Quanvolutions, each followed by pooling, and then normalisation and one or two dense layers.

    Example:
        settings = QuanvSettings(filters=(2, 1), image_size=(14, 14))
        folder, metrics = settings.train(settings.load_data(), Destination())
    """

    family = "quanv"

    colour: bool = _with_default("colour", True)
    encoder: str = _with_default("encoder", "frqi")
    batch_size: int = _with_default("batch_size", 50)
    learning_rate: float = _with_default("learning_rate", 0.01)

    filters: tuple[int, ...] = option(
        "circuit", (4,), "filters in each quanvolution, one number a layer", low=1
    )
    kernel_size: tuple[int, ...] = option(
        "circuit", (2,), "the patch's side, or height and width", low=1, pair=True
    )
    strides: tuple[int, ...] = option("circuit", (1,), "the step between patches", low=1, pair=True)
    padding: Literal["valid", "same"] = option("circuit", "valid", "as in Conv2D")
    mix_channels: bool = option(
        "circuit",
        False,
        "let each filter's one circuit read all channels, so that stacked layers stay narrow",
        needs=[
            Need(
                "--encoder angle, dense_angle, threshold or amplitude",
                lambda s: not s.mix_channels or s.encoder not in ("frqi", "neqr"),
            )
        ],
    )
    rotations: int = option(
        "circuit", 10, "rotations in each balanced or random filter", low=0, needs=[_DRAWN_FILTERS]
    )
    ansatz_layers: int | None = option(
        "circuit",
        None,
        "make each filter this many layers of rotations and CNOTs",
        low=1,
        needs=[Need("there to be no --ansatz", lambda s: s.ansatz is None)],
    )
    ansatz: str | None = option(
        "circuit",
        None,
        "the filters: balanced (the default), random (as Mattern et al. draw them), or a Cirq .json file",
        metavar="NAME",
        circuit=True,
    )

    pooling: Literal["max", "average"] = option(
        "classifier",
        "max",
        "the pooling after each quanvolution",
        needs=[Need("a --pool-size above 1", lambda s: s.pool_size > 1)],
    )
    pool_size: int = option("classifier", 2, "the side of the pooling window; 1 for no pooling", low=1)
    normalise: bool = option("classifier", True, "batch normalisation before the dense layer")
    hidden_units: int | None = option(
        "classifier", None, "put a hidden dense layer of this width before the last one", low=1, high=4096
    )


FAMILIES: dict[str, type[Settings]] = {each.family: each for each in (QCNNSettings, QuanvSettings)}


def from_json(family: str, values: Mapping[str, Any], kind: type[Settings] | None = None) -> Settings:
    """Returns the settings that `dataclasses.asdict` described, as a `kind` or else as the family's class."""
    kind = kind or FAMILIES[family]
    known = {each.name for each in fields(kind)}
    return kind(**{name: value for name, value in values.items() if name in known})
