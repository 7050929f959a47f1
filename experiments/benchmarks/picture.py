"""Draws our times beside the peers'."""

import numpy as np
from matplotlib.figure import Figure

_CASES = (
    *("ring-4", "ring-8", "ring-16", "layered-4x6", "layered-8x10", "layered-12x10"),
    *("random-20", "filter-3x3", "frqi-2x2"),
)
_BARS = {
    "tfq_qnn, Simulator": (["simulator"], "#08519c"),
    "tfq_qnn, Keras layer": (["tensorflow"], "#6baed6"),
    "TensorCircuit": (["tensorcircuit", "tensorcircuit-tensorflow"], "#e6ab02"),
    "PennyLane": (["lightning", "pennylane-jax", "pennylane-torch"], "#e7298a"),
    "MindQuantum": (["mindquantum"], "#66a61e"),
    "TFQ": (["tfq"], "#777777"),
}


def draw(figures, path):
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes, width = figure.subplots(), 0.84 / len(_BARS)
    for number, (label, (tools, colour)) in enumerate(_BARS.items()):
        times = [1e3 * (figures.best(tools, case).value or np.nan) for case in _CASES]
        places = np.arange(len(_CASES)) + width * (number - (len(_BARS) - 1) / 2)
        axes.bar(places, times, width, label=label, color=colour, zorder=2)
    axes.set(yscale="log", ylim=(0.03, None), xlim=(-0.6, len(_CASES) - 0.4), ylabel="ms (lower is better)")
    axes.set_title("Values and gradients for one batch, each tool in its best form")
    axes.set_xticks(range(len(_CASES)), [case.replace("-", "\n", 1) for case in _CASES])
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="y", color="#dddddd")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(_BARS), frameon=False)
    figure.savefig(path, dpi=100)
