"""The `compare` and `reproduce` commands."""

from argparse import Namespace
from collections.abc import Callable
from importlib import import_module
from typing import Any

from tfq_qnn import __version__
from tfq_qnn.cli.output import percent, print_table
from tfq_qnn.cli.startup import without_chatter
from tfq_qnn.files import read_json, to_json
from tfq_qnn.report.statistics import summarise
from tfq_qnn.training import compare as comparison
from tfq_qnn.training.datasets import load_dataset
from tfq_qnn.training.folders import Destination
from tfq_qnn.training.settings import CONTROLS
from tfq_qnn.training.workflow import fingerprint

_STUDY_FILES = ("results.csv", "report.html", "study.json")


def compare(arguments: Namespace) -> None:
    """Trains a model and its controls over several seeds."""
    settings = arguments.settings
    data = load_dataset(settings)
    print(f"Data: {data.description}", flush=True)
    options = {
        "controls": CONTROLS if arguments.controls is None else arguments.controls,
        "seeds": arguments.seeds,
    }
    _run_study(
        arguments,
        f"compare-{settings.family}",
        to_json([fingerprint(settings, data), options]),
        lambda folder, **workers: comparison.compare(settings, data, folder, **options, **workers),
    )


def reproduce(arguments: Namespace) -> None:
    """Reruns a paper's experiments."""
    paper = import_module(f"tfq_qnn.papers.{arguments.paper}")
    options = {name: value for name in ("seeds", "epochs") if (value := getattr(arguments, name))}
    # The papers take the full MNIST or nothing, so the source does not tell two studies apart.
    _run_study(
        arguments,
        arguments.paper,
        to_json([arguments.paper, __version__, options]),
        lambda folder, **workers: paper.reproduce(arguments.data, folder, **options, **workers),
    )


def _run_study(arguments: Namespace, name: str, digest: str, run: Callable[..., Any]) -> None:
    destination = Destination(arguments.out, arguments.overwrite)
    with destination.claim(name, digest, _STUDY_FILES, repeatable=True) as folder, without_chatter():
        run(folder, jobs=arguments.jobs, ray_address=arguments.ray)
    study = read_json(folder / "study.json")
    if arguments.command == "reproduce":
        print(f"Data: {study['data']}")
    print()
    print_table([_row(row) for row in summarise(study)])
    reference = "its frozen twin" if "references" in study else "the first"
    print(f"\nMeans over seeds, with 95% intervals. A difference is a model minus {reference}, seed by seed.")
    print(f"The results and report.html are in {folder}")


def _row(row: dict[str, Any]) -> dict[str, Any]:
    def with_interval(value: str | None, interval: float | None) -> str | None:
        return value if value is None or interval is None else f"{value} ± {percent(interval):>6}"

    difference = None if row["difference"] is None else f"{row['difference']:+.2%}"
    return {
        "model": row["model"],
        "parameters": f"{row['parameters']:,}",
        "seeds": row["seeds"],
        "test accuracy": with_interval(percent(row["test_accuracy"]), row["interval"]),
        "difference": with_interval(difference, row["difference_interval"]),
        "published": row["published"],
    }
