"""The settings that both model families have."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from tfq_qnn.training.settings.options import Need, Options, option

if TYPE_CHECKING:
    from tfq_qnn.data import Dataset
    from tfq_qnn.training.outputs.files import Metrics
    from tfq_qnn.training.outputs.folders import Destination

# Spelt out because `tfq_qnn.circuits` imports Cirq, which is too slow for `--help`.
ENCODER_NAMES = ("angle", "dense_angle", "threshold", "frqi", "neqr", "amplitude", "state")
_ENCODER_HELP = f"{', '.join(ENCODER_NAMES)}, or MODULE:CLASS for a registered encoder of your own"

IMAGES = Need("data that are images", lambda s, data: data.kind == "pixels", on_data=True)
LEARNING_CIRCUIT = Need("a circuit that is not --frozen", lambda s: not s.frozen)

_S = TypeVar("_S", bound="Settings")


def with_encoder(*names: str) -> Need:
    """Returns the need of a setting that belongs to these encoders."""
    return Need(f"--encoder {' or '.join(names)}", lambda s: s.encoder in names)


@dataclass(frozen=True, kw_only=True)
class Simulation(Options):
    """Noise and sampling, which training and evaluation share."""

    noise: float | None = option(
        "simulation", None, "probability of the noise channel on each qubit of each gate", low=0, high=1
    )
    two_qubit_noise: float | None = option(
        "simulation", None, "another probability for gates on two or more qubits", low=0, high=1
    )
    noise_channel: Literal["depolarize", "amplitude_damp", "phase_damp"] = option(
        "simulation",
        "depolarize",
        "the Cirq channel for --noise and --two-qubit-noise",
        needs=[Need("--noise or --two-qubit-noise", lambda s: (s.noise, s.two_qubit_noise) != (None, None))],
    )
    readout_noise: float | None = option(
        "simulation", None, "probability that a measured bit is flipped", low=0, high=1
    )
    shots: int | None = option("simulation", None, "sample each circuit this often", low=1)


@dataclass(frozen=True, kw_only=True)
class DataFormat(Options):
    """How stored data are read, which training and evaluation share."""

    white_level: float | None = option(
        "data",
        None,
        "the stored value of a white pixel, such as 16 or 4095, where the data do not make it clear",
        above=0,
        needs=[IMAGES],
    )
    label_column: str | None = option("data", None, "the CSV column that holds the classes", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class Settings(Simulation, DataFormat):
    """What the two model families share. A subclass can bring its own protocol: `load_data` and `train`."""

    family: ClassVar[str]
    # The command that takes the place of `compare`, for a protocol that `compare` cannot follow.
    own_comparison: ClassVar[str | None] = None

    data: str | None = option(
        "data",
        None,
        "digits (5,000 MNIST digits, offline; the default), mnist, fashion-mnist, a folder of IDX files, a "
        "folder of images for each class, an .npz or a .csv; or the ground states ising, xxz or cluster, of "
        "8 spins or as in ising-16",
        metavar="SOURCE",
    )
    classes: tuple[str, ...] | None = option(
        "data",
        None,
        "two or more class names, or 'all'; by default all, but a QCNN takes 3 and 6 from MNIST's digits",
        metavar="CLASS",
    )
    validation: float = option(
        "data",
        0.1,
        "share of the training images to hold out",
        low=0,
        below=1,
        needs=[
            Need(
                "data without a validation split of their own",
                lambda s, data: "validation" not in data.own_splits,
                on_data=True,
            )
        ],
    )
    limit: int | None = option("data", None, "use at most this many images of each split", low=1)
    image_size: tuple[int, ...] | None = option(
        "data",
        None,
        "resize to this side, or height and width; a QCNN picks one that fits",
        low=1,
        pair=True,
        needs=[IMAGES],
    )
    resize: Literal["area", "pick"] = option(
        "data",
        "area",
        "take area means, or pick single pixels",
        needs=[IMAGES, Need("--image-size", lambda s: s.image_size or s.fills_encoder)],
    )
    colour: bool = option("data", False, "keep the colours of colour images", needs=[IMAGES])
    augment: tuple[Literal["mirror", "flip", "rotate", "shift", "zoom", "contrast"], ...] | None = option(
        "data",
        None,
        "change the training images at random in each epoch",
        distinct=True,
        needs=[IMAGES],
    )

    encoder: str = option("encoder", "angle", _ENCODER_HELP, metavar="NAME")
    axis: Literal["x", "y", "z"] | None = option(
        "encoder",
        None,
        "angle: the axis that a pixel turns its qubit about (x)",
        needs=[with_encoder("angle")],
    )
    threshold: float | None = option(
        "encoder",
        None,
        "threshold: the value a pixel must exceed, where white is 1 (0.5)",
        low=0,
        below=1,
        scale="black is 0 and white is 1",
        needs=[with_encoder("threshold")],
    )
    frqi_angle: Literal["arcsin", "linear"] | None = option(
        "encoder", None, "frqi: pixel to angle (arcsin)", needs=[with_encoder("frqi")]
    )
    ancillas: bool | None = option(
        "encoder", None, "frqi: use the paper's ancillas (yes)", needs=[with_encoder("frqi")]
    )
    bits: int | None = option("encoder", None, "neqr: colour depth (8)", low=1, needs=[with_encoder("neqr")])
    uploads: int = option("encoder", 1, "how often the data are encoded", low=1)

    entangle: bool = option("circuit", True, "keep the entangling gates")
    frozen: bool = option("circuit", False, "keep the circuit's first weights and train only what follows")
    initializer: str = option(
        "circuit",
        "auto",
        "the first weights: auto, uniform, identity, averaging (for a tree), or a Keras initialiser",
        metavar="NAME",
    )
    regularizer: Literal["l1", "l2"] | None = option(
        "circuit", None, "a Keras penalty on the circuit's weights", needs=[LEARNING_CIRCUIT]
    )
    penalty: float = option(
        "circuit",
        0.01,
        "the regulariser's factor",
        above=0,
        needs=[LEARNING_CIRCUIT, Need("--regularizer", lambda s: s.regularizer)],
    )
    constraint: Literal["non_neg", "max_norm", "unit_norm"] | None = option(
        "circuit", None, "a Keras constraint on each circuit's weights", needs=[LEARNING_CIRCUIT]
    )
    observables: tuple[Literal["x", "y", "z", "probabilities"], ...] = option(
        "circuit",
        ("z",),
        "the Paulis to read on each measured qubit, or the probabilities of their joint outcomes",
        distinct=True,
    )

    backend: Literal["fast", "tfq"] = option("simulation", "fast", "the simulator to train on")
    device: str | None = option(
        "simulation",
        None,
        "simulate this device's routing and errors, such as fake_manila's; nothing is run on a real one",
        metavar="NAME",
        needs=[
            Need("--backend fast", lambda s: s.backend == "fast"),
            Need("there to be no other noise", lambda s: not s.has_noise),
        ],
    )
    gradient: Literal["adjoint", "parameter_shift"] = option(
        "simulation",
        "adjoint",
        "parameter_shift measures gradients as a device would, with the noise of --shots",
        needs=[
            LEARNING_CIRCUIT,
            Need(
                "--shots or --backend tfq", lambda s: s.shots or s.backend == "tfq" or s.gradient == "adjoint"
            ),
            Need(
                "--backend fast, or neither shots nor noise",
                lambda s: s.backend == "fast" or s.gradient != "adjoint" or s.is_exact,
            ),
        ],
    )

    epochs: int = option("training", 6, "passes over the training images", low=1)
    batch_size: int = option("training", 25, "images in each step", low=1)
    learning_rate: float = option("training", 0.05, "Adam's first learning rate", above=0)
    cosine_decay: bool = option("training", True, "lower the learning rate to zero along a cosine")
    balance: bool = option(
        "training", True, "give each class the same weight, in the loss and in choosing by validation"
    )
    keep_best: bool = option(
        "training",
        True,
        "keep the epoch with the best validation score",
        needs=[
            Need(
                "validation images (see --validation)",
                lambda s, data: len(data.validation) or not s.keep_best,
                on_data=True,
            )
        ],
    )
    loss: Literal["cross_entropy", "mse"] = option(
        "training", "cross_entropy", "mse fits the one raw output of a two-class model to labels 0 and 1"
    )
    seed: int = option("training", 0, "sets weights, batches and validation split", low=0, below=2**31)
    baseline: bool = option("training", True, "also train a classical network of matched size")
    plain_baseline: bool = option(
        "training",
        False,
        "give the classical network plain ReLU units and uncentred inputs, on which it can fail to train",
        needs=[Need("the classical network to be trained", lambda s: s.baseline)],
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoder not in ENCODER_NAMES and ":" not in self.encoder:
            raise ValueError(f"unknown encoder {self.encoder!r}; choose {_ENCODER_HELP}")
        if self.reads_probabilities and len(self.observables) > 1:
            raise ValueError("--observables takes Paulis or probabilities, not both")

    @property
    def reads_probabilities(self) -> bool:
        """Whether the circuits give the probabilities of outcomes, and not expectations."""
        return "probabilities" in self.observables

    @property
    def fills_encoder(self) -> bool:
        """Whether an image is resized to as many values as the encoder takes."""
        return False

    @property
    def is_exact(self) -> bool:
        """Whether the circuits have neither shots nor noise."""
        return not (self.shots or self.device or self.has_noise)

    @property
    def has_noise(self) -> bool:
        """Whether any noise flag is above zero."""
        return bool(self.noise or self.two_qubit_noise or self.readout_noise)

    def outputs(self, classes: int) -> int:
        """Returns how many of the model's outputs speak for the classes. One can speak for two."""
        return 1 if classes == 2 else classes

    def self_contained(self: _S) -> _S:
        """Returns a copy that holds the text of each Cirq JSON file in place of its path.

        That copy can go to another machine, and differs from an earlier one if a file was edited.
        """
        values = {each.name: getattr(self, each.name) for each in fields(self) if "circuit" in each.metadata}
        texts: dict[str, Any] = {name: circuit_text(value) or value for name, value in values.items()}
        return replace(self, **texts)

    def load_data(self, **options: Any) -> "Dataset":
        """Returns the data of a run. The `options` are those of `tfq_qnn.data.load`, and take precedence."""
        from tfq_qnn.training.datasets import load_dataset

        return load_dataset(self, **options)

    def train(self, data: "Dataset", destination: "Destination") -> "tuple[Path, Metrics]":
        """Does the run, and returns its folder and its metrics."""
        from tfq_qnn.training.run import train

        return train(self, data, destination)


def circuit_text(value: str | None) -> str | None:
    """Returns the Cirq JSON that a setting names or holds, or None if it is a built-in name."""
    if value is not None and value.lower().endswith(".json"):
        return Path(value).read_text(encoding="utf-8-sig", errors="replace").strip()
    return value if value is not None and value.startswith("{") else None
