"""Turns a quantum layer's arguments into the JSON-ready config that Keras saves, and back."""

import inspect
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ..circuits import ENCODERS, Ansatz, Block, Encoder, Noise, from_json, to_json
from ..files import FORMAT_VERSION
from ..simulation.readout import PROBABILITIES
from ..simulation.routed import Placement
from ..simulation.states import State
from .framework import keras

_ENCODERS: dict[str, type[Encoder]] = {**ENCODERS, "state": State}
_NAMES = {kind: name for name, kind in _ENCODERS.items()}


def write_config(arguments: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError if an argument cannot be saved."""
    config = {
        name: value if value is None or isinstance(value, str) else _CODECS.get(name, _PLAIN).write(value)
        for name, value in arguments.items()
    }
    return {**config, "format_version": FORMAT_VERSION}


def read_config(config: dict[str, Any]) -> dict[str, Any]:
    """Returns the constructor's arguments. Those that an earlier format lacks keep their defaults."""
    stored = dict(config)
    if (version := stored.pop("format_version")) > FORMAT_VERSION:
        raise ValueError(f"The layer has format version {version}, from a later tfq_qnn: upgrade to load it.")
    return {
        name: None if value is None else _CODECS.get(name, _PLAIN).read(value)
        for name, value in stored.items()
    }


def encoder_identity(encoder: Encoder | None) -> Any:
    """The encoder's name and its options. Defaults are left out, so that a new option changes nothing."""
    if encoder is None:
        return None
    config, defaults = _write_encoder(encoder), inspect.signature(type(encoder)).parameters
    options = config["options"].items()
    return config["name"], {k: v for k, v in options if k not in defaults or v != defaults[k].default}


def _write_encoder(encoder: Encoder) -> dict[str, Any]:
    kind = type(encoder)
    name = _NAMES.get(kind) or keras.utils.get_registered_name(kind)
    if kind not in _NAMES and keras.utils.get_registered_object(name) is not kind:
        raise ValueError(
            f"{kind.__name__} could not be saved: decorate it with "
            "@keras.utils.register_keras_serializable(), from `tf.keras` under Keras 2."
        )
    try:
        return {"name": name, "options": json.loads(json.dumps(encoder.get_config()))}
    except TypeError as error:
        raise ValueError(
            f"{kind.__name__} could not be saved: its config must be plain JSON ({error})."
        ) from None


def _read_encoder(config: dict[str, Any]) -> Encoder:
    name = config["name"]
    kind = _ENCODERS.get(name) or keras.utils.get_registered_object(name)
    if not (isinstance(kind, type) and issubclass(kind, Encoder)):
        raise ValueError(
            f"The encoder {name!r} is unknown: import the module that defines it before loading."
        )
    return kind.from_config(config["options"])


class _Codec(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _keras_codec(module: Any) -> _Codec:
    """The constructor takes a serialised Keras object as it is."""
    return _Codec(module.serialize, _PLAIN.read)


_PLAIN = _Codec(lambda value: list(value) if isinstance(value, tuple | list) else value, lambda value: value)
_CODECS = {
    "activity_regularizer": _Codec(keras.regularizers.serialize, keras.regularizers.get),
    "ansatz": _Codec(
        lambda ansatzes: [each.to_config() for each in ansatzes],
        lambda stored: stored if isinstance(stored, str) else list(map(Ansatz.from_config, stored)),
    ),
    "circuit": _Codec(to_json, from_json),
    "constraint": _keras_codec(keras.constraints),
    "conv": _Codec(Block.to_config, Block.from_config),
    "device": _Codec(Placement.to_config, Placement.from_config),
    "encoder": _Codec(_write_encoder, _read_encoder),
    "initializer": _keras_codec(keras.initializers),
    "noise": _Codec(Noise.to_config, Noise.from_config),
    "observables": _Codec(to_json, lambda text: text if text == PROBABILITIES else from_json(text)),
    "pool": _Codec(Block.to_config, Block.from_config),
    "regularizer": _keras_codec(keras.regularizers),
}
