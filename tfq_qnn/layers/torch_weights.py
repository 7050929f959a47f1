"""Makes a Keras layer treat its weights as PyTorch's own modules do.

Keras lists them under the layer's name, which changes from one instance to the next, and never reads that
list. So a tensor that PyTorch puts there, in `functional_call` or with `assign=True`, would be ignored.
"""

from typing import Any

import keras
import torch


class TorchWeights(keras.layers.Layer):
    """The base of our layers under PyTorch."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.register_load_state_dict_post_hook(_adopt_parameters)

    def _read(self, variable: Any) -> Any:
        held = getattr(self, "_torch_params", {}).get(_key(variable))
        return variable if held is None or held is variable._value else held

    def _track_variables(self) -> None:
        # Keras asks again in the first call, when PyTorch may have replaced the tensors.
        if not hasattr(self, "_torch_params"):
            self._torch_params = torch.nn.ParameterDict({_key(each): each.value for each in _own(self)})

    def _post_track_variable(self, variable: Any) -> None:
        """Drops the list, which Keras asks for again once the new weight has a value."""
        self._modules.pop("_torch_params", None)


def _key(variable: Any) -> str:
    return f"weights/{variable.name}"


def _own(layer: TorchWeights) -> list[Any]:
    return [*layer._trainable_variables, *layer._non_trainable_variables]


def _adopt_parameters(layer: TorchWeights, _: Any) -> None:
    for variable in _own(layer):
        if (held := layer._read(variable)) is not variable:
            variable._value = held
