"""Reads a C or C++ unit."""

from collections.abc import Iterator
from dataclasses import replace

from piclint.languages import is_fragment
from piclint.languages.c.declarations import UnitDeclarations
from piclint.languages.c.finder import Finder, MacrosUsed
from piclint.languages.c.skimmer import Passage, Skimmer
from piclint.languages.c.words import ASM
from piclint.model.build import Build
from piclint.model.source import Files, LimitError
from piclint.model.statement import HOLE, Function, Statement
from piclint.model.unit import Assumptions, Unit
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.units import make_unit
from piclint.preprocessor.walk import Walk

_C_SUFFIXES = (".c", ".i", ".h", ".inc")


class CReader:
    def __init__(self, files: Files) -> None:
        self._library = Library(files, ASM)

    def forget(self, path: str) -> None:
        self._library.forget(path)

    def read(self, path: str, build: Build, assumptions: Assumptions) -> Unit:
        self._library.trim()
        self._library.learn_flags(build.macros)
        by_suffix = "c" if path.endswith(_C_SUFFIXES) else "c++"
        language = build.language if build.language in ("c", "c++") else by_suffix

        def start_walk() -> Walk:
            return Walk(self._library, build, language, assumptions)

        def find_statements(passage: Passage, namespaces: list[str]) -> None:
            before = len(walk.events)
            Finder(walk, passage, namespaces).read()
            if walk.is_recording:
                self._library.kept_statements += sum(isinstance(e, Statement) for e in walk.events[before:])

        walk = start_walk()
        Skimmer(walk, self._library.search, find_statements, system=False).skim(walk.unit(path))
        statements = [event for event in walk.events if isinstance(event, Statement)]
        used: set[str] = set().union(*(event for event in walk.events if isinstance(event, MacrosUsed)))
        if is_fragment(path):
            statements += _in_unused_macros(walk, used)
        declarations = UnitDeclarations(start_walk, path, build, language == "c++", statements)
        return make_unit(walk, statements, declarations, used)


def make_reader(files: Files) -> CReader:
    return CReader(files)


def _in_unused_macros(walk: Walk, used: set[str]) -> Iterator[Statement]:
    """A header on its own may do nothing but define macros. Expand those, with holes for arguments."""
    events = walk.events
    for defined in walk.main.macros if walk.main else ():
        macro = walk.table.get(defined.name)
        if macro is None or macro.start != defined.start or macro.name in used or macro.words.isdisjoint(ASM):
            continue
        walk.events = []
        try:
            Finder(walk, Passage(walk, _blank_use(macro)), []).read()
        except LimitError:  # nothing uses it, so no code goes unchecked
            continue
        for event in walk.events:
            if isinstance(event, Statement):
                yield replace(event, unused=True, function=event.function or Function(""))
    walk.events = events


def _blank_use(macro: Macro) -> list[Token]:
    start, parameters = macro.start - len(macro.name), macro.body.parameters
    call = [] if parameters is None else ["(", *",".join(HOLE * len(parameters)), ")"]
    name = Token(macro.name, Kind.NAME, "", macro.file, start, macro.start)
    return [name, *(Token(text, Kind.PUNCTUATION, "", macro.file, start, macro.start) for text in call)]
