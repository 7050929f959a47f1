"""The Keras in use, and the base of all our layers."""

import os
import sys
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

# `tf.keras` is Keras 2 or 3, as the environment chose. Under JAX or PyTorch, TensorFlow is not imported.
_wants_keras_2 = os.environ.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true")
_follows_tensorflow = _wants_keras_2 or sys.modules.get("tensorflow") is not None
keras: Any = import_module("tensorflow").keras if _follows_tensorflow else import_module("keras")
register = keras.utils.register_keras_serializable(package="tfq_qnn")


class _KerasWeights(keras.layers.Layer):
    def _read(self, variable: Any) -> Any:
        """What a call should use for one of the layer's weights."""
        return variable


_Base: Any = _KerasWeights
if keras.backend.backend() == "torch":
    _Base = import_module(".torch_weights", __package__).TorchWeights


class Layer(_Base):
    """A layer whose settings are read-only once it is made, so that it always runs what it saves."""

    _settings: ClassVar[tuple[str, ...]] = ()
    _how_to_change: ClassVar[str] = "make a new layer"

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


def as_array(values: Any) -> np.ndarray:
    """Takes a tensor of any back end, on any device, or whatever NumPy takes."""
    return np.asarray(values.numpy(force=True) if hasattr(values, "detach") else values)
