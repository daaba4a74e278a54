"""Follows a NASM file's conditionals in one configuration, as far as that needs no expanding of macros."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from piclint.check.nasm.directives import DEFINING, Directive, outline
from piclint.check.nasm.macros import Macros
from piclint.check.nasm.sources import Sources
from piclint.model.source import SourceFile

MAX_INCLUDES = 1_000

_NAME = re.compile(r"(?<![\w.$])[A-Za-z_]\w*")
_NOT_ARITHMETIC = re.compile(r"""[%"'`]|\w\s*\(""")
_BLOCK = re.compile(r"(end)?(i?r?macro|m|rep)")


class Test(NamedTuple):
    """An `%ifdef` on a switch, which is a macro that a build is free to define or not."""

    path: str
    line: int
    switch: str
    defined: bool


class Joint(NamedTuple):
    """A conditional that several switches decide together, by way of macros that the file defines."""

    path: str
    line: int
    switches: frozenset[str]


@dataclass
class _Level:
    """An open conditional. Here as in all of this file, None stands for "perhaps"."""

    live: bool | None
    open: bool | None  # no branch has been taken yet
    switches: frozenset[str] = frozenset()  # those that decide it, or a conditional around it


class Walk:
    def __init__(self, sources: Sources, macros: Macros, switches: frozenset[str]) -> None:
        """`switches` are those that are defined."""
        self.switches = switches
        self.tests: dict[Test, None] = {}
        self.joints: dict[Joint, None] = {}
        self.implied: set[str] = set()  # those that the target defines
        self.included: set[str] = set()
        # What nasm would certainly stop at.
        self.missing_file: str | None = None
        self.missing_macro: str | None = None
        self._sources = sources
        self._macros = macros
        self._defined: dict[str, bool | None] = {}  # by the lines so far
        self._behind: dict[str, frozenset[str]] = {}  # the switches that decide each macro
        self._asked: set[str] = set()  # the switches of `tests`
        self._levels = [_Level(live=True, open=False)]
        self._blocks = 0  # the depth in macros and repeats, whose lines run elsewhere or never
        self._after_code = False  # any line of code may be a macro that defines a name
        self._includes = 0
        for name in sources.forced:
            self._include(name, ())
        self._read(sources.main, ())

    @property
    def _live(self) -> bool | None:
        return _both(self._levels[-1].live, None if self._blocks else True)

    def _read(self, source: SourceFile, includers: tuple[str, ...]) -> None:
        lines = outline(source.text)
        for directive in lines.directives:
            if self.missing_file or self.missing_macro:
                return
            self._after_code |= directive.follows_code and not self._blocks
            if directive.word.startswith(("if", "el", "endif")):
                self._conditional(directive, source)
            elif block := _BLOCK.fullmatch(directive.word):
                self._blocks = max(self._blocks + (-1 if block[1] else 1), 0)
                self._after_code |= block[2] == "rep"
            elif self._live is False:
                self._note_origin(directive)
            elif name := directive.included:
                self._include(name, (*includers, source.path))
            else:
                self._note_origin(directive)
                self._other(directive)
        self._after_code |= lines.ends_in_code

    def _include(self, name: str, includers: tuple[str, ...]) -> None:
        source = self._sources.by_name.get(name)
        self._includes += 1
        if source and source.path not in includers and self._includes <= MAX_INCLUDES:
            self.included.add(source.path)
            self._read(source, includers)
        elif name in self._sources.missing and self._live:
            self.missing_file = name
        else:
            self._after_code = True

    def _note_origin(self, directive: Directive) -> None:
        if directive.word in DEFINING or directive.word == "undef":
            name = directive.name
            if switches := self._levels[-1].switches | self._switches_behind(directive.argument):
                self._behind[name] = self._behind.get(name, switches) | switches

    def _switches_behind(self, text: str) -> frozenset[str]:
        names = _NAME.findall(text) if self._behind else ()
        return frozenset[str]().union(*(self._behind.get(name, ()) for name in names))

    def _note_joint(self, directive: Directive, source: SourceFile, is_reached: bool) -> None:
        level, derived = self._levels[-1], self._switches_behind(directive.argument)
        level.switches |= derived | self._asked.intersection(_NAME.findall(directive.argument))
        if is_reached and derived and len(level.switches) > 1:
            self.joints[Joint(source.path, directive.line, level.switches)] = None

    def _other(self, directive: Directive) -> None:
        defines = directive.word in DEFINING
        if defines or directive.word == "undef":
            self._defined[directive.name] = defines if self._live else None
        is_plain = (defines or directive.word == "undef") and directive.name and directive.word[0] != "i"
        self._after_code |= not is_plain and not self._blocks

    def _conditional(self, directive: Directive, source: SourceFile) -> None:
        if directive.word.startswith("if"):
            self._levels.append(_Level(False, self._levels[-1].live, self._levels[-1].switches))
        if len(self._levels) == 1:
            return
        if directive.word == "endif":
            self._levels.pop()
            return
        level = self._levels[-1]
        level.live = level.open
        holds = False if level.open is False else self._holds(directive, source)
        self._note_joint(directive, source, level.open is not False)
        level.live, level.open = _both(level.open, holds), _both(level.open, _negated(holds))

    def _holds(self, directive: Directive, source: SourceFile) -> bool | None:
        kind, argument = directive.word.removeprefix("el").removeprefix("if"), directive.argument
        if directive.word == "else":
            return True
        if kind in ("def", "ndef") and "%" not in argument:
            answers = [self._is_defined(name, source.path, directive.line) for name in argument.split()]
            defined = True if True in answers else None if None in answers else False
            return defined if kind == "def" else _negated(defined)
        if not kind and argument in ("0", "1"):
            return argument == "1"
        if kind in ("", "n") and self._live and not self._after_code and not _NOT_ARITHMETIC.search(argument):
            self._note_values(argument)
        return None

    def _is_defined(self, name: str, path: str, line: int) -> bool | None:
        macros = self._macros
        if name in self._defined and (self._defined[name] is not None or not macros.is_open(name)):
            return None if self._blocks else self._defined[name]
        if name in macros.stated:
            return macros.stated[name] is not None
        if not macros.is_open(name):
            return None if self._blocks or self._after_code or macros.is_builtin(name) else False
        if (implied := macros.implied(name)) is not None:
            self.implied.update([name] if implied else [])
            return implied
        self._asked.add(name)
        self.tests[Test(path, line, name, name in self.switches)] = None
        return None if name in self._defined else name in self.switches

    def _note_values(self, expression: str) -> None:
        """nasm refuses an `%if` on a name that is not defined."""
        known = (self._defined, self._macros.stated, self.switches, self.implied)
        for name in _NAME.findall(expression):
            if not any(name in names for names in known) and not self._macros.is_builtin(name):
                self.missing_macro = self.missing_macro or name


def _both(first: bool | None, second: bool | None) -> bool | None:
    return False if False in (first, second) else first and second


def _negated(value: bool | None) -> bool | None:
    return None if value is None else not value
