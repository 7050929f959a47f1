"""The section for a reproduction of Cong, Choi and Lukin: phase diagrams, and their scores."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tfq_qnn.papers.cong.diagrams import phase_diagrams
from tfq_qnn.report import Run, Section, Study, summarise
from tfq_qnn.report.assets import Assets
from tfq_qnn.report.statistics import Row, majority_accuracy
from tfq_qnn.report.study import SCORES


def _values(study: Study, assets: Assets) -> dict[str, Any]:
    """Returns the values that report.html lays out."""
    groups, axes = study.by_model(), (study.extras["h1"], study.extras["h2"])
    trained = next(iter(groups.values()))
    means = {model: np.mean([_diagram(run) for run in runs], axis=0) for model, runs in groups.items()}
    seeds = {f"seed {run.seed}": _diagram(run) for run in trained}
    summaries = summarise(study)
    assets.table("scores", [summary.row() for summary in summaries])
    assets.table("outputs", _outputs(means, *axes))
    return {
        "summaries": summaries,
        "titles": SCORES,
        "majority": majority_accuracy(study),
        "diagrams": assets.figure("phase diagrams", phase_diagrams(means, *axes)),
        "seed_diagrams": assets.figure("phase diagrams by seed", phase_diagrams(seeds, *axes)),
        "losses": assets.figure("losses", _losses(trained)),
    }


def _diagram(run: Run) -> np.ndarray:
    return np.array(run.result.extras["diagram"])


def _outputs(diagrams: dict[str, np.ndarray], h1: list[float], h2: list[float]) -> list[Row]:
    return [
        {"h1": h1[i], "h2": h2[j]} | {model: float(outputs[i, j]) for model, outputs in diagrams.items()}
        for i, j in np.ndindex(len(h1), len(h2))
    ]


def _losses(runs: list[Run]) -> Figure:
    figure = Figure(figsize=(5.4, 2.6), layout="constrained")
    axes = figure.subplots()
    for run in runs:
        losses = run.result.history["loss"]
        axes.plot(range(1, len(losses) + 1), losses, lw=1.3, label=f"seed {run.seed}")
    axes.set(xlabel="epoch", ylabel="squared error", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=8, ncols=-(-len(runs) // 8))
    return figure


SECTION = Section(_values, Path(__file__).with_suffix(".html"))
