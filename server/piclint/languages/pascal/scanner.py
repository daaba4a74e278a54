"""Pascal text to tokens, with `{$ifdef}` and `{$include}` carried out."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import NamedTuple

from piclint.languages.pascal.symbols import Symbols
from piclint.model.findings import Unchecked
from piclint.model.source import InputError, LimitError, SourceFile, Span
from piclint.model.traced import Origin, Spelt, Traced
from piclint.preprocessor.arithmetic import Value

MAX_INCLUDE_DEPTH = 16
MAX_INCLUDES = 20_000
MAX_TRIALS = 256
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
    guesses: frozenset[str]  # the conditions that lead here, as far as unknown symbols decide them
    outer: frozenset[str] = frozenset()  # the same for the next arm
    dead: "DeadBranch | None" = None  # this arm, if it is left out of live text
    conditions: list[tuple[str, str, str]] = field(default_factory=list)  # of its arms so far


@dataclass
class DeadBranch:
    span: Span  # from its directive to the next
    condition: str
    values: dict[str, int | None] | None  # for unknown symbols, that would lead into it
    in_block: bool  # it stands within `asm ... end`


class Scanner:
    def __init__(self, symbols: Symbols, open_file: Opener) -> None:
        self.intel = False
        self.included: set[str] = set()
        self.mentioned: set[str] = set()
        self.missing: list[Unchecked] = []  # includes that were not found
        self.unchecked: list[Unchecked] = []  # those that were, and could not be read
        self.dead: list[DeadBranch] = []
        self.is_declared: Callable[[str], bool] = lambda name: False
        self._symbols = symbols
        self._open = open_file
        self._comments_nest = self._may_nest = True
        self._conditionals = [_Conditional(True, True, frozenset())]
        self._token_count = self._include_count = 0
        self._in_block = False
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
                word = match["token"].lower()
                self._in_block = word == "asm" or (self._in_block and word != "end")
                yield Token(word, file, start, end, starts_line, state.guesses)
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
        elif self._conditional(kind, argument, name, span):
            return
        elif not self._conditionals[-1].live:
            # A symbol that the source defines only for other systems is no longer unknown.
            is_certain = all(each.dead is None or each.dead.values is None for each in self._conditionals)
            if kind == "define" and is_certain:
                self._symbols.values.setdefault(name, None)
        elif kind in ("define", "definec", "setc", "undef"):
            self._symbols.values[name] = None if kind == "undef" else value.strip()
        elif kind == "asmmode":
            self.intel = name == "intel"
        elif kind == "mode":
            self._comments_nest = self._may_nest and name in ("fpc", "objfpc", "default")
            self.intel = name.startswith(("delphi", "tp"))
            self._symbols.values[f"fpc_{name}"] = ""

    def _conditional(self, kind: str, argument: str, name: str, span: Span) -> bool:
        stack = self._conditionals
        if kind in ("if", "ifc", "ifdef", "ifndef", "ifopt"):
            stack.append(_Conditional(False, not stack[-1].live, stack[-1].guesses, stack[-1].guesses))
        elif kind not in ("else", "elsec", "elseif", "elifc", "endif", "ifend", "endc") or len(stack) == 1:
            return kind in ("endif", "ifend", "endc")
        level = stack[-1]
        if level.dead and level.dead.span.file is span.file:
            level.dead.span = level.dead.span._replace(end=span.start)
        if kind in ("endif", "ifend", "endc"):
            stack.pop()
        elif stack[-2].live:
            self._enter(level, (kind, argument, name), span)
        return True

    def _enter(self, level: _Conditional, condition: tuple[str, str, str], span: Span) -> None:
        kind, argument, _ = condition
        value = self._decide(*condition)
        level.conditions.append(condition)
        level.live, level.dead = bool(value.number) and not level.settled, None
        level.settled |= level.live
        if value.guesses:
            text = f"defined({argument.split()[0]})" if kind.endswith("def") else f"({argument.strip()})"
            holds, fails = (f"!{text}", text) if kind == "ifndef" else (text, f"!{text}")
            level.guesses, level.outer = level.outer | {holds}, level.outer | {fails}
        else:
            level.guesses = level.outer
        if not level.live:
            written = f"{{${kind} {argument.strip()}}}".replace(" }", "}")
            level.dead = DeadBranch(span, written, self._values_for(level.conditions), self._in_block)
            self.dead.append(level.dead)

    def _values_for(self, conditions: list[tuple[str, str, str]]) -> dict[str, int | None] | None:
        """For unknown symbols, that make the last of these hold and none before it."""
        symbols, present = self._symbols, self._symbols.assumed
        names = sorted({name.lower() for each in conditions for name in self._decide(*each).guesses})
        try:
            for values in islice(product((None, 1), repeat=len(names)), MAX_TRIALS):
                symbols.assumed = present | dict(zip(names, values, strict=True))
                *earlier, own = (self._decide(*each).number for each in conditions)
                if own and not any(earlier):
                    return symbols.assumed
        finally:
            symbols.assumed = present
        return None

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
