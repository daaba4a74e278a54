"""One quick pass over a file that finds its directives and leaves the rest of the text alone."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Protocol

from piclint.model.change import Change
from piclint.model.source import LimitError, SourceFile
from piclint.preprocessor.macros import UNDEFINED, Macro, word_set
from piclint.preprocessor.parts import (
    HEADER_NAME,
    UNTERMINATED,
    Arm,
    Conditional,
    Definitions,
    Directive,
    Part,
    Text,
)
from piclint.preprocessor.table import Premises
from piclint.preprocessor.tokens import (
    BLANK,
    CHARACTER,
    COMMENT,
    RAW_STRING,
    SPLICE,
    STRING,
    Token,
    lex,
    plain_lines,
    without_open_comments,
)

MAX_CONDITIONAL_DEPTH = 100
MAX_DIRECTIVES = 500_000

_BLANK = re.compile(BLANK)
# It may stop early, since the matcher takes memory for each repeat.
_UP_TO_HASH = re.compile(rf"""(?:[^/"'#]+|{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}|[/']){{0,9999}}""")
_GAP = rf"(?:[ \t]+|{SPLICE}|/\*.*?\*/)*"
_DIRECTIVE = re.compile(
    rf"#{_GAP}(?P<directive>\w*){_GAP}(?P<rest>(?P<name>[\w$]*)"
    rf"""(?:[^\n/"'\\]+|{SPLICE}|{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}|[/'\\])*)"""
)
_BEFORE_PASTE = re.compile(r"\b(\w{3,}) *##")
_SYSTEM_MARKER = re.compile(r'".*"( [12])? 3')
_serials = count()


class Note(Protocol):
    """What a reader has worked out about a stretch of a file."""

    @property
    def length(self) -> int: ...

    @property
    def premises(self) -> Premises: ...


class ScannedFile:
    def __init__(
        self, source: SourceFile, assembly: bool = False, earlier: "ScannedFile | None" = None
    ) -> None:
        """`earlier` is the file before an edit. Its macros and notes are kept where the edit left them."""
        self.serial = next(_serials)  # stands for it without keeping it alive
        self.source = source
        self.path = source.path
        self.text, self._open_comment = without_open_comments(plain_lines(source.text))
        self.assembly = assembly
        self.macros: dict[int, Macro] = {}  # by offset, since one from before an edit holds an older one
        self.include_names: set[str] = set()  # in every branch, taken or not
        self.has_pragma_once = False
        self.included = False  # by some unit, so a recording may cover it
        self.revision = 0  # the library's, when its recordings were last dropped
        self.searched: tuple[object, int, bool] = None, 0, False  # kept by `Search.is_in`
        self.notes: dict[int, list[Note]] = {}  # the reader's, by the offset at which each starts
        self._inherited: dict[int, Macro] = {}
        if earlier is not None and earlier._open_comment is self._open_comment is None:
            self._inherit(earlier)
        self.parts: list[Part] = []
        self._open: list[Conditional] = []
        self._in_system_header = False
        self._scan()
        self.guard = self._guard()
        self.words = word_set(self.text)
        self.may_set_visibility = "visibility" in self.words and "push" in self.words
        # Roughly, in bytes, with all that is kept for its sake.
        self.weight = 2 * len(self.text) + 100 * len(self.words) + 250 * len(self.macros)

    @cached_property
    def is_balanced(self) -> bool:
        """Whether it seems to close all that it opens."""
        return all(self.text.count(left) == self.text.count(right) for left, right in ("{}", "()"))

    @cached_property
    def macros_by_word(self) -> dict[str, list[Macro]]:
        """For each word, the macros that mention it."""
        index: dict[str, list[Macro]] = {}
        for macro in self.macros.values():
            for word in word_set(macro.replacement):
                index.setdefault(word, []).append(macro)
        return index

    @cached_property
    def pasting_macros(self) -> list[Macro]:
        return [m for m in self.macros.values() if "##" in m.replacement] if "##" in self.text else []

    @cached_property
    def unbalancing_macros(self) -> list[Macro]:
        """Those that open or close a block."""
        if "{" not in self.text and "}" not in self.text:
            return []
        return [m for m in self.macros.values() if (body := m.replacement).count("{") != body.count("}")]

    @cached_property
    def paste_heads(self) -> set[str]:
        """What its macros paste their arguments onto, as in `load##size`."""
        heads: set[str] = set()
        for macro in self.pasting_macros:
            text = macro.replacement
            parameters = word_set(text.partition(")")[0]) if text.startswith("(") else frozenset()
            heads |= set(_BEFORE_PASTE.findall(text)) - parameters
        return heads

    def tokens(self, start: int, end: int) -> Iterator[Token]:
        return lex(self.source, self.text, start, end, self.assembly)

    def release(self) -> None:
        """Break the cycles with its parts, so that a large tree's files do not wait for the collector."""
        self.parts = []

    def _inherit(self, earlier: "ScannedFile") -> None:
        change = Change(earlier.source, self.source)
        for start, macro in earlier.macros.items():
            if change.leaves_in_place(start - len(macro.name), start + macro.end - macro.start):
                self._inherited[change.moved(start)] = macro
        gone = set(earlier.macros.values()).difference(self._inherited.values())
        for start, notes in earlier.notes.items():
            in_place = (note for note in notes if change.leaves_in_place(start, start + note.length))
            if kept := [note for note in in_place if not gone or gone.isdisjoint(note.premises.macros)]:
                self.notes[change.moved(start)] = kept

    def _scan(self) -> None:
        text = self.text
        parts = self.parts
        start = position = directives = 0
        last = text.rfind("#")
        while position <= last and (position := _match(_UP_TO_HASH, text, position).end()) <= last:
            if text[position] != "#":
                continue
            if text[position - 1] != "\n" and not self._starts_line(position):
                position += 1
                continue
            if position > start + 1:
                self._add_text(parts, start, position)
            if (directives := directives + 1) > MAX_DIRECTIVES:
                raise LimitError(f"the file is over the limit of {MAX_DIRECTIVES:,} directives")
            line = _match(_DIRECTIVE, text, position)
            parts = self._add_directive(parts, line)
            start = position = line.end()
        self._add_text(parts, start, len(text))
        if self._open:
            self._leave_open(self._open[-1].arms[0].directive.start, "this conditional has no `#endif`")
            self.parts = _with_open_ones_taken(self.parts, len(self._open))
        if self._open_comment is not None:
            self._leave_open(self._open_comment, "this comment has no `*/`")

    def _leave_open(self, offset: int, reason: str) -> None:
        self.parts.insert(0, Directive(self, UNTERMINATED, reason, offset, offset))

    def _starts_line(self, position: int) -> bool:
        while position and self.text[position - 1] in " \t\f\v":
            position -= 1
        return position == 0 or self.text.endswith(("\n", "*/"), 0, position)

    def _add_text(self, parts: list[Part], start: int, end: int) -> None:
        if _match(_BLANK, self.text, start).end() < end:
            parts.append(Text(self, start, end, self._in_system_header))

    def _add_directive(self, parts: list[Part], line: re.Match[str]) -> list[Part]:
        """Returns the list that takes what follows."""
        kind, name = line.group("directive", "name")
        if kind in ("define", "undef") and name:
            self._define(parts, name, line, kind == "define")
            return parts
        directive = Directive(self, kind, name, *line.span("rest"))
        if kind == "include" and (header := HEADER_NAME.match(directive.text)):
            self.include_names.add(header[1] or header[2])
        if kind in ("if", "ifdef", "ifndef"):
            if len(self._open) == MAX_CONDITIONAL_DEPTH:
                raise LimitError(f"conditionals nest past the limit of {MAX_CONDITIONAL_DEPTH}")
            self._open.append(Conditional([Arm(directive)]))
            parts.append(self._open[-1])
        elif kind in ("elif", "elifdef", "elifndef", "else") and self._open:
            self._open[-1].arms.append(Arm(directive))
        elif kind == "endif" and self._open:
            self._open.pop()
        elif directive.is_include or kind in ("pragma", "error"):
            parts.append(directive)
            self.has_pragma_once |= kind == "pragma" and name == "once"
        elif kind.isdigit():
            self._in_system_header = bool(_SYSTEM_MARKER.match(directive.text))
        return self._open[-1].arms[-1].parts if self._open else self.parts

    def _define(self, parts: list[Part], name: str, line: re.Match[str], defined: bool) -> None:
        last = parts[-1] if parts else None
        if not isinstance(last, Definitions):
            last = Definitions({})
            parts.append(last)
        macro = UNDEFINED
        if defined:
            start, end = line.end("name"), line.end()
            macro = self._inherited.get(start) or Macro(
                name, self.source, self.text, start, end, self.assembly
            )
            self.macros[start] = macro
        last.macros[name] = macro

    def _guard(self) -> str | None:
        """The macro whose being defined makes the whole file empty."""
        match self.parts:
            case [Conditional([arm])] if guard := arm.guard:
                return guard.name
        return None


def _with_open_ones_taken(parts: list[Part], depth: int) -> list[Part]:
    """An `#if` that is being typed must not hide what follows. It may have stolen a guard's `#endif`."""
    last = parts[-1] if parts else None
    if depth < 0 or not isinstance(last, Conditional):
        return parts
    arm = last.arms[-1]
    is_guard = arm.guard is not None
    arm.parts = _with_open_ones_taken(arm.parts, depth - 1 if depth > 1 or is_guard else -1)
    return parts if is_guard or len(last.arms) > 1 else [*parts[:-1], *arm.parts]


def _match(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    match = pattern.match(text, position)
    assert match is not None  # these patterns may match nothing, but never fail
    return match
