"""Pascal text to tokens, with `{$ifdef}` and `{$include}` carried out."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from piclint.languages.pascal.symbols import Symbols
from piclint.model.findings import Unchecked
from piclint.model.source import InputError, LimitError, SourceFile, Span
from piclint.model.traced import Origin, Spelt, Traced
from piclint.preprocessor.arithmetic import Value

MAX_INCLUDE_DEPTH = 16
MAX_INCLUDES = 20_000
MAX_TOKENS = 2_000_000

_TOKEN = re.compile(
    r"""[\s\ufeff]*(?:(?P<comment>\{|\(\*(?!\))|//[^\r\n]*)
    |(?P<token>(?:@+|&)?\w+|'[^'\r\n]*'?|"[^"\r\n]*"|\.\.|\S)|\Z)""",
    re.VERBOSE,
)
# In a branch that is not taken only comments matter, so all the text between two is one token.
_DEAD = re.compile(r"""(?P<comment>\{|\(\*(?!\))|//[^\r\n]*)|(?P<token>(?:[^{(/']+|'[^'\r\n]*'?)+|.)""")
_BRACKETS = {"{": re.compile(r"(\{)|\}"), "(*": re.compile(r"(\(\*(?!\)))|\*\)")}
_DIRECTIVE = re.compile(r"\$(\w+)\s*(.*)", re.DOTALL)
_DEFINITION = re.compile(r"(\w*)\s*(?::?=\s*(.*))?", re.DOTALL)

# Finds a file by its name and that of the file which asks for it.
Opener = Callable[[str, str], SourceFile | None]


class Token(NamedTuple):
    word: str  # in lower case; empty after the last token
    file: SourceFile
    start: int
    end: int
    starts_line: bool
    guesses: frozenset[str]

    @property
    def span(self) -> Span:
        return Span(self.file, self.start, self.end)

    @property
    def traced(self) -> Traced:
        return Spelt(Origin(self.span))

    @property
    def is_name(self) -> bool:
        return self.name[:1].isalpha() or self.name[:1] == "_"

    @property
    def name(self) -> str:
        """`&` lets a keyword serve as a name."""
        return self.word.removeprefix("&")


@dataclass
class _Conditional:
    live: bool
    settled: bool
    guesses: frozenset[str]


class Scanner:
    def __init__(self, symbols: Symbols, open_file: Opener) -> None:
        self.intel = False
        self.included: set[str] = set()
        self.mentioned: set[str] = set()
        self.missing: list[Unchecked] = []  # includes that were not found
        self.unchecked: list[Unchecked] = []  # those that were, and could not be read
        self.is_declared: Callable[[str], bool] = lambda name: False
        self._symbols = symbols
        self._open = open_file
        self._comments_nest = self._may_nest = True
        self._conditionals = [_Conditional(True, True, frozenset())]
        self._token_count = self._include_count = 0
        self._too_deep: set[str] = set()

    def tokens(self, file: SourceFile, depth: int = 0) -> Iterator[Token]:
        text, position, starts_line = file.text, 0, True
        while (
            match := (_TOKEN if self._conditionals[-1].live else _DEAD).match(text, position)
        ) and match.lastgroup:
            start, end = match.span(match.lastgroup)
            blank, position, state = text[position:start], end, self._conditionals[-1]
            starts_line = starts_line or "\n" in blank or "\r" in blank
            self._token_count += 1
            if self._token_count > MAX_TOKENS:
                raise LimitError(f"the unit is past the limit of {MAX_TOKENS:,} tokens")
            if match["comment"] in _BRACKETS:
                inside, position = self._comment(text, match["comment"], end)
                if directive := _DIRECTIVE.match(inside):
                    yield from self._directive(
                        directive[1].lower(), directive[2], Span(file, start, end), depth
                    )
            elif match["token"] and state.live:
                yield Token(match["token"].lower(), file, start, end, starts_line, state.guesses)
                starts_line = False

    def _comment(self, text: str, opener: str, start: int) -> tuple[str, int]:
        """What it holds, and where it ends."""
        depth = 1
        for bracket in _BRACKETS[opener].finditer(text, start):
            depth += self._comments_nest if bracket[1] else -1
            if depth == 0:
                return text[start : bracket.start()], bracket.end()
        # It can only be meant for a mode, given on the command line, in which comments do not nest.
        if self._comments_nest:
            self._comments_nest = self._may_nest = False
            return self._comment(text, opener, start)
        return "", len(text)

    def _directive(self, kind: str, argument: str, span: Span, depth: int) -> Iterator[Token]:
        definition = _DEFINITION.match(argument.lower())
        name, value = definition.groups("") if definition else ("", "")
        if kind in ("i", "include") and argument[:1] not in "+-%":
            yield from self._include(argument.strip().strip("'"), span, depth)
        elif self._conditional(kind, argument, name) or not self._conditionals[-1].live:
            return
        elif kind in ("define", "definec", "setc", "undef"):
            self._symbols.values[name] = None if kind == "undef" else value.strip()
        elif kind == "asmmode":
            self.intel = name == "intel"
        elif kind == "mode":
            self._comments_nest = self._may_nest and name in ("fpc", "objfpc", "default")
            self.intel = name.startswith(("delphi", "tp"))
            self._symbols.values[f"fpc_{name}"] = ""

    def _conditional(self, kind: str, argument: str, name: str) -> bool:
        stack = self._conditionals
        if kind in ("if", "ifc", "ifdef", "ifndef", "ifopt"):
            stack.append(_Conditional(False, not stack[-1].live, stack[-1].guesses))
        elif kind in ("endif", "ifend", "endc"):
            del stack[max(len(stack) - 1, 1) :]
            return True
        elif kind not in ("else", "elsec", "elseif", "elifc") or len(stack) == 1:
            return False
        level = stack[-1]
        value = Value(0) if level.settled else self._decide(kind, argument, name)
        level.live = bool(value.number)
        level.settled |= level.live
        level.guesses |= value.guesses
        return True

    def _decide(self, kind: str, argument: str, name: str) -> Value:
        if kind in ("else", "elsec"):
            return Value(1)
        if kind == "ifopt":  # most switches are off
            return Value(int("-" in argument))
        condition = {"ifdef": f"defined({name})", "ifndef": f"undefined({name})"}.get(kind, argument)
        return self._symbols.evaluate(condition, self.is_declared)

    def _include(self, name: str, span: Span, depth: int) -> Iterator[Token]:
        names = include_names(name)
        self.mentioned.update(names)
        if not self._conditionals[-1].live:
            return
        try:
            self._admit_include(name, depth)
            file = next(filter(None, (self._open(each, span.file.path) for each in names)), None)
            gaps, reason = self.missing, f"`{name}` was not found; name its folder with -I"
        except (InputError, LimitError) as error:
            cause = error.message if isinstance(error, InputError) else error
            file, gaps, reason = None, self.unchecked, f"`{name}` was not read: {cause}"
        if file is None:
            self._symbols.incomplete = True
            gaps.append(Unchecked(span.file.path, span.place.line, reason))
            return
        self.included.add(file.path)
        yield from self.tokens(file, depth + 1)

    def _admit_include(self, name: str, depth: int) -> None:
        self._include_count += 1
        if depth == MAX_INCLUDE_DEPTH or name in self._too_deep:
            self._too_deep.add(name)  # or a file that includes itself twice would be read at every level
            raise LimitError(f"includes nest past the limit of {MAX_INCLUDE_DEPTH}")
        if self._include_count > MAX_INCLUDES:
            raise LimitError(f"the unit is past the limit of {MAX_INCLUDES:,} includes")


def include_names(written: str) -> list[str]:
    name = written.replace("\\", "/")
    return [name] if os.path.splitext(name)[1] else [name + end for end in (".inc", ".pp", ".pas", "")]
