"""The report's figures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tfq_qnn.report.statistics import SHARE, Bounds, estimate
from tfq_qnn.report.study import Run

Groups = Mapping[str, Sequence[Run]]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#cc79a7", "#009e73", "#e69f00", "#555555", "#56b4e9")
_PAPER_COLOUR = "#d55e00"
_WIDTH = 10
_CURVES = {
    "loss": "training loss",
    "val_loss": "validation loss",
    "accuracy": "training accuracy",
    "val_accuracy": "validation accuracy",
    "balanced_accuracy": "training balanced accuracy",
    "val_balanced_accuracy": "validation balanced accuracy",
}


def score_to_plot(histories: Iterable[Mapping[str, Sequence[float]]]) -> str:
    """Returns the name of the score that chose the epoch, as plain accuracy misleads on unequal classes."""
    return "balanced_accuracy" if any("balanced_accuracy" in each for each in histories) else "accuracy"


def mean_curves(groups: Groups, folds: int | None = None) -> Figure:
    """Plots each group's losses and accuracies by epoch, as means over seeds with 95% bands."""
    figure = Figure(figsize=(_WIDTH, 2.9), layout="constrained")
    handles = {}
    score = score_to_plot(run.result.history for runs in groups.values() for run in runs)
    metrics = "loss", "val_loss", score, f"val_{score}"
    for axes, metric in zip(figure.subplots(1, len(metrics)), metrics, strict=True):
        bounds = SHARE if metric.endswith("accuracy") else (0, np.inf)
        for index, (name, runs) in enumerate(groups.items()):
            histories = [run.result.history.get(metric, []) for run in runs]
            # A run may stop early, and a model without epochs has no curve.
            means = [estimate(epoch, bounds, folds) for epoch in zip(*histories, strict=False)]
            if means:
                mean, low, high = np.array(means, dtype=float).T
                low, high = np.fmin(low, mean), np.fmax(high, mean)
                epochs = np.arange(1, len(mean) + 1)
                marker = "." if len(mean) <= 10 else ""
                (handles[name],) = axes.plot(epochs, mean, marker=marker, color=colour(index), lw=1.4)
                axes.fill_between(epochs, low, high, color=colour(index), alpha=0.16, lw=0)
        _style_curve(axes, metric)
    legend = figure.legend(handles.values(), handles, loc="outside upper center", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set(parse_math=False, fontsize=9)
    return figure


def seed_curves(runs: Mapping[str, Run]) -> Figure:
    """Plots the validation loss and accuracy of single runs."""
    # Fixed margins, because solving a layout for each of dozens of figures takes seconds.
    figure = Figure(figsize=(5.4, 2.1))
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.2, top=0.88, wspace=0.28)
    for axes, metric in zip(figure.subplots(1, 2), ("val_loss", "val_accuracy"), strict=True):
        for index, (name, run) in enumerate(runs.items()):
            values = run.result.history[metric]
            marker = "." if len(values) <= 10 else ""
            axes.plot(
                range(1, len(values) + 1), values, marker=marker, color=colour(index), lw=1.1, label=name
            )
        _style_curve(axes, metric)
    axes.legend(fontsize=7, frameon=False, loc="lower right")
    return figure


def seed_scatter(
    values: Mapping[str, Sequence[float]],
    published: Mapping[str, float],
    title: str,
    bounds: Bounds = SHARE,
    folds: int | None = None,
) -> Figure:
    """Plots a row for each name: a dot for each seed, their mean with its interval, and the paper's mean."""
    figure = Figure(figsize=(_WIDTH, 1.1 + 0.34 * len(values)), layout="constrained")
    axes = figure.subplots()
    handles: dict[str, Any] = {}
    for row, (name, each) in enumerate(values.items()):
        mean, low, high = np.array(estimate(each, bounds, folds), dtype=float)
        (handles["one fold" if folds else "one seed"],) = axes.plot(
            each, [row + 0.2] * len(each), "o", color="#64748b", ms=4, alpha=0.6, mew=0
        )
        handles["mean and 95% interval"] = axes.errorbar(
            mean,
            row,
            xerr=np.nan_to_num([[mean - low], [high - mean]]),
            fmt="o",
            color=colour(0),
            ms=6,
            capsize=3,
        )
        if name in published:
            (handles["the paper's mean"],) = axes.plot(
                published[name], row - 0.28, "v", color=_PAPER_COLOUR, ms=6
            )
    axes.set_yticks(range(len(values)), list(values), parse_math=False)
    axes.set_ylim(len(values) - 0.5, -0.7)
    axes.set_xlabel(title, fontsize=9)
    axes.xaxis.set_major_formatter(_percent)
    _style(axes, 9)
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return figure


