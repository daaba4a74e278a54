"""The least that a macro's use comes to, so that one which must pass the limit is refused at once."""

from collections.abc import Mapping
from typing import NamedTuple

from piclint.assembly.macros import AssemblerMacro

MAX_DEPTH = 100

# What follows one of these may be skipped, repeated, or mean something else.
_UNFORESEEABLE = (".if", ".else", ".end", ".macro", ".purgem", ".exitm", ".rep", ".ir", ".include")


class _Least(NamedTuple):
    statements: int
    is_exact: bool


class Foresight:
    """It holds while no macro is defined or purged."""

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
