"""Reads a C or C++ unit."""

import re
from collections.abc import Iterator, Set
from dataclasses import replace

from piclint.languages import is_fragment
from piclint.languages.c.finder import Finder, Tally
from piclint.languages.c.lookup import UnitDeclarations
from piclint.languages.c.passages import Passage
from piclint.languages.c.skimmer import Skimmer
from piclint.languages.c.triggers import asm_search
from piclint.languages.c.words import ASM
from piclint.languages.unit import Unit, walked_unit
from piclint.model.source import LimitError
from piclint.model.statement import HOLE, Function, Statement
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import ScannedFile, once_per_file
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.search import Search
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.walk import Variant, Walk

# In a string: a label, an assignment, or a directive whose effect lasts.
_DEFINES = re.compile(
    r'(?:(?<![\w\\])"|\\[nt])[ \t]*(?:[A-Za-z_.][\w.$]*\s*[:=]'
    r'|\.(?:macro|set|equ|eqv|glob|weak|hidden|prot|l?comm|intel|att|code|sec|data|text))|\w\)?\s+":',
    re.IGNORECASE,
)
_C_SUFFIXES = (".c", ".i", ".h", ".inc")


def walk_c(library: Library, path: str, variant: Variant) -> Walk:
    """Raises `InputError` or `LimitError` if the unit's own file cannot be read."""
    stated, by_suffix = variant.build.language, "c" if path.endswith(_C_SUFFIXES) else "c++"
    return Walk(library, path, variant, stated if stated in ("c", "c++") else by_suffix)


def read_c(walk: Walk, scope: Set[str] | None = None, folds: bool = False) -> Unit:
    """Outside `scope`, it reads only what may bear on the rest. `folds` makes `repeats` of equal uses.

    Raises `LimitError`.
    """
    search = asm_search(walk)
    searched = [
        each
        for each in walk.own_inclusions
        if search.among(each.file.words)
        and (scope is None or each.file.path in scope or _bears_on_others(each.file, search, walk))
    ]
    skimmer = Skimmer(walk, search, searched, True, search.triggers if folds else set())
    passages = list(skimmer.digests())
    cxx = "__cplusplus" in walk.initial
    unit = walked_unit(walk, [], UnitDeclarations(walk, cxx, [each for each, _ in passages]), search.among)
    tally = Tally()
    for digest, inclusion in passages:
        unit.unchecked += digest.unchecked
        unit.lookalikes += digest.lookalikes
        for statement in digest.statements:
            tally.add(statement)
            unit.statements.append(statement)
            unit.inclusions.append(digest.included.get(statement, inclusion))
    if is_fragment(walk.main.path):
        unused = list(_in_unused_macros(walk, skimmer.retrace, unit.statements))
        unit.statements += unused
        unit.inclusions += walk.inclusions[:1] * len(unused)
    return unit


def _bears_on_others(file: ScannedFile, search: Search, walk: Walk) -> bool:
    """Whether its asm may define something for the assembler, or be made by the unit's own macros."""
    names = set[str]().union(*search.among(file.words).values())
    bodies = (macro.replacement for macro in map(walk.macros.get, names) if macro)
    if not names.isdisjoint(walk.main.definitions) or any(map(_DEFINES.search, bodies)):
        return True
    return not ASM.isdisjoint(names) and _defines_something(file)


@once_per_file
def _defines_something(file: ScannedFile) -> bool:
    return _DEFINES.search(file.text) is not None


def _in_unused_macros(walk: Walk, retrace: Retrace, statements: list[Statement]) -> Iterator[Statement]:
    """A header on its own may do nothing but define macros. Expand those, with holes for arguments."""
    used = frozenset().union(*(statement.macros for statement in statements))
    for macro in walk.main.macros.values():
        if walk.macros.get(macro.name) is not macro or macro.name in used or macro.words.isdisjoint(ASM):
            continue
        try:
            digest = Finder(Passage(retrace, _blank_use(macro)), []).read()
        except LimitError:  # nothing uses it, so no code goes unchecked
            continue
        for statement in digest.statements:
            yield replace(statement, unused=True, function=statement.function or Function(""))


def _blank_use(macro: Macro) -> list[Token]:
    start, parameters = macro.start - len(macro.name), macro.body.parameters
    call = [] if parameters is None else ["(", *",".join(HOLE * len(parameters)), ")"]
    name = Token(macro.name, Kind.NAME, "", macro.file, start, macro.start)
    return [name, *(Token(text, Kind.PUNCTUATION, "", macro.file, start, macro.start) for text in call)]
