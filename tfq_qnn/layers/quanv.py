"""The quanvolution layer."""

from collections.abc import Sequence
from math import prod
from typing import Any

import cirq
import numpy as np
import tensorflow as tf

from .. import circuits
from ..circuits import Ansatz, Encoder, Part, check_choice, check_count
from ..circuits.ansatz import AnsatzFunction
from ..circuits.gates import numbered_symbols
from ..engine import sizes
from .base import register
from .image_layer import ImageLayer
from .inputs import assertions
from .patches import cut_patches, pad_same

AnsatzLike = Ansatz | cirq.AbstractCircuit | AnsatzFunction

MAX_FILTERS = 1024
MAX_CHANNELS = 4096
MAX_KERNEL_SIDE = 32
MAX_ROTATIONS = 20_000
MAX_VALUES_A_CALL = 2**30
_TOO_MANY = (
    f"Quanv2D makes at most {MAX_VALUES_A_CALL:.3g} values in one call. Use smaller batches or images."
)


@register
class Quanv2D(ImageLayer):
    """Slides circuits over images: `[B, H, W, colours]` to `[B, H', W', colours * filters * qubits]`.

    Each colour's patch is encoded on its own, passes through each filter, and gives Z on every qubit.

    Args:
        filters: The number of circuits, each with its own row of weights.
        kernel_size: The patch's height and width, or one number for both.
        strides: The step between patches, likewise.
        padding: "valid", or "same", which pads with the low end of `value_range`.
        encoder: A name in `tfq_qnn.circuits.ENCODERS`, or an encoder.
        rotations: The number of weights in each random filter.
        ansatz: Replaces the random filters: an `Ansatz`, a Cirq circuit, a function `(qubits, parameters)`
            of Cirq gates, or a list with one of these for each filter.
        uploads: How often the encoder and the filter are repeated, with fresh weights.
        entangle: False drops the filters' multi-qubit gates, as a control.
        value_range: The inputs' bounds. None takes angles as radians and amplitudes as they are.
        **kwargs: See `QuantumLayer`.
    """

    def __init__(
        self,
        filters: int = 1,
        kernel_size: int | Sequence[int] = 2,
        strides: int | Sequence[int] = 1,
        padding: str = "valid",
        encoder: str | Encoder = "frqi",
        rotations: int = 4,
        *,
        ansatz: AnsatzLike | Sequence[AnsatzLike] | None = None,
        uploads: int = 1,
        entangle: bool = True,
        value_range: Sequence[float] | None = (0, 1),
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, value_range, uploads, entangle, **kwargs)
        self.filters = check_count("filters", filters, high=MAX_FILTERS)
        self.rotations = check_count("rotations", rotations, low=0, high=MAX_ROTATIONS)
        self.kernel_size, self.strides = (
            _pair("kernel_size", kernel_size, MAX_KERNEL_SIDE),
            _pair("strides", strides),
        )
        self.padding = padding.lower() if isinstance(padding, str) else padding
        check_choice("padding", self.padding, ("valid", "same"))
        shape = tuple(self.kernel_size)
        qubits = circuits.line(self.encoder.num_qubits(shape))
        check_count("filters * qubits", self.filters * len(qubits), high=MAX_CHANNELS)
        check_count(
            "filters * uploads * rotations", self.filters * self.uploads * rotations, 0, MAX_ROTATIONS
        )
        self.ansatzes = self._make_ansatzes(ansatz, len(qubits))
        count = self.ansatzes[0].num_parameters
        symbols = numbered_symbols("w", self.filters * self.uploads * count, digits=8)
        rows = np.array(symbols, object).reshape(self.filters, self.uploads, count)
        parts = [
            [[Part("filter", tuple(qubits), tuple(each.on(list(upload))))] for upload in row]
            for each, row in zip(self.ansatzes, rows, strict=True)
        ]
        angles = np.random.default_rng(self.seed).uniform(-np.pi, np.pi, (self.filters, self.uploads * count))
        self._assemble(self._make_spec(shape, [], parts, qubits, symbols), angles)

    def patches(self, images: Any) -> np.ndarray:
        """Returns the patches that the circuits read, as `[B, H', W', colours, rows, columns]`."""
        values = self._checked(images, self.compute_output_shape)
        flat = self._to_samples(values, self.value_range[0] if self.value_range else 0.0).numpy()
        return flat.reshape(*flat.shape[:-1], *self.kernel_size)

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        if len(input_shape) != 4 or input_shape[3] is None:
            raise ValueError(
                f"Quanv2D takes images of shape [batch, height, width, colours]; got {tuple(input_shape)}. "
                "For grey images, add the last axis with images[..., None]."
            )
        batch, *sides, colours = input_shape
        positions = self._positions(sides)
        if any(count is not None and count < 1 for count in positions):
            raise ValueError(
                f"Images of size {tuple(sides)} are smaller than kernel_size={tuple(self.kernel_size)}. "
                "Use a smaller kernel or padding='same'."
            )
        values = prod(n or 1 for n in (batch, *positions, colours)) * self._values_a_patch
        if values > MAX_VALUES_A_CALL:
            raise ValueError(
                f"Inputs of shape {tuple(input_shape)} would make {values:.3g} values. {_TOO_MANY}"
            )
        return batch, *positions, colours * self._channels  # type: ignore[operator]

    def _positions(self, sides: Sequence[Any]) -> list[Any]:
        """The output's height and width. Sides may be numbers, tensors or None."""
        cuts = [side - 1 if self.padding == "valid" else 0 for side in self.kernel_size]
        return [
            None if n is None else -((cut - n) // step)
            for n, cut, step in zip(sides, cuts, self.strides, strict=True)
        ]

    @property
    def _channels(self) -> int:
        """The outputs for each colour."""
        return self.filters * len(self._spec.observables)

    @property
    def _values_a_patch(self) -> int:
        return max(self._channels, self._spec.features)

    def _size_checks(self, values: tf.Tensor) -> list[Any]:
        if values.shape.is_fully_defined():
            return []
        batch, *sides, colours = tf.unstack(tf.shape(values, tf.int64))
        count = prod([batch, *self._positions(sides), colours]) * self._values_a_patch
        return assertions(count <= MAX_VALUES_A_CALL, _TOO_MANY)

    def _make_ansatzes(self, ansatz: Any, qubits: int) -> list[Ansatz]:
        if ansatz is None:
            later = np.random.SeedSequence(self.seed).generate_state(self.filters - 1).tolist()
            return [circuits.random_ansatz(qubits, self.rotations, seed) for seed in (self.seed, *later)]
        if not isinstance(ansatz, list | tuple):
            return [circuits.as_ansatz(ansatz, qubits)] * self.filters
        ansatzes = [circuits.as_ansatz(each, qubits) for each in ansatz]
        counts = [each.num_parameters for each in ansatzes]
        if len(counts) != self.filters or len(set(counts)) > 1:
            raise ValueError(
                f"A list must hold {self.filters} ansatzes with equally many parameters; got {counts}."
            )
        return ansatzes

    def _to_samples(self, values: tf.Tensor, fill: float = 0.0) -> tf.Tensor:
        padded = pad_same(values, self.kernel_size, self.strides, fill) if self.padding == "same" else values
        return cut_patches(padded, self.kernel_size, self.strides)

    def _to_output(self, outputs: tf.Tensor, samples: tf.Tensor) -> tf.Tensor:
        *sides, colours, _ = sizes(samples)
        return tf.reshape(outputs, [*sides, colours * self._channels])

    def _circuit_config(self) -> dict[str, Any]:
        return {
            **super()._circuit_config(),
            "filters": self.filters,
            "kernel_size": list(self.kernel_size),
            "strides": list(self.strides),
            "padding": self.padding,
            "rotations": self.rotations,
            "ansatz": [ansatz.to_config() for ansatz in self.ansatzes],
        }

    @classmethod
    def _arguments(cls, config: dict[str, Any]) -> dict[str, Any]:
        return {
            **super()._arguments(config),
            "ansatz": [Ansatz.from_config(each) for each in config["ansatz"]],
        }


def _pair(name: str, value: Any, high: int | None = None) -> tuple[int, ...]:
    sides = tuple(value) if np.ndim(value) == 1 else (value, value)
    if len(sides) != 2:
        raise ValueError(f"`{name}` must be one whole number or two; got {value!r}.")
    return tuple(check_count(name, side, high=high) for side in sides)
