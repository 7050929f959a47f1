"""The interface of an encoder."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from itertools import islice
from typing import Any, ClassVar, TypeVar

import cirq
import numpy as np
import sympy

from .._checks import check_count
from ..standard import substitute

Shape = Sequence[int]
Array = Any
"""A NumPy array or a TensorFlow tensor, to match the `xp` module passed with it."""
Template = tuple[cirq.Circuit, list[sympy.Symbol]]

_E = TypeVar("_E", bound="Encoder")


class Encoder(ABC):
    """Turns a patch of pixels into a quantum state on `line(n)`.

    A subclass defines `num_qubits`, `template` and `angles`. In every method, `shape` is the patch's
    (rows, columns), or (length,) for a vector; `pixels` is a float array [N, K] of patches flattened by
    rows and scaled to [0, 1]; and `xp` is `numpy` or `tf.experimental.numpy`. N may be unknown, and
    tensors have operators and slices but none of NumPy's methods.

    Attributes:
        rotates: The gates are rotations that can act on any state, so they may follow a cluster state
            and be repeated. Otherwise they prepare a state from all zeros.
        discrete: The state is a step function of the pixels, so there is no true input gradient.
        fixed_structure: `circuit` has the same gates as `template` for every patch.

    Example:
        >>> encoder = as_encoder("angle")
        >>> encoder.num_qubits((1, 2)), encoder.template((1, 2))[1]
        (2, [x0, x1])
    """

    rotates: ClassVar[bool] = False
    discrete: ClassVar[bool] = False
    fixed_structure: ClassVar[bool] = True

    @abstractmethod
    def num_qubits(self, shape: Shape) -> int:
        """Returns the number of qubits for a patch, or raises ValueError if it cannot be encoded."""

    def input_shape(self, qubits: int) -> tuple[int, ...]:
        """Returns the shape that fills exactly `qubits` qubits, or raises ValueError if there is none."""
        raise ValueError(f"{type(self).__name__} must define `input_shape` to fill {qubits} qubits.")

    @abstractmethod
    def template(self, shape: Shape) -> Template:
        """Returns the symbolic circuit and its symbols, x0, x1 and so on."""

    @abstractmethod
    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        """Returns the values [N, symbols] of the template's symbols."""

    def support(self, shape: Shape) -> np.ndarray | None:
        """Returns the basis states of the closed form's M slots, or None if there is no closed form.

        Qubit 0 is the most significant bit. The state is the sum over slots j of
        `amplitudes[j] |support[j] XOR flips[j]>`, up to a global phase.
        """
        return None

    def amplitudes(self, pixels: Array, shape: Shape, xp: Any) -> tuple[Array, Array | None]:
        """Returns the slots' real parts [N, M], and their imaginary parts or None."""
        raise NotImplementedError(f"{type(self).__name__} has no closed form.")

    def flip_mask(self, shape: Shape) -> int:
        """Returns the bits that `flips` may set. They are zero throughout `support`."""
        return 0

    def flips(self, pixels: Array, shape: Shape, xp: Any) -> Array | None:
        """Returns the data-dependent bits of each slot's basis state, as int32 [N, M], or None."""
        return None

    def circuit(self, patch: np.ndarray) -> cirq.Circuit:
        """Returns the circuit for one patch, given in its own shape."""
        pixels, shape = flatten_patch(patch)
        template, symbols = self.template(shape)
        values = np.asarray(self.angles(pixels, shape, np))[0].tolist()
        bound = iter(substitute(template, dict(zip(symbols, values, strict=True))))
        return cirq.Circuit(cirq.Moment(islice(bound, len(moment))) for moment in template)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments, read from the attributes of the same names."""
        names = inspect.signature(type(self)).parameters
        if missing := [name for name in names if not hasattr(self, name)]:
            raise ValueError(
                f"{type(self).__name__} must keep its arguments {missing} as attributes, "
                "or define `get_config`."
            )
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_config(cls: type[_E], config: dict[str, Any]) -> _E:
        """Returns the encoder that `get_config` described."""
        return cls(**config)


def pixel_count(shape: Shape, limit: int | None = None) -> int:
    """Returns the number of pixels in a patch, after checking its shape."""
    if np.ndim(shape) != 1 or len(shape) not in (1, 2):
        raise ValueError(f"A patch's shape must be (rows, columns) or (length,); got {shape!r}.")
    count = math.prod(check_count("shape", side) for side in shape)
    if limit is not None and count > limit:
        raise ValueError(f"This encoder takes at most {limit} values; shape {tuple(shape)} has {count}.")
    return count


def flatten_patch(patch: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """Returns one patch as a batch [1, K], and its shape."""
    patch = np.asarray(patch, dtype=np.float64)
    count = pixel_count(patch.shape)
    if not np.isfinite(patch).all():
        raise ValueError(f"Pixels must be finite; got {patch[~np.isfinite(patch)][0]}.")
    return patch.reshape(1, count), patch.shape


def cached_template(method: Callable[[_E, Shape], Template]) -> Callable[[_E, Shape], Template]:
    """Builds a frozen encoder's template once for each shape, and hands out copies."""
    cached = lru_cache(maxsize=16)(method)

    @wraps(method)
    def template(self: _E, shape: Shape) -> Template:
        self.num_qubits(shape)
        circuit, symbols = cached(self, tuple(shape))
        return circuit.copy(), list(symbols)

    return template
