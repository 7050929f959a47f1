"""What the layers with an encoder share."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cirq
import sympy
import tensorflow as tf

from .. import circuits
from ..circuits import ENCODERS, FRQI, NEQR, Angle, DenseAngle, Encoder, Part, Threshold, check_count
from .base import QuantumLayer
from .inputs import as_value_range
from .spec import ENCODER, CircuitSpec

_BUILT_IN = {kind: name for name, kind in ENCODERS.items()}
MAX_UPLOADS = 64


class ImageLayer(QuantumLayer):
    """A quantum layer whose data enter through an encoder."""

    def __init__(
        self,
        encoder: str | Encoder,
        value_range: Sequence[float] | None,
        uploads: int,
        entangle: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoder = circuits.as_encoder(encoder)
        self.uploads, self.entangle = check_count("uploads", uploads, high=MAX_UPLOADS), bool(entangle)
        # Keras 2 would wrap a plain tuple for tracking.
        object.__setattr__(self, "value_range", as_value_range(value_range))
        name = type(self.encoder).__name__
        if self.value_range is None and isinstance(self.encoder, FRQI | NEQR | Threshold):
            raise ValueError(f"{name} needs a `value_range`, such as (0, 1) or (0, 255).")
        if self.uploads > 1 and not self.encoder.rotates:
            raise ValueError(
                f"{name} prepares its state from all zeros, so `uploads` must be 1; got {uploads}."
            )
        _encoder_config(self.encoder)

    def _make_spec(
        self,
        shape: tuple[int, ...],
        opening: Sequence[Part],
        filters: Sequence[Sequence[Sequence[Part]]],
        readout_qubits: Sequence[cirq.Qid],
        weights: Sequence[sympy.Symbol],
    ) -> CircuitSpec:
        """Builds, for each filter, `opening` and then the encoder before each of the filter's segments."""
        encoder = self.encoder
        qubits = circuits.line(encoder.num_qubits(shape))
        template, inputs = encoder.template(shape)
        if strays := template.all_qubits().difference(qubits):
            raise ValueError(
                f"The encoder's template must act on `line({len(qubits)})`; got {min(strays)!r}."
            )
        encoding = Part(ENCODER, tuple(qubits), tuple(template.all_operations()))

        def kept(parts: Sequence[Part]) -> list[Part]:
            if self.entangle:
                return list(parts)
            return [
                part._replace(operations=tuple(circuits.without_entanglement(part.operations)))
                for part in parts
            ]

        parts = [
            kept(opening) + [part for each in segments for part in (encoding, *kept(each))]
            for segments in filters
        ]
        spec = CircuitSpec(
            parts, qubits, [cirq.Z(q) for q in readout_qubits], inputs, weights, shape, encoder=encoder
        )
        if self.value_range is None and isinstance(encoder, Angle | DenseAngle):
            return spec
        return replace(spec, angles=lambda pixels: encoder.angles(pixels, shape, tf.experimental.numpy))

    def _circuit_config(self) -> dict[str, Any]:
        return {
            "encoder": _encoder_config(self.encoder),
            "value_range": self.value_range and list(self.value_range),
            "uploads": self.uploads,
            "entangle": self.entangle,
        }

    @classmethod
    def _arguments(cls, config: dict[str, Any]) -> dict[str, Any]:
        name, options = config["encoder"]["name"], config["encoder"]["options"]
        kind = ENCODERS.get(name) or tf.keras.utils.get_registered_object(name)
        if not (isinstance(kind, type) and issubclass(kind, Encoder)):
            raise ValueError(
                f"The encoder {name!r} is unknown: import the module that defines it before loading."
            )
        return {**super()._arguments(config), "encoder": kind.from_config(options)}


def _encoder_config(encoder: Encoder) -> dict[str, Any]:
    kind = type(encoder)
    name = _BUILT_IN.get(kind) or tf.keras.utils.get_registered_name(kind)
    if kind not in _BUILT_IN and tf.keras.utils.get_registered_object(name) is not kind:
        raise ValueError(
            f"{kind.__name__} could not be saved: decorate it with "
            "@tf.keras.utils.register_keras_serializable()."
        )
    try:
        return {"name": name, "options": json.loads(json.dumps(encoder.get_config()))}
    except TypeError as error:
        raise ValueError(
            f"{kind.__name__} could not be saved: its config must be plain JSON ({error})."
        ) from None
