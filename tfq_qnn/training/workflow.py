"""A whole training run: data, quantum model, baseline and output files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import joblib

from tfq_qnn.data import Dataset
from tfq_qnn.files import to_json
from tfq_qnn.training.datasets import load_dataset
from tfq_qnn.training.folders import Destination
from tfq_qnn.training.models import build, build_baseline, count_parameters
from tfq_qnn.training.outputs import RESULT_FILES, versions, write_outputs
from tfq_qnn.training.quantum import make_noise
from tfq_qnn.training.settings import Settings
from tfq_qnn.training.trainer import train_classifier


def train(settings: Settings, destination: Destination) -> tuple[Path, dict[str, Any]]:
    """Trains the model and its baseline, or resumes doing so, and prints the progress.

    Returns:
        The output folder, and the contents of its metrics.json.
    """
    data = load_dataset(settings)
    print(f"Data: {data.description}", flush=True)
    quantum = build(settings, data)
    with run_folder(settings, data, destination) as (folder, backups):
        options: dict[str, Any] = {"progress": True, "backup": backups / "quantum.zip"}
        outcome = train_classifier(quantum, data, settings, as_pqc=_fits_pqc(settings), **options)
        outcomes = {quantum.name: outcome}
        if settings.baseline:
            baseline = build_baseline(settings, data, count_parameters(outcome.model)["parameters"])
            options["backup"] = backups / "baseline.zip"
            outcomes[baseline.name] = train_classifier(baseline, data, settings, **options)
        return folder, write_outputs(folder, settings, data, outcomes)


@contextmanager
def run_folder(settings: Settings, data: Dataset, destination: Destination) -> Iterator[tuple[Path, Path]]:
    """Yields the output folder and, inside it, the folder of this run's backups, which success removes."""
    digest = fingerprint(settings, data)
    with destination.claim(settings.family, digest, RESULT_FILES) as folder:
        yield folder, folder / "backup" / digest
        shutil.rmtree(folder / "backup" / digest, ignore_errors=True)
        with suppress(OSError):
            (folder / "backup").rmdir()


def fingerprint(settings: Settings, data: Dataset) -> str:
    """Returns a digest of all that decides a run's results: settings, circuit files, pixels and versions."""
    splits = [(split.images, split.labels) for split in (data.train, data.validation, data.test)]
    # As text, because a pickle depends on which equal strings happen to be one object.
    text = to_json([asdict(settings.self_contained()) | {"data": None}, data.class_names, versions()])
    return str(joblib.hash([text, *(joblib.hash(split) for split in splits)]))


def _fits_pqc(settings: Settings) -> bool:
    """PQC has no noise and no data gates after trained ones; there the layer's own TFQ backend takes over."""
    plain = settings.uploads == 1 and make_noise(settings) is None
    return settings.family == "qcnn" and settings.backend == "tfq" and plain
