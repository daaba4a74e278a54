"""The integer arithmetic of `#if`, on values that may rest on guesses."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from piclint.model.source import LimitError
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.tracing import unescaped

MAX_NESTING = 100

_WORD = 2**64
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,30})([ulz]*)")
_PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"], 1
    )
    for symbol in symbols.split()
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def divide(left: int, right: int) -> int:
    """As C divides: towards zero."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1) if right else 0


def _shift(number: int, leftwards: int) -> int:
    """As in gcc, a negative count shifts the other way."""
    return number << min(leftwards, 64) if leftwards >= 0 else number >> min(-leftwards, 64)


_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": divide},
    **{"%": lambda a, b: a - b * divide(a, b), "&": operator.and_, "|": operator.or_, "^": operator.xor},
}


class Value(NamedTuple):
    number: int
    guesses: frozenset[str] = frozenset()
    unsigned: bool = False


def literal(token: Token) -> Value | str:
    """A constant's value, or else the token's text."""
    if token.kind is Kind.CHARACTER:
        return Value(_character(token.text))
    match = _INTEGER.fullmatch(token.text.lower().replace("'", "")) if token.kind is Kind.NUMBER else None
    if match is None:
        return token.text
    number = int(match[1], 8 if match[1].isdigit() and match[1][0] == "0" else 0) % _WORD
    return Value(number, unsigned="u" in match[2] or number >= _WORD // 2)


def _character(text: str) -> int:
    """A plain `char` is taken to be signed, as on x86."""
    codes = [ord(character) for character in unescaped(text[text.index("'") + 1 : -1])]
    if text[0] != "'":
        return codes[-1]
    return int.from_bytes(bytes(code % 256 for code in codes[-4:]), signed=len(codes) not in (2, 3))


def calculate(terms: Sequence[Value | str]) -> Value | None:
    """The value of operands and operators, or None if they are no expression."""
    parser = _Parser(terms)
    try:
        value = parser.conditional(0)
    except SyntaxError:
        return None
    return None if parser.rest else value


class _Parser:
    def __init__(self, terms: Sequence[Value | str]) -> None:
        self.rest = list(reversed(terms))

    def _take(self, symbol: str) -> bool:
        found = bool(self.rest) and self.rest[-1] == symbol
        if found:
            self.rest.pop()
        return found

    def _expect(self, symbol: str) -> None:
        if not self._take(symbol):
            raise SyntaxError(symbol)

    # conditional = binary ("?" conditional ":" conditional)?
    def conditional(self, depth: int) -> Value:
        test = self._binary(1, depth)
        if not self._take("?"):
            return test
        yes = self.conditional(depth + 1)
        self._expect(":")
        no = self.conditional(depth + 1)
        chosen = yes if test.number else no
        return _wrapped(chosen.number, test.guesses | chosen.guesses, yes.unsigned or no.unsigned)

    # binary = unary (operator binary)*, by precedence
    def _binary(self, lowest: int, depth: int) -> Value:
        left = self._unary(depth)
        while self.rest and isinstance(symbol := self.rest[-1], str) and _PRECEDENCE.get(symbol, 0) >= lowest:
            self.rest.pop()
            left = _apply(symbol, left, self._binary(_PRECEDENCE[symbol] + 1, depth))
        return left

    # unary = value | "(" conditional ")" | ("!" | "~" | "-" | "+") unary
    def _unary(self, depth: int) -> Value:
        if depth > MAX_NESTING:
            raise LimitError(f"an expression nests past the limit of {MAX_NESTING}")
        term = self.rest.pop() if self.rest else ""
        if isinstance(term, Value):
            return term
        if term == "(":
            inner = self.conditional(depth + 1)
            self._expect(")")
            return inner
        if term not in ("!", "~", "-", "+"):
            raise SyntaxError(term)
        number, guesses, unsigned = self._unary(depth + 1)
        if term == "!":
            return Value(int(not number), guesses)
        return _wrapped({"~": ~number, "-": -number, "+": number}[term], guesses, unsigned)


def _apply(symbol: str, left: Value, right: Value) -> Value:
    guesses = left.guesses | right.guesses
    if symbol in ("&&", "||"):
        deciding = symbol == "||"
        # One side that settles the result makes the other side's guesses irrelevant.
        settling = [side.guesses for side in (left, right) if bool(side.number) == deciding]
        if settling:
            return Value(int(deciding), guesses if all(settling) else frozenset())
        return Value(int(not deciding), guesses)
    if symbol in ("<<", ">>"):
        shifted = _shift(left.number, right.number if symbol == "<<" else -right.number)
        return _wrapped(shifted, guesses, left.unsigned)
    unsigned = left.unsigned or right.unsigned
    a, b = (side.number % _WORD if unsigned else side.number for side in (left, right))
    if symbol in _COMPARISONS:
        return Value(int(_COMPARISONS[symbol](a, b)), guesses)
    return _wrapped(_OPERATIONS[symbol](a, b), guesses, unsigned)


def _wrapped(number: int, guesses: frozenset[str], unsigned: bool) -> Value:
    return Value(
        number % _WORD if unsigned else (number + _WORD // 2) % _WORD - _WORD // 2, guesses, unsigned
    )
