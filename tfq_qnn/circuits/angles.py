"""The expressions that a gate's angle may be, and their values."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import sympy

FUNCTIONS: dict[type[sympy.Expr], Callable[..., float]] = {
    sympy.sin: math.sin,
    sympy.cos: math.cos,
    sympy.tan: math.tan,
    sympy.asin: math.asin,
    sympy.acos: math.acos,
    sympy.atan: math.atan,
    sympy.tanh: math.tanh,
    sympy.exp: math.exp,
    sympy.log: math.log,
    sympy.Abs: abs,
}
OPERATORS: dict[type[sympy.Expr], Callable[..., float]] = {
    sympy.Add: lambda *terms: sum(terms),
    sympy.Mul: lambda *factors: math.prod(factors),
    sympy.Pow: math.pow,
    **FUNCTIONS,
}
# SymPy brings these in by itself: tan(x + pi/2) becomes -cot(x), and Abs(exp(x)) becomes exp(re(x)).
_REWRITES: dict[type[sympy.Expr], Callable[[sympy.Expr], sympy.Expr]] = {
    sympy.cot: lambda x: sympy.cos(x) / sympy.sin(x),
    sympy.re: lambda x: x,
    sympy.im: lambda x: sympy.S.Zero,
    sympy.conjugate: lambda x: x,
}


def plain_angle(angle: sympy.Basic) -> sympy.Expr | float:
    """Returns a number, or an expression in `OPERATORS` whose symbols differ only by name.

    An angle that is already so is returned itself.
    """
    try:
        return float(angle) if (angle := _plain(angle)).is_number else angle
    except ArithmeticError:
        known = ", ".join(function.__name__ for function in FUNCTIONS)
        raise ValueError(
            f"An angle may hold finite real numbers, symbols, sums, products, powers, {known}; got {angle}."
        ) from None


def bind_angle(angle: sympy.Expr, values: Mapping[str, Any]) -> sympy.Expr | float:
    """Replaces the named symbols with numbers or expressions, all in one step."""
    given = {symbol: values.get(symbol.name, symbol) for symbol in angle.free_symbols}
    if any(isinstance(value, sympy.Basic) for value in given.values()):
        return plain_angle(angle.xreplace({s: sympy.sympify(v, strict=True) for s, v in given.items()}))
    try:
        return _evaluate(angle, given)
    except ArithmeticError:
        raise ValueError(f"The angle {angle} has no finite real value at {given}.") from None


def _plain(term: sympy.Basic) -> sympy.Expr:
    if isinstance(term, sympy.Symbol):
        return term if term == (symbol := sympy.Symbol(term.name)) else symbol
    if term.func in _REWRITES:
        return _plain(_REWRITES[term.func](*term.args))
    if term.is_number:
        value = _evaluate(term, {})
        is_known = term.is_Number or term in (sympy.pi, sympy.E) or term.func in (sympy.Mul, sympy.Pow)
        if not is_known:
            return sympy.Float(value)
        if term.is_Atom:
            return term
    if term.func not in OPERATORS:
        raise ArithmeticError
    parts = [_plain(part) for part in term.args]
    is_same = all(new is old for new, old in zip(parts, term.args, strict=True))
    return term if is_same else term.func(*parts, evaluate=False)


def _evaluate(term: sympy.Basic, values: Mapping[sympy.Basic, Any]) -> float:
    """Computes in floats, which is far quicker than SymPy. Raises ArithmeticError unless finite and real."""
    try:
        if term.func in OPERATORS:
            value = OPERATORS[term.func](*(_evaluate(part, values) for part in term.args))
        else:
            value = math.pi if term is sympy.pi else float(values.get(term, term))
    except (TypeError, ValueError):
        raise ArithmeticError from None
    if not math.isfinite(value):
        raise ArithmeticError
    return value
