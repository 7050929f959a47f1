"""The section for a reproduction of Upadhyay: the comparison, and the seeds that reach its figures."""

import re
from pathlib import Path
from typing import Any

from tfq_qnn.report import Section, Study
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.comparison import comparison_values
from tfq_qnn.report.statistics import Row, estimate


def seeds_that_reach(study: Study) -> list[Row]:
    """Counts the seeds that reach each model's published figure, at the last and at the best epoch.

    The paper gives whole percents, so our accuracies are rounded to those. Of a range, the low end counts.
    """
    rows = []
    for model, runs in study.by_model().items():
        figure = int(re.findall(r"\d+", study.published[model])[0])
        row: Row = {"model": model, "figure": figure / 100, "seeds": len(runs)}
        # The paper validates on its test images.
        curves = [run.result.history["val_accuracy"] for run in runs]
        for epoch, values in (("last", [each[-1] for each in curves]), ("best", list(map(max, curves)))):
            row[f"{epoch}_epoch"] = estimate(values)
            row[f"{epoch}_epoch_highest"] = max(values)
            row[f"{epoch}_epoch_reached"] = sum(100 * value >= figure - 0.5 for value in values)
        rows.append(row)
    return rows


def _values(study: Study, assets: Assets) -> dict[str, Any]:
    return comparison_values(study, assets) | {"reached": assets.table("reached", seeds_that_reach(study))}


SECTION = Section(_values, Path(__file__).with_suffix(".html"))
