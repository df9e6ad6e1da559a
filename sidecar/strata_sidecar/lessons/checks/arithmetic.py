"""Whether two expressions are equal. They are parsed and walked, never executed."""

import ast
import math
import operator
import random
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from strata_sidecar.lessons.checks import Outcome, UndecidedError

Number = Fraction | float

_LONGEST = 2_000
_MOST_BITS = 100_000
_POINTS, _ENOUGH_POINTS = 200, 8
_TOLERANCE = 1e-11
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SPELLINGS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "π": " pi ", "²": "**2", "³": "**3"})
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[^\W\d]\w*|\*\*|//|\S")


def _whole(number: Number) -> int:
    if number != int(number):
        raise ValueError
    _require_small(abs(int(number)) * 12)
    return int(number)


def _require_small(bits: float) -> None:
    if bits > _MOST_BITS:
        raise OverflowError


def _size(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        _require_small((_size(base) - 1) * abs(exponent.numerator))
        return base**exponent.numerator
    return math.pow(base, exponent)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "log10", "floor", "ceil")},
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    "ln": math.log,
    "abs": abs,
    "min": min,
    "max": max,
    "factorial": lambda n: math.factorial(_whole(n)),
    "comb": lambda n, k: math.comb(_whole(n), _whole(k)),
}


def equal(left: str, right: str) -> Outcome:
    sides = _parsed(left), _parsed(right)
    names = {node.id for side in sides for node in ast.walk(side) if isinstance(node, ast.Name)}
    variables = sorted(names - _FUNCTIONS.keys() - _CONSTANTS.keys())
    rng, agreed, exact = random.Random(0), 0, True
    for number in range(_POINTS if variables else 1):
        reach, parts = (5, 50, 5_000)[number % 3], (97, 1)[number % 2]
        point = {name: Fraction(rng.randint(-reach * parts, reach * parts), parts) for name in variables}
        try:
            a, b = (_value(side, point) for side in sides)
            rounded = isinstance(a, float) or isinstance(b, float)
            same = math.isclose(a, b, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE / 100) if rounded else a == b
        except (ArithmeticError, ValueError):
            continue
        if not same:
            where = "".join(f"at {name} = {value}, " for name, value in point.items())
            return Outcome(False, f"{where}one side is {_shown(a)} and the other {_shown(b)}")
        agreed, exact = agreed + 1, exact and not rounded
    if agreed < (_ENOUGH_POINTS if variables else 1):
        raise UndecidedError("A side is undefined, or too large to compute.")
    where = f" at {agreed} sample points" if variables else ""
    return Outcome(True, f"the sides agree {'exactly' if exact else 'to 11 digits'}{where}")


def _parsed(text: str) -> ast.expr:
    """Numbers become strings, so that 0.1 stays a tenth; and `2x` becomes `2*x`."""
    if len(text) > _LONGEST:
        raise UndecidedError(f"An expression may have at most {_LONGEST:,} characters.")
    source, last = [], "("
    for token in _TOKEN.findall(text.translate(_SPELLINGS)):
        is_number = token[-1].isdigit() and not token.isidentifier()
        ends_value = last == ")" or last[0] == "'" or (last.isidentifier() and last not in _FUNCTIONS)
        calls = token == "(" and last.isidentifier() and len(last) > 1 and last not in _CONSTANTS
        if token in "'\"#" or (is_number and last[0] == "'"):
            raise _unreadable()
        if ends_value and not calls and (token == "(" or token.isidentifier()):
            source.append("*")
        source.append(last := f"'{token}'" if is_number else token)
    try:
        return ast.parse(" ".join(source), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise _unreadable() from error


def _value(node: ast.expr, point: Mapping[str, Fraction]) -> Number:
    match node:
        case ast.Constant(value=str(digits)):
            _require_small(4 * abs(int(digits.lower().partition("e")[2] or 0)))
            return Fraction(digits)
        case ast.Name(id=name) if name not in _FUNCTIONS:
            return _CONSTANTS.get(name) or point[name]
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], [operand], point)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], [left, right], point)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            return _applied(_FUNCTIONS[name], arguments, point)
    raise _unreadable()


def _applied(function: Callable[..., Any], operands: list[ast.expr], point: Mapping[str, Fraction]) -> Number:
    try:
        result = function(*(_value(operand, point) for operand in operands))
    except TypeError as error:
        raise _unreadable() from error
    if isinstance(result, float):
        _require_small(0 if math.isfinite(result) else math.inf)
        return result
    _require_small(_size(exact := Fraction(result)))
    return exact


def _shown(number: Number) -> str:
    if isinstance(number, float):
        return f"{number:.15g}"
    return str(number) if _size(number) < 200 else f"a number of about {round(_size(number) * math.log10(2))} digits"


def _unreadable() -> UndecidedError:
    return UndecidedError(
        f"Write each side with numbers, variables, + - * / % ^ ( ), pi, e and {', '.join(_FUNCTIONS)}."
    )