def roc_curves(curves: Mapping[str, Sequence[Sequence[float]]], class_names: Sequence[str]) -> Figure:
    """Plots the mean of each model's curves, each of which is a `Scores.roc`."""
    figure = Figure(figsize=(5, 4.8), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="#64748b", lw=1)
    handles = {}
    for index, (name, each) in enumerate(curves.items()):
        if each:
            heights = np.mean(each, axis=0)
            points = [0, *np.linspace(0, 1, len(heights))], [0, *heights]
            (handles[name],) = axes.plot(*points, color=colour(index), lw=1.4)
    axes.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    if class_names:
        title = (
            f"positive: {class_names[1]}" if len(class_names) == 2 else "mean of each class against the rest"
        )
        axes.set_title(title, fontsize=10, parse_math=False)
    for text in axes.legend(handles.values(), handles, loc="lower right", frameon=False).get_texts():
        text.set(parse_math=False, fontsize=9)
    _style(axes, 9)
    return figure


def feature_maps(images: np.ndarray, maps: np.ndarray) -> Figure:
    """Plots a row for each of the `images`, `[N, H, W]`, with the channels of its `maps`, `[N, h, w, C]`."""
    channels = maps.shape[-1]
    side = min(1.0, _WIDTH / (channels + 2))
    figure = Figure(figsize=(_WIDTH, side * len(images) + 0.35))
    width, height = figure.get_size_inches()

    def panel(row: int, column: float, share: float = 0.92) -> Axes:
        bottom = (len(images) - 1 - row) * side + 0.1
        return figure.add_axes(
            (column * side / width, bottom / height, share * side / width, 0.92 * side / height)
        )

    for row, (image, features) in enumerate(zip(images, maps, strict=True)):
        for column in range(channels + 1):
            axes = panel(row, column + 0.05)
            if column:
                shown = axes.imshow(features[..., column - 1], cmap="RdBu_r", vmin=-1, vmax=1)
            else:
                axes.imshow(image, cmap="gray", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
            if row == 0:
                axes.set_title(f"q{column - 1}" if column else "image", fontsize=8, pad=3)
    figure.colorbar(shown, cax=panel(0, channels + 1.2, 0.1), ticks=[-1, 0, 1]).ax.tick_params(labelsize=8)
    return figure


def _percent(value: float, position: float) -> str:
    return f"{round(100 * value, 6) + 0.0:g}%".replace("-", "\N{MINUS SIGN}")


def colour(index: int) -> str:
    """Returns a model's colour, which is the same in every figure."""
    return _COLOURS[index % len(_COLOURS)]


def _style_curve(axes: Axes, metric: str) -> None:
    low, high = axes.get_ylim()
    if metric.endswith("accuracy"):
        axes.yaxis.set_major_formatter(_percent)
        high = min(high, 1.005)
    axes.set_ylim(max(low, 0), high)
    values = np.array([y for line in axes.lines for y in np.ravel(line.get_ydata()) if 0 < y < np.inf])
    # One model's large first losses would flatten all other curves.
    if metric.endswith("loss") and len(values) and values.max() > 30 * values.min():
        axes.set(ylim=(values.min() / 1.5, values.max() * 1.5))
        axes.set_yscale("log")
    axes.set_title(_CURVES[metric], fontsize=9)
    axes.set_xlabel("epoch", fontsize=8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    _style(axes, 8)


def _style(axes: Axes, size: int) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=size)
    axes.grid(color="#e2e8f0", lw=0.6)
    axes.set_axisbelow(True)
