"""Reads one file as a unit, by its language."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from piclint.check.views import View
from piclint.index.goals import Goals
from piclint.index.names import supposer
from piclint.languages import GAS, PASCAL, C, Language
from piclint.languages.c.reader import read_c, walk_c
from piclint.languages.gas.reader import is_preprocessed, read_gas, walk_gas
from piclint.languages.pascal.reader import read_pascal
from piclint.languages.unit import Unit
from piclint.model.build import Assumptions, Build, Macros
from piclint.model.symbols import Linkage
from piclint.preprocessor.library import Library
from piclint.preprocessor.parts import ScannedFile
from piclint.preprocessor.walk import Variant, Walk
from piclint.project.suppressions import MARK
from piclint.targets import TARGETS

SAMPLE = 30_000  # characters

# What the other units make of a name, for one variant.
LookUp: TypeAlias = Callable[[Build, Assumptions, str], Linkage]


def alone(build: Build, assumptions: Assumptions, name: str) -> Linkage:
    return Linkage()


class Units:
    """Its methods raise `InputError` or `LimitError` if the file cannot be read."""

    def __init__(self, library: Library, path: str, language: Language, look_up: LookUp = alone) -> None:
        self._look_up = look_up
        self._library = library
        self._path = path
        self._language = language
        self.is_assembly = language is GAS
        # Builds that differ only in their macros can share what the rules made of a statement.
        self.judged_as: Build | None = None

    def is_preprocessed(self, build: Build) -> bool:
        files = self._library.files
        return self._language is C or (self.is_assembly and is_preprocessed(self._path, build, files))

    def likeliest_first(self, builds: tuple[Build, ...]) -> list[Build]:
        """Once an assembly file has been read for its own target, the others are mostly needless."""
        text = self._library.files.read(self._path).text[:SAMPLE] if self.is_assembly and builds[1:] else ""
        return sorted(builds, key=lambda build: -len(re.findall(TARGETS[build.target].telltale, text)))

    def walk(self, build: Build, assumptions: Assumptions) -> Walk:
        variant = Variant(build, assumptions, supposer(build))
        return (walk_gas if self.is_assembly else walk_c)(self._library, self._path, variant)

    def own_files(self, build: Build) -> list[ScannedFile]:
        """Those that the preprocessor reads in the first variant, without the system's."""
        inclusions = self.walk(build, ()).own_inclusions if self.is_preprocessed(build) else ()
        return [each.file for each in inclusions]

    def view(
        self, build: Build, assumptions: Assumptions, goals: Goals | None = None, folds: bool = False
    ) -> View:
        """`goals` bring a walk and a scope. With `folds`, equal uses of a macro may be read once."""
        scope = {inclusion.file.path for inclusion in goals.inclusions} if goals else None

        def read(build: Build, assumptions: Assumptions, walk: Walk | None) -> Unit:
            if self._language is PASCAL:
                return read_pascal(self._library.files, self._path, build, assumptions)
            if not self.is_preprocessed(build):
                return read_gas(self._library, self._path, build, None)
            walk = walk or self.walk(build, assumptions)
            if self.is_assembly:
                return read_gas(self._library, self._path, build, walk)
            # A comment may speak of any one use.
            is_marked = any(MARK[:-1] in each.file.words for each in walk.own_inclusions)
            return read_c(walk, scope, folds and not is_marked)

        def vary(macros: Macros) -> Unit:
            kept = tuple(each for each in assumptions if each[0] not in dict(macros))
            return read(replace(build, macros=build.macros + macros), kept, None)

        unit = read(build, assumptions, goals.doubts.walk if goals else None)
        return View(
            self._path, self.judged_as or build, unit, vary, partial(self._look_up, build, assumptions)
        )
