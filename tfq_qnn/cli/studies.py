"""The `compare` and `reproduce` commands."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tfq_qnn import __version__
from tfq_qnn.cli.output import FAILED, majority_row, percent, print_table
from tfq_qnn.cli.startup import without_chatter
from tfq_qnn.files import to_json
from tfq_qnn.papers import PAPERS, report_sections
from tfq_qnn.report import Study, summarise, write_report
from tfq_qnn.report.statistics import Estimate, ModelSummary, majority_accuracy, notes
from tfq_qnn.report.study import SCORES
from tfq_qnn.training.outputs.folders import Destination
from tfq_qnn.training.outputs.provenance import fingerprint
from tfq_qnn.training.run import settled
from tfq_qnn.training.studies import compare as comparing
from tfq_qnn.training.studies.contenders import Scheduler

_STUDY_FILES = ("results.csv", "report.html", "study.json")


def compare(arguments: Namespace) -> None:
    """Trains a model and its controls over several seeds or folds."""
    comparison = arguments.comparison
    data = comparing.load_first_split(arguments.settings, comparison)
    settings = settled(arguments.settings, arguments.given, data)
    print(f"Data: {data.description}", flush=True)
    _run_study(
        arguments,
        f"compare-{settings.family}",
        to_json([fingerprint(settings, data), asdict(comparison)]),
        lambda folder: comparing.compare(
            settings, comparison, data, Scheduler(folder, arguments.jobs, arguments.ray)
        ),
    )


def reproduce(arguments: Namespace) -> None:
    """Reruns a paper's experiments."""
    paper, workers = PAPERS[arguments.paper], {"jobs": arguments.jobs, "ray_address": arguments.ray}
    options = {name: value for name in ("seeds", "epochs") if (value := getattr(arguments, name))}
    # The papers take their own data or nothing, so the source does not tell two studies apart.
    _run_study(
        arguments,
        paper.name,
        to_json([paper.name, __version__, options]),
        lambda folder: paper.reproduce(arguments.data, folder, **options, **workers),
    )


def _run_study(arguments: Namespace, name: str, digest: str, run: Callable[[Path], Study]) -> None:
    destination = Destination(arguments.out, arguments.overwrite)
    with destination.claim(name, digest, _STUDY_FILES, repeatable=True) as folder, without_chatter():
        study = run(folder)
        write_report(folder, report_sections())
    if arguments.command == "reproduce":
        print(f"Data: {study.data}")
    print()
    print_table(
        [*(_row(study, row) for row in summarise(study)), majority_row("model", majority_accuracy(study))]
    )
    print("", *notes(study), f"The results and report.html are in {folder}", sep="\n")


def _row(study: Study, row: ModelSummary) -> dict[str, Any]:
    scores = {
        SCORES[name]: _with_interval(value, ".2%")
        if name == study.main_score
        else percent(value and value.mean)
        for name, value in row.scores.items()
    }
    return {
        "model": row.model,
        "parameters": f"{row.parameters:,}",
        "folds" if study.folds else "seeds": row.seeds,
        "rate": " ".join(f"{rate:g}" for rate in row.learning_rates) if study.trials else None,
        **(scores if row.seeds else {SCORES["test_accuracy"]: FAILED}),
        "difference": _with_interval(row.difference, "+.2%"),
        "published": row.published,
    }


def _with_interval(value: Estimate | None, style: str) -> str | None:
    if value is None:
        return None
    interval = "" if value.low is None else f" ({value.low:{style}} to {value.high:{style}})".replace("%", "")
    return f"{value.mean:{style}}{interval}"
