"""The quanvolution layers."""

from collections.abc import Sequence
from math import prod
from typing import Any, ClassVar

import cirq
import numpy as np

from .. import circuits
from ..circuits import Amplitude, Ansatz, Encoder, Part, check_choice, check_count
from ..circuits.ansatz import AnsatzFunction, balanced_ansatz
from ..circuits.gates import numbered_symbols
from ..engine import NUMPY, Operations
from ..simulation.readout import ObservablesLike
from ..simulation.states import takes_states
from .bridges import Bridge
from .framework import as_array, register
from .image_layer import ImageLayer
from .patches import cut_patches, pad

AnsatzLike = Ansatz | cirq.AbstractCircuit | AnsatzFunction

ANSATZES = ("balanced", "random")
MAX_FILTERS = 1024
MAX_CHANNELS = 4096
MAX_KERNEL_VALUES = 1024
MAX_ROTATIONS = 20_000
MAX_VALUES_A_CALL = 2**30
_TOO_MANY = (
    f"A quanvolution makes at most {MAX_VALUES_A_CALL:.3g} values in one call. Use smaller batches or images."
)


class Quanv(ImageLayer):
    """Base of `Quanv1D` and `Quanv2D`, which slide circuits along their inputs.

    Each channel's patch is encoded on its own, passes through each filter, and gives Z on every qubit. The
    output channels are ordered by input channel, then filter, then observable.

    Args:
        filters: The number of circuits, each with its own row of weights.
        kernel_size: The patch's size along each axis, or one number for all.
        strides: The step between patches, likewise.
        padding: "valid", "same", or in one dimension "causal". It pads with the low end of `value_range`.
        encoder: A name in `tfq_qnn.circuits.ENCODERS`, or an encoder.
        rotations: The number of weights in each "balanced" or "random" filter.
        ansatz: The filters. "balanced" is a fixed layout without dead weights or constant channels, and the
            default without a `seed`. "random" is the layout that Mattern et al. draw from `seed`, and the
            default with one. Your own is an `Ansatz`, a Cirq circuit, a function `(qubits, parameters)` of
            Cirq gates, or a list with one of these for each filter.
        mix_channels: Whether one circuit reads all channels of a patch. Rotation encoders upload them in
            turn, each followed by the filter with fresh weights. The amplitude encoder joins them, and
            only its last qubits are read, as many as one channel takes.
        channels: The number of input channels, for `mix_channels`. By default, the first input tells.
        observables: A function from the qubits that are read to Pauli strings or sums, or "probabilities"
            for their joint outcomes. By default, Z on each.
        uploads: How often the encoder and the filter are repeated, with fresh weights.
        entangle: False drops the filters' multi-qubit gates, as a control.
        value_range: The inputs' bounds. None takes angles as radians and amplitudes as they are.
        **kwargs: See `QuantumLayer`.
    """

    _settings = (
        *ImageLayer._settings,
        *("filters", "kernel_size", "strides", "padding", "rotations", "ansatz", "mix_channels"),
    )
    _usual_batch = 2048
    _axes: ClassVar[tuple[str, ...]]
    _paddings: ClassVar[tuple[str, ...]] = ("valid", "same")

    def __init__(
        self,
        filters: int = 1,
        kernel_size: int | Sequence[int] = 2,
        strides: int | Sequence[int] = 1,
        padding: str = "valid",
        encoder: str | Encoder = "frqi",
        rotations: int = 4,
        *,
        ansatz: str | AnsatzLike | Sequence[AnsatzLike] | None = None,
        mix_channels: bool = False,
        channels: int | None = None,
        observables: ObservablesLike = None,
        uploads: int = 1,
        entangle: bool = True,
        value_range: Sequence[float] | None = (0, 1),
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, value_range, uploads, entangle, observables, **kwargs)
        self.filters = check_count("filters", filters, high=MAX_FILTERS)
        self.rotations = check_count("rotations", rotations, low=0, high=MAX_ROTATIONS)
        longest = round(MAX_KERNEL_VALUES ** (1 / len(self._axes)))
        self.kernel_size = self._for_each_axis("kernel_size", kernel_size, longest)
        self.strides = self._for_each_axis("strides", strides)
        self.padding = padding.lower() if isinstance(padding, str) else padding
        check_choice("padding", self.padding, self._paddings)
        self.ansatz = ("balanced" if self.seed is None else "random") if ansatz is None else ansatz
        if isinstance(self.ansatz, str):
            check_choice("ansatz", self.ansatz, ANSATZES)
        self.mix_channels = bool(mix_channels)
        self._check_encoder()
        if channels is not None and not mix_channels:
            raise ValueError("`channels` goes with mix_channels=True; otherwise any number of them will do.")
        self._channels: int | None = None
        self._keep("_ansatzes", None)
        if not self._joins_channels:
            self._make_filters(self.kernel_size)
        if channels is not None or not mix_channels:
            self._make_circuits(1 if channels is None else channels)

    @property
    def ansatzes(self) -> list[Ansatz]:
        """Each filter's gates."""
        return list(self._ansatzes or ())

    @property
    def channels(self) -> int | None:
        """The number of channels that are mixed, once it is known."""
        return self._channels if self.mix_channels else None

    def patches(self, images: Any) -> np.ndarray:
        """Returns what the circuits read, in the form that `to_cirq` takes.

        That is `[B, *positions, channels, *kernel_size]`, or with `mix_channels`
        `[B, *positions, *kernel_size, channels]`.
        """
        values = as_array(images)
        self.compute_output_shape(values.shape)
        flat = self._cut(
            NUMPY, self._rules.read(NUMPY, values), self.value_range[0] if self.value_range else 0.0
        )
        patches = flat.reshape(*flat.shape[:-1], *self.kernel_size)
        return np.moveaxis(patches, 1 + len(self._axes), -1) if self.mix_channels else patches

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        if len(input_shape) != len(self._axes) + 2 or input_shape[-1] is None:
            raise ValueError(
                f"{type(self).__name__} takes shape [batch, {', '.join(self._axes)}, channels]; got "
                f"{tuple(input_shape)}. For a single channel, add the last axis with images[..., None]."
            )
        batch, *sides, channels = input_shape
        assert channels is not None
        if self._channels is None:
            self._make_circuits(channels)
        if self.mix_channels and channels != self._channels:
            raise ValueError(f"The layer was made to mix {self._channels} channels; got {channels}.")
        positions = self._positions(sides)
        if any(count is not None and count < 1 for count in positions):
            raise ValueError(
                f"Inputs of size {tuple(sides)} are smaller than kernel_size={self.kernel_size}. "
                "Use a smaller kernel or padding='same'."
            )
        values = prod(n or 1 for n in (batch, *positions)) * self._values_a_position(channels)
        if values > MAX_VALUES_A_CALL:
            raise ValueError(
                f"Inputs of shape {tuple(input_shape)} would make {values:.3g} values. {_TOO_MANY}"
            )
        return tuple(self._output_shape(input_shape))

    def get_config(self) -> dict[str, Any]:
        if self._ansatzes is None and (not isinstance(self.ansatz, str) or callable(self._observables)):
            raise ValueError(
                "The circuit depends on the input's channels: call the layer, or pass `channels`."
            )
        return super().get_config()

    @property
    def _joins_channels(self) -> bool:
        return self.mix_channels and not self.encoder.rotates

    def _for_each_axis(self, name: str, value: Any, high: int | None = None) -> tuple[int, ...]:
        sides = tuple(value) if np.ndim(value) == 1 else (value,) * len(self._axes)
        if len(sides) != len(self._axes):
            raise ValueError(
                f"`{name}` must be one whole number, or ({', '.join(self._axes)}); got {value!r}."
            )
        return tuple(check_count(name, side, high=high) for side in sides)

    def _check_encoder(self) -> None:
        encoder = self.encoder
        if takes_states(encoder):
            raise ValueError(
                "A quanvolution reads patches of real values; states need a QCNN or CircuitLayer."
            )
        can_mix = isinstance(encoder, Amplitude) or (encoder.rotates and encoder.fixed_structure)
        if self.mix_channels and not can_mix:
            raise ValueError(
                f"{type(encoder).__name__} holds a single channel. For mix_channels=True, use the encoder "
                "'angle', 'dense_angle', 'threshold' or 'amplitude'."
            )

    def _make_filters(self, shape: tuple[int, ...]) -> None:
        """Makes the ansatzes and the readout, given the shape of what the encoder reads."""
        qubits = circuits.line(self.encoder.num_qubits(shape))
        check_count("filters * qubits", self.filters * len(qubits), high=MAX_CHANNELS)
        self._check_rotations(1)
        # Joined channels take more qubits, but give no more outputs than a single one.
        unread = len(qubits) - self.encoder.num_qubits(self.kernel_size)
        self._readout = self._make_readout(qubits[unread:], qubits)
        self._keep("_ansatzes", self._make_ansatzes(shape, len(qubits), unread))

    def _make_circuits(self, channels: int) -> None:
        """Makes the circuits and their weights, given how many channels each circuit reads."""
        channels = check_count("channels", channels, high=MAX_CHANNELS)
        shape, turns = self.kernel_size, channels
        if self._joins_channels:
            shape, turns = (channels * prod(shape),), 1
            self._make_filters(shape)
        self._check_rotations(turns)
        qubits = tuple(circuits.line(self.encoder.num_qubits(shape)))
        repeats, count = self.uploads * turns, self.ansatzes[0].num_parameters
        symbols = numbered_symbols("w", self.filters * repeats * count, digits=8)
        rows = np.array(symbols, object).reshape(self.filters, repeats, count)
        parts = [
            [[Part("filter", qubits, tuple(each.on(list(repeat))))] for repeat in row]
            for each, row in zip(self.ansatzes, rows, strict=True)
        ]
        spec = self._make_spec(shape, [], parts, self._readout, symbols, turns)
        self._assemble(spec, (self.filters, repeats * count), low=-np.pi)
        self._channels = channels

    def _check_rotations(self, turns: int) -> None:
        name = "filters * uploads * rotations" + " * channels" * (turns > 1)
        check_count(name, self.filters * self.uploads * self.rotations * turns, 0, MAX_ROTATIONS)

    def _make_ansatzes(self, shape: tuple[int, ...], qubits: int, unread: int) -> list[Ansatz]:
        ansatz: Any = self.ansatz
        if isinstance(ansatz, str) and ansatz == "random":
            # Without a seed the layout is fixed, or saved weights would meet another circuit.
            first = self.seed or 0
            later = np.random.SeedSequence(first).generate_state(self.filters - 1).tolist()
            return [circuits.random_ansatz(qubits, self.rotations, seed) for seed in (first, *later)]
        if isinstance(ansatz, str):
            if isinstance(self.encoder, Amplitude) and prod(shape) == 1:
                raise ValueError(
                    "The amplitude encoder normalises a single value away, so every output would be "
                    "constant. Use a larger kernel_size, mix several channels, or use another encoder."
                )
            is_repeated = self.encoder.rotates and (self.uploads > 1 or self.mix_channels)
            return [
                balanced_ansatz(
                    self.encoder, shape, self.rotations, number, is_repeated=is_repeated, unread=unread
                )
                for number in range(self.filters)
            ]
        if not isinstance(ansatz, list | tuple):
            return [circuits.as_ansatz(ansatz, qubits)] * self.filters
        ansatzes = [circuits.as_ansatz(each, qubits) for each in ansatz]
        counts = [each.num_parameters for each in ansatzes]
        if len(counts) != self.filters or len(set(counts)) > 1:
            raise ValueError(
                f"A list must hold {self.filters} ansatzes with equally many parameters; got {counts}."
            )
        return ansatzes

    def _arguments(self) -> dict[str, Any]:
        return {**super()._arguments(), "ansatz": self._ansatzes or self.ansatz, "channels": self.channels}

    def _positions(self, sides: Sequence[Any]) -> list[Any]:
        """The output's size along each axis. Sides may be numbers, tensors or None."""
        cuts = [side - 1 if self.padding == "valid" else 0 for side in self.kernel_size]
        return [
            None if n is None else -((cut - n) // step)
            for n, cut, step in zip(sides, cuts, self.strides, strict=True)
        ]

    def _values_a_position(self, channels: int) -> int:
        return (1 if self.mix_channels else channels) * max(self._spec.outputs, self._spec.features)

    def _output_shape(self, shape: Sequence[Any]) -> list[Any]:
        batch, *sides, channels = shape
        return [batch, *self._positions(sides), (1 if self.mix_channels else channels) * self._spec.outputs]

    def _within_limits(self, ops: Bridge, values: Any) -> Any:
        if None not in tuple(values.shape):
            return values
        *counts, _ = (ops.cast(count, np.float64) for count in self._output_shape(ops.shape(values)))
        return ops.require(
            prod(counts) * self._values_a_position(values.shape[-1]) <= MAX_VALUES_A_CALL, _TOO_MANY, values
        )

    def _cut(self, ops: Operations, values: Any, fill: float) -> Any:
        """Returns `[batch, *positions, channels, pixels]`. A signal is cut as an image of one row."""
        is_signal = len(self._axes) == 1
        kernel, strides = ((1,) * is_signal + each for each in (self.kernel_size, self.strides))
        images = pad(ops, values[:, None] if is_signal else values, self.padding, kernel, strides, fill)
        patches = cut_patches(ops, images, kernel, strides)
        return patches[:, 0] if is_signal else patches

    def _to_samples(self, ops: Operations, values: Any) -> Any:
        return ops.reshape(self._cut(ops, values, 0.0), [-1, self._spec.features])

    def _circuit_rows(self, batch: Any) -> np.ndarray:
        if self.channels is not None:
            if (shape := tuple(np.shape(batch))[1:]) != (wanted := (*self.kernel_size, self.channels)):
                raise ValueError(f"With mix_channels=True a patch has shape {wanted}; got {shape}.")
            batch = np.moveaxis(as_array(batch), -1, 1)
        return super()._circuit_rows(batch)


@register
class Quanv1D(Quanv):
    """Slides circuits along signals, `[B, length, channels]`. It takes the arguments of `Quanv`.

    Example:
        >>> layer = Quanv1D(filters=2, kernel_size=4, encoder="angle")
        >>> tuple(layer(np.zeros((5, 10, 1))).shape)
        (5, 7, 8)
    """

    _axes = ("length",)
    _paddings = ("valid", "same", "causal")


@register
class Quanv2D(Quanv):
    """Slides circuits over images, `[B, height, width, channels]`. It takes the arguments of `Quanv`.

    Example:
        >>> layer = Quanv2D(filters=2, encoder="angle", mix_channels=True)
        >>> tuple(layer(np.zeros((5, 6, 6, 3))).shape)
        (5, 5, 5, 8)
    """

    _axes = ("height", "width")
