"""Means over seeds with 95% intervals, and the table of a study."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from tfq_qnn.runs.task import Record

Study = dict[str, Any]
Row = dict[str, Any]


def mean_interval(values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """Returns the mean and the half-width of its 95% Student's t interval, which is NaN for one value."""
    count = len(values)
    if count == 0:
        raise ValueError("a mean needs at least one value")
    if count == 1:
        return float(values[0]), math.nan
    return float(np.mean(values)), float(
        stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count)
    )


def scores(records: list[Record], score: str = "test_accuracy") -> list[float]:
    """Returns one score of each record."""
    return [record["result"][score] for record in records]


def paired_differences(
    records: list[Record], reference: list[Record], score: str = "test_accuracy"
) -> list[float]:
    """Returns each record's score minus the reference's, for the seeds that both have."""
    base = {record["task"]["seed"]: record["result"][score] for record in reference}
    return [r["result"][score] - base[r["task"]["seed"]] for r in records if r["task"]["seed"] in base]


def by_model(study: Study) -> dict[str, list[Record]]:
    """Groups a study's records by the task's `model`, in order of first appearance."""
    groups: dict[str, list[Record]] = {}
    for record in study["records"]:
        groups.setdefault(record["task"]["model"], []).append(record)
    return groups


def summarise(study: Study) -> list[Row]:
    """Returns one table row for each model of a study.

    The keys are `model`, `parameters`, `seeds`, `test_images`, `test_accuracy` (the mean), `interval` (its
    half-width), `min`, `max`, `reference`, `difference` and `difference_interval` (from the reference, paired
    by seed), `seconds` (the mean for one run) and `published`. What cannot be computed is None. The
    reference is the first model, unless the study's `references` pair the models otherwise. A study that
    also scores the official test set has `official_test_accuracy` and `official_interval` too.
    """
    groups = by_model(study)
    models = list(groups)
    references = study.get("references") or dict.fromkeys(models[1:], models[0])
    rows = []
    for model, records in groups.items():
        accuracies = scores(records)
        mean, interval = table_interval(accuracies)
        reference: Any = references.get(model)
        difference, difference_interval = table_interval(
            paired_differences(records, groups.get(reference, []))
        )
        rows.append(
            {
                "model": model,
                "parameters": records[0]["result"]["parameters"],
                "seeds": len(records),
                "test_images": records[0]["result"]["test_images"],
                "test_accuracy": mean,
                "interval": interval,
                "min": min(accuracies),
                "max": max(accuracies),
                "reference": reference,
                "difference": difference,
                "difference_interval": difference_interval,
                "seconds": float(np.mean([record["seconds"] for record in records])),
                "published": study.get("published", {}).get(model),
            }
        )
        if "official_test_accuracy" in records[0]["result"]:
            official = table_interval(scores(records, "official_test_accuracy"))
            rows[-1]["official_test_accuracy"], rows[-1]["official_interval"] = official
    return rows


def table_interval(values: list[float]) -> tuple[float | None, float | None]:
    """Returns `mean_interval`, with None, an empty cell, for what too few values cannot give."""
    if not values:
        return None, None
    mean, interval = mean_interval(values)
    return mean, interval if len(values) > 1 else None
