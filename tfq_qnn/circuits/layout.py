"""A QCNN's architecture as plain data: which qubits each block acts on, and what is read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ._checks import check_choice, check_count
from .blocks import Block, BlockLike, as_block

MAX_QUBITS = 4096

Place = tuple[int, ...]


@dataclass(frozen=True, init=False)
class LayoutStep:
    """Base of `Conv` and `Pool`: one block at each of several places, in the order given.

    Attributes:
        places: The qubits of each block, all equally many.
        block: None for the two-qubit block that the QCNN is given.
    """

    kind: ClassVar[str]
    places: tuple[Place, ...]
    block: Block | None

    def __init__(self, places: Iterable[Sequence[int]], block: BlockLike | None = None) -> None:
        name, fewest = type(self).__name__, 2 if block is None or self.kind == "pool" else 1
        listed = [_check_place(place, name) for place in places]
        if len(widths := {len(place) for place in listed}) != 1 or (width := min(widths)) < fewest:
            raise ValueError(
                f"{name} takes one or more places of equally many qubits, at least {fewest}; got {listed}."
            )
        found = None if block is None else as_block(block, self.kind, width)
        if found and found.qubits != width and not found.qubits == 2 < width:
            raise ValueError(
                f"The block {found.name!r} acts on {found.qubits} qubits, but a place has {width}."
            )
        object.__setattr__(self, "places", tuple(listed))
        object.__setattr__(self, "block", found)


class Conv(LayoutStep):
    """Convolution. In a wider place, a two-qubit block acts on every pair, each with its own weights.

    Example:
        >>> pairs = Conv([(0, 1), (2, 3)])
        >>> triples = Conv([(0, 1, 2), (3, 4, 5)], "general")
    """

    kind = "conv"


class Pool(LayoutStep):
    """Pooling: the last qubit of each place is the sink, and the others are dropped after its block.

    In a wider place, a two-qubit block acts from each source into the sink, each with its own weights.

    Example:
        >>> keeps_1_and_4 = Pool([(0, 2, 1), (3, 5, 4)], "measure")
    """

    kind = "pool"


@dataclass(frozen=True, init=False)
class Layout:
    """Steps of convolution and pooling on the qubits 0 to `qubits - 1`. Each `Pool` ends a stage.

    Args:
        qubits: The width.
        steps: `Conv` and `Pool` steps, in time order.
        readout: One entry for each output: a qubit to read Z on, or a Pauli string such as
            `{1: "Z", 4: "X"}`. By default, Z on each qubit that is never dropped.

    Example:
        >>> steps = [Conv([(0, 1), (2, 3), (1, 2)]), Pool([(0, 1), (3, 2)]), Conv([(1, 2)])]
        >>> len(qcnn_layout(4, Layout(4, steps, readout=[2])).symbols)
        36
    """

    qubits: int
    steps: tuple[LayoutStep, ...]
    readout: tuple[tuple[tuple[int, str], ...], ...]

    def __init__(
        self,
        qubits: int,
        steps: Iterable[LayoutStep],
        readout: Iterable[int | Mapping[int, str]] | None = None,
    ) -> None:
        object.__setattr__(self, "qubits", check_count("qubits", qubits, low=2, high=MAX_QUBITS))
        object.__setattr__(self, "steps", tuple(steps))
        if not self.steps or not all(isinstance(step, Conv | Pool) for step in self.steps):
            raise ValueError(f"`steps` must be a list of one or more Conv and Pool; got {list(self.steps)}.")
        live = set(range(self.qubits))
        for number, step in enumerate(self.steps):
            for place in step.places:
                self._check_live(place, live, f"Step {number}")
                live.difference_update(place[:-1] if isinstance(step, Pool) else ())
        if isinstance(readout, int | str | Mapping):
            readout = [readout]
        strings = tuple(map(_check_string, sorted(live) if readout is None else readout))
        if not strings or not all(strings):
            raise ValueError(f"`readout` must name at least one qubit for each output; got {readout}.")
        self._check_live([qubit for string in strings for qubit, _ in string], live, "The readout")
        object.__setattr__(self, "readout", strings)

    def _check_live(self, qubits: Sequence[int], live: set[int], user: str) -> None:
        for qubit in qubits:
            if qubit not in live:
                why = "was pooled away" if qubit < self.qubits else f"is not among 0 to {self.qubits - 1}"
                raise ValueError(f"{user} uses qubit {qubit}, which {why}.")

    def to_config(self) -> dict[str, Any]:
        """Returns JSON-ready data."""
        steps = [
            {"kind": s.kind, "places": list(map(list, s.places)), "block": s.block and s.block.to_config()}
            for s in self.steps
        ]
        return {"qubits": self.qubits, "steps": steps, "readout": [list(map(list, s)) for s in self.readout]}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Layout":
        """Returns the layout that `to_config` described."""
        kinds = {"conv": Conv, "pool": Pool}
        steps = [
            kinds[step["kind"]](step["places"], step["block"] and Block.from_config(step["block"]))
            for step in config["steps"]
        ]
        return cls(config["qubits"], steps, map(dict, config["readout"]))


def _check_place(place: Sequence[int], name: str) -> Place:
    if np.ndim(place) != 1:
        raise ValueError(f"{name} takes a list of places, such as [(0, 1), (2, 3)]; got the place {place!r}.")
    qubits = tuple(check_count("qubit", qubit, low=0) for qubit in place)
    if len(set(qubits)) < len(qubits):
        raise ValueError(f"The qubits of a place must differ; got {qubits}.")
    return qubits


def _check_string(output: int | Mapping[int, str]) -> tuple[tuple[int, str], ...]:
    if not isinstance(output, Mapping | int | np.integer):
        raise ValueError(f"Each `readout` is a qubit's number, or as in {{1: 'Z', 4: 'X'}}; got {output!r}.")
    letters = output if isinstance(output, Mapping) else {output: "Z"}
    for letter in letters.values():
        check_choice("Pauli", letter, ("X", "Y", "Z"))
    return tuple((check_count("qubit", qubit, low=0), letter) for qubit, letter in letters.items())
