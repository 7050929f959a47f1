"""The quantum convolutional neural network."""

from collections.abc import Sequence
from typing import Any

import cirq
import numpy as np
import tensorflow as tf

from .. import circuits
from ..circuits import Amplitude, Block, Encoder, Part
from ..circuits.blocks import BlockFunction
from .base import register
from .image_layer import ImageLayer
from .initializers import first_weights
from .spec import CLUSTER


@register
class QCNN(ImageLayer):
    """Encodes a whole sample, then convolves and pools its qubits: `[B, ...]` to `[B, readouts]`.

    The defaults are Upadhyay's circuit: 16 values, 84 weights, one Z expectation in [-1, 1].

    Args:
        qubits: The width. With the encoder, it sets `input_size`.
        layout: "ring" or "tree"; see `tfq_qnn.circuits.qcnn_layout` for this and the next options.
        encoder: A name in `tfq_qnn.circuits.ENCODERS`, or an encoder.
        cluster: Whether a cluster state precedes the encoder. By default, it does for rotation encoders.
        readouts: The number of outputs. Pooling stops at the last stage with at least this many qubits.
        conv: The convolution block: a name, a `Block`, or a function `(a, b, parameters)` of Cirq gates.
        pool: The pooling block, likewise, on `(source, sink)`.
        shared: Whether the blocks of a layer share their weights.
        depth: Conv layers in each stage.
        uploads: How often the data are encoded, with conv layers between.
        grid: The image's (rows, columns), for a tree that pools along both.
        entangle: False drops the multi-qubit gates outside the encoder, as a control.
        initializer: "uniform", "identity" (small angles), "averaging" (trees), or "auto": averaging for a
            tree and uniform for a ring.
        value_range: The inputs' bounds. None takes angles as radians and amplitudes as they are.
        **kwargs: See `QuantumLayer`.
    """

    def __init__(
        self,
        qubits: int = 16,
        layout: str = "ring",
        encoder: str | Encoder = "angle",
        cluster: bool | None = None,
        readouts: int = 1,
        *,
        conv: str | BlockFunction | Block = "tfq",
        pool: str | BlockFunction | Block = "tfq",
        shared: bool = True,
        depth: int = 1,
        uploads: int = 1,
        grid: Sequence[int] | None = None,
        entangle: bool = True,
        initializer: str = "auto",
        value_range: Sequence[float] | None = (0, 1),
        **kwargs: Any,
    ) -> None:
        takes_states = isinstance(encoder, Amplitude) and encoder.complex_input
        super().__init__(encoder, None if takes_states else value_range, uploads, entangle, **kwargs)
        self._takes_states = takes_states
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
        self.shared, self.depth, self.initializer = bool(shared), int(depth), initializer
        self.grid = None if grid is None else [int(side) for side in grid]
        shape = tuple(self.encoder.input_shape(self.qubits))
        self.input_size = int(np.prod(shape))
        self._pixel_order = (
            None if grid is None else np.arange(self.input_size).reshape(qubits, -1)[stages.pixel_order]
        )
        line = circuits.line(self.qubits)
        opening = [Part(CLUSTER, tuple(line), tuple(cirq.flatten_to_ops(circuits.cluster_state(line))))]
        spec = self._make_spec(
            shape, opening * self.cluster, [stages.segments], stages.readout_qubits, stages.symbols
        )
        rng = np.random.default_rng(self.seed)
        self._assemble(
            spec, first_weights(initializer, layout, stages, self.conv, self.pool, self.cluster, rng)
        )

    def _input_sizes(self) -> tuple[int, ...]:
        return (self.input_size, self.input_size // 2) if self._takes_states else (self.input_size,)

    def _as_floats(self, inputs: Any) -> tf.Tensor:
        values = tf.convert_to_tensor(inputs)
        if self._takes_states and values.shape[1:].num_elements() == self.input_size // 2:
            values = tf.stack([tf.math.real(values), tf.math.imag(values)], 1)
        return super()._as_floats(values)

    def _flatten(self, values: tf.Tensor) -> tf.Tensor:
        flat = super()._flatten(values)
        return flat if self._pixel_order is None else tf.gather(flat, self._pixel_order.ravel(), axis=1)

    def _circuit_config(self) -> dict[str, Any]:
        names = "qubits", "layout", "cluster", "readouts", "shared", "depth", "initializer"
        return {
            **super()._circuit_config(),
            **{name: getattr(self, name) for name in names},
            "grid": self.grid and list(self.grid),
            "conv": self.conv.to_config(),
            "pool": self.pool.to_config(),
        }

    @classmethod
    def _arguments(cls, config: dict[str, Any]) -> dict[str, Any]:
        return {
            **super()._arguments(config),
            **{key: Block.from_config(config[key]) for key in ("conv", "pool")},
        }
