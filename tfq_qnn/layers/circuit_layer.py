"""A Keras layer for any Cirq circuit."""

import re
from collections.abc import Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from ..circuits import Part, flat_circuit, from_json, to_json
from ..circuits.conversion import Observables, pauli_sums
from .base import QuantumLayer, register
from .spec import CircuitSpec


@register
class CircuitLayer(QuantumLayer):
    """Runs a circuit on each sample: `[B, len(inputs)]` to `[B, len(observables)]`.

    Args:
        circuit: Gates and channels on any qubits. Angles may be sums, products and powers of symbols.
        observables: Pauli strings or sums, or a single one.
        inputs: The symbols, or their names, that take each sample's values. The others train. `symbols`
            lists those in weight order: by name, with `t2` before `t10`.
        **kwargs: See `QuantumLayer`.
    """

    def __init__(
        self,
        circuit: cirq.AbstractCircuit,
        observables: Observables,
        inputs: Sequence[sympy.Symbol | str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(circuit, cirq.AbstractCircuit):
            raise ValueError(f"`circuit` must be a cirq.Circuit; got {type(circuit).__name__}.")
        sums = pauli_sums(observables)
        self._circuit_json, self._observables_json = to_json(flat_circuit(circuit)), to_json(sums)
        # The layer runs what it would load, in which symbols differ only by name.
        circuit = from_json(self._circuit_json)
        given = [inputs] if isinstance(inputs, str | sympy.Symbol) else inputs
        names, present = [str(symbol) for symbol in given], set(cirq.parameter_names(circuit))
        if len(set(names)) < len(names) or not present.issuperset(names):
            raise ValueError(
                f"`inputs` must be distinct symbols of the circuit, {sorted(present)}; got {names}."
            )
        weights = [sympy.Symbol(name) for name in sorted(present.difference(names), key=_natural)]
        qubits = sorted(circuit.all_qubits().union(*(each.qubits for each in sums)))
        if not qubits or not sums:
            raise ValueError("A CircuitLayer needs at least one qubit and one observable.")
        parts = [Part("circuit", tuple(qubits), tuple(circuit.all_operations()))]
        spec = CircuitSpec(
            [parts], qubits, sums, [sympy.Symbol(name) for name in names], weights, (len(names),)
        )
        self._assemble(spec, np.random.default_rng(self.seed).uniform(0, 2 * np.pi, len(weights)))

    def _circuit_config(self) -> dict[str, Any]:
        inputs = [symbol.name for symbol in self._spec.inputs]
        return {"circuit": self._circuit_json, "observables": self._observables_json, "inputs": inputs}

    @classmethod
    def _arguments(cls, config: dict[str, Any]) -> dict[str, Any]:
        return {
            **super()._arguments(config),
            **{key: from_json(config[key]) for key in ("circuit", "observables")},
        }


def _natural(name: str) -> tuple[list[Any], str]:
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", name))], name
