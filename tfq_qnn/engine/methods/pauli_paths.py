"""Pulls a Pauli string back through gates, as a sum of strings times products of sines and cosines."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from ..lowering.forms import Form, series
from ..lowering.gates import Action, Gate
from ..problem import PauliString


class Wave(NamedTuple):
    angle: sympy.Expr
    frequency: float
    is_sine: bool


class PauliPath(NamedTuple):
    """`coefficient * product(waves) * string`."""

    string: PauliString
    waves: tuple[Wave, ...]
    coefficient: float


def pull_back_string(string: PauliString, gates: Sequence[Gate], limit: int) -> list[PauliPath] | None:
    """Returns the paths of `string` before `gates`, or None if there are more than `limit`."""
    # Two bits a qubit, and the waves as (gate, term of its series).
    paths: dict[tuple[int, tuple[tuple[int, int], ...]], float] = {
        (sum(p << 2 * q for q, p in string), ()): 1.0
    }
    support = {qubit for qubit, _ in string}
    for position in reversed(range(len(gates))):
        action, qubits, _ = gates[position]
        if support.isdisjoint(qubits):
            continue
        support.update(qubits)
        others = ~sum(3 << 2 * qubit for qubit in qubits)
        earlier: dict[tuple[int, tuple[tuple[int, int], ...]], float] = defaultdict(float)
        for (packed, waves), coefficient in paths.items():
            for local, term, value in _images(action, qubits, packed & ~others):
                earlier[packed & others | local, (*waves, (position, term)) if term else waves] += (
                    coefficient * value
                )
        paths = earlier
        if len(paths) > limit:
            return None

    def wave(position: int, term: int) -> Wave:
        gate = gates[position]
        return Wave(
            gate.angle, series(gate.action, Form.TRANSFER).frequencies[(term - 1) // 2], term % 2 == 0
        )

    return [
        PauliPath(
            tuple((qubit, packed >> 2 * qubit & 3) for qubit in sorted(support) if packed >> 2 * qubit & 3),
            tuple(wave(*pair) for pair in waves),
            coefficient,
        )
        for (packed, waves), coefficient in paths.items()
        if abs(coefficient) > 1e-14
    ]


@lru_cache(maxsize=1 << 14)
def _images(action: Action, qubits: tuple[int, ...], packed: int) -> list[tuple[int, int, float]]:
    """The non-zero entries in one row of a gate's series, as (packed string, term, value)."""
    places = list(enumerate(qubits[::-1]))
    row = series(action, Form.TRANSFER).terms[:, sum((packed >> 2 * q & 3) << 2 * i for i, q in places)]
    return [
        (sum((column >> 2 * i & 3) << 2 * q for i, q in places), term, float(row[term, column]))
        for term, column in np.argwhere(np.abs(row) > 1e-14).tolist()
    ]
