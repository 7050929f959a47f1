"""Trains several models over several seeds in worker processes, and stores each run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from tfq_qnn.data import Dataset
from tfq_qnn.report.study import Run
from tfq_qnn.runs import LocalPool, run_all
from tfq_qnn.training.fitting.logistic import logistic_regression
from tfq_qnn.training.fitting.trainer import train_classifier
from tfq_qnn.training.models import build, build_baseline, count_parameters
from tfq_qnn.training.settings import Settings, from_json


@dataclass(frozen=True)
class Contender:
    """One model of a study.

    Attributes:
        label: Its name in the tables.
        kind: The quantum model that the settings describe, its classical match, or logistic regression.
    """

    label: str
    kind: Literal["quantum", "matched", "logistic"]
    settings: Settings

    def task(self, seed: int) -> dict[str, Any]:
        """Returns what `train_run` needs."""
        # The runs get the images themselves, so moving the files must not discard stored results. Nor must
        # adding a control.
        settings = asdict(self.settings.self_contained()) | {"seed": seed, "data": None, "baseline": True}
        family = self.settings.family
        return {"model": self.label, "seed": seed, "kind": self.kind, "family": family, "settings": settings}


@dataclass(frozen=True)
class Scheduler:
    """Does the runs that `folder` does not have yet.

    Attributes:
        folder: The study's output folder.
        jobs: How many run at once; one a core by default.
        ray_address: A Ray cluster to run on.
        pool: Local workers to use in every call. By default each call starts its own.
    """

    folder: Path
    jobs: int | None = None
    ray_address: str | None = None
    pool: LocalPool | None = None

    def run(self, function: Callable[..., Any], tasks: Sequence[dict[str, Any]], data: Any) -> list[Run]:
        """Calls `run_all`. The tasks hold a `model` and a `seed`; `function` returns `Result.to_json()`."""
        records = run_all(
            function, tasks, data, self.folder, jobs=self.jobs, ray_address=self.ray_address, pool=self.pool
        )
        return [Run.from_json(record) for record in records]

    def train(self, contenders: Iterable[Contender], seeds: Sequence[int], data: Dataset) -> list[Run]:
        """Returns a run of each contender with each seed, which sets its first weights and its batches."""
        pairs = [(contender, seed) for contender in contenders for seed in seeds]
        # Logistic regression draws nothing, so one run serves every seed.
        tasks = [each.task(seeds[0] if each.kind == "logistic" else seed) for each, seed in pairs]
        runs = self.run(train_run, tasks, replace(data, name="", description=""))
        return [replace(run, task=each.task(seed)) for run, (each, seed) in zip(runs, pairs, strict=True)]


def train_run(task: dict[str, Any], data: Dataset) -> dict[str, Any]:
    """Trains and scores one contender with one seed."""
    settings = from_json(task["family"], task["settings"])
    if task["kind"] == "logistic":
        return logistic_regression(settings, data).to_json()
    classifier = build(settings, data)
    if task["kind"] == "matched":
        classifier = build_baseline(settings, data, count_parameters(classifier.model())["parameters"])
    return train_classifier(classifier, data, settings).result.to_json()
