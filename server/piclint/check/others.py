"""Answers what a statement asks about the unit's others, from tables: every statement may ask."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from piclint.analysis.fit import Fit
from piclint.analysis.others import Bridge, Passing
from piclint.analysis.registers.flow import Exit
from piclint.analysis.registers.operands import Cell
from piclint.analysis.runs import saved_across
from piclint.analysis.site import Site
from piclint.analysis.symbols import Symbols
from piclint.check.readings import Reading
from piclint.fixes.editing.neighbours import destroyed_by, expected_by, leaves_block_open, may_share_code
from piclint.fixes.editing.prefixes import ends_with_prefix
from piclint.model.assembly import Label, names_in
from piclint.model.statement import Body, Function, Statement

Holders = dict[Cell, list[int]]  # the keys of the statements, for each register


class Census:
    """Each table is made when first asked for: of one function's statements, or with `None` of all."""

    def __init__(self, statements: Mapping[int, tuple[Statement, Reading]], site: Callable[[int], Site]):
        self.functions = {key: statement.function for key, (statement, _) in statements.items()}
        self._readings = {key: each for key, (_, each) in statements.items() if each.fit > Fit.REFUSED}
        self._site = site
        self._named: dict[str, list[int]] = defaultdict(list)
        self._bodies: dict[Body, Function] = {}
        for key, function in self.functions.items():
            if function:
                self._bodies[function.body] = function
                self._named[function.name] += [key] * (key in self._readings)
        self.expecting = cache(self._expecting)
        self.destroying = cache(self._destroying)
        self.passing = cache(self._passing)
        self.declaring = cache(self._declaring)
        self.borrowing = cache(self._borrowing)
        self.restoring = cache(self._restoring)
        self.switching = cache(self._switching)
        self.interlacing = cache(self._interlacing)
        self._statements = statements

    def _expecting(self, name: str | None) -> Holders:
        def expected(key: int) -> frozenset[Cell]:
            function, reading = self.functions[key], self._readings[key]
            if not function or function.naked:
                return frozenset()
            if reading.expected is None:
                reading.expected = expected_by(self._site(key))
            return reading.expected

        return _holders(self._within(name), expected)

    def _destroying(self, body: Body | None) -> Holders:
        def destroyed(key: int) -> frozenset[Cell]:
            reading = self._readings[key]
            if reading.destroyed is None:
                reading.destroyed = destroyed_by(self._site(key))
            return reading.destroyed

        return _holders(self._sharing_code(self._bodies[body]) if body else self._readings, destroyed)

    def _passing(self, body: Body | None, inward: bool) -> Holders:
        """The statements that write each register, if `inward`, and otherwise those that need it."""

        def passed(key: int) -> frozenset[Cell]:
            function, reading = self.functions[key], self._readings[key]
            if not function or (body and function.body is not body):
                return frozenset()
            if reading.passed is None:
                site = self._site(key)
                outputs = site.usage.operands.outputs
                reading.passed = frozenset(site.unset.uses) - outputs, site.usage.written - outputs
            return reading.passed[inward]

        return _holders(self._within(self._bodies[body].name if body else None), passed)

    def _declaring(self, body: Body) -> Holders:
        def declared(key: int) -> frozenset[str]:
            function = self.functions[key]
            is_within = function and (function.body is body or (function.inline and function.name in called))
            return self._site(key).usage.operands.clobbers if is_within else frozenset()

        called = self._named.keys() & body.words
        return _holders(self._sharing_code(self._bodies[body]), declared)

    def _borrowing(self, name: str | None) -> dict[str, set[int]]:
        """The statements that use each name, and have no such label of their own."""
        found = defaultdict(set)
        for key in self._within(name):
            listing = self._readings[key].listing
            for instruction in listing.instructions:
                for each in names_in(instruction):
                    if not listing.label(each, instruction):
                        found[each].add(key)
        return found

    def _restoring(self, body: Body) -> Holders:
        """For each register, the statements from one that pushes it to the one that pops it."""
        found: Holders = defaultdict(list)
        for run in self._runs(body):
            for family, stretch in saved_across([self._site(key) for key in run]):
                found[family] += run[stretch]
        return found

    def _switching(self, body: Body) -> Holders:
        def switched(key: int) -> list[Cell]:
            function = self.functions[key]
            if function is None or function.body is not body:
                return []
            usage = self._site(key).usage
            return [usage.processor.stack_pointer] * (
                usage.switches_stack or usage.flow.exits == {Exit.RETURN}
            )

        return _holders(self._within(self._bodies[body].name), switched)

    def _interlacing(self, body: Body, by: Bridge) -> bool:
        own = self._bodies[body]
        if by is Bridge.BLOCK:
            return any(may_share_code(own, each) for each in self._with_open_blocks)
        keys = self._sharing_code(own)
        if by is Bridge.PREFIX:
            return any(ends_with_prefix(self._statements[key][0]) for key in keys)
        items = (item for key in keys for item in self._readings[key].listing.items)
        labels = {item.name for item in items if isinstance(item, Label)}
        names = {each.name for key in keys if (each := self.functions[key])}
        return any(each[0].isdigit() or each in labels for name in names for each in self.borrowing(name))

    @cached_property
    def _with_open_blocks(self) -> list[Function | None]:
        """The reading shows a switch however it is spelt. The text shows one that is idle in this build."""
        return [
            each.function
            for each, reading in self._statements.values()
            if leaves_block_open(each) or (reading.after.outer and each.precedes_asm)
        ]

    def _runs(self, body: Body) -> list[list[int]]:
        """Of two or more statements with no C between them."""
        runs: list[list[int]] = []
        end = None
        for key in self._within(self._bodies[body].name):
            statement = self._statements[key][0]
            if statement.function and statement.function.body is body:
                if end is None or set(body.words[end : statement.extent.start]) - {";"}:
                    runs.append([])
                runs[-1].append(key)
                end = statement.extent.stop
        return [run for run in runs if len(run) > 1]

    @cached_property
    def failing(self) -> set[str]:
        """The files with a statement that stops the build."""
        refused = (each for key, (each, _) in self._statements.items() if key not in self._readings)
        kept = (each for each in refused if not (each.unused or each.may_be_dropped or each.holes))
        built = (each for each in kept if each.function and not each.function.inline)
        return {each.origin.outermost.file.path for each in built}

    def _within(self, name: str | None) -> Iterable[int]:
        return self._readings if name is None else self._named[name]

    def _sharing_code(self, own: Function) -> list[int]:
        names = self._linked[own.name] | {own.name}
        return [
            key for name in names for key in self._named[name] if may_share_code(own, self.functions[key])
        ]

    @cached_property
    def _linked(self) -> dict[str, set[str]]:
        """For each function, those that it names or that name it."""
        linked = defaultdict(set)
        for body, function in self._bodies.items():
            for name in self._named.keys() & body.words:
                linked[function.name].add(name)
                linked[name].add(function.name)
        return linked


