"""Sets a quantum model beside the controls that show whether its quantum part helps."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tfq_qnn.data import Dataset
from tfq_qnn.training.models import build
from tfq_qnn.training.settings import CONTROLS, QCNNSettings, Settings
from tfq_qnn.training.study import Contender, run_study


def compare(
    settings: Settings,
    data: Dataset,
    folder: str | Path,
    *,
    controls: Sequence[str] = CONTROLS,
    seeds: int = 3,
    jobs: int | None = None,
    ray_address: str | None = None,
) -> dict[str, Any]:
    """Trains the model and each control with `seeds` seeds, from `settings.seed` upwards.

    Calling it again with the same folder resumes. See `run_study` for the files and the other arguments.
    """
    # A model that cannot be built should fail here, and not once in each worker.
    build(settings, data)
    name = "QCNN" if isinstance(settings, QCNNSettings) else "quanvolution"
    contenders: dict[str, Contender] = {name: ("quantum", settings)}
    contenders.update(_control(control, settings) for control in controls)
    heading = {
        "study": "compare",
        "title": f"A {name} and its controls on {data.name}",
        "settings": asdict(settings),
        "published": {},
    }
    numbers = range(settings.seed, settings.seed + seeds)
    return run_study(heading, contenders, data, numbers, Path(folder), jobs=jobs, ray_address=ray_address)


def _control(control: str, settings: Settings) -> tuple[str, Contender]:
    if control == "frozen":
        if isinstance(settings, QCNNSettings):
            # With the circuit frozen, only the readout is left to learn.
            settings = replace(settings, train_readout=True, loss="cross_entropy")
        return "frozen circuit", ("quantum", replace(settings, frozen=True))
    if control == "no-entanglement":
        return "no entanglement", ("quantum", replace(settings, entangle=False))
    if control == "classical":
        return "classical network", ("matched", settings)
    if control == "logistic":
        return "logistic regression", ("logistic", settings)
    raise ValueError(f"unknown control {control!r}; choose from {', '.join(CONTROLS)}")
