"""Assembler macros: their parameters, their arguments, and the text that they expand to."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

from piclint.assembly.conditionals import Conditionals, Idle
from piclint.assembly.lines import check_length, split_line, split_statements
from piclint.model.traced import Expanded, Joined, StandIn, Traced

_PARAMETER = re.compile(r"([\w.$]+)(?:\s*:\s*(\w+))?(\s*=\s*)?")
_KEYWORD = re.compile(r"([\w.$]+)\s*=(?!=)\s*")
_USE = re.compile(r"\\(\(\)|@|\+|[\w.$]+)")
# Under `.altmacro` a parameter needs no backslash, and `&` joins it to its neighbours.
_BARE_USE = re.compile(r"\\(\(\)|@|\+|[\w.$]+)|([\w.$]+)")
_LOCAL = re.compile(r"\s*local\s+(.*)", re.IGNORECASE)
# An argument may supply the directive, or the end of its name.
_MAY_BRANCH = re.compile(r"\.(if|else|endif)|^\s*(\.\w*)?\\|^\s*local\b", re.IGNORECASE)
_STRING = r'"(?:\\.|[^"\\])*"'
_PIECE = re.compile(rf"\s+|{_STRING}|[\w.$]+|.", re.DOTALL)
_ALTERNATE_PIECE = re.compile(rf"\s+|{_STRING}|(?<![^\s,=])<(?:!.|<[^<>]*>|[^<>!])*>|[\w.$]+|.", re.DOTALL)
# A space beside one of these does not end an argument.
_OPERATORS = set("+-*/<>=&|^:!")
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}

# Works out `%expression`. Only `.altmacro` has that, so None stands for the ordinary mode.
Calculator: TypeAlias = Callable[[str], int | None] | None


@dataclass(frozen=True, eq=False)
class AssemblerMacro:
    name: Traced
    defaults: Mapping[str, Traced]  # one for each parameter, in order
    variadic: bool
    body: tuple[Traced, ...]
    doubtful: bool  # defined under an `.if` that could not be decided

    @cached_property
    def first_words(self) -> list[str | None]:
        """Of each statement. It is empty for an assignment, and None if an argument completes it."""
        words: list[str | None] = []
        for line in map(split_line, self.body):
            text = line.text.text
            is_assignment = text.startswith("=", line.rest)
            words.append(
                None if text.startswith("\\", len(line.word)) else "" if is_assignment else line.word
            )
        return words

    @cached_property
    def _next_branch(self) -> list[int]:
        """For each statement, the first from there on that may end a branch which is not taken."""
        found = [len(self.body)]
        for position in reversed(range(len(self.body))):
            found.append(position if _MAY_BRANCH.search(self.body[position].text) else found[-1])
        return found[::-1]

    def expand(
        self,
        use: Traced,
        arguments: Traced,
        count: int,
        calculate: Calculator,
        conditionals: Conditionals,
        idle: Idle,
    ) -> Iterator[Traced]:
        """The body's statements for one use, less those that `conditionals` rules out as they are run.

        `count` is the number of uses so far, for `\\@`.
        """
        name = self.name.text
        values: dict[str, Traced] = {
            parameter: Expanded(value, name, use, self.name, from_body=False)
            for parameter, value in self._bind(arguments, calculate).items()
        }
        position = 0
        while (position := position if conditionals.live else self._next_branch[position]) < len(self.body):
            statement = Expanded(self.body[position], name, use, self.name, from_body=True)
            if conditionals.live:
                idle.discard(self.body[position])
            position += 1
            if calculate and (local := _LOCAL.match(statement.text)):
                labels = local[1].replace(",", " ").split()
                values |= {label: StandIn(f".LL{count}_{label}", statement) for label in labels}
            else:
                yield from fill(statement, values, count, bare=calculate is not None)

    def _bind(self, arguments: Traced, calculate: Calculator) -> dict[str, Traced]:
        values = dict(self.defaults)
        names = list(values)
        for position, (start, end) in enumerate(argument_extents(arguments.text, calculate is not None)):
            keyword = _KEYWORD.match(arguments.text, start, end)
            if keyword and keyword[1] in values:
                values[keyword[1]] = argument_value(arguments.cut(keyword.end(), end), calculate)
            elif self.variadic and position == len(names) - 1:
                values[names[-1]] = arguments.cut(start)
                break
            elif position < len(names):
                value = argument_value(arguments.cut(start, end), calculate)
                if value.text:
                    values[names[position]] = value
        return values


def define_macro(heading: Traced, body: list[Traced], doubtful: bool) -> AssemblerMacro:
    """From what follows `.macro`: the name, then `parameter`, `parameter=default` or `parameter:vararg`."""
    name, *parameters = [heading.cut(*extent) for extent in argument_extents(heading.text)] or [heading]
    defaults = {}
    variadic = False
    for parameter in parameters:
        if match := _PARAMETER.match(parameter.text):
            defaults[match[1]] = argument_value(parameter.cut(match.end()), None)
            variadic = match[2] == "vararg"
    return AssemblerMacro(name, defaults, variadic, tuple(body), doubtful)


def fill(statement: Traced, values: Mapping[str, Traced], count: int, bare: bool) -> Iterator[Traced]:
    """Put values in for `\\name`. An argument may hold `;`, so this can give several statements."""
    parts: list[Traced] = []
    position = length = 0
    for name, start, end in _uses(statement.text, bare):
        value = values.get(name)
        if value is None and name in ("()", "@", "+"):
            value = StandIn("" if name == "()" else str(count), statement.cut(start, end))
        if value is not None:
            if bare:
                start -= start > position and statement.text[start - 1] == "&"
                end += statement.text.startswith("&", end)
            parts += [statement.cut(position, start), value]
            position = end
            length += len(value.text)
    check_length(length)
    if not parts:
        yield statement
    elif ";" in (filled := Joined([*parts, statement.cut(position)])).text:
        yield from split_statements(filled)
    else:
        yield filled


@lru_cache(maxsize=10_000)
def _uses(text: str, bare: bool) -> list[tuple[str, int, int]]:
    return [(use[1] or use[2], *use.span()) for use in (_BARE_USE if bare else _USE).finditer(text)]


def argument_extents(text: str, alternate: bool = False) -> list[tuple[int, int]]:
    """Arguments end at a comma, or at a space that stands between two operands."""
    extents = []
    start = end = depth = 0
    for piece in (_ALTERNATE_PIECE if alternate else _PIECE).finditer(text):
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


def argument_value(argument: Traced, calculate: Calculator) -> Traced:
    """What an argument stands for once its quotes are off."""
    text = argument.text
    if calculate and text.startswith("%") and (number := calculate(text[1:])) is not None:
        return StandIn(str(number), argument)
    quotes = "<>" if calculate else '""'
    return argument.cut(1, len(text) - 1) if len(text) > 1 and text[0] + text[-1] == quotes else argument
