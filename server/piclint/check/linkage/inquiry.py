"""Finds the definitions of one symbol that one unit may be linked with, and weighs them."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, ParamSpec, TypeVar

from piclint.check.jobs import Lookups
from piclint.check.linkage.definitions import UNSURE, Reading
from piclint.check.linkage.facts import Facts
from piclint.check.linkage.search import Clues
from piclint.check.linkage.ways import Way, linked_with
from piclint.languages import C, language_of
from piclint.languages.c.entities import demangle
from piclint.languages.clues import Ask, Query, stems
from piclint.model.build import Build, Link, Macros
from piclint.model.symbols import Binding, Definition, Linkage

P = ParamSpec("P")
T = TypeVar("T")

MAX_UNITS = 24  # that may define one name
MAX_PLACES = 3

# The linker, the start files or objcopy define these.
_MADE_BY_THE_LINK = re.compile(
    r"__(start|stop)_\w+|_binary_\w+|_*e(nd|data|text)|__\w+_(start|end)|__dso_handle"
    r"|_TLS_MODULE_BASE_|__global_pointer\$"
)


class Use(NamedTuple):
    """A unit's need of a symbol."""

    path: str
    name: str
    stated_target: str  # the job's own, where a witness supposes another
    target: str
    link: Link
    macros: Macros = ()  # those of the unit's variant


