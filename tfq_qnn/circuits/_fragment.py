"""What blocks and ansatzes share: a symbolic circuit that can be given other parameters and qubits."""

from collections.abc import Callable, Sequence
from typing import Any

import cirq
import sympy

from ._checks import check_count
from .gates import is_channel, numbered_symbols
from .measurement import find_readings
from .serialization import from_json, to_json
from .standard import flat_circuit, substitute

Parameters = Sequence[Any]
"""Numbers or SymPy expressions, one for each symbol."""

MAX_INFERRED_PARAMETERS = 1024
_MAX_UNPACKED_PARAMETERS = 64


class Fragment:
    """Base of the frozen dataclasses that hold a circuit without noise and its symbols in weight order."""

    circuit: cirq.AbstractCircuit
    symbols: tuple[sympy.Symbol, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "circuit", flat_circuit(self.circuit).freeze())
        object.__setattr__(self, "symbols", tuple(sympy.Symbol(symbol.name) for symbol in self.symbols))
        kind = type(self).__name__.lower()
        names = [symbol.name for symbol in self.symbols]
        if len(set(names)) < len(names):
            raise ValueError(f"The symbols of the {kind} must be distinct; got {names}.")
        if unknown := cirq.parameter_names(self.circuit) - set(names):
            raise ValueError(f"The {kind} uses symbols that are not its parameters: {sorted(unknown)}.")
        for operation in self.circuit.all_operations():
            if is_channel(operation) and not isinstance(operation.gate, cirq.ResetChannel):
                raise ValueError(
                    f"The {kind} may hold only unitary gates, measurements and resets; got {operation}. "
                    "Give noise to the layer's `noise`."
                )
            if any(getattr(condition, "index", -1) >= 0 for condition in operation.classical_controls):
                raise ValueError(f"The {kind} may repeat, so its conditions must count results from the end.")
        find_readings(list(self.circuit.all_operations()))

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
        values = [value if isinstance(value, sympy.Expr) else float(value) for value in parameters]
        # The last result is kept, so that all the blocks of a layer with shared weights hold the same gates.
        last = vars(self).get("_last")
        if last is None or last[0] != values:
            operations = substitute(self.circuit, dict(zip(self.symbols, values, strict=True)))
            last = vars(self)["_last"] = values, operations
        return last[1]

    def _circuit_config(self) -> dict[str, Any]:
        return {"circuit": to_json(self.circuit.unfreeze()), "symbols": [s.name for s in self.symbols]}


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
