"""Evaluates many symbolic angles at once: expressions of one shape share their TensorFlow ops."""

import operator
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy
import tensorflow as tf

from .indexing import take

_FUNCTIONS: dict[type, Callable[..., Any]] = {
    sympy.Add: lambda *terms: reduce(operator.add, terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Pow: tf.pow,
    sympy.sin: tf.sin,
    sympy.cos: tf.cos,
    sympy.tan: tf.tan,
    sympy.asin: tf.asin,
    sympy.acos: tf.acos,
    sympy.atan: tf.atan,
    sympy.tanh: tf.tanh,
    sympy.exp: tf.exp,
    sympy.log: tf.math.log,
    sympy.Abs: tf.abs,
}


class Angles:
    """Maps values of symbols to values of expressions; None stands for an angle of zero."""

    def __init__(self, expressions: Sequence[sympy.Expr | None], rows: Mapping[sympy.Symbol, int]) -> None:
        """Prepares the evaluation; `rows` says where each symbol's value will be."""
        members: dict[Any, list[sympy.Expr]] = defaultdict(list)
        self._leaves: dict[Any, list[list[float]]] = defaultdict(list)
        for expression in dict.fromkeys(expressions):
            if expression is not None:
                leaves: list[float] = []
                shape = _shape(expression, rows, leaves)
                members[shape].append(expression)
                self._leaves[shape].append(leaves)
        order = {e: i for i, e in enumerate(e for group in members.values() for e in group)}
        self._order = [order.get(expression, -1) for expression in expressions]

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        """Takes `[symbols, samples]` and returns `[expressions, samples]`."""

        def evaluate(shape: Any, columns: Any) -> tf.Tensor:
            if shape == "symbol":
                return take(values, next(columns).astype(int))
            if shape == "number":
                return tf.constant(next(columns)[:, None], values.dtype)
            return _FUNCTIONS[shape[0]](*[evaluate(argument, columns) for argument in shape[1:]])

        groups = [evaluate(shape, iter(np.array(leaves).T)) for shape, leaves in self._leaves.items()]
        return take(tf.concat(groups or [values[:0]], 0), self._order)


def _shape(expression: sympy.Expr, rows: Mapping[sympy.Symbol, int], leaves: list[float]) -> Any:
    if expression.is_Symbol:
        leaves.append(rows[expression])
        return "symbol"
    if expression.is_number:
        leaves.append(float(expression))
        return "number"
    if expression.func not in _FUNCTIONS:
        known = ", ".join(function.__name__ for function in _FUNCTIONS)
        raise ValueError(f"Cannot evaluate {expression} in a gate's angle; the known functions are {known}.")
    return (expression.func, *[_shape(argument, rows, leaves) for argument in expression.args])
