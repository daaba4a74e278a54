"""One unit in one variant: its statements, and what the rules make of each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property

from piclint.analysis.fit import Fit
from piclint.analysis.site import Site
from piclint.analysis.symbols import Symbols
from piclint.analysis.unit_text import UnitText
from piclint.check.others import Census, UnitOthers
from piclint.check.readings import Gap, Outcome, Reading, keyed, known, readings
from piclint.check.syntax import with_guessed_syntax
from piclint.fixes.verifying import Code, can_run, code_of
from piclint.languages.unit import Unit, unchecked_at
from piclint.model.build import Build, Macros
from piclint.model.statement import Statement
from piclint.model.symbols import Linkage
from piclint.platforms import PLATFORMS
from piclint.preprocessor.macros import word_set
from piclint.rules import RULES
from piclint.rules.base import Rule
from piclint.rules.findings import findings_of

_SUPPLY = "supply it with -I, -D or -p"


class View:
    def __init__(
        self,
        path: str,
        build: Build,
        unit: Unit,
        vary: Callable[[Macros], Unit],
        look_up: Callable[[str], Linkage],
    ) -> None:
        """`vary` reads the same unit with further macros."""
        self.path = path
        self.build = with_guessed_syntax(build, unit)
        self.unit = unit
        self._look_up = cache(look_up)
        self._text = UnitText(unit.walk)
        self._variant = cache(lambda macros: keyed(vary(macros).statements))

    @cached_property
    def statements(self) -> dict[int, tuple[Statement, Reading]]:
        by_key = keyed(self.unit.statements)
        return dict(
            zip(by_key, zip(by_key.values(), readings(by_key.values(), self.build), strict=True), strict=True)
        )

    @cached_property
    def symbols(self) -> Symbols:
        listings = [reading.listing for _, reading in self.statements.values()]
        prefix = PLATFORMS[self.build.compiler.object_format].symbol_prefix
        return Symbols(listings, self.unit.declarations, prefix)

    def site(self, key: int) -> Site:
        def counterpart(macros: Macros) -> Statement | None:
            self.symbols.answers["counterpart", macros] = self._answer(key, "counterpart", macros)
            return self._variant(macros).get(key)

        statement, reading = self.statements[key]
        target = reading.target
        return Site(
            statement,
            reading.listing,
            self.build,
            target,
            self.symbols,
            self.unit.header_missing,
            counterpart,
            self._text,
            self._others(key),
            self._linkage,
        )

    @cached_property
    def _census(self) -> Census:
        return Census(self.statements, self.site)

    def _others(self, key: int) -> UnitOthers:
        return UnitOthers(self._census, key, self.symbols)

    def _linkage(self, name: str) -> Linkage:
        found = self.symbols.answers["linkage", name] = self._look_up(name)
        return found

    def can_run(self, key: int) -> bool:
        reading = self.statements[key][1]
        if reading.can_run is None:
            reading.can_run = reading.fit >= Fit.UNLIKELY and can_run(self.site(key), reading.fit)
        return reading.can_run

    def code(self, key: int) -> Code:
        reading = self.statements[key][1]
        reading.code = reading.code or code_of(self.site(key))
        return reading.code

    def outcome(
        self, key: int, rules: tuple[str, ...], proposes_fixes: bool = False, is_doubted: bool = False
    ) -> Outcome:
        """It is used again wherever the unit gives the same answers to what the rules asked."""
        memo, setup = (
            self.statements[key][1].outcomes,
            (
                self.build,
                rules,
                proposes_fixes,
                is_doubted,
                self.unit.header_missing,
                self._text.is_cut_short,
            ),
        )
        for kept in memo.find(lambda question: self._answer(key, *question) if question else setup):
            return kept
        self.symbols.answers = self._text.answers = {}
        site = self.site(key)
        site.is_doubted = is_doubted
        findings = [each for rule in _rules(rules, proposes_fixes) for each in findings_of(rule, site)]
        symbols = [reference.symbol for reference in site.references if reference.symbol.source_name]
        outcome = Outcome(
            [
                finding
                for finding in findings
                if not (finding.place and self._text.is_system(finding.place.path))
            ],
            list(_gaps(site)),
            frozenset(str(symbol.source_name).rpartition(":")[2] for symbol in symbols).union(
                (reference.symbol.name for reference in site.references if not reference.symbol.defined),
                site.type_names,
            ),
            frozenset[str]().union(*(symbol.macros for symbol in symbols)),
        )
        memo.keep({None: setup, **self.symbols.answers}, outcome)
        return outcome

    def _answer(self, key: int, method: str, argument: object) -> object:
        if method == "linkage":
            return self._look_up(argument)
        for source in (self.symbols, self._text, self._others(key)):
            if hasattr(source, method):
                return getattr(source, method)(argument)
        statement = self._variant(argument).get(key)
        return statement and known(statement).serial


@cache
def _rules(names: tuple[str, ...], proposes_fixes: bool) -> list[Rule]:
    return [RULES[name] if proposes_fixes else replace(RULES[name], rewrites=()) for name in names]


def _gaps(site: Site) -> Iterator[Gap]:
    statement = site.statement
    if statement.unused:  # it makes no code
        return
    for hole in statement.holes[:1]:
        reason = f"`{hole.text}` is not defined, so part of this asm statement was not read; {_SUPPLY}"
        yield Gap(unchecked_at(hole, reason), frozenset([hole.text]), hole.origin.span.place)
    for item, reason in site.unread:
        words = word_set(f"{item.text.text} {item.text.text.lower()}")
        yield Gap(unchecked_at(item.text, reason), words, item.text.origin_at(0).span.place)
    first = {each.symbol.name: (each.item.text, reason.value) for each, reason in reversed(site.presumed)}
    for name, (text, reason) in first.items():
        yield Gap(unchecked_at(text, reason), frozenset([name]), text.origin_at(0).span.place)
