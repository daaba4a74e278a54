"""Walks through one unit in one variant, and carries out its directives.

Nothing is expanded here. The walk leaves a log, in which a reader finds the text that is worth that.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

from piclint.model.build import Assumptions, Build
from piclint.model.source import InputError, LimitError
from piclint.model.wording import by_object
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.includes import FRAGMENT_SUFFIXES, is_standard_header
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import Macro, built_in, words_in
from piclint.preprocessor.parts import Arm, Directive, Flaw, ScannedFile, header_name
from piclint.preprocessor.predefined import initial_macros, predefined
from piclint.preprocessor.segments import Segment, segment_at
from piclint.preprocessor.table import MacroTable
from piclint.preprocessor.tokens import spelling

MAX_INCLUDE_DEPTH = 64
MAX_INCLUDES = 20_000

# The values to give to macros that a file tests and nothing defines. It is told if a header is missing.
Supposer: TypeAlias = Callable[[ScannedFile, bool], Mapping[str, int]]


class Variant(NamedTuple):
    """One way in which a unit is built."""

    build: Build
    assumptions: Assumptions = ()
    suppose: Supposer = lambda file, header_missing: {}


class Inclusion:
    """One reading of a file."""

    def __init__(self, file: ScannedFile, system: bool, route: "Route | None" = None) -> None:
        self.file = file
        self.system = system
        self.route = route  # None for the unit's own file
        # With an offset after it, this sorts as the text comes in the unit.
        self.order: tuple[int, ...] = (*route.parent.order, route.directive.start) if route else ()
        self.segments: list[Segment] = []

    @cached_property
    def taken(self) -> set[Arm]:
        return set().union(*[segment.taken for segment in self.segments])


class Route(NamedTuple):
    parent: Inclusion
    directive: Directive


class Walk:
    def __init__(self, library: Library, path: str, variant: Variant, language: str) -> None:
        """Raises `InputError` or `LimitError` if the unit's own file cannot be read."""
        self.library = library
        self.variant = variant
        self.build = build = variant.build
        self.includes = library.includes(build)
        self.main = library.scan(path, language == "assembly")
        self.predefined = predefined(build, language)
        self.initial = initial_macros(build, language) | assumed_macros(variant.assumptions)
        self.supposed: dict[str, Macro] = {}
        self.log: list[tuple[Inclusion, Segment]] = []
        self.inclusions: list[Inclusion] = []
        self.repeats: dict[ScannedFile, list[Route]] = defaultdict(
            list
        )  # the includes that a guard made empty
        self.flaws: list[Flaw] = []
        self.names_unseen = False  # some header was not found, if only a standard one
        # One of the project's was not. A fragment's includer may define anything first, which is the same.
        self.header_missing = path.endswith(FRAGMENT_SUFFIXES)
        self._table = MacroTable()
        self._table.update(self.initial)
        self._once: set[ScannedFile] = set()
        self._pushed: dict[str, list[Macro | None]] = defaultdict(list)
        self._runaway: set[ScannedFile] = set()  # those that were open when includes nested too deeply
        self._enter(Inclusion(self.main, system=False), build.search.forced)

    @property
    def macros(self) -> Mapping[str, Macro | None]:
        """Those at the unit's end."""
        return self._table.macros

    @cached_property
    def files(self) -> frozenset[ScannedFile]:
        return frozenset([inclusion.file for inclusion in self.inclusions])

    @cached_property
    def own_inclusions(self) -> list[Inclusion]:
        """Those outside the system's folders."""
        return [inclusion for inclusion in self.inclusions if not inclusion.system]

    def errors(self) -> Iterator[Route]:
        """The `#error` lines that it came to, outside the system's headers."""
        for inclusion in self.own_inclusions:
            for segment in inclusion.segments if "error" in inclusion.file.words else ():
                yield from (Route(inclusion, each) for each in segment.directives if each.kind == "error")

    def find(self, file: ScannedFile, operand: str) -> str | None:
        """The path that `"name"` or `<name>` leads to from a file."""
        header = header_name(operand)
        return self.includes.find(*header, file.path) if header else None

    def _enter(self, inclusion: Inclusion, forced: tuple[str, ...] = ()) -> None:
        file, at = inclusion.file, 0
        self.inclusions.append(inclusion)
        self._suppose(inclusion)
        for number, name in enumerate(forced, -len(forced)):
            self._include(
                Route(inclusion, Directive(file, None, number, number, "include", "")), (name, True)
            )

        def exists(operand: str) -> bool:
            return self.find(file, operand) is not None

        while at < len(file.parts):
            segment = segment_at(file, at, self._table, exists)
            self.log.append((inclusion, segment))
            inclusion.segments.append(segment)
            for stop in segment.stops:
                if stop.kind == "pragma":
                    self._carry_out(stop, inclusion)
                else:
                    self._include(Route(inclusion, stop), stop.header or self._computed(stop))
            at = segment.next

    def _suppose(self, inclusion: Inclusion) -> None:
        if inclusion.system or (self.build.configured and not self.header_missing):
            return
        for name in self.supposed.keys() & inclusion.file.definitions:
            if self.macros[name] is self.supposed[name]:  # the tree decides it after all
                self._write(inclusion, name, None)
        for name, value in self.variant.suppose(inclusion.file, self.header_missing).items():
            is_spoken_of = (name in each.file.definitions for each in self.inclusions if not each.system)
            if name not in self.macros and not any(is_spoken_of):
                self.supposed[name] = built_in(name, f" {value}")
                self._write(inclusion, name, self.supposed[name])

    def _write(self, inclusion: Inclusion, name: str, macro: Macro | None) -> None:
        segment = Segment()
        segment.writes[name] = self._table.macros[name] = macro
        self.log.append((inclusion, segment))

    def _carry_out(self, pragma: Directive, inclusion: Inclusion) -> None:
        match words_in(pragma.text):
            case ["once", *_]:
                self._once.add(inclusion.file)
            case ["push_macro", name, *_]:
                self._pushed[name].append(self.macros.get(name))
            case ["pop_macro", name, *_] if self._pushed[name]:
                self._write(inclusion, name, self._pushed[name].pop())

    def _computed(self, directive: Directive) -> tuple[str, bool]:
        try:
            operand = spelling(list(Expander(self._table, directive.tokens)))
        except LimitError as error:
            self._refuse(directive, str(error))
            operand = ""
        return header_name(operand) or (operand, True)

    def _include(self, route: Route, header: tuple[str, bool]) -> None:
        path = self._locate(route, *header)
        if path is None:
            return
        try:
            file = self.library.scan(path, self.main.assembly)
            if file in self._once or (file.guard and self._table.macros.get(file.guard)):
                self.repeats[file].append(route)
                return
            self._admit(file, route.parent)
        except InputError as error:
            self._refuse(route.directive, f"{os.path.basename(error.path)}: {error.message}")
        except LimitError as error:
            self._refuse(route.directive, str(error))
        else:
            self._enter(Inclusion(file, path.startswith(self.includes.system_folders), route))

    def _locate(self, route: Route, name: str, quoted: bool) -> str | None:
        includer = route.parent.file.path
        path = self.includes.find(name, quoted, includer, route.directive.kind == "include_next")
        if path is None and name.isidentifier() and not quoted:
            # The C++ library is large, and holds nothing for asm text but the C headers that it wraps.
            return self.includes.find(f"{name[1:]}.h", False, includer) if name.startswith("c") else None
        if path is None:
            self.names_unseen = True
            if not route.parent.system and not is_standard_header(name) and not self.header_missing:
                self.header_missing = True
                for inclusion in _open_at(route.parent):
                    self._suppose(inclusion)
        return path

    def _admit(self, file: ScannedFile, parent: Inclusion) -> None:
        recurs = file in self._runaway and any(each.file is file for each in _open_at(parent))
        if recurs or len(parent.order) >= MAX_INCLUDE_DEPTH:
            self._runaway.update(each.file for each in _open_at(parent))
            raise LimitError(f"includes nest past the limit of {MAX_INCLUDE_DEPTH}")
        if len(self.inclusions) > MAX_INCLUDES:
            raise LimitError(f"the unit is past the limit of {MAX_INCLUDES:,} includes")

    def _refuse(self, directive: Directive, reason: str) -> None:
        self.flaws.append(
            Flaw(directive.file, directive.start, by_object(f"this include was not read: {reason}"))
        )
        self.header_missing = self.names_unseen = True


def assumed_macros(assumptions: Assumptions) -> dict[str, Macro | None]:
    return {name: None if value is None else built_in(name, f" {value}") for name, value in assumptions}


def _open_at(inclusion: Inclusion) -> Iterator[Inclusion]:
    """It, and the files that include it."""
    yield inclusion
    if inclusion.route:
        yield from _open_at(inclusion.route.parent)


def with_includers(inclusions: list[Inclusion]) -> set[Inclusion]:
    return {each for inclusion in inclusions for each in _open_at(inclusion)}
