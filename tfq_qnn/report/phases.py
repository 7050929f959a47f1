"""The figure of a classifier's answers on ground states, against the couplings of their Hamiltonians."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def can_plot(couplings: np.ndarray) -> bool:
    """Whether each state has one or two couplings, as real numbers."""
    return couplings.dtype.kind in "iuf" and couplings[0].size in (1, 2)


def predicted_phases(
    couplings: np.ndarray, labels: np.ndarray, probabilities: np.ndarray, class_names: Sequence[str]
) -> Figure:
    """Plots each class's probability against one coupling, or the likeliest class in the plane of two."""
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    points, predicted = couplings.reshape(len(couplings), -1), probabilities.argmax(axis=1)
    if points.shape[1] == 1:
        order = np.argsort(points[:, 0])
        handles = axes.plot(points[order, 0], probabilities[order], ".-")
        points = np.column_stack([points, probabilities.max(axis=1)])
        axes.set(xlabel="coupling", ylabel="probability")
    else:
        handles = [axes.plot(*points[predicted == label].T, "o")[0] for label in range(len(class_names))]
        axes.set(xlabel="first coupling", ylabel="second coupling")
    wrong = axes.plot(*points[predicted != labels].T, "kx", markersize=9)
    axes.set_title("Predictions for the test states")
    _add_legend(axes, [*handles, *wrong], [*class_names, "wrong"])
    return figure


def _add_legend(axes: Axes, handles: Sequence, names: Sequence[str]) -> None:
    for text in axes.legend(handles, names, loc="center left", bbox_to_anchor=(1, 0.5)).get_texts():
        text.set(parse_math=False)
