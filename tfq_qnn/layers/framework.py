"""What the layers need of Keras and TensorFlow beyond plain array operations."""

from collections.abc import Callable
from typing import Any, ClassVar

import tensorflow as tf

from ..engine.tracing import OneCall, attach_gradient, is_under_xla, sizes

__all__ = [
    "CheckpointEntry",
    "Layer",
    "OneCall",
    "assertions",
    "attach_gradient",
    "is_under_xla",
    "keras",
    "register",
    "sizes",
    "xp",
]

keras = tf.keras
xp = tf.experimental.numpy
register = keras.utils.register_keras_serializable(package="tfq_qnn")


class Layer(keras.layers.Layer):  # type: ignore[name-defined]
    """A layer whose settings are read-only once it is made, so that it always runs what it saves."""

    _settings: ClassVar[tuple[str, ...]] = ()
    _how_to_change: ClassVar[str] = "make a new layer"

    def __init__(self, **kwargs: Any) -> None:
        if (backend := keras.backend.backend()) != "tensorflow":
            raise ValueError(
                f"{type(self).__name__} needs Keras's TensorFlow back end; got {backend!r}. "
                "Set KERAS_BACKEND=tensorflow before Keras is imported."
            )
        super().__init__(**kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._settings:
            super().__setattr__(name, value)
        elif name in vars(self):
            raise AttributeError(
                f"`{name}` of a {type(self).__name__} is read-only: {self._how_to_change.format(name)}."
            )
        else:
            self._keep(name, value)

    def _keep(self, name: str, value: Any) -> None:
        """Sets an attribute past Keras, which would wrap lists and tuples in order to track them."""
        object.__setattr__(self, name, value)


class CheckpointEntry(tf.train.experimental.PythonState):
    """Text in a TensorFlow checkpoint, which is the default weights file of Keras 2."""

    def __init__(self, write: Callable[[], str], read: Callable[[str], None]) -> None:
        self._write, self._read = write, read

    def serialize(self) -> str:
        return self._write()

    def deserialize(self, string_value: str) -> None:
        self._read(string_value)


def assertions(holds: tf.Tensor, message: str) -> list[tf.Operation]:
    """The ops that fail a graph unless `holds`: none under XLA, which would drop them with a warning."""
    return [] if is_under_xla() else [tf.raw_ops.Assert(condition=holds, data=[message])]
