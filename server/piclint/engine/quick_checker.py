"""The checker for typing. It leaves out the rewrites, which take longer than all the rest."""

from collections.abc import Iterator, Set
from dataclasses import replace
from functools import partial

from piclint.analysis.site import Site
from piclint.engine.checker import Checker
from piclint.engine.jobs import Job
from piclint.engine.readings import Outcome
from piclint.engine.views import View
from piclint.languages import C
from piclint.languages.c.declarations import UnitDeclarations
from piclint.languages.c.reader import CReader
from piclint.languages.c.words import ASM
from piclint.model.build import Build, Macros
from piclint.model.findings import Finding
from piclint.model.source import Files, Place
from piclint.model.unit import Unit
from piclint.preprocessor.search import Search
from piclint.rules import RULES
from piclint.rules.languages import findings_of

_WITHOUT_REWRITES = {name: replace(rule, rewrites=()) for name, rule in RULES.items()}


class QuickChecker(Checker):
    def __init__(self, files: Files) -> None:
        super().__init__(files, runs_nasm=False)
        self.rewrites = False
        self._units: list[Unit] | None = None

    def view(self, job: Job, build: Build, macros: Macros = ()) -> View:
        view = super().view(job, build, macros)
        if self._units is not None:
            self._units.append(view.unit)
        if self.rewrites:
            return view
        return _QuickView(
            view.path, view.build, view.unit, self._readings, partial(self.view, job, view.build)
        )

    def watch_reach(self) -> None:
        self._units = []

    def take_reach(self) -> tuple[list[Place], frozenset[str]] | None:
        """Of the units read since `watch_reach`: where their statements stand, and the names looked up.

        None unless all of them are C.
        """
        units, self._units = self._units or [], None
        declarations = [
            unit.declarations for unit in units if isinstance(unit.declarations, UnitDeclarations)
        ]
        if not units or len(declarations) < len(units):
            return None
        uses = {statement.keyword.origin.outermost for unit in units for statement in unit.statements}
        return [use.place for use in uses], frozenset().union(*(each._searched for each in declarations))

    def triggers(self, units: list[str], names: frozenset[str]) -> Set[str]:
        """The words in C text that may lead to asm, or to one of these names."""
        reader = self._readers[C]
        assert isinstance(reader, CReader)
        for path in units:
            reader._library.scan(path)
        files = reader._library.scanned.values()
        search = Search({*ASM, *names, "_Pragma"})
        search.learn(files, files)
        return search.triggers


class _QuickView(View):
    def outcome(self, key: int, rules: tuple[str, ...], setup: int) -> Outcome:
        return super().outcome(key, rules, ~setup)  # kept apart from the outcomes that have rewrites

    def _findings(self, site: Site, rules: tuple[str, ...]) -> Iterator[Finding]:
        findings = (finding for name in rules for finding in findings_of(_WITHOUT_REWRITES[name], site))
        return (finding for finding in findings if not (finding.place and self.is_system(finding.place.path)))
