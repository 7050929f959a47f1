"""The two-qubit convolution and pooling blocks of a QCNN."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cirq
import sympy

from ._checks import check_choice
from ._fragment import Fragment, Parameters, expand, read_circuit_config
from .gates import controlled, line

BlockFunction = Callable[[cirq.Qid, cirq.Qid, Parameters], cirq.OP_TREE]
_Rotation = Callable[[Any], cirq.Gate]
_PAIR: tuple[cirq.Qid, ...] = tuple(line(2))


@dataclass(frozen=True)
class Block(Fragment):
    """A parameterised circuit on two qubits. A pooling block's qubits are (source, sink).

    Attributes:
        name: What drawings and saved models call it.
        circuit: The gates, on `line(2)`.
        symbols: The circuit's symbols in weight order.
    """

    name: str
    circuit: cirq.AbstractCircuit
    symbols: tuple[sympy.Symbol, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if strays := self.circuit.all_qubits() - set(_PAIR):
            raise ValueError(f"A block may act only on its two qubits, `line(2)`; got {sorted(strays)}.")

    def on(self, a: cirq.Qid, b: cirq.Qid, parameters: Parameters) -> list[cirq.Operation]:
        """Returns the block's gates on `a` and `b`, with numbers or symbols as its parameters."""
        place = dict(zip(_PAIR, (a, b), strict=True))
        return [op.with_qubits(*map(place.__getitem__, op.qubits)) for op in self._bind(parameters)]

    @classmethod
    def from_function(
        cls, function: BlockFunction, num_parameters: int | None = None, *, name: str | None = None
    ) -> "Block":
        """Expands a Cirq function into a block.

        Args:
            function: Takes two qubits and a list of parameters, and returns or yields operations.
            num_parameters: The length of that list. By default, the highest index used plus one.
            name: By default, the function's name.
        """
        circuit, symbols = expand(partial(function, _PAIR[0], _PAIR[1]), num_parameters)
        return cls(name or str(getattr(function, "__name__", "block")), circuit, symbols)

    def to_config(self) -> dict[str, Any]:
        """Returns JSON-ready data: a built-in block's name, or else the gates as Cirq JSON."""
        for kind, blocks in _BUILT_IN.items():
            if blocks.get(self.name) == self:
                return {"name": self.name, "kind": kind}
        return {"name": self.name, **self._circuit_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Block":
        """Returns the block that `to_config` described."""
        if "circuit" in config:
            return cls(config["name"], *read_circuit_config(config))
        return as_block(config["name"], config["kind"])


def as_block(block: str | BlockFunction | Block, kind: str = "conv") -> Block:
    """Returns the block for a built-in name of that `kind` ("conv" or "pool"), a function or a block.

    Raises:
        ValueError: The name is unknown, or the block cannot be saved.
    """
    check_choice("kind of block", kind, _BUILT_IN)
    if callable(block):
        block = Block.from_function(block)
    if isinstance(block, Block):
        block.to_config()  # Fail now and not after training.
        return block
    check_choice(f"{kind} block", block, _BUILT_IN[kind])
    return _BUILT_IN[kind][block]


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
POOL_BLOCKS = _named(tfq=(_tfq_pool, 6), hur=(_hur_pool, 2), trace=(lambda source, sink, p: [], 0))
_BUILT_IN = {"conv": CONV_BLOCKS, "pool": POOL_BLOCKS}
