"""One unit under one build: its statements, and what the rules make of each."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from piclint.analysis.site import Site
from piclint.analysis.symbols import Symbols
from piclint.check.outcomes import Outcome, unchecked_in
from piclint.check.readings import BatchReading, Readings, Statements
from piclint.model.build import Build, Macros
from piclint.model.findings import Finding
from piclint.model.statement import Statement
from piclint.model.unit import Unit
from piclint.rules.base import Rule
from piclint.rules.findings import findings_of
from piclint.targets import TARGETS

KEPT_OUTCOMES = 4  # of one statement in one build


class View:
    def __init__(
        self,
        path: str,
        build: Build,
        unit: Unit,
        readings: Readings,
        rules: Mapping[str, Rule],
        vary: Callable[[Macros], "View"],
    ) -> None:
        """`vary` reads the same unit with further macros."""
        self.path = path
        self.build = build
        self.unit = unit
        self._readings = readings
        self._rules = rules
        self._vary = vary
        self._variants: dict[Macros, dict[int, Statement]] = {}
        self._counterparts: dict[Macros, int | None] = {}  # those that the current outcome asked for

    @cached_property
    def batches(self) -> list[BatchReading]:
        return self._readings.of(self.unit, self.build)

    @cached_property
    def statements(self) -> Statements:
        statements: Statements = {}
        for batch in self.batches:
            statements.update(batch.statements)
        return statements

    @cached_property
    def symbols(self) -> Symbols:
        self.unit.declarations.look_ahead(set().union(*[batch.names for batch in self.batches]))
        return Symbols([batch.outline for batch in self.batches], self.unit.declarations)

    def site(self, key: int) -> Site:
        def counterpart(macros: Macros) -> Statement | None:
            self._counterparts[macros] = self._serial(key, macros)
            return self._variants[macros].get(key)

        statement, reading = self.statements[key]
        target = TARGETS[self.build.target]
        return Site(
            statement,
            reading.listing,
            self.build,
            target,
            self.symbols,
            self.unit.header_missing,
            counterpart,
        )

    def has_counterparts(self, key: int, serials: Mapping[Macros, int | None]) -> bool:
        return all(self._serial(key, macros) == serial for macros, serial in serials.items())

    def _serial(self, key: int, macros: Macros) -> int | None:
        """Of a statement's counterpart."""
        if macros not in self._variants:
            self._variants[macros] = self._readings.keyed(self._vary(macros).unit)
        statement = self._variants[macros].get(key)
        return self._readings.identity(statement).serial if statement else None

    def outcome(self, key: int, rules: tuple[str, ...], setup: int) -> Outcome:
        """`setup` stands for the build and the rules."""
        symbols = self.symbols
        known = self.statements[key][1].outcomes.setdefault((setup, self.unit.header_missing), [])
        for outcome in known:
            if symbols.agrees_with(outcome.answers) and self.has_counterparts(key, outcome.counterparts):
                return outcome
        outer, symbols.answers, self._counterparts = symbols.answers, {}, {}
        site = self.site(key)
        findings, unchecked = list(self._findings(site, rules)), list(unchecked_in(site))
        known.insert(0, Outcome(site.statement, findings, unchecked, symbols.answers, self._counterparts))
        del known[KEPT_OUTCOMES:]
        outer.update(symbols.answers)
        symbols.answers = outer
        return known[0]

    def is_system(self, path: str) -> bool:
        return path != self.path and path.startswith(self.unit.system_folders)

    def _findings(self, site: Site, rules: tuple[str, ...]) -> Iterator[Finding]:
        for rule in map(self._rules.__getitem__, rules):
            for finding in findings_of(rule, site):
                if not (finding.place and self.is_system(finding.place.path)):
                    yield finding
