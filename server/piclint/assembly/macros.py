"""Assembler macros: their parameters, their arguments, and the text that they expand to."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from piclint.assembly.lines import split_statements
from piclint.model.traced import Expanded, Joined, StandIn, Traced

_PARAMETER = re.compile(r"([\w.$]+)(?::(\w+))?(\s*=\s*)?")
_KEYWORD = re.compile(r"([\w.$]+)\s*=(?!=)\s*")
_USE = re.compile(r"\\(\(\)|@|\+|[\w$]+)")
_PIECE = re.compile(r"""\s+|"(?:\\.|[^"\\])*"|[\w.$]+|.""", re.DOTALL)
# A space beside one of these does not end an argument.
_OPERATORS = set("+-*/<>=&|^:!")
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


@dataclass(frozen=True, eq=False)
class AssemblerMacro:
    name: Traced
    defaults: Mapping[str, Traced]  # one for each parameter, in order
    variadic: bool
    body: tuple[Traced, ...]

    def expand(self, use: Traced, arguments: Traced, count: int) -> Iterator[Traced]:
        """The body's statements for one use. `count` is the number of uses so far, for `\\@`."""
        name = self.name.text
        values = {
            parameter: Expanded(value, name, use, self.name, from_body=False)
            for parameter, value in self._bind(arguments).items()
        }
        for statement in self.body:
            yield from fill(Expanded(statement, name, use, self.name, from_body=True), values, count)

    def _bind(self, arguments: Traced) -> dict[str, Traced]:
        values = dict(self.defaults)
        names = list(values)
        for position, (start, end) in enumerate(argument_extents(arguments.text)):
            keyword = _KEYWORD.match(arguments.text, start, end)
            if keyword and keyword[1] in values:
                values[keyword[1]] = unquoted(arguments.cut(keyword.end(), end))
            elif self.variadic and position == len(names) - 1:
                values[names[-1]] = arguments.cut(start)
                break
            elif position < len(names) and end > start:
                values[names[position]] = unquoted(arguments.cut(start, end))
        return values


def define_macro(heading: Traced, body: list[Traced]) -> AssemblerMacro:
    """From what follows `.macro`: the name, then `parameter`, `parameter=default` or `parameter:vararg`."""
    name, *parameters = [heading.cut(*extent) for extent in argument_extents(heading.text)] or [heading]
    defaults = {}
    variadic = False
    for parameter in parameters:
        if match := _PARAMETER.match(parameter.text):
            defaults[match[1]] = unquoted(parameter.cut(match.end()))
            variadic = match[2] == "vararg"
    return AssemblerMacro(name, defaults, variadic, tuple(body))


def fill(statement: Traced, values: Mapping[str, Traced], count: int) -> Iterator[Traced]:
    """Put values in for `\\name`. An argument may hold `;`, so this can give several statements."""
    parts: list[Traced] = []
    position = 0
    for use in _USE.finditer(statement.text):
        written = statement.cut(*use.span())
        special = {"()": "", "@": str(count), "+": str(count)}.get(use[1])
        value = values.get(use[1]) if special is None else StandIn(special, written)
        if value is not None:
            parts += [statement.cut(position, use.start()), value]
            position = use.end()
    if not parts:
        yield statement
    else:
        yield from split_statements(Joined([*parts, statement.cut(position)]))


def argument_extents(text: str) -> list[tuple[int, int]]:
    """Arguments end at a comma, or at a space that stands between two operands."""
    extents = []
    start = end = depth = 0
    for piece in _PIECE.finditer(text):
        word = piece[0]
        if word.isspace():
            continue
        spaced = piece.start() > end > start and not {text[end - 1], word} & _OPERATORS
        if word == "," or (spaced and depth <= 0):
            extents.append((start, end))
            start = end = piece.end() if word == "," else piece.start()
            depth = 0
        if word != ",":
            start = piece.start() if start == end else start
            end = piece.end()
            depth += _NESTING.get(word, 0)
    return [*extents, (start, end)] if extents or end > start else []


def unquoted(argument: Traced) -> Traced:
    text = argument.text
    return argument.cut(1, len(text) - 1) if len(text) > 1 and text[0] == text[-1] == '"' else argument
