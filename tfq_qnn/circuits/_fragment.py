"""What blocks and ansatzes share: a symbolic circuit that can be given other parameters and qubits."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import cirq
import sympy

from ._checks import check_count
from .gates import flat_circuit, is_gate, numbered_symbols
from .serialization import from_json, to_json

Parameters = Sequence[Any]
"""Numbers or SymPy expressions, one for each symbol."""

MAX_INFERRED_PARAMETERS = 1024
_MAX_UNPACKED_PARAMETERS = 64


class Fragment:
    """Base of the frozen dataclasses that hold a unitary circuit and its symbols in weight order."""

    circuit: cirq.AbstractCircuit
    symbols: tuple[sympy.Symbol, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "circuit", self.circuit.freeze())
        object.__setattr__(self, "symbols", tuple(self.symbols))
        kind = type(self).__name__.lower()
        names = [symbol.name for symbol in self.symbols]
        if len(set(names)) < len(names):
            raise ValueError(f"The symbols of the {kind} must be distinct; got {names}.")
        if unknown := cirq.parameter_names(self.circuit) - set(names):
            raise ValueError(f"The {kind} uses symbols that are not its parameters: {sorted(unknown)}.")
        for operation in self.circuit.all_operations():
            if not is_gate(operation):
                raise ValueError(f"The {kind} may hold only unitary gates; got {operation}.")

    @property
    def num_parameters(self) -> int:
        """The number of weights that one copy takes."""
        return len(self.symbols)

    def _bind(self, parameters: Parameters) -> tuple[cirq.Operation, ...]:
        if len(parameters) != self.num_parameters:
            raise ValueError(
                f"The {type(self).__name__.lower()} takes {self.num_parameters} parameters; "
                f"got {len(parameters)}."
            )
        values = tuple(value if isinstance(value, sympy.Expr) else float(value) for value in parameters)
        return _resolve(self, values)

    def _circuit_config(self) -> dict[str, Any]:
        return {"circuit": to_json(self.circuit.unfreeze()), "symbols": [s.name for s in self.symbols]}


class _Substitution(cirq.ParamResolver):
    """Replaces symbols in one exact step.

    The new parameters may be the old symbols in another order. Cirq's own resolver also turns pi into
    a float, which would leave `rx(w)` as `rx(0.3183 * pi * w)`.
    """

    def value_of(self, value: Any, recursive: bool = True) -> Any:
        if not isinstance(value, sympy.Expr):
            return value
        # By name, as Cirq does: a saved symbol loses assumptions such as `real=True`.
        result = value.xreplace({symbol: self.param_dict[str(symbol)] for symbol in value.free_symbols})
        return result if isinstance(result, sympy.Expr) and result.free_symbols else float(result)


def substitute(operations: cirq.OP_TREE, values: dict[Any, Any]) -> tuple[cirq.Operation, ...]:
    """Returns the operations with numbers or expressions in place of all their symbols, given by name."""
    symbolic = any(isinstance(value, sympy.Expr) for value in values.values())
    resolver = (_Substitution if symbolic else cirq.ParamResolver)(values)
    return tuple(cirq.resolve_parameters(each, resolver) for each in cirq.flatten_to_ops(operations))


@lru_cache(maxsize=32)
def _resolve(fragment: Fragment, values: tuple[Any, ...]) -> tuple[cirq.Operation, ...]:
    """Cached, so that all the blocks of a layer with shared weights hold the same gate objects."""
    return substitute(fragment.circuit, {s.name: v for s, v in zip(fragment.symbols, values, strict=True)})


def read_circuit_config(config: dict[str, Any]) -> tuple[cirq.Circuit, tuple[sympy.Symbol, ...]]:
    """Returns the circuit and the symbols that a fragment saved."""
    return from_json(config["circuit"]), tuple(map(sympy.Symbol, config["symbols"]))


def expand(
    build: Callable[[list[sympy.Symbol]], cirq.OP_TREE], num_parameters: int | None
) -> tuple[cirq.Circuit, tuple[sympy.Symbol, ...]]:
    """Calls a function of a parameter list on symbols, and returns its circuit and those symbols."""
    if num_parameters is None:
        num_parameters = _count_parameters(build)
    symbols = numbered_symbols("p", check_count("num_parameters", num_parameters, low=0))
    return flat_circuit(build(list(symbols))), tuple(symbols)


def _count_parameters(build: Callable[[list[sympy.Symbol]], cirq.OP_TREE]) -> int:
    """Offers more symbols than the function needs, and finds the last one that it uses."""
    offered = numbered_symbols("p", MAX_INFERRED_PARAMETERS + 1)
    try:
        used = cirq.parameter_names(flat_circuit(build(list(offered))))
    except (TypeError, ValueError):
        # A function that unpacks its parameters accepts exactly one length.
        for count in range(_MAX_UNPACKED_PARAMETERS + 1):
            try:
                flat_circuit(build(offered[:count]))
            except (TypeError, ValueError, IndexError):
                continue
            return count
        raise
    if offered[-1].name in used:
        raise ValueError(
            "Cannot count the parameters of a function that loops over all of them, indexes them from the "
            f"end or takes over {MAX_INFERRED_PARAMETERS}; pass `num_parameters` to `from_function`."
        )
    return max((index + 1 for index, symbol in enumerate(offered) if symbol.name in used), default=0)
