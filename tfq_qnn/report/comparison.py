"""The section for a study of several models over several seeds."""

from typing import Any

from tfq_qnn.report import plots
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.statistics import Study, by_model, scores, summarise


def comparison_section(study: Study, assets: Assets) -> dict[str, Any]:
    """Returns the values that comparison.html lays out."""
    groups = by_model(study)
    accuracies = {model: scores(records) for model, records in groups.items()}
    return {
        "rows": assets.table("summary", summarise(study)),
        "scatter": assets.figure("test accuracy", plots.seed_scatter(accuracies, {}, "test accuracy")),
        "curves": assets.figure("curves", plots.mean_curves(groups)),
    }
