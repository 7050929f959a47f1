"""The pictures of a training run: learning curves, confusion matrix and sample predictions."""

from collections.abc import Mapping, Sequence
from math import ceil, isqrt
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tfq_qnn.report.plots import colour, score_to_plot

_SAMPLES = 24
_SAMPLE_COLUMNS = 8
_LONGEST_NAME = 16
# In inches. A cell holds a picture under its caption.
_CELL, _PICTURE_SIDE, _TITLE_HEIGHT = (1.4, 1.8), 1.3, 0.4


def learning_curves(histories: Mapping[str, Mapping[str, Sequence[float]]], held_out: str) -> Figure:
    """Plots each model's loss and score by epoch; `held_out` names the images behind the `val_` curves."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("loss", score_to_plot(histories.values())), strict=True):
        for index, (name, history) in enumerate(histories.items()):
            epochs = range(1, len(history[metric]) + 1)
            axes.plot(
                epochs, history[metric], ".--", color=colour(index), alpha=0.6, label=f"{name}, training"
            )
            if f"val_{metric}" in history:
                axes.plot(
                    epochs, history[f"val_{metric}"], ".-", color=colour(index), label=f"{name}, {held_out}"
                )
        axes.set(xlabel="epoch", ylabel=metric.replace("_", " "))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def confusion_matrix(counts: np.ndarray, class_names: Sequence[str], noun: str) -> Figure:
    """Plots how often each true class (rows) was taken for each class (columns)."""
    side = min(3.5 + 0.4 * len(class_names), 16)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    # Shares of each class, so that a common class does not outshine a rare one.
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    names = [_shorten(name) for name in class_names]
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right"} if max(map(len, names)) > 3 else {}
    axes.set_xticks(range(len(names)), names, parse_math=False, **slanted)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="predicted class", ylabel="true class")
    axes.set_title(f"{np.trace(counts):,} of {counts.sum():,} test {noun} right")
    if len(names) <= 30:
        for (row, column), value in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(value), ha="center", va="center", color=ink)
    return figure


def pick_samples(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Returns the test images to show, which end with a row of mistakes if there are any."""
    is_right = probabilities.argmax(axis=1) == labels
    right, wrong = (_classes_in_turn(np.flatnonzero(each), labels) for each in (is_right, ~is_right))
    wrong = wrong[:_SAMPLE_COLUMNS]
    return np.concatenate([right[: _SAMPLES - len(wrong)], wrong])


def _classes_in_turn(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Shuffles rows so that each class has its turn, or a rare one would not be shown."""
    rows = np.random.default_rng(0).permutation(rows)
    turns = np.zeros(len(rows))
    for label in np.unique(labels):
        is_own = labels[rows] == label
        turns[is_own] = np.arange(is_own.sum())
    return rows[np.argsort(turns, kind="stable")]


def samples(
    title: str, images: np.ndarray, labels: np.ndarray, probabilities: np.ndarray, class_names: Sequence[str]
) -> Figure:
    """Plots images with their predictions. A row of values is shown in reading order."""
    predicted, rows = probabilities.argmax(axis=1), ceil(len(labels) / _SAMPLE_COLUMNS)
    width, height = _SAMPLE_COLUMNS * _CELL[0], rows * _CELL[1] + _TITLE_HEIGHT
    figure = Figure(figsize=(width, height))
    # One pair of axes, in inches, because one for each image would take several times as long.
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    right = np.sum(predicted == labels)
    figure.suptitle(f"{title}: {right} of the right predictions and {len(labels) - right} of the wrong ones")
    for index, picture in enumerate(map(_as_picture, images)):
        row, column = divmod(index, _SAMPLE_COLUMNS)
        middle, top = (column + 0.5) * _CELL[0], (rows - 1 - row) * _CELL[1] + _CELL[0]
        tall, wide = _PICTURE_SIDE * np.array(picture.shape[:2]) / max(picture.shape[:2])
        extent = middle - wide / 2, middle + wide / 2, top - tall, top
        axes.imshow(picture, cmap="gray", vmin=0, vmax=1, interpolation="none", extent=extent)
        caption = f"{_shorten(class_names[predicted[index]])} ({probabilities[index].max():.0%})"
        ink = "black"
        if predicted[index] != labels[index]:
            caption, ink = f"{caption}\ntruly {_shorten(class_names[labels[index]])}", "tab:red"
        axes.text(middle, top + 0.04, caption, ha="center", va="bottom", size=9, c=ink, parse_math=False)
    axes.set(xlim=(0, width), ylim=(0, height))
    return figure


def _as_picture(sample: np.ndarray) -> np.ndarray:
    if sample.ndim == 3:
        return np.clip(sample, 0, 1)
    width = isqrt(len(sample) - 1) + 1
    return np.pad(sample, (0, -len(sample) % width), constant_values=np.nan).reshape(-1, width)


def _shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
