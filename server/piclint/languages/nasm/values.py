"""NASM's expressions. As in nasm itself, a value is a number plus multiples of registers and symbols."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from piclint.languages.nasm.tokens import CannotFollowError, Token, is_name, text_of
from piclint.preprocessor.arithmetic import divide

_WORD = 2**64
_RADIXES = {"h": 16, "x": 16, "d": 10, "t": 10, "o": 8, "q": 8, "b": 2, "y": 2}
_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"^^": lambda a, b: bool(a) != bool(b)},
    {"&&": lambda a, b: bool(a and b)},
    {"=": operator.eq, "==": operator.eq, "!=": operator.ne, "<>": operator.ne}
    | {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    dict.fromkeys(["<<", "<<<"], lambda a, b: a << b % 64)
    | {">>": lambda a, b: a % _WORD >> b % 64, ">>>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: a % _WORD // (b % _WORD), "%": lambda a, b: a % _WORD % (b % _WORD)}
    | {"//": divide, "%%": lambda a, b: a - b * divide(a, b)},
]
_BINARY = {sign: (level, apply) for level, signs in enumerate(_LEVELS) for sign, apply in signs.items()}
_FLOAT = re.compile(r"\d[\d_]*(\..*|[eE]\d+)|__\??(Infinity|[QS]?NaN)\??__")


class Value(NamedTuple):
    number: int | None  # None where it depends on the layout, as the distance of two labels does
    terms: Mapping[str, int] = {}

    def plus(self, other: "Value", factor: int = 1) -> "Value":
        terms = dict(self.terms)
        for name, count in other.terms.items():
            terms[name] = terms.get(name, 0) + factor * count
        number = None if self.number is None or other.number is None else self.number + factor * other.number
        return Value(number, {name: count for name, count in terms.items() if count})

    @property
    def constant(self) -> int | None:
        return None if self.terms else self.number


def evaluate(tokens: Sequence[Token], value_of: Callable[[str], Value]) -> Value:
    """`value_of` is asked about names, `$` and `$$`."""
    parser = _Parser([token.text for token in reversed(tokens)], value_of)
    try:
        value = parser.expression(0)
        if not parser.rest:
            return value
    except (IndexError, ValueError, ZeroDivisionError):
        pass
    raise CannotFollowError(f"`{text_of(tokens)[:60]}` cannot be worked out")


class _Parser(NamedTuple):
    rest: list[str]  # the next comes last
    value_of: Callable[[str], Value]

    def expression(self, lowest: int) -> Value:
        left = self._operand()
        while self.rest and self.rest[-1] in _BINARY and _BINARY[self.rest[-1]][0] >= lowest:
            sign = self.rest.pop()
            left = _applied(sign, left, self.expression(_BINARY[sign][0] + 1))
        return left

    def _operand(self) -> Value:
        text = self.rest.pop()
        if text == "(":
            value = self.expression(0)
            if self.rest.pop() != ")":
                raise ValueError(text)
            return value
        if text in ("+", "-"):
            return _applied(text, Value(0), self._operand())
        if text in ("~", "!"):
            return _applied("^" if text == "~" else "==", Value(-(text == "~")), self._operand())
        if text in ("$", "$$") or (is_name(text) and not _FLOAT.fullmatch(text)):
            return self.value_of(text)
        return Value(_number(text))


def _applied(sign: str, left: Value, right: Value) -> Value:
    if sign in ("+", "-"):
        return left.plus(right, 1 if sign == "+" else -1)
    if left.constant is not None and right.constant is not None:
        return Value((_BINARY[sign][1](left.constant, right.constant) + _WORD // 2) % _WORD - _WORD // 2)
    for factor, other in ((left, right), (right, left)) if sign == "*" else ():
        if factor.constant is not None:
            return Value(0).plus(other, factor.constant)
    if sum(left.terms.values()) or sum(right.terms.values()):
        raise ValueError(sign)
    return Value(None)


@lru_cache(maxsize=4096)
def _number(text: str) -> int | None:
    if text[0] in "'\"`" and len(text) > 1:
        is_plain = text.isascii() and "\\" not in text
        return int.from_bytes(text[1:-1][:8].encode(), "little") if is_plain else None
    if _FLOAT.fullmatch(text):
        return None
    digits = text.lower().replace("_", "")
    before = _RADIXES.get(digits[1:2], 0) if digits[0] == "0" and digits[2:] else 0
    after = _RADIXES.get(digits[-1], 0)
    if digits[0] == "$":
        return int(digits[1:], 16)
    if before > after:
        return int(digits[2:], before)
    return int(digits[:-1], after) if after else int(digits)
