"""A condition as `&&`, `||` and `!` over the smallest pieces that have a truth of their own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import TypeAlias

from piclint.model.findings import Alternatives
from piclint.model.source import SourceFile
from piclint.preprocessor.arithmetic import MAX_NESTING, Value, literal
from piclint.preprocessor.conditions import OPERATORS
from piclint.preprocessor.parts import Arm
from piclint.preprocessor.tokens import Kind, Token, lex, spelling

MAX_ALTERNATIVES_COMPARED = 64

_NESTING = {"(": 1, ")": -1}


@dataclass(frozen=True, eq=False)
class Atom:
    tokens: list[Token]
    text: str
    tests: str | None = None  # the macro, if this is `defined(macro)`

    @property
    def numbers(self) -> list[int]:
        return [value.number for value in map(literal, self.tokens) if isinstance(value, Value)]

    def spelt(self, truth: bool) -> str:
        is_simple = _is_primary(self.tokens)
        if truth:
            return self.text if is_simple or "?" not in self.text else f"({self.text})"
        return f"!{self.text}" if is_simple else f"!({self.text})"


@dataclass(frozen=True, eq=False)
class Not:
    inner: "Formula"


@dataclass(frozen=True, eq=False)
class Junction:
    needs_all: bool  # `&&`, and not `||`
    parts: list["Formula"]


Formula: TypeAlias = Atom | Not | Junction


def formula_of(arm: Arm) -> Formula:
    """Its own condition."""
    if arm.kind.endswith("def"):
        return _parsed(f"{'!' * arm.kind.endswith('ndef')}defined({arm.name})")
    return _parsed("1" if arm.kind == "else" else arm.text)


def negated(terms: Sequence[str]) -> str:
    """Of conditions that all hold."""
    formula = _parsed(" && ".join(terms))
    if isinstance(formula, Not) and isinstance(formula.inner, Atom):
        return formula.inner.spelt(True)
    if isinstance(formula, Junction) and not terms[1:] and not formula.needs_all and terms[0][0] == "(":
        return f"!{terms[0]}"  # a term with `||` has its own parentheses
    return formula.spelt(False) if isinstance(formula, Atom) else f"!({' && '.join(terms)})"


def simplified(alternatives: Iterable[tuple[str, ...]]) -> Alternatives:
    """`a && b || !a && b` is `b`."""
    left = set(alternatives)
    while all(left):
        ordered = sorted(left, key=lambda terms: (len(terms), terms))
        pairs = permutations(ordered[:MAX_ALTERNATIVES_COMPARED], 2)
        steps = ((long, rest) for short, long in pairs if (rest := _beside(short, long)) != [long])
        if (step := next(steps, None)) is None:
            return tuple(ordered)
        left = (left - {step[0]}).union(step[1])
    return ()


def _beside(short: tuple[str, ...], long: tuple[str, ...]) -> list[tuple[str, ...]]:
    """What is still needed of one alternative, given the other."""
    extra = [term for term in short if term not in long]
    if len(extra) == 1:
        return [tuple(term for term in long if not are_opposite(term, extra[0]))]
    return [long] if extra else []


def are_opposite(one: str, other: str) -> bool:
    return any(a in (f"!{b}", f"!({b})") for a, b in ((one, other), (other, one)))


@lru_cache(maxsize=4096)  # generated code repeats one condition for every instruction
def _parsed(text: str) -> Formula:
    tokens = list(lex(SourceFile("", text), text, 0, len(text)))
    for token in (token for token in tokens if token.text in OPERATORS):
        token.text, token.kind = OPERATORS[token.text], Kind.PUNCTUATION
    return _parse(tokens, 0)


def _parse(tokens: list[Token], depth: int) -> Formula:
    outermost = _outermost(tokens)
    if depth < MAX_NESTING and not any(tokens[at].text in "?," for at in outermost):
        for operator in ("||", "&&"):
            if cuts := [at for at in outermost if tokens[at].text == operator]:
                extents = zip([-1, *cuts], [*cuts, len(tokens)], strict=True)
                return Junction(operator == "&&", [_parse(tokens[a + 1 : b], depth + 1) for a, b in extents])
        if outermost == [0, len(tokens) - 1] and tokens[0].text == "(":
            return _parse(tokens[1:-1], depth + 1)
        if tokens and tokens[0].text == "!" and _is_primary(tokens[1:]):
            return Not(_parse(tokens[1:], depth + 1))
    words = [token.text for token in tokens if token.text not in _NESTING]
    if len(words) == 2 and words[0] == "defined":
        return Atom(tokens, f"defined({words[1]})", words[1])
    return Atom(tokens, spelling(tokens))


def _outermost(tokens: list[Token]) -> list[int]:
    """The positions outside all parentheses, and those of the outermost parentheses."""
    positions, depth = [], 0
    for at, token in enumerate(tokens):
        before, depth = depth, depth + _NESTING.get(token.text, 0)
        if not before or not depth:
            positions.append(at)
    return positions


def _is_primary(tokens: list[Token]) -> bool:
    return all(
        tokens[at].kind is not Kind.PUNCTUATION or tokens[at].text in "()!" for at in _outermost(tokens)
    )
