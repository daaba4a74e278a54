"""Branches in a function that the compiler decides itself, so that their asm may never be assembled."""

from collections.abc import Sequence
from enum import IntEnum

from piclint.languages.c.words import closing, text_at
from piclint.preprocessor.arithmetic import Value, calculate, literal
from piclint.preprocessor.tokens import Kind, Token

_CONSTANT_TESTS = {"sizeof", "constexpr", "__builtin_constant_p", "__builtin_types_compatible_p"}


class Branch(IntEnum):
    KEPT = 0
    FOLDED = 1  # it is decided by something that piclint does not work out, such as a type's size
    DEAD = 2


def branch_after(heading: Sequence[Token]) -> Branch:
    """For the statement or block that follows, say, `else if (sizeof x == 8)`."""
    start = int(text_at(heading, 0) == "else")
    if text_at(heading, start) not in ("if", "switch"):
        return Branch.KEPT
    if text_at(heading, start) == "if" and closing(heading, start + 1) == len(heading) - 1:
        value = calculate([_term(token) for token in heading[start + 1 :]])
        if value is not None and not value.number and not value.guesses:
            return Branch.DEAD
    return Branch.KEPT if _CONSTANT_TESTS.isdisjoint(token.text for token in heading) else Branch.FOLDED


def _term(token: Token) -> Value | str:
    """A variable is a guess, which `0 && x` does not depend on."""
    return Value(1, frozenset([token.text])) if token.kind is Kind.NAME else literal(token)
