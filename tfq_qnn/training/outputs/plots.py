"""The pictures of a training run: learning curves, confusion matrix and sample predictions."""

from collections.abc import Mapping, Sequence
from math import ceil, isqrt
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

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


def pick_samples(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Returns the test images to show, which end with a row of mistakes if there are any."""
    # Shuffled, as a test set may be sorted by class.
    order = np.random.default_rng(0).permutation(len(labels))
    is_right = (probabilities.argmax(axis=1) == labels)[order]
    wrong = order[~is_right][:_SAMPLE_COLUMNS]
    return np.concatenate([order[is_right][: _SAMPLES - len(wrong)], wrong])


def samples(
    title: str, images: np.ndarray, labels: np.ndarray, probabilities: np.ndarray, class_names: Sequence[str]
) -> Figure:
    """Plots images with their predictions. A row of values is shown in reading order."""
    predicted, rows = probabilities.argmax(axis=1), ceil(len(labels) / _SAMPLE_COLUMNS)
    figure = Figure(figsize=(1.4 * _SAMPLE_COLUMNS, 1.8 * rows + 0.4))
    # Fixed margins, because solving a layout for so many panels takes a second.
    figure.subplots_adjust(0.01, 0.02, 0.99, 1 - 0.75 / figure.get_figheight(), wspace=0.08, hspace=0.36)
    right = np.sum(predicted == labels)
    figure.suptitle(f"{title}: {right} of the right predictions and {len(labels) - right} of the wrong ones")
    for index, image in enumerate(images):
        axes = figure.add_subplot(rows, _SAMPLE_COLUMNS, index + 1)
        axes.imshow(_as_picture(image), cmap="gray", vmin=0, vmax=1, interpolation="none")
        axes.set_axis_off()
        caption, colour = (
            f"{_shorten(class_names[predicted[index]])} ({probabilities[index].max():.0%})",
            "black",
        )
        if predicted[index] != labels[index]:
            caption, colour = f"{caption}\ntruly {_shorten(class_names[labels[index]])}", "tab:red"
        axes.set_title(caption, fontsize=9, color=colour, parse_math=False)
    return figure


def _as_picture(sample: np.ndarray) -> np.ndarray:
    if sample.ndim == 3:
        return np.clip(sample, 0, 1)
    width = isqrt(len(sample) - 1) + 1
    return np.pad(sample, (0, -len(sample) % width), constant_values=np.nan).reshape(-1, width)


def _shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
