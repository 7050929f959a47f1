"""Cirq JSON, restricted so that loading a file cannot run code from it.

Cirq's own reader hands strings to SymPy, which evaluates them as Python. Here a document may hold
only the types listed below, and text only in fields that are known to be plain names.
"""

import json
import math
from typing import Any

import cirq

_TYPE_GROUPS = (
    # Containers and qubits.
    "Circuit FrozenCircuit VAL REF Moment GateOperation ControlledOperation TaggedOperation VirtualTag",
    "GridQubit LineQubit NamedQubit ControlledGate ProductOfSums SumOfProducts ParallelGate",
    # Gates.
    "_PauliX _PauliY _PauliZ XPowGate YPowGate ZPowGate HPowGate Rx Ry Rz IdentityGate GlobalPhaseGate",
    "PhasedXPowGate PhasedXZGate QasmUGate SingleQubitCliffordGate CliffordGate CliffordTableau MatrixGate",
    "CXPowGate CZPowGate XXPowGate YYPowGate ZZPowGate SwapPowGate ISwapPowGate PhasedISwapPowGate",
    "FSimGate PhasedFSimGate cirq.MSGate PauliInteractionGate CCXPowGate CCZPowGate CSwapGate",
    "DiagonalGate TwoQubitDiagonalGate ThreeQubitDiagonalGate QubitPermutationGate PhaseGradientGate",
    "QuantumFourierTransformGate PauliStringPhasor PauliStringPhasorGate _InverseCompositeGate",
    # Observables and measurements.
    "PauliString SingleQubitPauliStringGateOperation DensePauliString PauliSum MeasurementGate",
    # Channels.
    "DepolarizingChannel AsymmetricDepolarizingChannel BitFlipChannel PhaseFlipChannel PhaseDampingChannel",
    "AmplitudeDampingChannel GeneralizedAmplitudeDampingChannel ResetChannel KrausChannel",
    "MixedUnitaryChannel RandomGateChannel",
    # Numbers and expressions.
    "complex sympy.Symbol sympy.Add sympy.Mul sympy.Pow sympy.Integer sympy.Rational sympy.Float",
    "sympy.pi sympy.E",
)
_TYPES = frozenset(" ".join(_TYPE_GROUPS).split())
_ANGLES = ("exponent", "phase_exponent", "global_shift", "rads", "theta", "phi")
_TEXT_FIELDS = frozenset(
    {
        ("sympy.Symbol", "name"),
        ("NamedQubit", "name"),
        ("MatrixGate", "name"),
        ("SumOfProducts", "name"),
        ("MeasurementGate", "key"),
        ("TaggedOperation", "tags"),
        ("FrozenCircuit", "tags"),
        ("AsymmetricDepolarizingChannel", "error_probabilities"),
    }
)


def to_json(value: Any) -> str:
    """Returns Cirq JSON that `from_json` can read.

    Args:
        value: A circuit, gate, channel, symbol or Pauli observable, or a list of them.

    Raises:
        ValueError: The value holds something that cannot be saved, such as a gate class of your own.
    """
    try:
        text = cirq.to_json(value, indent=None, separators=(",", ":"), cls=_Encoder)
        _check(json.loads(text))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Cannot save this {type(value).__name__}: {error}. Use Cirq's built-in gates (`cirq.decompose` "
            "and `cirq.MatrixGate` help), with sums, products and powers of symbols as their angles."
        ) from error
    return text


def from_json(text: str) -> Any:
    """Returns the object that `to_json` saved.

    Raises:
        ValueError: The text is damaged, or holds a type or a string that is not allowed.
    """
    try:
        _check(json.loads(text))
        return cirq.read_json(json_text=text)
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(f"Cannot load this Cirq JSON: {error}.") from error


class _Encoder(cirq.protocols.json_serialization.CirqEncoder):
    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            raise ValueError(f"{type(o).__name__} has no JSON form") from None


def _check(node: Any, field: tuple[str, str] = ("the document", "top level")) -> None:
    """Raises ValueError at the first type, string or number under `node` that is not allowed."""
    if isinstance(node, list):
        for item in node:
            _check(item, field)
    elif isinstance(node, dict) and "cirq_type" in node:
        kind = node["cirq_type"]
        if kind not in _TYPES:
            raise ValueError(f"the type {kind!r} is not among the allowed gates, channels and expressions")
        for name, item in node.items():
            if name != "cirq_type":
                _check(item, (kind, name))
    elif isinstance(node, dict):
        _check(list(map(list, node.items())), field)
    elif (isinstance(node, float) and not math.isfinite(node)) or (node is None and field[1] in _ANGLES):
        raise ValueError(f"the {field[1]} of {field[0]} must be a finite number; got {json.dumps(node)}")
    elif isinstance(node, str) and field not in _TEXT_FIELDS:
        raise ValueError(f"text is not allowed in the {field[1]} of {field[0]}; got {node[:40]!r}")
