"""One unit under one build: its statements, and what the rules make of each."""

from collections.abc import Callable, Iterator
from functools import cached_property

from piclint.analysis.site import Site
from piclint.analysis.symbols import Symbols
from piclint.engine.readings import Outcome, Reading, Readings
from piclint.model.assembly import Item
from piclint.model.build import Build, Macros
from piclint.model.findings import Finding, Unchecked
from piclint.model.statement import Statement
from piclint.model.traced import Traced
from piclint.model.unit import Unit
from piclint.rules import RULES
from piclint.rules.languages import findings_of
from piclint.targets import TARGETS


class View:
    def __init__(
        self, path: str, build: Build, unit: Unit, readings: Readings, vary: Callable[[Macros], "View"]
    ) -> None:
        """`vary` reads the same unit with further macros."""
        self.path = path
        self.build = build
        self.unit = unit
        self.statements = {
            key: (statement, reading) for key, statement, reading in readings.of(unit.statements, build)
        }
        self._vary = vary
        self._variants: dict[Macros, View] = {}

    @cached_property
    def symbols(self) -> Symbols:
        readings = [reading for _, reading in self.statements.values()]
        self.unit.declarations.look_ahead(name for reading in readings for name in reading.names)
        return Symbols([reading.listing for reading in readings], self.unit.declarations)

    def site(self, key: int) -> Site:
        def counterpart(macros: Macros) -> Statement | None:
            self.symbols.consultations += 1
            if macros not in self._variants:
                self._variants[macros] = self._vary(macros)
            return self._variants[macros].statements.get(key, (None,))[0]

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

    def outcome(self, key: int, rules: tuple[str, ...], setup: int) -> Outcome:
        """`setup` stands for the build and the rules."""
        reading: Reading = self.statements[key][1]
        if setup in reading.outcomes:
            return reading.outcomes[setup]
        asked = self.symbols.consultations
        site = self.site(key)
        outcome = list(self._findings(site, rules)), list(_unchecked(site))
        if self.symbols.consultations == asked:
            reading.outcomes[setup] = outcome
        return outcome

    def is_system(self, path: str) -> bool:
        return path != self.path and path.startswith(self.unit.system_folders)

    def _findings(self, site: Site, rules: tuple[str, ...]) -> Iterator[Finding]:
        for rule in map(RULES.__getitem__, rules):
            for finding in findings_of(rule, site):
                if not (finding.place and self.is_system(finding.place.path)):
                    yield finding


def _unchecked(site: Site) -> Iterator[Unchecked]:
    statement = site.statement
    if statement.unused:  # it makes no code
        return
    if statement.holes:
        hole = statement.holes[0]
        yield unchecked_at(hole, f"`{hole.text}` is not defined, so part of this asm statement was not read")
    unread: list[tuple[Item, str]] = site.unread
    yield from (unchecked_at(item.text, reason) for item, reason in unread)


def unchecked_at(text: Traced, reason: str) -> Unchecked:
    place = text.origin_at(0).outermost.place
    return Unchecked(place.path, place.line, reason)
