"""The commands and their arguments. Nothing here may import TensorFlow, Cirq or NumPy."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from tfq_qnn import __version__, papers
from tfq_qnn.cli.flags import add_flags, given
from tfq_qnn.training.presets import PRESETS
from tfq_qnn.training.settings import FAMILIES, Comparison, DataFormat, Settings, Simulation

_FAMILY_TITLES = {"qcnn": "a quantum convolutional network (QCNN)", "quanv": "a quanvolutional network"}


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tfq-qnn: error: {message} (see {self.prog} --help)\n")


def parse(argv: Sequence[str] | None) -> Namespace:
    """Returns the checked arguments, with the command's function as `handler` and any `settings`."""
    parser = _Parser(prog="tfq-qnn", description="Train, compare and export quantum image classifiers.")
    parser.add_argument("--version", action="version", version=f"tfq-qnn {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_training(commands)
    _add_studies(commands)
    _add_model_commands(commands)
    arguments = parser.parse_args(argv)
    try:
        _check(arguments)
    except ValueError as error:
        arguments.parser.error(str(error))
    return arguments


def presets(family: str) -> dict[str, Settings]:
    """Returns a family's presets by name."""
    return papers.presets(family) | PRESETS[family]


def _check(arguments: Namespace) -> None:
    """Adds the settings objects to the arguments, and refuses each flag that would be ignored."""
    for name, other in (("overwrite", "out"), ("invert", "image"), ("store", "device")):
        if _is_given(arguments, name) and other in arguments and not _is_given(arguments, other):
            raise ValueError(f"--{name} needs --{other}, or it would be ignored")
    if "family" in arguments:
        kind = FAMILIES[arguments.family]
        start = presets(arguments.family)[arguments.preset] if arguments.preset else kind()
        arguments.given = given(arguments, kind)
        if arguments.command == "compare":
            _check_comparison(arguments, start)
        arguments.settings = start.updated(**arguments.given)
    DataFormat().updated(**given(arguments, DataFormat))
    if arguments.command == "evaluate":
        changes = given(arguments, Simulation)
        if arguments.device and set(changes) - {"shots"}:
            raise ValueError("a device has its own noise; with --device, only --shots applies")
        arguments.simulation = Simulation().updated(**changes)


def _is_given(arguments: Namespace, name: str) -> bool:
    return name in arguments and getattr(arguments, name) is not arguments.parser.get_default(name)


def _check_comparison(arguments: Namespace, start: Settings) -> None:
    if start.own_comparison:
        raise ValueError(f"this preset's own comparison is `{start.own_comparison}`; drop --preset")
    arguments.comparison = Comparison().updated(**given(arguments, Comparison))
    if arguments.comparison.learning_rates and "learning_rate" in arguments:
        raise ValueError("--learning-rate needs there to be no --learning-rates, or it would be ignored")
    arguments.given["baseline"] = "classical" in arguments.comparison.controls


def _command(commands: Any, name: str, summary: str, handler: str, **defaults: Any) -> ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(handler=handler, parser=parser, **defaults)
    return parser


def _add_training(commands: Any) -> None:
    for family, title in _FAMILY_TITLES.items():
        parser = _command(commands, family, f"train {title} and a classical baseline", "train:run")
        _add_settings(parser, family)


def _add_settings(parser: ArgumentParser, family: str, skip: Sequence[str] = ()) -> None:
    parser.set_defaults(family=family)
    parser.add_argument(
        "--preset", choices=presets(family), help="named settings, which other flags override"
    )
    _add_folder(parser)
    add_flags(parser, FAMILIES[family], skip)


def _add_studies(commands: Any) -> None:
    summary = "train a model and its controls over several seeds"
    families = _command(commands, "compare", summary, "studies:compare").add_subparsers(
        required=True, dest="family"
    )
    for family, title in _FAMILY_TITLES.items():
        parser = _command(families, family, f"compare {title} with its controls", "studies:compare")
        add_flags(parser, Comparison)
        _add_workers(parser)
        _add_settings(parser, family, skip=["baseline"])

    parser = _command(commands, "reproduce", "rerun the experiments of a paper", "studies:reproduce")
    parser.add_argument("paper", choices=papers.PAPERS)
    parser.add_argument(
        "--data", metavar="SOURCE", help="mnist (the default), or a copy of the full MNIST; cong takes none"
    )
    seeds = ", ".join(f"{name} {paper.seeds}" for name, paper in papers.PAPERS.items())
    epochs = ", ".join(f"{name} {paper.epochs}" for name, paper in papers.PAPERS.items())
    parser.add_argument("--seeds", type=_positive, metavar="N", help=f"seeds for each model ({seeds})")
    parser.add_argument("--epochs", type=_positive, metavar="N", help=f"epochs of each run ({epochs})")
    _add_workers(parser)
    _add_folder(parser)

    parser = _command(commands, "report", "write the HTML report of a finished study", "report:run")
    parser.add_argument("folder", type=Path, help="the output folder of reproduce or compare")


def _add_model_commands(commands: Any) -> None:
    parser = _model_command(
        commands, "predict", "classify image files, rows of features or states", "predict:run"
    )
    parser.add_argument("images", nargs="+", type=Path, metavar="FILE")
    _add_invert(parser)
    add_flags(parser, DataFormat, skip=["label_column"])
    _add_file(parser, "also write every class's probability to this CSV file")

    summary = "score a model's test set, under noise or on a device"
    parser = _model_command(commands, "evaluate", summary, "evaluate:run")
    parser.add_argument(
        "--data", metavar="SOURCE", help="other data to test on: their test split, or else all of them"
    )
    parser.add_argument("--limit", type=_positive, metavar="N", help="use at most this many test images")
    parser.add_argument(
        "--device", help="run through Qiskit's Estimator: aer, a fake device, or a real ibm_ one, which costs"
    )
    parser.add_argument(
        "--store",
        type=Path,
        metavar="DIR",
        help="keep the jobs here, to resume (a real device's: beside MODEL)",
    )
    _add_file(parser, "also write the result to this JSON file")
    _add_invert(parser)
    add_flags(parser, DataFormat)
    add_flags(parser, Simulation)

    parser = _model_command(commands, "draw", "draw a model's circuit and count its gates", "circuit:draw")
    parser.add_argument("--by", choices=("block", "gate"), default="block", help="what a box shows (block)")
    parser.add_argument("--format", choices=("text", "svg"), help="svg if --out ends in .svg, otherwise text")
    parser.add_argument("--device", help="also count after transpiling to this fake device")
    _add_circuit_choice(parser)

    parser = _model_command(commands, "export", "write a model's circuit for other tools", "circuit:export")
    parser.add_argument(
        "--format", choices=("qasm2", "qasm3", "cirq"), help="cirq if --out ends in .json, otherwise qasm3"
    )
    _add_circuit_choice(parser)


def _model_command(commands: Any, name: str, summary: str, handler: str) -> ArgumentParser:
    parser = _command(commands, name, summary, handler)
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .keras file, or a training run's folder")
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="the module that registers an encoder of your own",
    )
    return parser


