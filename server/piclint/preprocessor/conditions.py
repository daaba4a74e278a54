"""Decides `#if`."""

from collections.abc import Callable, Sequence

from piclint.preprocessor.arithmetic import Value, calculate, literal
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.parts import Arm
from piclint.preprocessor.table import MacroTable
from piclint.preprocessor.tokens import Kind, Token, spelling

OPERATORS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!="}
OPERATORS |= {"bitand": "&", "bitor": "|", "xor": "^", "compl": "~"}
# What is supposed of the compiler. A variant answers otherwise by defining, say, `__has_builtin(x)` as 0,
# and in the same way gives a value to the use of an unknown macro with arguments.
QUERIES = {
    **dict.fromkeys(["__has_attribute", "__has_builtin", "__has_c_attribute", "__has_cpp_attribute"], True),
    **dict.fromkeys(["__has_feature", "__has_extension", "__has_include", "__has_include_next"], False),
}


def is_true(arm: Arm, table: MacroTable, exists: Callable[[str], bool]) -> bool | None:
    """Of the arm's own condition. None if it does not parse. Raises `LimitError`."""
    if arm.kind == "else":
        return True
    if arm.kind.endswith("def"):
        return _is_defined(arm.name, table) != arm.kind.endswith("ndef")
    return evaluate(arm.tokens, table, exists)


def evaluate(condition: Sequence[Token], table: MacroTable, exists: Callable[[str], bool]) -> bool | None:
    """`exists` answers `__has_include`."""
    tokens = Expander(table, condition)
    terms = [_name(t.text, tokens, table, exists) if t.kind is Kind.NAME else literal(t) for t in tokens]
    value = calculate(terms)
    return None if value is None else bool(value.number)


def _name(name: str, tokens: Expander, table: MacroTable, exists: Callable[[str], bool]) -> Value | str:
    if name in OPERATORS:
        return OPERATORS[name]
    if name in ("true", "false"):
        return Value(int(name == "true"))
    argument = _argument(tokens)
    if name == "defined":
        operand = argument[0] if argument else tokens.unexpanded()
        return Value(int(operand is not None and _is_defined(operand.text, table)))
    if not argument:
        return Value(0)
    if answer := table.get(f"{name}({spelling(argument)})"):
        return Value(int(answer.replacement))
    return Value(
        int(exists(spelling(argument)) if name.startswith("__has_include") else QUERIES.get(name, False))
    )


def _is_defined(name: str, table: MacroTable) -> bool:
    return name in QUERIES or table.get(name) is not None


def _argument(tokens: Expander) -> list[Token]:
    """What stands in the parentheses that follow, if any do."""
    inside: list[Token] = []
    first = tokens.unexpanded()
    if first is None or first.text != "(":
        tokens.put_back([first] if first else [])
        return inside
    depth = 1
    while (token := tokens.unexpanded()) and (depth := depth + (token.text == "(") - (token.text == ")")):
        inside.append(token)
    return inside
