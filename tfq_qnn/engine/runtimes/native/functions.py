"""The elementwise functions of a plan, on a run of memory."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ...compiled import helper
from ...planning.plan import Function

# sin(2 pi t) / t as a polynomial in t^2, highest power first: within 1e-10 for |t| <= 1/4.
_SINE = tuple(
    Chebyshev.interpolate(lambda s: np.sin(2 * np.pi * s**0.5) / s**0.5, 5, [0, 1 / 16])
    .convert(kind=Polynomial)
    .coef[::-1]
    .tolist()
)
# Beyond it, a number of turns in float64 is less exact than a float32 result.
_LARGEST_QUICK_ANGLE = 1e7


@helper
def apply_function(
    function: int, parameter: float, source: Any, target: Any, count: int, single: bool
) -> None:
    if single and function <= Function.COS:
        if _quick_sines(source, target, count, 0.25 * function):
            for i in range(count):
                if abs(source[i]) > _LARGEST_QUICK_ANGLE:
                    target[i] = _value(function, np.float64(source[i]), parameter)
    elif function == Function.ODD:
        for i in range(count):
            target[i] = np.floor(source[i]) - 2 * np.floor(source[i] * 0.5)
    elif function == Function.NOT_BELOW_ZERO:
        for i in range(count):
            target[i] = 0.0 if source[i] < 0 else source[i]
    elif function == Function.IS_ZERO:
        for i in range(count):
            target[i] = 1.0 if source[i] == 0 else 0.0
    else:
        for i in range(count):
            target[i] = _value(function, np.float64(source[i]), parameter)


@helper
def _quick_sines(source: Any, target: Any, count: int, lead: float) -> int:
    """Sines that are `lead` turns ahead, exact in float32. Unlike the library's, this loop vectorises.

    Returns the number of angles that were too large for it.
    """
    large = 0
    for i in range(count):
        large += abs(source[i]) > _LARGEST_QUICK_ANGLE
        turns = source[i] * (0.5 / math.pi) + lead
        turns -= np.rint(turns)
        turns = min(max(turns, -0.5 - turns), 0.5 - turns)
        square, total = turns * turns, 0.0
        for coefficient in _SINE:
            total = total * square + coefficient
        target[i] = total * turns
    return large


@helper
def _value(function: int, x: float, parameter: float) -> float:
    if function == Function.SIN:
        return math.sin(x)
    if function == Function.COS:
        return math.cos(x)
    if function == Function.TAN:
        return math.tan(x)
    if function == Function.ARCSIN:
        return math.asin(x)
    if function == Function.ARCCOS:
        return math.acos(x)
    if function == Function.ARCTAN:
        return math.atan(x)
    if function == Function.TANH:
        return math.tanh(x)
    if function == Function.EXP:
        return math.exp(x)
    if function == Function.LOG:
        return math.log(x)
    if function == Function.ABS:
        return abs(x)
    if function == Function.SIGN:
        return np.sign(x)
    if function == Function.POWER:
        return math.pow(x, parameter)
    return math.pow(parameter, x)
