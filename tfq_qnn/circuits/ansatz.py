"""The trainable circuit of a quanvolution filter."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, pairwise
from typing import Any

import cirq
import numpy as np
import sympy

from ._checks import check_count
from ._fragment import Fragment, Parameters, expand, read_circuit_config
from .encoders.base import Encoder, Shape
from .gates import in_order, line, ring_of
from .qiskit_import import as_cirq, is_circuit, qubits_of
from .standard import flat_circuit, substitute

AnsatzFunction = Callable[[Sequence[cirq.Qid], Parameters], cirq.OP_TREE]

_ROTATIONS: dict[str, Any] = {"RX": cirq.Rx, "RY": cirq.Ry, "RZ": cirq.Rz}
_CNOT_CHANCE = 0.4


@dataclass(frozen=True)
class Ansatz(Fragment):
    """A parameterised circuit that follows the encoder.

    Attributes:
        circuit: The gates, on some or all of `line(n)`.
        symbols: The circuit's symbols in weight order.

    Example:
        >>> print(cirq.Circuit(Ansatz.from_gates(["RY 0"]).on([np.pi])))
        (0, 0): ───Ry(π)───
    """

    circuit: cirq.AbstractCircuit
    symbols: tuple[sympy.Symbol, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if strays := [qubit for qubit in self.circuit.all_qubits() if not _on_line(qubit)]:
            raise ValueError(f"An ansatz acts on `line(n)`; got {sorted(strays)}. `as_ansatz` maps qubits.")

    def on(self, parameters: Parameters) -> list[cirq.Operation]:
        """Returns the gates with numbers or symbols as their parameters."""
        return list(self._bind(parameters))

    def gates(self) -> list[str]:
        """Returns the gates in order, as strings like "RY 7" and "CNOT 1 4" (control first).

        Gates other than these rotations and CNOT appear under Cirq's name for them.
        """
        names = {kind: name for name, kind in _ROTATIONS.items()}
        return [
            " ".join([names.get(type(op.gate), str(op.gate)), *(str(q.col) for q in op.qubits)])  # type: ignore[attr-defined]
            for op in self.circuit.all_operations()
        ]

    @classmethod
    def from_gates(cls, gates: Iterable[str]) -> "Ansatz":
        """Builds an ansatz from strings like "RY 7" and "CNOT 1 4". Each rotation takes the next angle."""
        operations: list[cirq.Operation] = []
        symbols: list[sympy.Symbol] = []
        for text in gates:
            if not re.fullmatch(r"R[XYZ] \d+|CNOT \d+ \d+", text):
                raise ValueError(f"A gate must read 'RX q', 'RY q', 'RZ q' or 'CNOT q q'; got {text!r}.")
            name, *columns = text.split()
            qubits = [cirq.GridQubit(0, int(column)) for column in columns]
            if name == "CNOT":
                operations.append(cirq.CNOT.on(*qubits))
            else:
                symbols.append(sympy.Symbol(f"p{len(symbols)}"))
                operations.append(_ROTATIONS[name](rads=symbols[-1]).on(*qubits))
        return cls(in_order(operations), tuple(symbols))

    @classmethod
    def from_function(
        cls, function: AnsatzFunction, qubits: int, num_parameters: int | None = None
    ) -> "Ansatz":
        """Expands a Cirq function into an ansatz.

        Args:
            function: Takes a list of qubits and a list of parameters, and returns or yields operations.
            qubits: The number of qubits.
            num_parameters: The number of parameters. By default, the highest index used plus one.
        """
        return cls(*expand(partial(function, line(check_count("qubits", qubits))), num_parameters))

    def to_config(self) -> dict[str, Any]:
        """Returns JSON-ready data: the gate strings where they say everything, or else Cirq JSON."""
        gates = self.gates()
        try:
            if Ansatz.from_gates(gates) == self:
                return {"gates": gates}
        except ValueError:
            pass
        return self._circuit_config()

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Ansatz":
        """Returns the ansatz that `to_config` described."""
        return cls.from_gates(config["gates"]) if "gates" in config else cls(*read_circuit_config(config))


def random_ansatz(qubits: int, rotations: int, seed: int) -> Ansatz:
    """Returns a random circuit with the layout that Mattern et al. (arXiv:2106.07327) get from `seed`.

    Each gate is a CNOT with probability 0.4, and otherwise a rotation about a random axis, until there
    are `rotations` rotations. Their angles are in radians.
    """
    qubits = check_count("qubits", qubits)
    remaining = check_count("rotations", rotations, low=0)
    # The legacy generator and this exact sequence of draws give the authors' layouts.
    random = np.random.RandomState(check_count("seed", seed, low=0, high=2**32 - 1))
    gates = []
    while remaining:
        if random.random_sample() > _CNOT_CHANCE:
            name = list(_ROTATIONS)[random.choice(3)]
            gates.append(f"{name} {random.choice(qubits, 1, replace=False)[0]}")
            remaining -= 1
        elif qubits > 1:
            control, target = random.choice(qubits, 2, replace=False)
            gates.append(f"CNOT {control} {target}")
    return Ansatz.from_gates(gates)


def balanced_ansatz(
    encoder: Encoder,
    shape: Shape,
    rotations: int,
    number: int = 0,
    *,
    is_repeated: bool = False,
    unread: int = 0,
) -> Ansatz:
    """Returns a fixed circuit in which every weight has a gradient, and every qubit's Z depends on the data.

    It is made of rounds, each with a rotation on every qubit and then a chain of CNOTs. The last round stops
    when the rotations run out. At zero angles each output is a parity of the encoder's qubits, and further
    CNOTs bring data into those that hold none. No rotation is about Z, so each changes one of the parities.

    Args:
        encoder: The encoder that precedes the circuit.
        shape: The shape of its patch.
        rotations: The number of weights.
        number: The filter's number, which sets the order of the qubits along the chain.
        is_repeated: Whether the encoder also follows the circuit, whose first rotations then take another
            axis so that they do not merge with it.
        unread: How many of the first qubits give no output. Every chain then runs from those to the end.
    """
    qubits, carriers = encoder.num_qubits(shape), _carriers(encoder, shape)
    shuffled = np.random.RandomState(check_count("number", number, low=0)).permutation(qubits).tolist()
    order = sorted(shuffled, key=lambda qubit: (qubit >= unread, qubit not in carriers))
    # A rotation in the plane of the encoded state shifts an output, where another would only scale it.
    is_about_x = getattr(encoder, "axes", None) == "x"
    names = cycle(["RX", "RY"] if is_about_x != is_repeated else ["RY"])
    parities = [{qubit} for qubit in range(qubits)]
    gates = []

    def add_cnot(control: int, target: int) -> None:
        gates.append(f"CNOT {control} {target}")
        parities[target] ^= parities[control]

    for done in range(0, check_count("rotations", rotations, low=0), qubits):
        name = next(names)
        gates.extend(f"{name} {qubit}" for qubit in order[: rotations - done])
        for control, target in pairwise(order if unread else order[: rotations - done + 1]):
            add_cnot(control, target)
    sources = cycle([qubit for qubit in order if parities[qubit] & carriers])
    for qubit in order:
        if not parities[qubit] & carriers:
            add_cnot(next(sources), qubit)
    return Ansatz.from_gates(gates)


def _carriers(encoder: Encoder, shape: Shape) -> set[int]:
    """The qubits whose Z depends on the data. Without a closed form to say otherwise, all are taken to."""
    qubits = encoder.num_qubits(shape)
    if encoder.rotates or (support := encoder.support(shape)) is None:
        return set(range(qubits))
    pixels = np.random.RandomState(0).random_sample((16, int(np.prod(shape))))
    chances = sum(part**2 for part in encoder.amplitudes(pixels, shape, np) if part is not None)
    flips = encoder.flips(pixels, shape, np)
    states = support if flips is None else support ^ flips
    ones = [np.sum(chances * (states >> (qubits - 1 - qubit) & 1), axis=1) for qubit in range(qubits)]
    return {qubit for qubit in range(qubits) if np.ptp(ones[qubit]) > 1e-9} or set(range(qubits))


def layered_ansatz(qubits: int, layers: int) -> Ansatz:
    """Returns `layers` repeats of RY and RZ on each qubit followed by a ring of CNOTs."""
    count = 2 * check_count("qubits", qubits) * check_count("layers", layers)

    def build(register: Sequence[cirq.Qid], parameters: Parameters) -> Iterable[cirq.OP_TREE]:
        angles = iter(parameters)
        for _ in range(layers):
            yield [rotation(next(angles)).on(qubit) for qubit in register for rotation in (cirq.ry, cirq.rz)]
            yield ring_of(cirq.CNOT, register)

    return Ansatz.from_function(build, qubits, count)


def as_ansatz(ansatz: Ansatz | cirq.AbstractCircuit | AnsatzFunction, qubits: int) -> Ansatz:
    """Returns an ansatz that fits on `line(qubits)`.

    Args:
        ansatz: An ansatz, a function `(qubits, parameters) -> operations`, or a Cirq or Qiskit circuit.
            A circuit's symbols become the weights in order of first use. Its sorted qubits become the line,
            or, if it has fewer, `LineQubit(i)`, `GridQubit(0, i)` and Qiskit's qubit i become qubit i.
        qubits: The number of qubits that the encoder fills.

    Raises:
        ValueError: The ansatz does not fit, or cannot be saved.
    """
    register = line(check_count("qubits", qubits))
    if is_circuit(ansatz):
        ansatz = _from_circuit(ansatz, register)
    elif callable(ansatz):
        ansatz = Ansatz.from_function(ansatz, qubits)
    elif not isinstance(ansatz, Ansatz):
        raise ValueError(
            f"`ansatz` must be an Ansatz, a Cirq or Qiskit circuit, or a function; got {ansatz!r}."
        )
    if strays := ansatz.circuit.all_qubits() - set(register):
        raise ValueError(f"The ansatz must fit on the encoder's {qubits} qubits; it uses {max(strays)!r}.")
    ansatz.to_config()  # Fail now and not after training.
    return ansatz


def _on_line(qubit: cirq.Qid) -> bool:
    return isinstance(qubit, cirq.GridQubit) and qubit.row == 0 and qubit.col >= 0


def _from_circuit(circuit: Any, register: Sequence[cirq.Qid]) -> Ansatz:
    used = sorted(qubits_of(circuit))
    if len(used) == len(register):
        place = dict(zip(used, register, strict=True))
    else:
        place = {q: cirq.GridQubit(0, q.x) if isinstance(q, cirq.LineQubit) else q for q in used}
        if not all(map(_on_line, place.values())):
            raise ValueError(
                f"The ansatz must have the encoder's {len(register)} qubits, or say which it uses by "
                f"`cirq.LineQubit(i)`; got {len(used)}: {used}."
            )
    flat = flat_circuit(as_cirq(circuit)).transform_qubits(place)
    names = dict.fromkeys(name for op in flat.all_operations() for name in sorted(cirq.parameter_names(op)))
    # Plain symbols, because saving drops assumptions such as `real=True`.
    symbols = {name: sympy.Symbol(name) for name in names}
    return Ansatz(in_order(substitute(flat, symbols)), tuple(symbols.values()))
