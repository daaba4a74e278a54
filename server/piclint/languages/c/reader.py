"""Reads a C or C++ unit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from piclint.languages import is_fragment
from piclint.languages.c.declarations import UnitDeclarations
from piclint.languages.c.digests import Digester
from piclint.languages.c.finder import Digest, Finder, Tally
from piclint.languages.c.passages import Passage
from piclint.languages.c.recollections import Recollected
from piclint.languages.c.skimmer import Skimmer
from piclint.languages.c.triggers import Triggers
from piclint.languages.c.wanting import wanted_macro
from piclint.languages.c.words import ASM
from piclint.model.build import Build
from piclint.model.source import Files, LimitError
from piclint.model.statement import HOLE, Function, Statement
from piclint.model.unit import Assumptions, Unit
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import Text
from piclint.preprocessor.replay import ReplayingWalk
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.units import macros_used, make_unit
from piclint.preprocessor.walk import Walk

_C_SUFFIXES = (".c", ".i", ".h", ".inc")


class CReader:
    def __init__(self, files: Files) -> None:
        self.library = Library(files, ASM)
        self._recollected: Recollected = {}

    def forget(self, path: str) -> None:
        self.library.forget(path)

    def read(self, path: str, build: Build, assumptions: Assumptions) -> Unit:
        by_suffix = "c" if path.endswith(_C_SUFFIXES) else "c++"
        language = build.language if build.language in ("c", "c++") else by_suffix
        walk = ReplayingWalk(self.library, path, build, language, assumptions)
        self.library.learn_flags(build.macros)  # only now, since starting a walk trims the library
        skimmer = _AsmSkimmer(walk)
        skimmer.read(walk.own_texts(skimmer))
        unused = (
            list(_in_unused_macros(walk)) if is_fragment(path) and not walk.main.words.isdisjoint(ASM) else []
        )
        declarations = UnitDeclarations(walk, language == "c++", skimmer.own, self._recollected)
        unit = make_unit(walk, unused, declarations, frozenset())
        will_be_guessed = any(branch.path == path for branch, _ in unit.untaken)
        if unit.rejected and not will_be_guessed and (macro := wanted_macro(walk)):
            unit.wanting = (
                f"it stops at `#error`, and its asm needs a macro such as `{macro}`; -p or -D supplies that"
            )
        return unit


def make_reader(files: Files) -> CReader:
    return CReader(files)


class _AsmSkimmer(Skimmer):
    """Adds the statements outside the system's headers to a walk's events."""

    def __init__(self, walk: Walk) -> None:
        library = walk.library
        triggers = Triggers(library.search, walk.table, library.braces, partial(_may_hold_asm, walk))
        super().__init__(triggers, Digester(library, walk, triggers, statements=True))
        self.own: list[Digest] = []  # outside the headers
        self._walk = walk
        self._tally = Tally()

    def _take(self, digest: Digest) -> None:
        self._walk.segment.events += digest.events
        self.own += [] if self._walk.segment.shared else [digest]
        for event in digest.events:
            if isinstance(event, Statement):
                self._tally.add(event)


def _may_hold_asm(walk: Walk, text: Text) -> bool:
    return walk.library.search.is_in(text.file) and not text.system and not walk.is_system(text.file)


def _in_unused_macros(walk: Walk) -> Iterator[Statement]:
    """A header on its own may do nothing but define macros. Expand those, with holes for arguments."""
    used = macros_used(walk)
    for defined in walk.main.macros.values():
        macro = walk.table.get(defined.name)
        if macro is None or macro.start != defined.start or macro.name in used or macro.words.isdisjoint(ASM):
            continue
        try:
            digest = Finder(Passage(walk, _blank_use(macro)), []).read()
        except LimitError:  # nothing uses it, so no code goes unchecked
            continue
        for event in digest.events:
            if isinstance(event, Statement):
                yield replace(event, unused=True, function=event.function or Function(""))


def _blank_use(macro: Macro) -> list[Token]:
    start, parameters = macro.start - len(macro.name), macro.body.parameters
    call = [] if parameters is None else ["(", *",".join(HOLE * len(parameters)), ")"]
    name = Token(macro.name, Kind.NAME, "", macro.file, start, macro.start)
    return [name, *(Token(text, Kind.PUNCTUATION, "", macro.file, start, macro.start) for text in call)]
