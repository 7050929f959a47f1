"""What the layers with a choice of encoder share."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import cirq
import sympy

from .. import circuits
from ..circuits import FRQI, NEQR, Angle, DenseAngle, Encoder, Part, Threshold, check_count
from ..simulation.inputs import as_value_range
from ..simulation.readout import Measurement, ObservablesLike, as_readout, measured_qubits
from ..simulation.spec import ENCODER, CircuitSpec, bind
from ..simulation.states import State, takes_states
from .base import QuantumLayer
from .config import write_config

MAX_UPLOADS = 64


class ImageLayer(QuantumLayer):
    """A quantum layer whose data enter through an encoder."""

    _settings = (*QuantumLayer._settings, "encoder", "value_range", "uploads", "entangle")

    encoder: Encoder

    def __init__(
        self,
        encoder: str | Encoder,
        value_range: Sequence[float] | None,
        uploads: int,
        entangle: bool,
        observables: ObservablesLike,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoder = State() if encoder == "state" else circuits.as_encoder(encoder)
        # What runs and is saved, whatever becomes of the caller's object.
        self._encoder = deepcopy(self.encoder)
        self.uploads, self.entangle = check_count("uploads", uploads, high=MAX_UPLOADS), bool(entangle)
        self.value_range = None if takes_states(self.encoder) else as_value_range(value_range)
        self._keep("_observables", observables)
        name = type(self.encoder).__name__
        if self.value_range is None and isinstance(self.encoder, FRQI | NEQR | Threshold):
            raise ValueError(f"{name} needs a `value_range`, such as (0, 1) or (0, 255).")
        if self.uploads > 1 and not self.encoder.rotates:
            raise ValueError(
                f"{name} prepares its state from all zeros, so `uploads` must be 1; got {uploads}."
            )
        write_config({"encoder": self.encoder})  # Fail now and not after training.

    def _make_readout(self, read: Sequence[cirq.Qid], qubits: Sequence[cirq.Qid]) -> Measurement:
        """Applies the argument `observables` to the qubits `read`, and keeps the result for saving."""
        readout = as_readout(self._observables, read)
        if strays := measured_qubits(readout).difference(qubits):
            raise ValueError(
                f"The observables must act on `line({len(qubits)})`; got {min(strays)!r}. "
                "Pass a function of the qubits, such as `lambda qubits: [cirq.X(qubits[0])]`."
            )
        if not isinstance(self._observables, str | None):
            self._keep("_observables", readout.observables)
        return readout

    def _make_spec(
        self,
        shape: tuple[int, ...],
        opening: Sequence[Part],
        filters: Sequence[Sequence[Sequence[Part]]],
        readout: Measurement,
        weights: Sequence[sympy.Symbol],
        channels: int = 1,
    ) -> CircuitSpec:
        """Builds, for each filter, `opening` and then the encoder before each of the filter's segments.

        The encoder takes the `channels` of a sample in turn.
        """
        encoder = self._encoder
        if isinstance(encoder, Angle) and encoder.axis == "z" and not opening:
            raise ValueError(
                "RZ leaves |0> as it is, so Angle(axis='z') needs a QCNN with a cluster state. "
                "Use axis='x' or 'y'."
            )
        qubits = circuits.line(encoder.num_qubits(shape))
        encodings, inputs = _encodings(encoder, shape, qubits, channels)

        def kept(parts: Sequence[Part]) -> list[Part]:
            if self.entangle:
                return list(parts)
            return [
                part._replace(operations=tuple(circuits.without_entanglement(part.operations)))
                for part in parts
            ]

        parts = [
            kept(opening)
            + [
                part
                for turn, each in enumerate(segments)
                for part in (encodings[turn % channels], *kept(each))
            ]
            for segments in filters
        ]
        takes_radians = self.value_range is None and isinstance(encoder, Angle | DenseAngle)
        return CircuitSpec(parts, qubits, readout, inputs, weights, shape, encoder, channels, takes_radians)

    def _arguments(self) -> dict[str, Any]:
        return {**super()._arguments(), "encoder": self._encoder, "observables": self._observables}


def _encodings(
    encoder: Encoder, shape: tuple[int, ...], qubits: Sequence[cirq.Qid], channels: int
) -> tuple[list[Part], list[sympy.Symbol]]:
    """Returns the encoder's gates for each channel, and all their symbols."""
    given, named = encoder.template(shape)
    template, symbols = circuits.flat_circuit(given), [sympy.Symbol(symbol.name) for symbol in named]
    if strays := template.all_qubits().difference(qubits):
        raise ValueError(f"The encoder's template must act on `line({len(qubits)})`; got {min(strays)!r}.")
    part = Part(ENCODER, tuple(qubits), tuple(template.all_operations()))
    if channels == 1:
        return [part], symbols
    renamings = [{s: sympy.Symbol(f"{s.name}_c{channel}") for s in symbols} for channel in range(channels)]
    return [bind([part], each)[0] for each in renamings], [s for each in renamings for s in each.values()]
