"""The convolution and pooling blocks of a QCNN."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import cycle, islice
from typing import Any

import cirq
import sympy

from ._checks import check_choice, check_count
from ._fragment import Fragment, Parameters, expand, read_circuit_config
from .ansatz import as_ansatz
from .gates import controlled, line, ring_pairs
from .measurement import measurement_of, with_keys
from .qiskit_import import is_circuit, is_qiskit, qubits_of

BlockFunction = Callable[..., cirq.OP_TREE]
"""Takes each qubit as an argument of its own, and then a list of parameters."""
_Rotation = Callable[[Any], cirq.Gate]

GENERAL = "general"
MAX_GENERAL_QUBITS = 5


@dataclass(frozen=True)
class Block(Fragment):
    """A parameterised circuit on a few qubits, which may measure them. A pooling block's last is the sink.

    Attributes:
        name: What saved models call it.
        circuit: The operations, on `line(qubits)`.
        symbols: The circuit's symbols in weight order.
        qubits: The width.

    Example:
        >>> Block.from_function(lambda a, b, p: [cirq.ry(p[0]).on(a), cirq.CNOT(a, b)]).num_parameters
        1
    """

    name: str
    circuit: cirq.AbstractCircuit
    symbols: tuple[sympy.Symbol, ...]
    qubits: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if strays := self.circuit.all_qubits() - set(line(check_count("qubits", self.qubits))):
            raise ValueError(
                f"The block may act only on its {self.qubits} qubits of `line`; got {sorted(strays)}."
            )

    def on(self, *arguments: Any) -> list[cirq.Operation]:
        """Returns the block's operations, given each qubit and then numbers or symbols as its parameters.

        A measurement's key gains its qubits' numbers, so that every place has keys of its own.
        """
        *qubits, parameters = arguments
        if len(qubits) != self.qubits:
            raise ValueError(f"The block takes {self.qubits} qubits; got {len(qubits)}.")
        operations = [
            op.with_qubits(*(qubits[qubit.col] for qubit in op.qubits))  # type: ignore[attr-defined]
            for op in self._bind(parameters)
        ]
        if not self._keys:
            return operations
        numbers = [str(getattr(qubit, "col", qubit)) for qubit in qubits]
        return with_keys(
            operations, {k: "_".join([k, *(numbers[i] for i in own)]) for k, own in self._keys.items()}
        )

    @cached_property
    def _keys(self) -> dict[str, list[int]]:
        measurements = [(measurement_of(op), op.qubits) for op in self.circuit.all_operations()]
        return {gate.mkey.name: [q.col for q in qubits] for gate, qubits in measurements if gate}  # type: ignore[attr-defined]

    @classmethod
    def from_function(
        cls,
        function: BlockFunction,
        num_parameters: int | None = None,
        *,
        name: str | None = None,
        qubits: int | None = None,
    ) -> "Block":
        """Expands a Cirq function into a block.

        Args:
            function: Takes each qubit and then a list of parameters, and returns or yields operations.
            num_parameters: The length of that list. By default, the highest index used plus one.
            name: By default, the function's name.
            qubits: The width. By default, the function's arguments tell it, or else it is 2.
        """
        width = check_count("qubits", _width_of(function, 2) if qubits is None else qubits)
        circuit, symbols = expand(partial(function, *line(width)), num_parameters)
        return cls(name or str(getattr(function, "__name__", "block")), circuit, symbols, width)

    def to_config(self) -> dict[str, Any]:
        """Returns JSON-ready data: a built-in block's name, or else the gates as Cirq JSON."""
        width = {} if self.qubits == 2 else {"qubits": self.qubits}
        for kind, blocks in _BUILT_IN.items():
            is_general = self.name == GENERAL and kind == "conv" and self.qubits <= MAX_GENERAL_QUBITS
            if (_general_block(self.qubits) if is_general else blocks.get(self.name)) == self:
                return {"name": self.name, "kind": kind, **width}
        return {"name": self.name, **self._circuit_config(), **width}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Block":
        """Returns the block that `to_config` described."""
        if "circuit" in config:
            return cls(config["name"], *read_circuit_config(config), config.get("qubits", 2))
        return as_block(config["name"], config["kind"], config.get("qubits", 2))


