"""Follows the measures as a circuit grows in width or depth."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..layers import QuantumLayer
from .gradients import gradient_variance
from .sampling import Statistic
from .states import entangling_capability, expressibility

Measure = Callable[..., Statistic]


@dataclass(frozen=True)
class Trend:
    """What `trend` returns.

    Attributes:
        label: What the sizes are.
        sizes: Such as widths or depths.
        results: For the name of each measure's function, its result at each size.

    Example:
        >>> results = {"gradient_variance": [Statistic(0.4, 0.02), Statistic(0.1, 0.01)]}
        >>> figure = Trend("qubits", [2, 4], results).plot()
    """

    label: str
    sizes: list[int]
    results: dict[str, list[Statistic]]

    def plot(self) -> Figure:
        """Returns a Matplotlib figure with a panel for each measure. The bars are one standard error."""
        figure = Figure(figsize=(3.4 * len(self.results), 3), layout="constrained")
        panels = figure.subplots(1, len(self.results), squeeze=False)[0]
        for axes, (name, results) in zip(panels, self.results.items(), strict=True):
            values, errors = np.array(results).T
            axes.errorbar(self.sizes, values, errors, marker="o", markersize=4, capsize=3)
            # On a barren plateau, the variance then falls along a straight line.
            if name == gradient_variance.__name__ and values.min() > 0:
                axes.set_yscale("log")
            axes.set(title=name.replace("_", " "), xlabel=self.label)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.3)
        return figure


def trend(
    make_layer: Callable[[int], QuantumLayer],
    sizes: Iterable[int],
    label: str = "qubits",
    measures: Sequence[Measure] = (expressibility, entangling_capability, gradient_variance),
    **options: Any,
) -> Trend:
    """Measures the layer that `make_layer` returns for each size.

    Args:
        make_layer: Takes a size, such as a width or a depth.
        sizes: Those to try.
        label: What they are, for the plot.
        measures: Some of this package's three functions.
        **options: Go to every measure, such as `draws`, `between` and `seed`.

    Example:
        >>> from tfq_qnn import QCNN
        >>> figure = trend(lambda depth: QCNN(2, depth=depth), [1, 2], "depth", draws=100).plot()
    """
    sizes = list(sizes)
    if not sizes or not measures:
        raise ValueError("A trend needs at least one size and one measure.")
    layers = [make_layer(size) for size in sizes]
    results = {measure.__name__: [measure(layer, **options) for layer in layers] for measure in measures}
    return Trend(label, sizes, results)
