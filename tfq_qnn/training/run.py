"""A whole training run: quantum model, baseline and output files."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfq_qnn.data import Dataset
from tfq_qnn.training.fitting.trainer import train_classifier
from tfq_qnn.training.models import build, build_baseline
from tfq_qnn.training.models.inputs import qubits_for_features
from tfq_qnn.training.models.quantum import make_noise
from tfq_qnn.training.models.states import with_state_defaults
from tfq_qnn.training.outputs.files import RESULT_FILES, Metrics, write_outputs
from tfq_qnn.training.outputs.folders import Destination
from tfq_qnn.training.outputs.provenance import fingerprint
from tfq_qnn.training.settings import QCNNSettings, Settings


def settled(settings: Settings, given: Collection[str], data: Dataset) -> Settings:
    """Returns the settings with the defaults that depend on the data.

    Raises:
        ValueError: If one of the settings that the user has `given` would be ignored on these data.
    """
    if isinstance(settings, QCNNSettings) and data.kind == "features" and not {"qubits", "grid"} & set(given):
        settings = replace(settings, qubits=min(settings.qubits, qubits_for_features(settings, data)))
    if data.kind == "states":
        settings = with_state_defaults(settings, given, data)
    settings.refuse_ignored(given, data)
    return settings


def train(settings: Settings, data: Dataset, destination: Destination) -> tuple[Path, Metrics]:
    """Trains the model and its baseline, or resumes doing so, and prints the progress.

    Returns:
        The output folder, and the contents of its metrics.json.
    """
    quantum = build(settings, data)
    with run_folder(settings, data, destination) as (folder, backups):
        options: dict[str, Any] = {"progress": True, "backup": backups / "quantum.npz"}
        outcome = train_classifier(quantum, data, settings, as_pqc=_fits_pqc(settings), **options)
        outcomes = {quantum.name: outcome}
        if settings.baseline:
            baseline = build_baseline(settings, data, outcome.result.parameters)
            options["backup"] = backups / "baseline.npz"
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


def _fits_pqc(settings: Settings) -> bool:
    """Whether a PQC can express the model. If not, the layer's own TFQ backend takes over."""
    extras = make_noise(settings), settings.regularizer, settings.constraint, settings.reads_probabilities
    return (
        settings.family == "qcnn" and settings.backend == "tfq" and settings.uploads == 1 and not any(extras)
    )
