"""A Keras layer for any Cirq circuit."""

import re
from collections.abc import Sequence
from typing import Any

import cirq
import sympy

from ..circuits import Part, flat_circuit, to_json
from ..circuits.conversion import Observables
from .base import QuantumLayer
from .framework import register
from .readout import PROBABILITIES, as_readout, measured_qubits
from .spec import ENCODER, CircuitSpec
from .states import State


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
        if not isinstance(circuit, cirq.AbstractCircuit):
            raise ValueError(f"`circuit` must be a cirq.Circuit; got {type(circuit).__name__}.")
        self.circuit = flat_circuit(circuit).freeze()
        given = [inputs] if isinstance(inputs, str | sympy.Symbol) else inputs
        names, present = [str(symbol) for symbol in given], set(cirq.parameter_names(self.circuit))
        if len(set(names)) < len(names) or not present.issuperset(names):
            raise ValueError(
                f"`inputs` must be distinct symbols of the circuit, {sorted(present)}; got {names}."
            )
        if encoder not in (None, "state", State()):
            raise ValueError(f"The encoder of a CircuitLayer must be 'state' or None; got {encoder!r}.")
        if encoder and names:
            raise ValueError("With encoder='state' a sample is the initial state, so leave out `inputs`.")
        self.inputs, self.encoder = tuple(names), State() if encoder else None
        readout = as_readout(observables, sorted(circuit.all_qubits()))
        self._reads_probabilities = isinstance(observables, str)
        qubits = sorted(measured_qubits(readout).union(circuit.all_qubits()))
        if not qubits:
            raise ValueError("A CircuitLayer needs at least one qubit.")
        to_json(qubits)  # Fail now and not after training.
        parts = [Part("circuit", tuple(qubits), tuple(self.circuit.all_operations()))]
        shape: tuple[int, ...] = (len(names),)
        if self.encoder:
            parts, shape = [Part(ENCODER, tuple(qubits), ()), *parts], self.encoder.input_shape(len(qubits))
        weights = [sympy.Symbol(name) for name in sorted(present.difference(names), key=_natural)]
        symbols = [sympy.Symbol(name) for name in names]
        spec = CircuitSpec([parts], qubits, readout, symbols, weights, shape, self.encoder)
        self._assemble(spec, (len(weights),))

    @property
    def value_range(self) -> None:  # type: ignore[override]
        """Inputs are never scaled."""

    def _arguments(self) -> dict[str, Any]:
        observables = PROBABILITIES if self._reads_probabilities else self.observables
        return {**super()._arguments(), "circuit": self.circuit.unfreeze(), "observables": observables}


def _natural(name: str) -> tuple[list[Any], str]:
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", name))], name
