"""The quantum convolutional neural network."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cirq
import numpy as np

from .. import circuits
from ..circuits import Encoder, Layout, Part
from ..circuits.blocks import BlockLike
from ..simulation.readout import Expectations, ObservablesLike
from ..simulation.spec import CLUSTER
from .framework import register
from .image_layer import ImageLayer
from .initializers import averaging


@register
class QCNN(ImageLayer):
    """Encodes a whole sample, then convolves and pools its qubits: `[B, ...]` to `[B, outputs]`.

    The defaults are Upadhyay's circuit: 16 values, 84 weights, one Z expectation in [-1, 1].

    Args:
        qubits: The width: by default 16, or that of a `Layout`. With the encoder, it sets `input_size`.
        layout: "ring", "tree", "hur", "cong", "cong_exact" or a `Layout`; see `tfq_qnn.circuits.qcnn_layout`
            for this and the next options.
        encoder: A name in `tfq_qnn.circuits.ENCODERS`, an encoder, or "state" for samples that are state
            vectors of 2^qubits real or complex amplitudes.
        cluster: Whether a cluster state precedes the encoder. By default, it does for rotation encoders.
        readouts: The number of qubits that are read. Pooling stops at the last stage with that many or more.
        conv: The convolution block: a name, a `Block`, a Cirq or Qiskit circuit, or a function
            `(a, b, parameters)` of Cirq operations.
        pool: The pooling block, likewise, on `(source, sink)`.
        shared: Whether the blocks of a layer share their weights.
        depth: Conv layers in each stage.
        uploads: How often the data are encoded, with conv layers between.
        grid: The image's (rows, columns), for a tree that pools along both.
        entangle: False drops the multi-qubit gates outside the encoder, as a control.
        observables: A function from the qubits that are read to Pauli strings or sums, or "probabilities"
            for their joint outcomes. By default, the layout's own readout.
        value_range: The inputs' bounds. None takes angles as radians and amplitudes as they are.
        **kwargs: See `QuantumLayer`.

    Example:
        >>> layer = QCNN(qubits=4, readouts=2, observables="probabilities")
        >>> tuple(layer(np.zeros((5, 4))).shape)
        (5, 4)
    """

    _settings = (
        *ImageLayer._settings,
        *("qubits", "layout", "cluster", "readouts", "conv", "pool", "shared", "depth", "grid"),
    )

    def __init__(
        self,
        qubits: int | None = None,
        layout: str | Layout = "ring",
        encoder: str | Encoder = "angle",
        cluster: bool | None = None,
        readouts: int = 1,
        *,
        conv: BlockLike = "tfq",
        pool: BlockLike = "tfq",
        shared: bool = True,
        depth: int = 1,
        uploads: int = 1,
        grid: Sequence[int] | None = None,
        entangle: bool = True,
        observables: ObservablesLike = None,
        value_range: Sequence[float] | None = (0, 1),
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, value_range, uploads, entangle, observables, **kwargs)
        if qubits is None:
            qubits = layout.qubits if isinstance(layout, Layout) else 16
        name = type(self.encoder).__name__
        self.cluster = self.encoder.rotates if cluster is None else bool(cluster)
        if not self.encoder.rotates and (self.cluster or grid is not None):
            raise ValueError(
                f"{name} prepares its state from all zeros, so it takes neither `cluster` nor `grid`."
            )
        self.conv, self.pool = circuits.as_block(conv, "conv"), circuits.as_block(pool, "pool")
        options = {
            "readouts": readouts,
            "shared": bool(shared),
            "depth": depth,
            "uploads": uploads,
            "grid": grid,
        }
        stages = circuits.qcnn_layout(qubits, layout, conv=self.conv, pool=self.pool, **options)  # type: ignore[arg-type]
        self.qubits, self.layout, self.readouts = int(qubits), layout, int(readouts)
        self.shared, self.depth = bool(shared), int(depth)
        self.grid = None if grid is None else tuple(int(side) for side in grid)
        shape = tuple(self.encoder.input_shape(self.qubits))
        self._order = None
        if grid is not None:
            self._order = np.arange(np.prod(shape)).reshape(qubits, -1)[stages.pixel_order].ravel()
        line = circuits.line(self.qubits)
        opening = [Part(CLUSTER, tuple(line), tuple(cirq.flatten_to_ops(circuits.cluster_state(line))))]
        is_own = observables is None
        readout = (
            Expectations(stages.observables) if is_own else self._make_readout(stages.readout_qubits, line)
        )
        spec = self._make_spec(shape, opening * self.cluster, [stages.segments], readout, stages.symbols)
        tree = partial(averaging, stages, self.conv, self.pool, self.cluster) if layout == "tree" else None
        self._assemble(spec, (len(stages.symbols),), tree=tree)

    @property
    def input_size(self) -> int:
        """The number of values in a sample."""
        return self._spec.features // (2 if self._spec.state_is_given else 1)

    def get_config(self) -> dict[str, Any]:
        layout = self.layout.to_config() if isinstance(self.layout, Layout) else self.layout
        return {**super().get_config(), "layout": layout}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        layout = (
            config["layout"] if isinstance(config["layout"], str) else Layout.from_config(config["layout"])
        )
        return super().from_config({**config, "layout": layout})

    def _pixel_order(self) -> np.ndarray | None:
        return self._order
