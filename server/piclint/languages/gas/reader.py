"""Reads a `.S` file through the C preprocessor, or a `.s` file as it is."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from piclint.languages.dialects import needs_preprocessor
from piclint.languages.unit import KnownSymbols, Unit, walked_unit
from piclint.model.build import Build
from piclint.model.source import Files, InputError, LimitError, SourceFile, Span
from piclint.model.statement import AssemblyFile, Form, Statement
from piclint.model.traced import Extent, Joined, Origin, Spelt, StandIn, Traced
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.library import Library
from piclint.preprocessor.parts import Definitions, Text
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.tokens import Token, plain_lines
from piclint.preprocessor.tracing import TokenText
from piclint.preprocessor.walk import Variant, Walk

MAX_LINES = 1_000_000
MAX_TOKENS = 3_000_000

_INCLUDE = re.compile(r'\.include\s*"([^"\n]+)"', re.IGNORECASE)
_PIC_SWITCH = re.compile(r"(?!.*NO)(\w*_)?(PIC|SHARED)(_\w*)?")


def is_preprocessed(path: str, build: Build, files: Files) -> bool:
    """Many builds give `.s` files to the preprocessor too. A recorded command says whether this one does."""
    if build.language in ("assembler", "assembler-with-cpp"):
        return build.language != "assembler"
    return not path.endswith(".s") or (not build.configured and needs_preprocessor(files.read(path).text))


def walk_gas(library: Library, path: str, variant: Variant) -> Walk:
    return Walk(library, path, variant, "assembly")


def read_gas(library: Library, path: str, build: Build, walk: Walk | None) -> Unit:
    source = walk.main.source if walk else library.files.read(path)
    if source.text.count("\n") > MAX_LINES:
        raise LimitError(f"the file is over the limit of {MAX_LINES:,} lines")
    text, macros = _preprocessed(walk) if walk else (_as_saved(source), frozenset())
    includes = _Includes(library, build, path)
    includes.follow(text, path)
    incomplete = includes.missing or (walk is not None and walk.header_missing)
    statement = AssemblyFile(
        Form.FILE,
        _as_saved(source).cut(0, len(source.line(1)) or 1),
        text,
        macros=macros,
        extents=tuple(_extents(walk, macros)) if walk else ((path, 0, len(source.text)),),
        includes=includes.texts,
        incomplete=incomplete,
        switches=tuple(sorted(_switches(walk))) if walk else (),
    )
    statements: list[Statement] = [statement] if text.text.strip() else []
    unit = walked_unit(walk, statements, KnownSymbols()) if walk else Unit(statements, KnownSymbols())
    unit.inclusions = walk.inclusions[:1] if walk else []
    unit.included |= includes.paths
    unit.header_missing |= incomplete
    return unit


def _as_saved(source: SourceFile) -> Traced:
    return Spelt(Origin(Span(source, 0, len(source.text)))).overlaid(plain_lines(source.text))


def _switches(walk: Walk) -> set[str]:
    """The macros that some `#if` asks for in vain, and whose names suggest PIC."""
    tested = (name for inclusion in walk.own_inclusions for name in inclusion.file.tested)
    return {n for n in tested if _PIC_SWITCH.fullmatch(n) and not n.startswith("__") and n not in walk.macros}


def _extents(walk: Walk, macros: frozenset[str]) -> Iterator[Extent]:
    for inclusion in walk.own_inclusions:
        for step in (step for segment in inclusion.segments for step in segment.steps):
            if isinstance(step, Text):
                yield step.file.path, step.start, step.end
            elif isinstance(step, Definitions):
                used = filter(None, map(step.macros.get, macros.intersection(step.macros)))
                yield from ((step.file.path, macro.start, macro.end) for macro in used)


def _preprocessed(walk: Walk) -> tuple[Traced, frozenset[str]]:
    """With the words that are macros, or may be in another variant."""
    retrace = Retrace(walk)
    expander = Expander(retrace.table, _tokens(retrace))
    with retrace.table.watching() as reads:
        tokens = list(islice(expander, MAX_TOKENS + 1))
    if len(tokens) > MAX_TOKENS:
        raise LimitError(f"the file expands past the limit of {MAX_TOKENS:,} tokens")
    text = TokenText(tokens, lines=True) if tokens else Joined([StandIn("", _as_saved(walk.main.source))])
    return text, frozenset([*reads, *(macro.name for macro in expander.used)])


def _tokens(retrace: Retrace) -> Iterator[Token]:
    for text in retrace:
        retrace.catch_up()
        yield from text.tokens


class _Includes:
    """The files that `.include` names. Whether it is reached is for the assembler model to decide."""

    def __init__(self, library: Library, build: Build, unit: str) -> None:
        self._files = library.files
        self._search = library.includes(build)
        self._unit = unit
        self.texts: dict[str, Traced] = {}
        self.paths: set[str] = set()
        self.missing = False

    def follow(self, text: Traced, includer: str) -> None:
        for name in _INCLUDE.findall(text.text):
            if name not in self.texts and (source := self._open(name, includer)):
                self.texts[name] = _as_saved(source)
                self.paths.add(source.path)
                self.follow(self.texts[name], source.path)

    def _open(self, name: str, includer: str) -> SourceFile | None:
        # gas looks in the working folder, which is not known: it may be any of these.
        for neighbour in (self._unit, includer, os.path.join(os.getcwd(), "")):
            if path := self._search.find(name, True, neighbour):
                try:
                    return self._files.read(path)
                except (InputError, LimitError):
                    break
        self.missing = True
        return None
