"""Generated code uses one macro thousands of times. Uses that differ only in subscripts are expanded once."""

import re
from collections.abc import Callable, Container

from piclint.languages.c.passages import Call, Passage
from piclint.model.statement import Statement

_SUBSCRIPT = re.compile(r"(?<=\[)\s*\d+\s*(?=\])")
# A directive or an assignment may change how the assembler reads the next use.
_LEAVES_A_TRACE = re.compile(r"(?:^|[\n;:])\s*\.(?!byte|(?:p2|b)?align)|=")
_NEVER_THE_SAME = ("__LINE__", "__COUNTER__")


class Repeats:
    """For one passage."""

    def __init__(self, passage: Passage, triggers: Container[str], statements: list[Statement]) -> None:
        """`statements` are those found so far, and grow."""
        self._passage = passage
        self._triggers = triggers
        self._statements = statements
        self._known: dict[object, list[Statement]] = {}
        self._open: tuple[Call, object, int] | None = None  # the use that is being expanded

    def pass_over(self, scope: Callable[[], object]) -> None:
        """At the start of a statement in a function. `scope` gives what changes with any name in view."""
        passage = self._passage
        if self._open is not None:
            call, before, first = self._open
            if passage.position < call.end:
                return
            made, self._open = self._statements[first:], None
            if passage.position == call.end and made and self._would_recur(call, made):
                self._known[_shape(call), before] = made
        while (following := passage.next_call()) and following.name in self._triggers:
            here = scope(), passage.crossings
            statements = self._known.get((_shape(following), here))
            if statements is None:
                self._open = following, here, len(self._statements)
                return
            for statement in statements:
                statement.repeats.append(following.span)
            passage.skip_to(following.end)

    def _would_recur(self, call: Call, statements: list[Statement]) -> bool:
        if any(not macro.words.isdisjoint(_NEVER_THE_SAME) for macro in self._passage.tokens.used):
            return False
        file, start, end = call.span
        subscripts = [start + subscript.start() for subscript in _SUBSCRIPT.finditer(call.code)]
        spelt = (source for each in statements if subscripts for source in each.template.sources())
        return not (
            any(word in call.code for word in _NEVER_THE_SAME)
            or any(_LEAVES_A_TRACE.search(each.template.text) for each in statements)
            or any(path == file.path and subscripts[0] <= offset < end for path, offset, _ in spelt)
        )


def _shape(call: Call) -> tuple[object, ...]:
    """Its text, and of its subscripts only which are equal."""
    subscripts = _SUBSCRIPT.findall(call.code)
    return _SUBSCRIPT.sub("", call.code), *map(subscripts.index, subscripts)
