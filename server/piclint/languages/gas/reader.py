"""Reads a `.S` file through the C preprocessor, or a `.s` file as it is."""

import os
import re
from collections.abc import Iterator

from piclint.languages.declarations import KnownSymbols
from piclint.languages.dialects import other_assembler
from piclint.model.assembly_file import AssemblyFile
from piclint.model.build import Build
from piclint.model.findings import Unchecked
from piclint.model.source import Files, InputError, LimitError, SourceFile, Span
from piclint.model.statement import Form
from piclint.model.traced import Joined, Origin, Spelt, StandIn, Traced
from piclint.model.unit import Assumptions, Unit
from piclint.preprocessor.conditions import HEADER_MISSING
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.library import Library
from piclint.preprocessor.parts import Text
from piclint.preprocessor.tokens import Token, plain_lines
from piclint.preprocessor.tracing import TokenText
from piclint.preprocessor.units import make_unit
from piclint.preprocessor.walk import Walk

MAX_LINES = 1_000_000
MAX_TOKENS = 3_000_000

_INCLUDE = re.compile(r'\.include\s*"([^"\n]+)"', re.IGNORECASE)
_PIC_SWITCH = re.compile(r"(?!.*NO)(\w*_)?(PIC|SHARED)(_\w*)?")


class GasReader:
    def __init__(self, files: Files) -> None:
        self._library = Library(files, frozenset(), assembly=True)

    def forget(self, path: str) -> None:
        self._library.forget(path)

    def read(self, path: str, build: Build, assumptions: Assumptions) -> Unit:
        source = self._library.files.read(path)
        if source.text.count("\n") > MAX_LINES:
            raise LimitError(f"the file is over the limit of {MAX_LINES:,} lines")
        if dialect := other_assembler(source.text):
            reason = f"this is written for {dialect}, and piclint reads the GNU assembler's syntax here"
            return Unit([], KnownSymbols(), [Unchecked(path, None, reason)])
        walk = Walk(self._library, path, build, "assembly", assumptions)
        preprocessor = _Preprocessor(walk)
        plain = path.endswith(".s") and build.language != "assembler-with-cpp"
        text = _as_saved(source) if plain else preprocessor.run()
        includes = _Includes(self._library, build, path)
        includes.follow(text, path)
        incomplete = includes.missing or bool(walk.table.get(HEADER_MISSING))
        statement = AssemblyFile(
            Form.FILE,
            _as_saved(source).cut(0, len(source.line(1)) or 1),
            text,
            guesses=frozenset().union(*preprocessor.guessed.values()),
            includes=includes.texts,
            incomplete=incomplete,
            guessed=tuple(preprocessor.guessed.items()),
            switches=tuple(sorted(_switches(walk))),
        )
        unit = make_unit(walk, [statement] if text.text.strip() else [], KnownSymbols(), preprocessor.used)
        unit.included |= includes.paths
        unit.header_missing |= incomplete
        if unit.rejected:
            unit.wanting = (
                "it stops at `#error` and has no code, for want of some macro; -p or -D supplies that"
            )
        return unit


def make_reader(files: Files) -> GasReader:
    return GasReader(files)


def _as_saved(source: SourceFile) -> Traced:
    return Spelt(Origin(Span(source, 0, len(source.text)))).overlaid(plain_lines(source.text))


def _switches(walk: Walk) -> Iterator[str]:
    """The macros that some `#if` asked for in vain, and whose names suggest PIC."""
    asked = (
        name for name in walk.table.reads if name not in walk.table.macros and _PIC_SWITCH.fullmatch(name)
    )
    return (name for name in asked if not name.startswith("__"))


class _Preprocessor:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self.guessed: dict[Span, frozenset[str]] = {}
        self.used: set[str] = set()

    def run(self) -> Traced:
        self._walk.every_branch_matters = True
        expander = Expander(self._walk.table, self._tokens(self._walk.texts()))
        tokens: list[Token] = []
        for token in expander:
            tokens.append(token)
            if len(tokens) > MAX_TOKENS:
                raise LimitError(f"the file expands past the limit of {MAX_TOKENS:,} tokens")
        for macro in expander.used:
            self.used.add(macro.name)
            if macro.guesses and macro.span:
                self.guessed[macro.span] = macro.guesses
        if tokens:
            return TokenText(tokens, lines=True)
        return Joined([StandIn("", _as_saved(self._walk.main.source))])

    def _tokens(self, texts: Iterator[Text]) -> Iterator[Token]:
        for text in texts:
            if guesses := self._walk.guesses:
                self.guessed[Span(text.file.source, text.start, text.end)] = guesses
            for position, token in enumerate(text.file.tokens(text.start, text.end)):
                if position == 0:
                    token.space = "\n"
                yield token


class _Includes:
    """The files that `.include` names. Whether it is reached is for the assembler model to decide."""

    def __init__(self, library: Library, build: Build, unit: str) -> None:
        self._files = library.files
        self._search = library.environment(build).includes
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