BlockLike = str | BlockFunction | Block | cirq.Gate | cirq.AbstractCircuit
"""What `as_block` takes, besides a Qiskit circuit."""


def as_block(block: BlockLike, kind: str = "conv", qubits: int = 2) -> Block:
    """Returns the block for a built-in name, a function, a Cirq gate, a Cirq or Qiskit circuit, or a block.

    Args:
        block: A circuit's symbols become the weights in order of first use; see `as_ansatz`.
        kind: "conv" or "pool", each of which has its own names.
        qubits: The width of "general", of a function whose arguments do not tell it, and of a Cirq circuit
            that is not on two qubits.
    """
    check_choice("kind of block", kind, _BUILT_IN)
    if isinstance(block, cirq.Gate):
        width = cirq.num_qubits(block)
        return _from_circuit(cirq.Circuit(block.on(*line(width))), width)
    if is_circuit(block):
        width = len(qubits_of(block))
        return _from_circuit(block, width if is_qiskit(block) or width == 2 else qubits)
    if callable(block):
        return Block.from_function(block, qubits=_width_of(block, qubits))
    if isinstance(block, Block):
        return block
    check_choice(f"{kind} block", block, [*_BUILT_IN[kind], *[GENERAL] * (kind == "conv")])
    return _general_block(qubits) if block == GENERAL else _BUILT_IN[kind][str(block)]


def _from_circuit(circuit: Any, qubits: int) -> Block:
    used = qubits_of(circuit)
    if len(used) > qubits or any(getattr(qubit, "col", 0) >= qubits > len(used) for qubit in used):
        raise ValueError(f"The block must fit on {qubits} qubits; got {sorted(used)}.")
    placed = as_ansatz(circuit, qubits)
    return Block("own", placed.circuit, placed.symbols, qubits)


def _width_of(function: BlockFunction, default: int) -> int:
    """Counts the arguments before the list of parameters, unless the function also takes `default` qubits."""
    signature = inspect.signature(function)
    try:
        signature.bind(*range(default + 1))
    except TypeError:
        return sum(each.default is each.empty for each in signature.parameters.values()) - 1
    return default


def conv_block(a: cirq.Qid, b: cirq.Qid, parameters: Parameters) -> cirq.Circuit:
    """Returns the general two-qubit unitary of the TFQ QCNN tutorial: 15 parameters, in half-turns."""
    return cirq.Circuit(CONV_BLOCKS["tfq"].on(a, b, parameters))


def pool_block(source: cirq.Qid, sink: cirq.Qid, parameters: Parameters) -> cirq.Circuit:
    """Returns the tutorial's pooling, a CNOT in trained bases: 6 parameters, in half-turns."""
    return cirq.Circuit(POOL_BLOCKS["tfq"].on(source, sink, parameters))


def _xyz(qubit: cirq.Qid, p: Parameters) -> list[cirq.Operation]:
    return [(cirq.X ** p[0]).on(qubit), (cirq.Y ** p[1]).on(qubit), (cirq.Z ** p[2]).on(qubit)]


