"""The checker for typing. After an edit it reads again only the declarations whose lines changed or moved.

What it keeps has the right lines and columns but older offsets, so it cannot serve for fixes or a cursor. It
leaves out the rewrites, which take longer than all the rest.
"""

from collections.abc import Set
from dataclasses import replace
from functools import cached_property

from piclint.engine.checker import Checker
from piclint.engine.jobs import Job
from piclint.engine.views import View
from piclint.languages import C
from piclint.languages.c.declarations import UnitDeclarations
from piclint.languages.c.reader import CReader
from piclint.languages.c.words import ASM
from piclint.model.build import Build, Macros
from piclint.model.source import Files, Place
from piclint.model.unit import Unit
from piclint.preprocessor.search import Search
from piclint.rules import RULES

_WITHOUT_REWRITES = {name: replace(rule, rewrites=()) for name, rule in RULES.items()}


class Reach:
    """What the verdicts on some C units rest on."""

    def __init__(self, units: list[Unit], declarations: list[UnitDeclarations]) -> None:
        uses = {statement.keyword.origin.outermost for unit in units for statement in unit.statements}
        self.statements: list[Place] = [use.place for use in uses]
        self._names = {*ASM, "_Pragma"}.union(*(each.names_asked for each in declarations))
        self._files = set().union(*(each.files for each in declarations))

    @cached_property
    def triggers(self) -> Set[str]:
        """The words in C text that may lead to asm, to a name that it asked about, or to a brace."""
        search = Search(self._names | {m.name for file in self._files for m in file.unbalancing_macros})
        search.learn_all(self._files)
        return search.triggers


class TypingChecker(Checker):
    def __init__(self, files: Files) -> None:
        super().__init__(files, runs_nasm=False)
        self.rules = _WITHOUT_REWRITES
        self._readers[C] = self._c_reader = CReader(files)
        self._units: list[Unit] = []

    def note_edit(self, path: str) -> None:
        """As `forget`, for a buffer."""
        self._c_reader.library.note_edit(path)
        for reader in self._readers.values():
            if reader is not self._c_reader:
                reader.forget(path)

    def _finish(self, job: Job) -> None:
        """The next keystroke needs the same units."""

    def view(self, job: Job, build: Build, macros: Macros = ()) -> View:
        view = super().view(job, build, macros)
        self._units.append(view.unit)
        return view

    def take_reach(self) -> Reach | None:
        """Of the units read since the last call. None unless all of them are C."""
        units, self._units = self._units, []
        declarations = [u.declarations for u in units if isinstance(u.declarations, UnitDeclarations)]
        return Reach(units, declarations) if units and len(declarations) == len(units) else None
