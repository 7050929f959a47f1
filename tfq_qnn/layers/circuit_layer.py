"""A Keras layer for any Cirq circuit."""

from collections.abc import Sequence
from typing import Any

import cirq
import sympy

from ..circuits import to_json
from ..circuits.conversion import Observables
from ..simulation.circuit import circuit_spec
from ..simulation.readout import PROBABILITIES
from ..simulation.states import State
from .base import QuantumLayer
from .framework import register


@register
class CircuitLayer(QuantumLayer):
    """Runs a circuit on each sample: `[B, len(inputs)]` to `[B, len(observables)]`.

    Args:
        circuit: Gates, channels, measurements and conditions on any qubits. Angles may be expressions.
        observables: Pauli strings or sums, or a single one; or "probabilities" for the joint outcomes of all
            qubits.
        inputs: The symbols, or their names, that take each sample's values. The others train. `symbols`
            lists those in weight order: by name, with `t2` before `t10`.
        encoder: "state" makes each sample the circuit's initial state, in place of `inputs`: 2^n real or
            complex amplitudes, in Cirq's order on the sorted qubits.
        **kwargs: See `QuantumLayer`.

    Example:
        >>> x, t = sympy.symbols("x t")
        >>> circuit = cirq.Circuit(cirq.rx(t * x).on(cirq.q(0)))
        >>> layer = CircuitLayer(circuit, cirq.Z(cirq.q(0)), inputs=[x])
        >>> layer.set_weights([np.array([np.pi])])
        >>> round(float(layer(np.array([[1.0]]))[0, 0]), 3)
        -1.0
    """

    _settings = (*QuantumLayer._settings, "circuit", "inputs", "encoder")

    def __init__(
        self,
        circuit: cirq.AbstractCircuit,
        observables: Observables | str,
        inputs: Sequence[sympy.Symbol | str] = (),
        *,
        encoder: str | State | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.circuit, spec = circuit_spec(circuit, observables, inputs, encoder)
        self.inputs, self.encoder = tuple(symbol.name for symbol in spec.inputs), spec.encoder
        self._reads_probabilities = isinstance(observables, str)
        to_json(spec.qubits)  # Fail now and not after training.
        self._assemble(spec, (len(spec.weights),))

    @property
    def value_range(self) -> None:  # type: ignore[override]
        """Inputs are never scaled."""

    def _arguments(self) -> dict[str, Any]:
        observables = PROBABILITIES if self._reads_probabilities else self.observables
        return {**super()._arguments(), "circuit": self.circuit.unfreeze(), "observables": observables}
