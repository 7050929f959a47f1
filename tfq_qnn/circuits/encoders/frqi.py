"""The flexible representation of quantum images (FRQI)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import cirq
import numpy as np

from .._checks import check_choice
from ..gates import controlled, line, numbered_symbols
from ._positions import MAX_POSITION_QUBITS, Outcomes, outcome_weights, position_qubits, squarest_shape
from .base import Array, Encoder, Shape, Template, cached_template


@dataclass(frozen=True)
class FRQI(Encoder):
    """The state sum_i |i> (cos t_i |0> + sin t_i |1>) / sqrt(K), for K pixels.

    Qubit k holds bit k of the pixel's index i, least significant first. The ancillas come next, and the
    colour is the last qubit. The patch's sides must be powers of two, with at most 4,096 pixels.

    Attributes:
        ancillas: Whether m > 2 position qubits get m - 1 ancillas, so that no gate has more than two
            controls, as in Mattern et al. They return to 0.
        angle: "arcsin" for t = arcsin(p), as in their code, or "linear" for t = p * pi / 2.

    Example:
        >>> FRQI().num_qubits((4, 4)), FRQI(ancillas=False).num_qubits((4, 4))
        (8, 5)
    """

    ancillas: bool = True
    angle: str = "arcsin"

    def __post_init__(self) -> None:
        check_choice("FRQI angle", self.angle, ("arcsin", "linear"))

    def num_qubits(self, shape: Shape) -> int:
        positions = position_qubits(shape)
        return 2 * positions if self.ancillas and positions > 2 else positions + 1

    def input_shape(self, qubits: int) -> tuple[int, ...]:
        shapes = {self.num_qubits(s): s for s in map(squarest_shape, range(MAX_POSITION_QUBITS + 1))}
        if qubits not in shapes:
            raise ValueError(f"The qubit count of {self} must be one of {list(shapes)}; got {qubits!r}.")
        return shapes[qubits]

    @cached_template
    def template(self, shape: Shape) -> Template:
        count = position_qubits(shape)
        *register, colour = line(self.num_qubits(shape))
        positions, ancillas = register[:count], register[count:]
        symbols = numbered_symbols("x", 2**count)

        def paint(bits: tuple[int, ...], controls: list[Any], values: tuple[int, ...]) -> Iterator[Any]:
            """Rotates the pixels whose index starts with `bits`, which the controls test for."""
            if ancillas and len(controls) == 2:
                # Pixels with the same leading bits share this ancilla's Toffoli pair.
                ancilla = ancillas[len(bits) - 2]
                yield controlled(cirq.X, ancilla, controls, values)
                yield paint(bits, [ancilla], (1,))
                yield controlled(cirq.X, ancilla, controls, values)
            elif len(bits) == count:
                pixel = sum(bit << place for place, bit in enumerate(bits))
                yield controlled(cirq.ry(symbols[pixel]), colour, controls, values)
            else:
                for bit in 0, 1:
                    yield paint((*bits, bit), [*controls, positions[len(bits)]], (*values, bit))

        return cirq.Circuit(cirq.H.on_each(positions), paint((), [], ())), symbols

    def angles(self, pixels: Array, shape: Shape, xp: Any) -> Array:
        if self.angle == "linear":
            return pixels * math.pi
        white, grey = _split_white(pixels, xp)
        return 2 * xp.arcsin(grey) + white * math.pi

    def support(self, shape: Shape) -> np.ndarray:
        """Returns 2K slots: every pixel with colour 0, and then every pixel with colour 1."""
        count = position_qubits(shape)
        bits = np.array(list(product((0, 1), repeat=count)), dtype=np.int64)[:, ::-1]
        dark = bits @ (1 << (self.num_qubits(shape) - 1 - np.arange(count)))
        return np.concatenate([dark, dark + 1])

    def amplitudes(self, pixels: Array, shape: Shape, xp: Any) -> tuple[Array, None]:
        if self.angle == "linear":
            cosine, sine = xp.cos(pixels * (math.pi / 2)), xp.sin(pixels * (math.pi / 2))
        else:
            white, grey = _split_white(pixels, xp)
            cosine, sine = xp.sqrt((1 - grey) * (1 + grey)) - white, grey + white
        return xp.concatenate([cosine, sine], axis=1) * 2 ** (-position_qubits(shape) / 2), None

    def decode(self, outcomes: Outcomes, shape: Shape) -> np.ndarray:
        """Returns the patch in [0, 1] that a state vector or counts encode. Pixels never seen are NaN.

        Args:
            outcomes: A state vector, or counts keyed by integers or bit strings with qubit 0 first.
            shape: The patch's shape.
        """
        states, weights = outcome_weights(outcomes, self.num_qubits(shape))
        seen = dict.fromkeys(self.support(shape).tolist(), 0.0)
        for state, weight in zip(states.tolist(), weights, strict=True):
            if state in seen:  # Any other outcome has an ancilla set, which only an error can cause.
                seen[state] += weight
        cosine, sine = np.sqrt(list(seen.values())).reshape(2, *shape)
        angle = np.where(cosine + sine > 0, np.arctan2(sine, cosine), np.nan)
        return np.sin(angle) if self.angle == "arcsin" else angle / (math.pi / 2)


def _split_white(pixels: Array, xp: Any) -> tuple[Array, Array]:
    """Returns 1 at white pixels, and the pixels with those zeroed: arcsin's slope is infinite there."""
    white = xp.asarray(pixels >= 1, dtype=pixels.dtype)
    return white, pixels * (1 - white)
