"""Trains several models over several seeds in worker processes, and writes the study's files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tfq_qnn.data import Dataset
from tfq_qnn.files import write_csv, write_json
from tfq_qnn.report import write_report
from tfq_qnn.runs import run_all
from tfq_qnn.training.logistic import logistic_regression
from tfq_qnn.training.models import build, build_baseline, count_parameters
from tfq_qnn.training.outputs import versions
from tfq_qnn.training.settings import Settings, from_json
from tfq_qnn.training.trainer import train_classifier

Contender = tuple[str, Settings]
"""A kind of model ("quantum", "matched" or "logistic"), and the settings that it is derived from."""


def run_study(
    heading: Mapping[str, Any],
    contenders: Mapping[str, Contender],
    data: Dataset,
    seeds: Sequence[int],
    folder: Path,
    *,
    jobs: int | None,
    ray_address: str | None,
) -> dict[str, Any]:
    """Runs each contender with each seed, unless `folder` has that run, and writes the results and report.

    Args:
        heading: The study's `study`, `title`, `settings` and `published` entries.
        contenders: The models by label, the main one first.
        data: The images. All runs share the split.
        seeds: They set the first weights and the order of the batches.
        folder: Gets study.json, results.csv and the report.
        jobs: How many run at once; one a core by default.
        ray_address: A Ray cluster to run on.

    Returns:
        The contents of study.json.
    """
    runs = [(label, seed) for label in contenders for seed in seeds]
    # Logistic regression draws nothing, so one run serves every seed.
    tasks = [
        _task(label, contenders[label], seeds[0] if contenders[label][0] == "logistic" else seed)
        for label, seed in runs
    ]
    shared = replace(data, name="", description="")
    records = run_all(train_run, tasks, shared, folder, jobs=jobs, ray_address=ray_address)
    for record, (label, seed) in zip(records, runs, strict=True):
        record["task"] = _task(label, contenders[label], seed)
    study = {**heading, "data": data.description, "versions": versions(), "records": records}
    rows = [
        {
            "model": record["task"]["model"],
            "seed": record["task"]["seed"],
            **{name: value for name, value in record["result"].items() if name != "history"},
            "seconds": round(record["seconds"], 2),
        }
        for record in records
    ]
    write_csv(folder / "results.csv", rows)
    write_json(folder / "study.json", study)
    write_report(folder)
    return study


def _task(label: str, contender: Contender, seed: int) -> dict[str, Any]:
    kind, settings = contender
    # The runs get the images themselves, so moving the files must not discard stored results.
    options = asdict(settings.self_contained()) | {"seed": seed, "data": None}
    return {"model": label, "seed": seed, "kind": kind, "family": settings.family, "settings": options}


def train_run(task: dict[str, Any], data: Dataset) -> dict[str, Any]:
    """Trains and scores one contender with one seed."""
    settings = from_json(task["family"], task["settings"])
    if task["kind"] == "logistic":
        return logistic_regression(settings, data)
    classifier = build(settings, data)
    if task["kind"] == "matched":
        classifier = build_baseline(settings, data, count_parameters(classifier.model())["parameters"])
    return train_classifier(classifier, data, settings).metrics()
