"""Draws models' outputs over the plane of h1 and h2, under the published boundaries."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tfq_qnn.data.phases import CLUSTER_H1, CLUSTER_LOWER_H2, CLUSTER_UPPER_H2

_BOUNDARY_COLOUR = "#d55e00"
_COLUMNS = 4
# Where each phase's name stands.
_NAMES = {"paramagnet": (0.95, 0.95), "SPT": (0.5, -0.4), "antiferromagnet": (0.55, -1.43)}


def phase_diagrams(diagrams: Mapping[str, np.ndarray], h1: Sequence[float], h2: Sequence[float]) -> Figure:
    """Plots a panel for each title's outputs, `[h1, h2]`, on one scale from 0 to 1."""
    columns = min(len(diagrams), _COLUMNS)
    rows = -(-len(diagrams) // columns)
    figure = Figure(figsize=(2.3 * columns + 1, 2.45 * rows + 0.35), layout="constrained")
    for index, (title, outputs) in enumerate(diagrams.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        cells = axes.pcolormesh(h1, h2, np.transpose(outputs), cmap="Blues", vmin=0, vmax=1, rasterized=True)
        for boundary in CLUSTER_LOWER_H2, CLUSTER_UPPER_H2:
            (line,) = axes.plot(CLUSTER_H1, boundary, "o-", color=_BOUNDARY_COLOUR, lw=1.3, markersize=3)
        axes.set_title(title, fontsize=9, parse_math=False)
        axes.set(xlabel="$h_1$", xticks=[0.5, 1, 1.5], yticks=[-1, 0, 1])
        axes.tick_params(labelsize=8, labelleft=index % columns == 0)
        if index % columns == 0:
            axes.set_ylabel("$h_2$", rotation=0)
    _name_phases(figure.axes[0])
    bar = figure.colorbar(cells, ax=figure.axes, ticks=[0, 0.5, 1], aspect=18 * rows, pad=0.02)
    bar.set_label("output", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    figure.legend(
        [line], ["published phase boundaries"], loc="outside lower center", frameon=False, fontsize=9
    )
    return figure


def _name_phases(axes: Axes) -> None:
    box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    for name, place in _NAMES.items():
        axes.text(*place, name, ha="center", va="center", fontsize=8, color="#0f172a", bbox=box)
