"""Cirq JSON that is proved to hold what it was given, and whose loading cannot run code.

Cirq's own reader hands strings to SymPy, which evaluates them as Python. Here the text is parsed once, and
each object is checked before it is built: it must be of a type listed below, with text only in fields that
are plain names.
"""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import cirq
import sympy
from cirq.protocols.json_serialization import CirqEncoder, ObjectHook

from .angles import FUNCTIONS, OPERATORS
from .gates import in_order
from .standard import standard_operations
from .standard_gates import Composite, Phase

_TYPE_GROUPS = (
    # Containers and qubits.
    "Circuit FrozenCircuit VAL REF Moment GateOperation ControlledOperation TaggedOperation VirtualTag",
    "GridQubit LineQubit NamedQubit GridQid LineQid NamedQid",
    "ControlledGate ProductOfSums SumOfProducts ParallelGate",
    # Gates.
    "_PauliX _PauliY _PauliZ XPowGate YPowGate ZPowGate HPowGate Rx Ry Rz IdentityGate GlobalPhaseGate",
    "PhasedXPowGate PhasedXZGate QasmUGate SingleQubitCliffordGate CliffordGate CliffordTableau MatrixGate",
    "CXPowGate CZPowGate XXPowGate YYPowGate ZZPowGate SwapPowGate ISwapPowGate PhasedISwapPowGate",
    "FSimGate PhasedFSimGate cirq.MSGate PauliInteractionGate CCXPowGate CCZPowGate CSwapGate",
    "DiagonalGate TwoQubitDiagonalGate ThreeQubitDiagonalGate QubitPermutationGate PhaseGradientGate",
    "QuantumFourierTransformGate PauliStringPhasor PauliStringPhasorGate _InverseCompositeGate",
    "UniformSuperpositionGate",
    # Observables, measurements and conditions.
    "PauliString SingleQubitPauliStringGateOperation DensePauliString PauliSum MeasurementGate",
    "PauliMeasurementGate MeasurementKey ClassicallyControlledOperation BitMaskKeyCondition SympyCondition",
    # Channels.
    "DepolarizingChannel AsymmetricDepolarizingChannel BitFlipChannel PhaseFlipChannel PhaseDampingChannel",
    "AmplitudeDampingChannel GeneralizedAmplitudeDampingChannel ResetChannel KrausChannel",
    "MixedUnitaryChannel RandomGateChannel",
    # Numbers.
    "complex sympy.Symbol sympy.Integer sympy.Rational sympy.Float sympy.pi sympy.E",
)
_CIRQ_TYPES = frozenset(" ".join(_TYPE_GROUPS).split())
_LOGIC = (
    sympy.Eq,
    sympy.Ne,
    sympy.Gt,
    sympy.Ge,
    sympy.Lt,
    sympy.Le,
    sympy.And,
    sympy.Or,
    sympy.Not,
    sympy.Xor,
)
_ANGLES = ("exponent", "phase_exponent", "global_shift", "rads", "theta", "phi")
_TEXT_FIELDS = frozenset(
    {
        *((kind, "name") for kind in ("sympy.Symbol", "NamedQubit", "NamedQid", "MatrixGate")),
        *((kind, "name") for kind in ("SumOfProducts", "MeasurementKey", "tfq_qnn.Composite")),
        ("MeasurementKey", "path"),
        ("MeasurementGate", "key"),
        ("PauliMeasurementGate", "key"),
        ("TaggedOperation", "tags"),
        ("FrozenCircuit", "tags"),
        ("Circuit", "tags"),
        ("Moment", "tags"),
        ("AsymmetricDepolarizingChannel", "error_probabilities"),
    }
)
# Cirq takes memory in proportion to these numbers or, for `n_qubits`, to 4 to their power.
_MAX_SIZES = {"num_qubits": 2**16, "num_copies": 2**16, "width": 2**16, "n_qubits": 8}


