"""Stops macros, repeats and includes that expand without end."""

from collections.abc import Mapping
from typing import NamedTuple

from piclint.assembly.macros import AssemblerMacro
from piclint.model.source import LimitError
from piclint.model.wording import by_object

# Long files of macros really do expand to a great deal, while a short runaway should be stopped soon.
LEAST_STATEMENTS = 200_000
MOST_STATEMENTS = 1_000_000
STATEMENTS_PER_CHARACTER = 5
MAX_CHARACTERS = 20_000_000

MAX_DEPTH = 100

# What follows one of these may be skipped, repeated, or mean something else.
_UNFORESEEABLE = (".if", ".else", ".end", ".macro", ".purgem", ".exitm", ".rep", ".ir", ".include")


class Budget:
    def __init__(self, source_length: int) -> None:
        self.limit = min(max(source_length * STATEMENTS_PER_CHARACTER, LEAST_STATEMENTS), MOST_STATEMENTS)
        self.statements = 0
        self._characters = 0

    def spend(self, statements: int, characters: int) -> None:
        self.statements += statements
        self._characters += characters
        self.foresee(0)
        if self._characters > MAX_CHARACTERS:
            raise LimitError(by_object(f"it expands past the limit of {MAX_CHARACTERS:,} characters"))

    def foresee(self, statements: int) -> None:
        """Refuse at once if this many are still to come."""
        if self.statements + statements > self.limit:
            raise LimitError(by_object(f"it expands past the limit of {self.limit:,} assembler statements"))


class _Least(NamedTuple):
    statements: int
    is_exact: bool


class Foresight:
    """The least that a macro's use comes to, while no macro is defined or purged.

    A use that must pass the limit is refused at once.
    """

    def __init__(self, macros: Mapping[str, AssemblerMacro]) -> None:
        self._macros = macros
        self._known: dict[AssemblerMacro, _Least] = {}

    def least_statements(self, macro: AssemblerMacro) -> int:
        return self._least(macro, 0).statements

    def _least(self, macro: AssemblerMacro, depth: int) -> _Least:
        if macro not in self._known:
            self._known[macro] = _Least(0, False)  # for one that calls itself
            if depth < MAX_DEPTH:
                self._known[macro] = self._count(macro, depth)
        return self._known[macro]

    def _count(self, macro: AssemblerMacro, depth: int) -> _Least:
        statements = 0
        for word in macro.first_words:
            if word is None or word.startswith(_UNFORESEEABLE):
                return _Least(statements, False)
            called = self._least(self._macros[word], depth + 1) if word in self._macros else _Least(0, True)
            statements += 1 + called.statements
            if not called.is_exact:
                return _Least(statements, False)
        return _Least(statements, True)