def _holders(keys: Iterable[int], cells_of: Callable[[int], Iterable[Cell]]) -> Holders:
    found = defaultdict(list)
    for key in keys:
        for cell in cells_of(key):
            found[cell].append(key)
    return found


class UnitOthers(NamedTuple):
    """The census without one statement. Each answer is noted, since that statement's outcome rests on it."""

    census: Census
    key: int
    symbols: Symbols

    def expected(self, is_nearby: bool) -> frozenset[Cell]:
        own = self.census.functions[self.key]
        holders = self.census.expecting(None) if not is_nearby else own and self.census.expecting(own.name)
        found = self.symbols.answers["expected", is_nearby] = self._held(holders or {})
        return found

    def destroyed(self, is_nearby: bool) -> frozenset[Cell]:
        own = self.census.functions[self.key]
        holders = self.census.destroying(None) if not is_nearby else own and self.census.destroying(own.body)
        found = self.symbols.answers["destroyed", is_nearby] = self._held(holders or {})
        return found

    def use_label(self, name: str) -> bool:
        own = self.census.functions[self.key]
        # Across functions, which the compiler may put in any order, no one can count on a number.
        users = own and self.census.borrowing(own.name) if name[0].isdigit() else self.census.borrowing(None)
        found = self.symbols.answers["use_label", name] = self._has_other((users or {}).get(name, ()))
        return found

    def passes(self, passing: Passing) -> bool:
        own = self.census.functions[self.key]
        holders = self.census.passing(own.body if own and passing.is_nearby else None, passing.inward)
        found = self.symbols.answers["passes", passing] = self._has_other(holders.get(passing.family, ()))
        return found

    def declare(self, family: str) -> bool:
        own = self.census.functions[self.key]
        holders = self.census.declaring(own.body) if own else {}
        found = self.symbols.answers["declare", family] = self._has_other(holders.get(family, ()))
        return found

    def fail(self, path: str) -> bool:
        found = self.symbols.answers["fail", path] = path in self.census.failing
        return found

    def restore(self, family: str) -> bool:
        own = self.census.functions[self.key]
        holders = self.census.restoring(own.body) if own else {}
        found = self.symbols.answers["restore", family] = self.key in holders.get(family, ())
        return found

    def switch(self, stack: str) -> bool:
        own = self.census.functions[self.key]
        holders = self.census.switching(own.body) if own else {}
        found = self.symbols.answers["switch", stack] = self._has_other(holders.get(stack, ()))
        return found

    def interlace(self, by: Bridge) -> bool:
        own = self.census.functions[self.key]
        found = self.symbols.answers["interlace", by] = bool(own and self.census.interlacing(own.body, by))
        return found

    def _held(self, holders: Holders) -> frozenset[Cell]:
        return frozenset(cell for cell, keys in holders.items() if self._has_other(keys))

    def _has_other(self, keys: Iterable[int]) -> bool:
        return any(key != self.key for key in keys)
