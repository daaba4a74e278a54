"""Works out assembler expressions: as numbers where possible, and otherwise as a sum of symbols."""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from piclint.model.assembly import Binary, Expression, Modified, Name, Number, Placeholder, Unary, leaves
from piclint.model.source import LimitError
from piclint.model.wording import by_object
from piclint.preprocessor.arithmetic import divide

MAX_TERMS = 1_000
_WORD = 2**64

# A true comparison is -1 in gas.
_BINARY: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, "!": lambda a, b: a | ~b},
    **{"/": divide, "%": lambda a, b: a - b * divide(a, b)},
    **{"<<": lambda a, b: a << b % 128, ">>": lambda a, b: a % _WORD >> b % 128},
    **{"==": lambda a, b: -(a == b), "!=": lambda a, b: -(a != b), "<>": lambda a, b: -(a != b)},
    **{"<": lambda a, b: -(a < b), "<=": lambda a, b: -(a <= b)},
    **{">": lambda a, b: -(a > b), ">=": lambda a, b: -(a >= b)},
    **{"&&": lambda a, b: int(bool(a and b)), "||": lambda a, b: int(bool(a or b))},
}
_UNARY: dict[str, Callable[[int], int]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": lambda value: int(not value),
}


def evaluate(expression: Expression, assignments: Mapping[str, Expression]) -> int | None:
    """The value of an expression that needs no address, or None."""
    if isinstance(expression, Number):
        return expression.value
    if isinstance(expression, Name):
        assigned = assignments.get(expression.text)
        if assigned is None or isinstance(assigned, Number):
            return assigned and assigned.value
        # A formula, or a value that was assigned ahead of its parts.
        names = (leaf.text for leaf in leaves(assigned) if isinstance(leaf, Name))
        return evaluate(
            assigned, {name: assignments[name] for name in names if _is_number(name, assignments)}
        )
    if isinstance(expression, Unary):
        value = evaluate(expression.value, assignments)
        return None if value is None else _UNARY[expression.operator](value)
    if isinstance(expression, Binary):
        if expression.operator in ("==", "!=") and _same_name(expression.left, expression.right):
            return _BINARY[expression.operator](0, 0)
        left, right = evaluate(expression.left, assignments), evaluate(expression.right, assignments)
        if left is None or right is None or (right == 0 and expression.operator in ("/", "%")):
            return None
        return (_BINARY[expression.operator](left, right) + _WORD // 2) % _WORD - _WORD // 2
    return None


def _is_number(name: str, assignments: Mapping[str, Expression]) -> bool:
    return isinstance(assignments.get(name), Number)


def _same_name(left: Expression, right: Expression) -> bool:
    return isinstance(left, Name) and isinstance(right, Name) and left.text == right.text


def replace_names(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    if isinstance(expression, Name):
        return values.get(expression.text, expression)
    if isinstance(expression, Unary | Modified):
        return expression._replace(value=replace_names(expression.value, values))
    if isinstance(expression, Binary):
        left, right = (replace_names(side, values) for side in (expression.left, expression.right))
        return Binary(expression.operator, left, right)
    return expression


class Term(NamedTuple):
    sign: int
    leaf: Name | Placeholder
    spelt: Name | Placeholder  # in the item's own text; differs from `leaf` when that is reached by `.set`


class Sum(NamedTuple):
    terms: tuple[Term, ...] = ()
    constant: int | None = 0
    modifier: str | None = None


def as_sum(expression: Expression, assignments: Mapping[str, Expression], seen: tuple[str, ...] = ()) -> Sum:
    """Symbols added and subtracted. One that is multiplied or masked must be a constant, so it drops out."""
    value = evaluate(expression, assignments)
    if value is not None:
        return Sum(constant=value)
    if isinstance(expression, Name) and expression.text in assignments and expression.text not in seen:
        aliased = as_sum(assignments[expression.text], assignments, (*seen, expression.text))
        return aliased._replace(terms=tuple(term._replace(spelt=expression) for term in aliased.terms))
    if isinstance(expression, Name | Placeholder):
        return Sum((Term(1, expression, expression),))
    if isinstance(expression, Modified):
        return as_sum(expression.value, assignments, seen)._replace(modifier=expression.modifier)
    if isinstance(expression, Unary) and expression.operator in ("+", "-"):
        return _add(Sum(), expression.operator, as_sum(expression.value, assignments, seen))
    if isinstance(expression, Binary) and expression.operator in ("+", "-"):
        left, right = (as_sum(side, assignments, seen) for side in (expression.left, expression.right))
        return _add(left, expression.operator, right)
    return Sum(constant=None)


def sums_in(expression: Expression, assignments: Mapping[str, Expression]) -> Iterator[Sum]:
    """The whole, and each that `as_sum` drops from it, such as `end - start` in `(end - start) / 4`."""
    yield as_sum(expression, assignments)
    pending, seen = [expression], set[str]()
    for each in pending:  # which grows
        if isinstance(each, Name) and each.text in assignments and each.text not in seen:
            seen.add(each.text)
            pending.append(assignments[each.text])
        elif isinstance(each, Unary | Modified | Binary):
            parts = [each.left, each.right] if isinstance(each, Binary) else [each.value]
            pending += parts
            if not isinstance(each, Modified) and each.operator not in ("+", "-"):
                yield from (as_sum(part, assignments) for part in parts)


def _add(left: Sum, operation: str, right: Sum) -> Sum:
    if len(left.terms) + len(right.terms) > MAX_TERMS:
        raise LimitError(by_object(f"an expression is past the limit of {MAX_TERMS:,} symbols"))
    sign = 1 if operation == "+" else -1
    terms = left.terms + tuple(term._replace(sign=term.sign * sign) for term in right.terms)
    constant = (
        None if left.constant is None or right.constant is None else left.constant + sign * right.constant
    )
    return Sum(terms, constant, left.modifier or right.modifier)
