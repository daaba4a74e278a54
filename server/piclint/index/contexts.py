"""Chooses the units through which a header's asm is read: one for each context that could change it."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from piclint.index.tree import Index
from piclint.model.build import Build
from piclint.preprocessor.includes import HEADER_SUFFIXES

MAX_FRUITLESS_UNITS = 16  # of one context, that turn out not to include the header

# How a unit is checked: its builds and its rules.
Setup: TypeAlias = tuple[tuple[Build, ...], tuple[str, ...]]


@dataclass
class Dependencies:
    """What a reading of a header rested on."""

    macros: set[str] = field(default_factory=set)
    symbols: set[str] = field(default_factory=set)


@dataclass
class _Header:
    path: str
    is_template: bool  # it is meant to be included again and again
    dependencies: Dependencies
    reads_alike: bool  # in every unit that has the same flags
    is_open: bool = True  # more may be known of it since units were last chosen
    read_in: set[str] = field(default_factory=set)
    # For each unit that did not come to it: the includes that it left out, as includer and included.
    missed_in: dict[str, Set[tuple[str, str]]] = field(default_factory=dict)


class Contexts:
    def __init__(self, index: Index, units: Mapping[str, Setup]) -> None:
        self._index = index
        self._units = units
        self._by_setup: dict[Setup, set[str]] = defaultdict(set)
        self._headers: dict[str, _Header] = {}
        self.given_up: set[str] = set()  # the headers that too many units did not come to
        for unit, setup in units.items():
            self._by_setup[setup].add(unit)
        self._flags = {
            name.partition("(")[0]
            for builds, _ in self._by_setup
            for build in builds
            for name, _ in build.macros
        }

    def add(self, path: str, reads_alike: bool) -> None:
        """Any word of a header may be a macro of its includer's."""
        words, is_template = set[str](), not path.endswith(HEADER_SUFFIXES)
        for file in self._index.scanned([path]):
            words = words.union(*(text.code_words for text in file.texts))
            is_template |= file.guard is None and "once" not in file.words
        self._headers[path] = _Header(path, is_template, Dependencies(words), reads_alike)

    def note(self, unit: str, path: str, found: Dependencies, left_out: Set[tuple[str, str]] | None) -> None:
        """What came of a unit that was chosen. `left_out` is None if it came to the header."""
        header = self._headers[path]
        known = header.dependencies
        header.is_open |= left_out is not None or bool(found.symbols - known.symbols)
        header.is_open |= not self._index.definers(found.macros) <= self._index.definers(known.macros)
        header.is_open |= not (found.macros - known.macros).isdisjoint(self._flags)
        header.dependencies.macros |= found.macros
        header.dependencies.symbols |= found.symbols
        if left_out is None:
            header.read_in.add(unit)
        else:
            header.missed_in[unit] = left_out

    def wanted(self, preferred: Set[str]) -> dict[str, set[str]]:
        """The units to read next, each with its headers. Those in `preferred` will be read in any case."""
        chosen: dict[str, set[str]] = defaultdict(set)
        self._index.definers(
            set[str]().union(*(each.dependencies.macros for each in self._headers.values()))
        )  # in one pass
        for path, header in sorted(self._headers.items()):
            for units in self._groups(header) if header.is_open else ():
                if candidates := self._candidates(header, units):
                    ranked = (
                        ((u not in preferred and u not in chosen), _distance(u, path), u) for u in candidates
                    )
                    chosen[min(ranked)[2]].add(path)
            header.is_open = False
        return chosen

    def _candidates(self, header: _Header, units: set[str]) -> set[str]:
        missed = units & header.missed_in.keys()
        if not units.isdisjoint(header.read_in):
            return set()
        left_out = frozenset[tuple[str, str]]().union(*map(header.missed_in.__getitem__, missed))
        candidates = units & self._index.reaching_without(header.path, left_out) - missed if missed else units
        if candidates and len(missed) >= MAX_FRUITLESS_UNITS:
            self.given_up.add(header.path)
            return set()
        return candidates

    def _groups(self, header: _Header) -> Iterator[set[str]]:
        """The units that include it, parted by every file that may tell them apart."""
        index, (macros, symbols) = self._index, (header.dependencies.macros, header.dependencies.symbols)
        units = self._units.keys() & index.reaching(header.path) - {header.path}
        by_flags: dict[Hashable, set[str]] = defaultdict(set)
        for (builds, rules), members in self._by_setup.items():
            if not units.isdisjoint(members):
                by_flags[tuple(_bearing_on(macros, build) for build in builds), rules] |= units & members
        groups = list(by_flags.values())
        if header.reads_alike:
            return iter(groups)
        definers = index.definers(macros) - {header.path}
        telling = definers | index.mentioning(symbols) - {header.path}
        for path in telling | (index.includers[header.path] if header.is_template else set()):
            groups = _parted(groups, index.reaching(path))
        for path in definers - index.reached_from([header.path]) - self._units.keys():
            groups = _parted(groups, self._coming_first(units, path, header.path))
        return iter(groups)

    def _coming_first(self, units: set[str], one: str, other: str) -> set[str]:
        """Those whose own includes lead to one file before they lead to the other."""
        first, second, includes = self._index.reaching(one), self._index.reaching(other), self._index.includes
        either = (first | second).__contains__
        return {unit for unit in units & first if next(filter(either, includes[unit]), other) not in second}


def _bearing_on(macros: Set[str], build: Build) -> Build:
    return replace(build, macros=tuple(each for each in build.macros if each[0].partition("(")[0] in macros))


def _parted(groups: list[set[str]], by: Set[str]) -> list[set[str]]:
    return [part for group in groups for part in (group & by, group - by) if part]


def _distance(unit: str, header: str) -> int:
    return -len(os.path.commonprefix([unit, header]))  # noqa: RUF071