def to_json(value: Any) -> str:
    """Returns Cirq JSON that `from_json` reads back as an equal value.

    Gates that Cirq's JSON cannot hold are saved in their standard form, which has the same matrix.

    Args:
        value: A circuit, gate, channel, symbol or Pauli observable, or a list of them.

    Raises:
        ValueError: The value holds something that cannot be saved, such as a qubit class of your own.
    """
    try:
        standard = _standard(value)
        text = json.dumps(standard, separators=(",", ":"), cls=_Encoder)
        if _parse(text) != standard:
            raise ValueError("it would load as something else")
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot save this {type(value).__name__}: {str(error).rstrip('.')}.") from error
    return text


def from_json(text: str) -> Any:
    """Returns the object that `to_json` saved.

    Raises:
        ValueError: The text is damaged, or holds a type or a string that is not allowed.
    """
    try:
        return _parse(text)
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"Cannot load this Cirq JSON: {str(error).rstrip('.')}.") from error


def _standard(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_standard(item) for item in value]
    if isinstance(value, cirq.AbstractCircuit):
        operations = standard_operations(value)
        return value if operations == [op.untagged for op in value.all_operations()] else in_order(operations)
    if isinstance(value, cirq.Gate):
        operations = standard_operations(cirq.GateOperation(value, cirq.LineQid.for_gate(value)))
        if len(operations) == 1 and cirq.num_qubits(operations[0]) == cirq.num_qubits(value):
            return operations[0].gate
    return value


class _Encoder(CirqEncoder):
    def default(self, o: Any) -> Any:
        if type(o) in FUNCTIONS:
            return {"cirq_type": f"sympy.{type(o).__name__}", "args": o.args}
        try:
            return super().default(o)
        except TypeError:
            raise ValueError(f"{type(o).__name__} has no JSON form; use Cirq's own classes") from None


def _expression(kind: Callable[..., sympy.Basic], args: list[Any], **options: bool) -> sympy.Basic:
    return kind(*(sympy.sympify(each, strict=True) for each in args), **options)


_BUILDERS: dict[str, Callable[..., Any]] = {
    # Unevaluated, so that an expression loads quickly and exactly as it was saved.
    **{f"sympy.{kind.__name__}": partial(_expression, kind, evaluate=False) for kind in OPERATORS},
    **{f"sympy.{k.__name__}": partial(_expression, k) for k in (*_LOGIC, sympy.Indexed, sympy.IndexedBase)},
    "KeyCondition": cirq.KeyCondition,  # Cirq's reader forgets its index.
    "tfq_qnn.Composite": Composite,
    "tfq_qnn.Phase": Phase,
}


def _parse(text: str) -> Any:
    build = ObjectHook(cirq.DEFAULT_RESOLVERS)

    def checked(pairs: list[tuple[str, Any]]) -> Any:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            raise ValueError("an object is not allowed to repeat a key")
        if "cirq_type" not in fields:
            return fields
        kind = fields.pop("cirq_type")
        if kind not in _CIRQ_TYPES and kind not in _BUILDERS:
            raise ValueError(
                f"the type {kind!r} is not among the allowed gates, channels and expressions; "
                "write the circuit with `tfq_qnn.circuits.to_json`"
            )
        for name, item in fields.items():
            _check(item, kind, name)
        return _BUILDERS[kind](**fields) if kind in _BUILDERS else build({"cirq_type": kind, **fields})

    value = json.loads(text, object_pairs_hook=checked)
    _check(value, "the document", "top level")
    return value


def _check(node: Any, kind: str, field: str) -> None:
    """Raises ValueError at the first string or number in one field that is not allowed."""
    if isinstance(node, list | dict):
        for item in node if isinstance(node, list) else [*node, *node.values()]:
            _check(item, kind, field)
    elif (isinstance(node, float) and not math.isfinite(node)) or (node is None and field in _ANGLES):
        raise ValueError(f"the {field} of {kind} must be a finite number; got {json.dumps(node)}")
    elif isinstance(node, str) and (kind, field) not in _TEXT_FIELDS:
        raise ValueError(f"text is not allowed in the {field} of {kind}; got {node[:40]!r}")
    elif field in _MAX_SIZES and node is not None and node > _MAX_SIZES[field]:
        raise ValueError(f"the {field} of {kind} may be at most {_MAX_SIZES[field]}; got {node}")