def _add_circuit_choice(parser: ArgumentParser) -> None:
    _add_file(parser, "the file to write (standard output)")
    group = parser.add_argument_group("which circuit, with all numbers counted from 0")
    group.add_argument(
        "--image",
        "--state",
        type=Path,
        metavar="FILE",
        help="the image or the state to encode (a ramp from 0 to 1 in reading order; no state)",
    )
    _add_invert(group)
    group.add_argument("--layer", type=int, default=0, metavar="N", help="which quantum layer, from 0 (0)")
    group.add_argument("--filter", type=int, metavar="N", help="quanvolution: which filter (0)")
    group.add_argument("--channel", type=int, metavar="N", help="quanvolution: which colour (0)")
    group.add_argument(
        "--patch",
        type=int,
        nargs=2,
        metavar=("ROW", "COLUMN"),
        help="quanvolution: which patch (the central one)",
    )


def _add_invert(parser: Any) -> None:
    parser.add_argument(
        "--invert",
        action=BooleanOptionalAction,
        help="take the images' negatives, as for dark ink on paper; or keep them whatever their background",
    )


def _add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=_positive, metavar="N", help="runs at once (one for each core)")
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster, which must be running")


def _add_folder(parser: ArgumentParser) -> None:
    parser.set_defaults(resumes=True)
    parser.add_argument("--out", type=Path, metavar="DIR", help="the output folder (a new one under runs/)")
    parser.add_argument("--overwrite", action="store_true", help="replace the results in --out")


def _add_file(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a positive integer, got {text!r}")
    return int(text)