class Inquiry:
    def __init__(self, use: Use, facts: Facts, read: Callable[[str, Build, str, bool], Reading]) -> None:
        self.lookups = Lookups()
        self._use = use
        self._facts = facts
        self._read = read
        self._may_be_in_tree = False  # in a file that the build is not known to compile, or by a macro
        self._products = {way.product for way in self._ways(use.path) or ()}

    def linkage(self) -> Linkage:
        name = self._use.name
        query = Query(Ask.SYMBOL, (demangle(name) or (name,))[-1])
        clues = self._with_aliases(self._ask(self._facts.clues, self._use.path, query))
        found = self._definitions(clues) or self._by_stems()
        if found:
            return self._weighed(found, clues)
        if ".get_pc_thunk." in name:  # the compiler makes these, and hides them
            return Linkage(Binding.LOCAL)
        is_foreign = (
            not (self._may_be_in_tree or _MADE_BY_THE_LINK.fullmatch(name))
            and self._ask(self._facts.is_whole, self._use.path)
            and not self._ask(self._facts.may_define_itself, self._use.path, query)
        )
        seems_macro = any(clue.is_macro for clue in clues.values())
        return Linkage(is_foreign=is_foreign, seems_macro=seems_macro)

    def _ask(self, question: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
        answer = self.lookups.answers[question.__name__, arguments] = question(*arguments, **named)
        return answer

    def _clues(self, ask: Ask, word: str) -> Clues:
        return self._ask(self._facts.clues, self._use.path, Query(ask, word))

    def _ways(self, path: str) -> tuple[Way, ...] | None:
        use = self._use
        return self._ask(self._facts.ways, use.path, path, use.stated_target, use.target)

    def _with_aliases(self, clues: Clues) -> Clues:
        """After `#define table lib_table`, the definition may say `table`."""
        aliases = sorted({alias for clue in clues.values() for alias in clue.aliases} - {self._use.name})
        others = (each for alias in aliases[:MAX_PLACES] for each in self._clues(Ask.SYMBOL, alias).items())
        return clues | {path: clue for path, clue in others if clue.defines}

    def _by_stems(self) -> list[tuple[Way, Reading]]:
        for stem in stems(self._use.name):
            clues = self._clues(Ask.STEM, stem)
            if found := self._definitions(clues):
                return found
            self._may_be_in_tree |= any(language_of(path) is C for path in clues)  # pasting may go unseen
        return []

    def _definitions(self, clues: Clues) -> list[tuple[Way, Reading]]:
        use, unsure = self._use, Reading(frozenset([UNSURE]), frozenset())
        anywhere = [(Way(Build(use.target)), unsure)]
        units: dict[tuple[str, Way], bool] = {}
        for path, clue in clues.items():
            self._may_be_in_tree |= clue.is_unread
            if clue.defines and language_of(path) is None and self._ways(path) is None:
                return anywhere
            for unit in self._units(path) if clue.defines else ():
                units[unit] = units.get(unit, False) or clue.in_asm
                if len(units) > MAX_UNITS:
                    return anywhere
        found = []
        for (path, way), in_asm in units.items():
            build = replace(way.build, macros=way.build.macros + use.macros)
            reading = self._read(path, build, use.name, in_asm)
            self.lookups.files |= reading.files
            found += [(way, reading)] if any(reading.definitions) and self._may_link(way, reading) else []
        return linked_with(self._products, use.link, found)

    def _units(self, path: str) -> Iterator[tuple[str, Way]]:
        """The file itself if it is compiled, and else those that include it."""
        chain, is_built = [path], False
        for each in chain:
            if (ways := self._ways(each)) is not None:
                is_built = True
                yield from ((each, way) for way in ways)
            elif len(chain) <= MAX_UNITS:
                includers = self._clues(Ask.INCLUDE, os.path.basename(each))
                chain += [includer for includer in includers if includer not in chain]
        self._may_be_in_tree |= not is_built or len(chain) > MAX_UNITS

    def _may_link(self, way: Way, reading: Reading) -> bool:
        """A library does not take in a program's objects."""
        is_program = way.build.link is not Link.SHARED and "link" not in way.build.assumed
        is_program |= all(each.beside_main for each in reading.definitions if each)
        return self._use.link is not Link.SHARED or not is_program or self._is_own(way)

    def _is_in_program(self, way: Way, reading: Reading) -> bool:
        """The tree may hold a library beside the program, whatever link is stated."""
        is_programs = way.build.configured and not way.product.pic
        return (
            is_programs or self._is_own(way) or all(each.beside_main for each in reading.definitions if each)
        )

    def _is_own(self, way: Way) -> bool:
        return way.product.name is not None and any(way.product.name == own.name for own in self._products)

    def _weighed(self, found: list[tuple[Way, Reading]], clues: Clues) -> Linkage:
        definitions: set[Definition] = {each for _, reading in found for each in reading.definitions if each}
        bindings = {each.binding for each in definitions if not each.common} or {
            each.binding for each in definitions
        }
        places = sorted({each.place for each in definitions if each.place}, key=lambda place: place.order)
        # Where some variant has no definition, another module's may stand in.
        is_there = Binding.UNKNOWN not in bindings and any(None not in each.definitions for _, each in found)
        if is_there and bindings == {Binding.LOCAL}:
            binding = Binding.LOCAL
        elif self._use.link is not Link.SHARED:
            in_program = all(self._is_in_program(*each) for each in found)
            binding = Binding.EXPORTED if is_there and in_program else Binding.EXTERN
        else:
            is_exported = bindings == {Binding.EXPORTED} and not self._may_be_hidden_by_others(found, clues)
            binding = Binding.EXPORTED if is_exported else Binding.EXTERN
        hiding = (self._ways(path) != () for path, clue in clues.items() if clue.hides)
        seems_hidden = binding is not Binding.LOCAL and (Binding.LOCAL in bindings or any(hiding))
        return Linkage(binding, tuple(places[:MAX_PLACES]), seems_hidden=seems_hidden)

    def _may_be_hidden_by_others(self, found: list[tuple[Way, Reading]], clues: Clues) -> bool:
        """A symbol is hidden if any object of the link says so, whether it defines or only uses it."""
        seen = frozenset[str]().union(*(reading.files for _, reading in found))
        hiding = (path for path, clue in clues.items() if clue.hides and path not in seen)
        return any(self._ways(path) != () for path in hiding)
