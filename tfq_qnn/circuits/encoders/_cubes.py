"""Logic minimisation: a bit plane as a short chain of controlled X gates."""

from functools import lru_cache

import numpy as np

Cube = tuple[int, int]
"""(mask, value): the positions x with `x & mask == value`. A gate has one control for each bit of mask."""


def minterms(plane: bytes) -> tuple[Cube, ...]:
    """Returns one cube for each 1 in a truth table, which has a byte for each position."""
    return tuple((len(plane) - 1, position) for position, bit in enumerate(plane) if bit)


@lru_cache(maxsize=2**16)
def minimized(plane: bytes) -> tuple[Cube, ...]:
    """Returns cubes whose XOR is the truth table, and never more than `minterms` gives."""
    direct = _disjoint_cover(plane)
    if len(direct) < 2:
        return direct
    # A mostly bright plane is cheaper as a bare X that is then undone on the dark pixels.
    inverted = ((0, 0), *_disjoint_cover(bytes(1 - bit for bit in plane)))
    return min(direct, inverted, key=lambda cubes: (len(cubes), sum(mask.bit_count() for mask, _ in cubes)))


def minimized_steps(planes: np.ndarray) -> np.ndarray:
    """Returns the cubes of truth tables [N, K] as masks and values [steps, 2, N], padded with -1."""
    numbers: dict[bytes, int] = {}
    which = [numbers.setdefault(plane.tobytes(), len(numbers)) for plane in planes]
    chains = [minimized(plane) for plane in numbers]
    length = max(map(len, chains), default=0)
    table = np.array([chain + ((-1, -1),) * (length - len(chain)) for chain in chains], np.int32)
    return table.reshape(len(chains), length, 2)[which].transpose(1, 2, 0)


def _disjoint_cover(plane: bytes) -> tuple[Cube, ...]:
    """Espresso's cubes may overlap, and a position in two of them would be flipped twice."""
    cover: list[Cube] = []
    for cube in sorted(_espresso(plane), key=lambda cube: (cube[0].bit_count(), cube)):
        pieces = [cube]
        for taken in cover:
            pieces = [rest for piece in pieces for rest in _subtract(piece, taken)]
        cover.extend(pieces)
    return tuple(cover)


def _subtract(cube: Cube, taken: Cube) -> list[Cube]:
    """Returns disjoint cubes that cover the positions in `cube` and not in `taken`."""
    (mask, value), (taken_mask, taken_value) = cube, taken
    if (value ^ taken_value) & mask & taken_mask:
        return [cube]
    pieces = []
    while free := taken_mask & ~mask:
        bit = free & -free
        mask |= bit
        pieces.append((mask, value | (bit & ~taken_value)))
        value |= bit & taken_value
    return pieces


def _espresso(plane: bytes) -> list[Cube]:
    if not any(plane):
        return []
    if all(plane):
        return [(0, 0)]
    from pyeda.boolalg import espresso, minimization

    # Espresso writes an input as 1 (must be 0), 2 (must be 1) or 3 (either).
    places = range(len(plane).bit_length() - 1)
    ones = [(tuple(1 + (position >> k & 1) for k in places), (1,)) for _, position in minterms(plane)]
    espresso.set_config(**minimization.CONFIG)
    return [
        (sum((inputs[k] != 3) << k for k in places), sum((inputs[k] == 2) << k for k in places))
        for inputs, _ in espresso.espresso(len(places), 1, ones, intype=espresso.FTYPE)
    ]
