"""The section for a study of several models over several seeds."""

from typing import Any

from tfq_qnn.report import plots
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.statistics import majority_accuracy, notes, scores, summarise
from tfq_qnn.report.study import SCORES, Study


def comparison_values(study: Study, assets: Assets) -> dict[str, Any]:
    """Returns the values that comparison.html lays out."""
    groups = {model: runs for model, runs in study.by_model().items() if runs}
    rows, majority = summarise(study), majority_accuracy(study)
    assets.remove("learning rates", "roc curves", *(f"test {title}" for title in SCORES.values()))
    assets.table("summary", [row.row() | {"majority_accuracy": majority} for row in rows])
    title = f"test {SCORES[study.main_score]}"
    by_seed = {model: scores(runs, study.main_score) for model, runs in groups.items()}
    curves = {model: [run.result.roc for run in runs if run.result.roc] for model, runs in groups.items()}
    return {
        "rows": rows,
        "titles": {name: each for name, each in SCORES.items() if scores(study.runs, name)},
        "majority": majority,
        "notes": notes(study),
        "trials": study.trials and assets.table("learning rates", list(map(vars, study.trials))),
        "scatter": assets.figure(title, plots.seed_scatter(by_seed, {}, title, folds=study.folds)),
        "roc": any(curves.values())
        and assets.figure("roc curves", plots.roc_curves(curves, study.class_names)),
        "curves": assets.figure("curves", plots.mean_curves(groups, study.folds)),
    }
