"""Reads one file as a unit, by its language."""

from dataclasses import replace

from piclint.check.views import View
from piclint.index.names import supposer
from piclint.languages import GAS, PASCAL, C, Language
from piclint.languages.c.reader import read_c, walk_c
from piclint.languages.gas.reader import is_preprocessed, read_gas, walk_gas
from piclint.languages.pascal.reader import read_pascal
from piclint.languages.unit import Unit
from piclint.model.build import Assumptions, Build, Macros
from piclint.preprocessor.library import Library
from piclint.preprocessor.walk import Variant, Walk
from piclint.project.suppressions import MARK


class Units:
    """Its methods raise `InputError` or `LimitError` if the file cannot be read."""

    def __init__(self, library: Library, path: str, language: Language) -> None:
        self._library = library
        self._path = path
        self._language = language
        self.is_assembly = language is GAS

    def is_preprocessed(self, build: Build) -> bool:
        return self._language is C or (self.is_assembly and is_preprocessed(self._path, build))

    def walk(self, build: Build, assumptions: Assumptions) -> Walk:
        variant = Variant(build, assumptions, supposer(build))
        return (walk_gas if self.is_assembly else walk_c)(self._library, self._path, variant)

    def view(
        self, build: Build, assumptions: Assumptions, walk: Walk | None = None, folds: bool = False
    ) -> View:
        """With `folds`, equal uses of a macro may be read once."""

        def vary(macros: Macros) -> Unit:
            kept = tuple(each for each in assumptions if each[0] not in dict(macros))
            return self._read(replace(build, macros=build.macros + macros), kept, None, folds)

        return View(self._path, build, self._read(build, assumptions, walk, folds), vary)

    def _read(self, build: Build, assumptions: Assumptions, walk: Walk | None, folds: bool) -> Unit:
        if self._language is PASCAL:
            return read_pascal(self._library.files, self._path, build, assumptions)
        if not self.is_preprocessed(build):
            return read_gas(self._library, self._path, build, None)
        walk = walk or self.walk(build, assumptions)
        if self.is_assembly:
            return read_gas(self._library, self._path, build, walk)
        # A comment may speak of any one use.
        return read_c(walk, folds and not any(MARK[:-1] in each.file.words for each in walk.own_inclusions))
