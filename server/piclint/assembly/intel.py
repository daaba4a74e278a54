"""Sorts an Intel-syntax argument, which parses as one expression, into the parts of an address."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple, cast

from piclint.model.assembly import (
    Argument,
    Binary,
    Expression,
    Immediate,
    Memory,
    Modified,
    Placeholder,
    Register,
    Unary,
    leaves,
)

_SIZES = {
    **{"byte": 1, "word": 2, "dword": 4, "fword": 6, "qword": 8, "mmword": 8, "tbyte": 10, "tword": 10},
    **{"oword": 16, "xmmword": 16, "ymmword": 32, "zmmword": 64},
}
_CONSTANT_MODIFIERS = ("c", "cc", "p", "P", "n", "l")


class Brackets(NamedTuple):
    qualifier: str | None  # a segment, or the size that gcc writes inside a branch's brackets
    inside: Any  # an expression that may hold registers


def sort_argument(qualifiers: Sequence[str], value: Any) -> tuple[Argument, bool]:
    """The argument, and whether a branch would go through it rather than to it."""
    if isinstance(value, Register | Placeholder) and not qualifiers:
        return value, False
    brackets: list[Brackets] = []
    terms = list(_terms(_loosened(value), brackets))
    words = [
        q.lower().replace(":", " ").lstrip("%").split()[0]
        for q in (*qualifiers, *(b.qualifier for b in brackets))
        if q
    ]
    registers = [register for term in terms if (register := _address_register(term, bool(brackets)))]
    rest = [_plain(term) for term in terms if not _address_register(term, bool(brackets))]
    displacement = reduce(lambda left, right: Binary("+", left, right), rest) if rest else None
    size = next((_SIZES[word] for word in words if word in _SIZES), None)
    segment = next((word for word in words if len(word) == 2), None)
    through = bool(brackets or size or segment)
    if displacement is not None and ("offset" in words or not (through or any(leaves(displacement)))):
        return Immediate(displacement), False
    if len(registers) > 2:
        raise ValueError("too many registers")
    scaled = [register for register, is_scaled in registers if is_scaled]
    plain = [register for register, is_scaled in registers if not is_scaled]
    base, index = next(iter(plain), None), next(iter(scaled + plain[1:]), None)
    return Memory(displacement, base, index, segment, size), through


def _loosened(value: Any) -> Any:
    """In `x-4[ebp]` the brackets follow the whole expression, though the grammar binds them to the 4."""
    if not isinstance(value, Unary | Binary):
        return value
    last = _loosened(value[-1])
    if isinstance(last, Binary) and last.operator == "+" and isinstance(last.right, Brackets):
        return Binary("+", _loosened(type(value)(*value[:-1], last.left)), last.right)
    return value


def _terms(value: Any, brackets: list[Brackets]) -> Iterator[Any]:
    """The summands, with brackets taken off and collected."""
    if isinstance(value, Brackets):
        brackets.append(value)
        yield from _terms(value.inside, brackets)
    elif isinstance(value, Binary) and value.operator in ("+", "-"):
        yield from _terms(value.left, brackets)
        for term in _terms(value.right, brackets):
            yield term if value.operator == "+" else Unary("-", term)
    else:
        yield value


def _address_register(term: Any, bracketed: bool) -> tuple[Register | Placeholder, bool] | None:
    """The register in a summand, and whether it is scaled."""
    scaled = isinstance(term, Binary) and term.operator == "*"
    for factor in (term.left, term.right) if scaled else (term,):
        if isinstance(factor, Register):
            return factor, scaled
        if bracketed and isinstance(factor, Placeholder) and factor.modifier not in _CONSTANT_MODIFIERS:
            return factor, scaled
    return None


def _plain(term: Any) -> Expression:
    """The summand as an ordinary expression, which holds no register or brackets."""
    if isinstance(term, Brackets):
        return _plain(term.inside)
    if isinstance(term, Binary):
        return Binary(term.operator, _plain(term.left), _plain(term.right))
    if isinstance(term, Unary | Modified):
        return term._replace(value=_plain(term.value))
    if isinstance(term, Register):
        raise ValueError("a register in an expression")
    return cast(Expression, term)
