"""One quick pass over a file that finds its directives and leaves the rest of the text alone."""

import re

from piclint.model.change import Change
from piclint.model.source import LimitError, SourceFile
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import INCLUDES, Arm, Definitions, Directive, Flaw, ScannedFile, Text
from piclint.preprocessor.tokens import (
    BLANK,
    CHARACTER,
    COMMENT,
    RAW_STRING,
    SPLICE,
    STRING,
    plain_lines,
    plain_punctuation,
    unspliced,
    without_open_comments,
)

MAX_CONDITIONAL_DEPTH = 100
MAX_DIRECTIVES = 500_000

_BLANK = re.compile(BLANK)
# It may stop early, since the matcher takes memory for each repeat.
_UP_TO_HASH = re.compile(rf"""(?:[^/"'#]+|{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}|[/']){{0,9999}}""")
_GAP = rf"(?:[ \t]+|{SPLICE}|/\*.*?\*/)*"
_DIRECTIVE = re.compile(
    rf"#{_GAP}(?P<directive>\w*){_GAP}(?P<rest>(?P<name>[\w$]*(?:(?<=\w){SPLICE}\w+)*)"
    rf"""(?:[^\n/"'\\]+|{SPLICE}|{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}|[/'\\])*)"""
)
_SYSTEM_MARKER = re.compile(r'".*"( [12])? 3')


def scan(source: SourceFile, assembly: bool = False, earlier: ScannedFile | None = None) -> ScannedFile:
    """`earlier` is the file before an edit. Its macros and passages are kept where the edit left them.

    Raises `LimitError`.
    """
    text, open_comment = without_open_comments(plain_lines(source.text))
    file = ScannedFile(source, text if assembly else plain_punctuation(text), assembly)
    if open_comment is not None:
        file.flaws.append(Flaw(file, open_comment, "this comment has no `*/`; close it"))
    inherits = earlier is not None and not earlier.flaws and not file.flaws
    _Scanner(file, _inherit(earlier, file) if earlier and inherits else {}).run()
    return file


def _inherit(earlier: ScannedFile, file: ScannedFile) -> dict[int, Macro]:
    change = Change(earlier.source, file.source)
    for start, memo in earlier.passages.items():
        if change.leaves_in_place(start, start + max((passage.length for passage in memo), default=0)):
            file.passages[change.moved(start)] = memo
    return {
        change.moved(start): macro
        for start, macro in earlier.macros.items()
        if change.leaves_in_place(start - len(macro.name), start + macro.end - macro.start)
    }


class _Scanner:
    def __init__(self, file: ScannedFile, inherited: dict[int, Macro]) -> None:
        self._file = file
        self._parts = file.parts
        self._inherited = inherited
        self._arm: Arm | None = None
        self._depth = 0
        self._in_system_header = False

    def run(self) -> None:
        text = self._file.text
        start = position = directives = 0
        last = text.rfind("#")
        while position <= last and (position := _match(_UP_TO_HASH, text, position).end()) <= last:
            if text[position] != "#":
                continue
            if text[position - 1] != "\n" and not _starts_line(text, position):
                position += 1
                continue
            if position > start + 1:
                self._add_text(start, position)
            if (directives := directives + 1) > MAX_DIRECTIVES:
                raise LimitError(f"the file is over the limit of {MAX_DIRECTIVES:,} directives")
            line = _match(_DIRECTIVE, text, position)
            self._add_directive(line)
            start = position = line.end()
        self._add_text(start, len(text))
        self._close_open_arms()
        self._file.guard = self._guard()

    def _add_text(self, start: int, end: int) -> None:
        if _match(_BLANK, self._file.text, start).end() < end:
            self._parts.append(Text(self._file, self._arm, start, end, self._in_system_header))

    def _add_directive(self, line: re.Match[str]) -> None:
        kind, name = line["directive"], unspliced(line["name"])
        if kind in ("define", "undef") and name:
            self._define(name, line, kind == "define")
        elif kind in ("if", "ifdef", "ifndef"):
            if self._depth == MAX_CONDITIONAL_DEPTH:
                raise LimitError(f"conditionals nest past the limit of {MAX_CONDITIONAL_DEPTH}")
            self._depth += 1
            self._open(Arm(self._file, self._arm, *line.span("rest"), kind, name))
        elif kind in ("elif", "elifdef", "elifndef", "else") and self._arm:
            self._follow(self._arm, line.start(), line.span("rest"), kind, name)
        elif kind == "endif" and self._arm:
            self._close(self._arm, line.start())
        elif kind in INCLUDES or kind in ("pragma", "error"):
            self._parts.append(Directive(self._file, self._arm, *line.span("rest"), kind, name))
        elif kind.isdigit():
            self._in_system_header = bool(_SYSTEM_MARKER.match(line["rest"]))

    def _define(self, name: str, line: re.Match[str], defined: bool) -> None:
        file = self._file
        last = self._parts[-1] if self._parts else None
        if not isinstance(last, Definitions) or last.arm is not self._arm:
            self._parts.append(last := Definitions(file, self._arm, line.start(), 0, {}))
        start, last.end = line.end("name"), line.end()
        last.macros[name] = None
        if defined:
            macro = self._inherited.get(start) or Macro(
                name, file.source, file.text, start, last.end, file.assembly
            )
            last.macros[name] = file.macros[start] = macro

    def _open(self, arm: Arm) -> None:
        arm.siblings.append(arm)
        self._parts.append(arm)
        arm.first, self._arm = len(self._parts), arm

    def _follow(self, before: Arm, offset: int, extent: tuple[int, int], kind: str, name: str) -> Arm:
        before.last, before.limit = len(self._parts), offset
        self._open(arm := Arm(self._file, before.arm, *extent, kind, name, before.siblings))
        return arm

    def _close(self, arm: Arm, offset: int) -> None:
        if arm.kind != "else":
            arm = self._follow(arm, offset, (offset, offset), "else", "")
        arm.last, arm.limit = len(self._parts), offset
        self._arm, self._depth = arm.arm, self._depth - 1

    def _close_open_arms(self) -> None:
        """An `#if` that is being typed must not hide what follows. It may have stolen a guard's `#endif`."""
        file = self._file
        if self._arm:
            file.flaws.append(
                Flaw(file, self._arm.siblings[0].start, "this conditional has no `#endif`; add one")
            )
        while (arm := self._arm) is not None:
            last = self._parts[-1]
            self._close(arm, len(file.text))
            if arm.own_default and isinstance(last, Arm) and last is not arm:
                arm = last.siblings[0]
            if len(arm.siblings) == 2 and not arm.siblings[1].parts and not arm.own_default:
                arm.kind = "else"

    def _guard(self) -> str | None:
        """By its shape: the file is one `#ifndef` that defines its own macro."""
        outermost = [part for part in self._parts if part.arm is None and not _is_pragma(part)]
        match outermost:
            case [Arm() as arm, Arm() as otherwise] if arm.own_default and not otherwise.parts:
                return arm.own_default.name
        return None


def _is_pragma(part: object) -> bool:
    return isinstance(part, Directive) and part.kind == "pragma" and part.name == "once"


def _starts_line(text: str, position: int) -> bool:
    while position and text[position - 1] in " \t\f\v":
        position -= 1
    return position == 0 or text.endswith(("\n", "*/"), 0, position)


def _match(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    match = pattern.match(text, position)
    assert match is not None  # these patterns may match nothing, but never fail
    return match
