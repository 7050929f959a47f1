"""Evaluates many symbolic angles at once: expressions of one shape share their steps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import mul
from typing import Any, NamedTuple

import numpy as np
import sympy

from ..planning.plan import Function
from ..planning.tensors import Tensor, concatenate, shifted, take, weighted_sum

ROW = "row"

_FUNCTIONS = {
    sympy.sin: Function.SIN,
    sympy.cos: Function.COS,
    sympy.tan: Function.TAN,
    sympy.asin: Function.ARCSIN,
    sympy.acos: Function.ARCCOS,
    sympy.atan: Function.ARCTAN,
    sympy.tanh: Function.TANH,
    sympy.exp: Function.EXP,
    sympy.log: Function.LOG,
    sympy.Abs: Function.ABS,
}


class Symbols(NamedTuple):
    """The "weight" and "input" values along `ROW`, and each symbol's kind and row.

    The two stay apart, so that no derivative in the weights passes through a function of the inputs alone,
    whose slope may be infinite.
    """

    values: Mapping[str, Tensor]
    places: Mapping[sympy.Symbol, tuple[str, int]]


def evaluate_angles(expressions: Sequence[sympy.Expr | None], symbols: Symbols) -> tuple[Tensor, np.ndarray]:
    """Returns a tensor along `ROW`, and each expression's row, or -1."""
    values, places = symbols
    kinds = {places[each][0] if each.is_Symbol else "" for each in expressions if each is not None}
    if len(kinds) <= 1 and "" not in kinds:
        rows = [-1 if symbol is None else places[symbol][1] for symbol in expressions]
        return values[min(kinds, default="weight")], np.array(rows, int)
    groups: dict[Any, dict[sympy.Expr, list[float]]] = defaultdict(dict)
    for expression in dict.fromkeys(expressions):
        if expression is not None:
            leaves: list[float] = []
            groups[_shape(expression, places, leaves)][expression] = leaves
    order = {expression: i for i, expression in enumerate(e for group in groups.values() for e in group)}
    parts = [
        _evaluate(shape, iter(np.array(list(group.values())).T), values) for shape, group in groups.items()
    ]
    return concatenate(parts, ROW), np.array([order.get(expression, -1) for expression in expressions], int)


def _shape(
    expression: sympy.Expr, places: Mapping[sympy.Symbol, tuple[str, int]], leaves: list[float]
) -> Any:
    """The expression without its symbols and numbers, which go to `leaves`."""
    if expression.is_Symbol:
        kind, row = places[expression]
        leaves.append(row)
        return kind
    if expression.is_number:
        leaves.append(float(expression))
        return "number"
    if expression.is_Pow and expression.exp.is_number:
        return float(expression.exp), _shape(expression.base, places, leaves)
    if expression.func not in (sympy.Add, sympy.Mul, sympy.Pow, *_FUNCTIONS):
        known = ", ".join(function.__name__ for function in _FUNCTIONS)
        raise ValueError(f"Cannot evaluate {expression} in a gate's angle; the known functions are {known}.")
    return (expression.func, *[_shape(argument, places, leaves) for argument in expression.args])


def _evaluate(shape: Any, leaves: Iterator[np.ndarray], values: Mapping[str, Tensor]) -> Tensor:
    if shape == "number":
        return Tensor.constant(values["weight"].tape, next(leaves), [ROW])
    if isinstance(shape, str):
        return take(values[shape], ROW, next(leaves).astype(int))
    kind, arguments = shape[0], [_evaluate(argument, leaves, values) for argument in shape[1:]]
    if kind is sympy.Add:
        return weighted_sum(*((1, argument) for argument in arguments))
    if kind is sympy.Mul:
        return reduce(mul, arguments)
    if kind is sympy.Pow:
        return _power(*arguments)
    return (
        arguments[0].apply(Function.POWER, kind)
        if isinstance(kind, float)
        else arguments[0].apply(_FUNCTIONS[kind])
    )


def _power(base: Tensor, exponent: Tensor) -> Tensor:
    """Goes through a logarithm, but not for a base of zero or below, to keep the gradient finite."""
    sign, is_zero = base.apply(Function.SIGN), base.apply(Function.IS_ZERO)
    is_negative = shifted(weighted_sum((1, sign), (1, is_zero)), 0.5, -0.5)
    logarithm = weighted_sum((1, base.apply(Function.ABS)), (1, is_zero)).apply(Function.LOG)
    size = (exponent * logarithm).apply(Function.EXP)
    of_zero = (exponent * is_zero).apply(Function.SIGN_POWER, 0)
    return size * of_zero * (exponent * is_negative).apply(Function.SIGN_POWER, -1)
