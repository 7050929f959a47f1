"""The pictures of a training run: learning curves, confusion matrix and sample predictions."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tfq_qnn.files import atomic_path

_SAMPLES = 24
_SAMPLE_COLUMNS = 8
_LONGEST_NAME = 16


def learning_curves(histories: Mapping[str, Mapping[str, Sequence[float]]], held_out: str) -> Figure:
    """Plots each model's loss and accuracy by epoch; `held_out` names the images behind the `val_` curves."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for index, (name, history) in enumerate(histories.items()):
            epochs = range(1, len(history[metric]) + 1)
            axes.plot(epochs, history[metric], ".--", color=f"C{index}", alpha=0.6, label=f"{name}, training")
            if f"val_{metric}" in history:
                axes.plot(
                    epochs, history[f"val_{metric}"], ".-", color=f"C{index}", label=f"{name}, {held_out}"
                )
        axes.set(xlabel="epoch", ylabel=metric)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def confusion_matrix(counts: np.ndarray, class_names: Sequence[str]) -> Figure:
    """Plots how often each true class (rows) was taken for each class (columns)."""
    side = min(3.5 + 0.4 * len(class_names), 16)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(counts, cmap="Blues", vmin=0)
    names = [_shorten(name) for name in class_names]
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right"} if max(map(len, names)) > 3 else {}
    axes.set_xticks(range(len(names)), names, parse_math=False, **slanted)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="predicted class", ylabel="true class")
    axes.set_title(f"{np.trace(counts):,} of {counts.sum():,} test images right")
    if len(names) <= 30:
        for (row, column), value in np.ndenumerate(counts):
            colour = "white" if value > counts.max() / 2 else "black"
            axes.text(column, row, str(value), ha="center", va="center", color=colour)
    return figure


def samples(
    images: np.ndarray, labels: np.ndarray, probabilities: np.ndarray, class_names: Sequence[str]
) -> Figure:
    """Plots test images with their predictions, ending with a row of mistakes if there are any."""
    predicted = probabilities.argmax(axis=1)
    # Shuffled, as a test set may be sorted by class.
    order = np.random.default_rng(0).permutation(len(labels))
    wrong = order[(predicted != labels)[order]][:_SAMPLE_COLUMNS]
    right = order[(predicted == labels)[order]][: _SAMPLES - len(wrong)]
    shown = [*right, *wrong]

    rows = ceil(len(shown) / _SAMPLE_COLUMNS)
    figure = Figure(figsize=(1.4 * _SAMPLE_COLUMNS, 1.7 * rows + 0.4), layout="constrained")
    figure.suptitle(f"Test images: {len(right)} of the right predictions and {len(wrong)} of the wrong ones")
    for place, index in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, _SAMPLE_COLUMNS, place)
        axes.imshow(images[index], cmap="gray", vmin=0, vmax=1)
        axes.set_axis_off()
        title = f"{_shorten(class_names[predicted[index]])} ({probabilities[index].max():.0%})"
        if index in wrong:
            title += f"\ntruly {_shorten(class_names[labels[index]])}"
        axes.set_title(title, fontsize=9, color="tab:red" if index in wrong else "black", parse_math=False)
    return figure


def save(figure: Figure, path: Path) -> None:
    """Writes the figure as a PNG file, atomically."""
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=120)


def _shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