def _tfq_conv(a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield _xyz(a, p[0:3]), _xyz(b, p[3:6])
    yield (cirq.ZZ ** p[6]).on(a, b), (cirq.YY ** p[7]).on(a, b), (cirq.XX ** p[8]).on(a, b)
    yield _xyz(a, p[9:12]), _xyz(b, p[12:15])


def _tfq_pool(source: cirq.Qid, sink: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    basis = _xyz(sink, p[0:3])
    yield basis, _xyz(source, p[3:6]), cirq.CNOT(source, sink), cirq.inverse(basis)


def _measure_pool(source: cirq.Qid, sink: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield cirq.measure(source, key="m"), [turn.with_classical_controls("m") for turn in _xyz(sink, p)]


@cache
def _general_block(qubits: int) -> Block:
    """One independent weight for each dimension of the unitary group, in gates on neighbouring qubits."""
    count = 4 ** check_count("qubits of a general block", qubits, high=MAX_GENERAL_QUBITS) - 1
    if qubits == 2:
        return Block.from_function(_tfq_conv, count, name=GENERAL)

    def axes() -> Iterator[tuple[cirq.Gate, list[cirq.GridQubit]]]:
        register = line(qubits)
        yield from ((axis, [qubit]) for qubit in register for axis in (cirq.X, cirq.Y, cirq.Z))
        for a, b in cycle(ring_pairs(qubits)[:-1]):
            # A Z power would pass through the next ZZ, and add nothing.
            yield cirq.ZZ, [register[a], register[b]]
            yield from ((axis, [register[end]]) for end in (a, b) for axis in (cirq.X, cirq.Y))

    def build(p: Parameters) -> list[cirq.Operation]:
        return [(axis**t).on(*where) for t, (axis, where) in zip(p, islice(axes(), count), strict=True)]

    return Block(GENERAL, *expand(build, count), qubits)


# The blocks of Hur, Kim and Park (arXiv:2108.00661), numbered as in their figure 2. Angles are radians.


def _both(rotation: _Rotation, a: cirq.Qid, b: cirq.Qid, p: Parameters) -> list[cirq.Operation]:
    return [rotation(p[0]).on(a), rotation(p[1]).on(b)]


def _hur1(a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield _both(cirq.ry, a, b, p), cirq.CNOT(a, b)


def _hur2(a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield cirq.H(a), cirq.H(b), cirq.CZ(a, b), _both(cirq.rx, a, b, p)


def _hur3(a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield _both(cirq.ry, a, b, p), cirq.CNOT(b, a), _hur1(a, b, p[2:])


def _hur4_or_5(link: _Rotation, a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield _both(cirq.ry, a, b, p), controlled(link(p[2]), a, [b])
    yield _both(cirq.ry, a, b, p[3:]), controlled(link(p[5]), b, [a])


def _hur6(a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield _hur1(a, b, p), _hur1(a, b, p[2:]), _both(cirq.ry, a, b, p[4:])


def _hur7_or_8(link: _Rotation, a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield _both(cirq.rx, a, b, p), _both(cirq.rz, a, b, p[2:])
    yield controlled(link(p[4]), a, [b]), controlled(link(p[5]), b, [a])
    yield _both(cirq.rx, a, b, p[6:]), _both(cirq.rz, a, b, p[8:])


def _u3(qubit: cirq.Qid, p: Parameters) -> list[cirq.Operation]:
    """U3(theta, phi, lambda), up to a global phase."""
    return [cirq.rz(p[2]).on(qubit), cirq.ry(p[0]).on(qubit), cirq.rz(p[1]).on(qubit)]


def _hur9(a: cirq.Qid, b: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield _u3(a, p), _u3(b, p[3:]), cirq.CNOT(a, b)
    yield cirq.ry(p[6]).on(a), cirq.rz(p[7]).on(b), cirq.CNOT(b, a), cirq.ry(p[8]).on(a)
    yield cirq.CNOT(a, b), _u3(a, p[9:]), _u3(b, p[12:])


def _hur_pool(source: cirq.Qid, sink: cirq.Qid, p: Parameters) -> Iterator[cirq.OP_TREE]:
    yield controlled(cirq.rz(p[0]), sink, [source]), controlled(cirq.rx(p[1]), sink, [source], [0])


def _named(**blocks: tuple[BlockFunction, int]) -> dict[str, Block]:
    return {name: Block.from_function(*block, name=name) for name, block in blocks.items()}


CONV_BLOCKS = _named(
    tfq=(_tfq_conv, 15),
    hur1=(_hur1, 2),
    hur2=(_hur2, 2),
    hur3=(_hur3, 4),
    hur4=(partial(_hur4_or_5, cirq.rz), 6),
    hur5=(partial(_hur4_or_5, cirq.rx), 6),
    hur6=(_hur6, 6),
    hur7=(partial(_hur7_or_8, cirq.rz), 10),
    hur8=(partial(_hur7_or_8, cirq.rx), 10),
    hur9=(_hur9, 15),
)
POOL_BLOCKS = _named(
    tfq=(_tfq_pool, 6), hur=(_hur_pool, 2), measure=(_measure_pool, 3), trace=(lambda source, sink, p: [], 0)
)
_BUILT_IN = {"conv": CONV_BLOCKS, "pool": POOL_BLOCKS}
