"""Means over seeds with 95% intervals, and the table of a study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from tfq_qnn.report.study import SCORES, Run, Study

Row = dict[str, Any]
Bounds = tuple[float, float]

SHARE: Bounds = (0, 1)
DIFFERENCE: Bounds = (-1, 1)


class Estimate(NamedTuple):
    """A mean, and the ends of its 95% interval, which one value, or equal ones, do not have."""

    mean: float
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        """Whether there is an interval, and it lies on one side of zero."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def estimate(values: Sequence[float], bounds: Bounds = SHARE, folds: int | None = None) -> Estimate | None:
    """Returns the mean with its Student's t interval, cut to what is possible; or None without values.

    Args:
        values: One for each seed.
        bounds: The least and the most that a value can be.
        folds: Their number, if the values come from folds. These share training images, so the variance
            takes the correction of Nadeau and Bengio.
    """
    count = len(values)
    if not count:
        return None
    # Without any spread, as when one run serves all seeds, the interval would claim certainty.
    if np.allclose(values, values[0], rtol=0, atol=1e-12):
        return Estimate(float(values[0]))
    mean, overlap = float(np.mean(values)), 1 / (folds - 1) if folds else 0
    half = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) * math.sqrt(1 / count + overlap))
    return Estimate(mean, max(mean - half, bounds[0]), min(mean + half, bounds[1]))


def scores(runs: Sequence[Run], name: str = "test_accuracy") -> list[float]:
    """Returns one score of each run that has it."""
    return [value for run in runs if (value := run.result.score(name)) is not None]


def paired_differences(runs: list[Run], reference: list[Run], name: str = "test_accuracy") -> list[float]:
    """Returns each run's score minus the reference's, for the seeds that both have."""
    base = {run.seed: run.result.score(name) for run in reference}
    pairs = ((run.result.score(name), base.get(run.seed)) for run in runs)
    return [own - other for own, other in pairs if own is not None and other is not None]


@dataclass(frozen=True)
class ModelSummary:
    """One model's line in a study's table.

    Attributes:
        seeds: The runs that count.
        failed: The runs that failed to train. Those of a control are not among the `seeds`.
        scores: An estimate of each of `SCORES`, or None if no run that counts has it.
        difference: The study's main score minus that of the `reference` model, paired by seed.
        seconds: The mean for one run.
    """

    model: str
    parameters: int
    seeds: int
    failed: int
    learning_rates: list[float]
    scores: dict[str, Estimate | None]
    reference: str | None
    difference: Estimate | None
    seconds: float
    published: str | None

    def row(self) -> Row:
        """Returns the summary as the cells of a CSV file."""
        cells = {name: value for name, value in vars(self).items() if name not in ("scores", "difference")}
        cells["learning_rates"] = " ".join(map(str, self.learning_rates))
        return spread(cells | self.scores | {"difference": self.difference})


def spread(row: Row) -> Row:
    """Gives each `Estimate` three cells: `name`, `name_low` and `name_high`."""
    cells: Row = {}
    for name, value in row.items():
        if isinstance(value, Estimate):
            cells |= {name: value.mean, f"{name}_low": value.low, f"{name}_high": value.high}
        else:
            cells[name] = value
    return cells


def summarise(study: Study) -> list[ModelSummary]:
    """Returns a summary of each model of a study."""
    groups = study.by_model()
    main, *others = groups
    references = study.references or dict.fromkeys(others, main)
    summaries = []
    for model, counted in groups.items():
        runs, reference = [run for run in study.runs if run.model == model], references.get(model)
        differences = paired_differences(counted, groups.get(reference or "", []), study.main_score)
        summaries.append(
            ModelSummary(
                model=model,
                parameters=runs[0].result.parameters,
                seeds=len(counted),
                failed=sum(run.result.failed_to_train for run in runs),
                learning_rates=sorted(set(scores(counted, "learning_rate"))),
                scores={name: estimate(scores(counted, name), SHARE, study.folds) for name in SCORES},
                reference=reference,
                difference=estimate(differences, DIFFERENCE, study.folds),
                seconds=float(np.mean([run.seconds for run in runs])),
                published=study.published.get(model),
            )
        )
    return summaries


def majority_accuracy(study: Study) -> float | None:
    """Returns what always answering the commonest class would score, if the study records it."""
    values = scores(study.runs, "majority_accuracy")
    return float(np.mean(values)) if values else None


def notes(study: Study) -> list[str]:
    """Returns the sentences that a reader needs beside the study's table."""
    unit = "fold" if study.folds else "seed"
    reference = "its reference" if study.references else "the first"
    lines = [
        f"Means over the {unit}s, with 95% intervals. A difference is a model's {SCORES[study.main_score]} "
        f"minus that of {reference}, {unit} by {unit}."
    ]
    if not study.folds:
        lines.append("The intervals cover the spread between seeds, not the choice of test images.")
    if rates := sorted({trial.learning_rate for trial in study.trials}):
        lines.append(
            f"The model and each control that trains in epochs chose from the same learning rates, "
            f"{', '.join(f'{rate:g}' for rate in rates)}, on the validation images."
        )
    elif study.kind == "compare":
        lines.append("The learning rate was not searched: all models have the same.")
    for row in summarise(study):
        if row.failed:
            is_control = row.model in study.controls
            runs = row.seeds + row.failed * is_control
            fate, verb = "left out of" if is_control else "included in", "is" if row.failed == 1 else "are"
            lines.append(
                f"{row.model}: {row.failed} of {runs} runs failed to train, and {verb} {fate} its scores."
            )
    if scores(study.runs, "test_accuracy_without_copies"):
        accuracies = [
            f"{model} {np.mean([_accuracy_on_new_images(run) for run in runs]):.2%}"
            for model, runs in study.by_model().items()
            if runs
        ]
        lines.append(
            "Some test images are copies of training or validation images. Without them the accuracies "
            f"are: {', '.join(accuracies)}."
        )
    return lines


def _accuracy_on_new_images(run: Run) -> float:
    without = run.result.test_accuracy_without_copies
    return run.result.test_accuracy if without is None else without
