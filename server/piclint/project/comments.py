"""Tells comments from code, in each language that piclint reads."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from piclint.languages import C, dialects
from piclint.model.source import SourceFile

_STRING = r'"(?:\\(?:\r\n|.)|[^"\\\r\n])*"'
_BLOCK = r"/\*.*?(?:\*/|\Z)"
_REST = r"[^\r\n]*"
_NOT_LINE_END = re.compile(r"[^\r\n]")


@dataclass(frozen=True)
class Syntax:
    quoted: str  # patterns
    comment: str
    template: str  # how piclint writes a comment
    macro: tuple[str, str] | None = None  # patterns for the first and last line of an assembler macro


C_SYNTAX = Syntax(
    rf"""R"(?P<tag>[^\s()\\]{{0,16}})\(.*?\)(?P=tag)"|{_STRING}|(?<![0-9])'(?:\\.|[^'\\\r\n]){{1,8}}'""",
    rf"{_BLOCK}|//(?:\\\r?\n|[^\r\n])*",
    "/* {} */",
)
# Each machine has its own mark for a comment, and uses the others' in code: `#1`, `@PLT`, `nop;nop`.
GAS_SYNTAX = Syntax(
    _STRING,
    rf"{_BLOCK}|(?://|[#@;]+(?=\s|piclint:)(?![ \t]*(?:define|include|if|ifn?def|else|endif)\b)){_REST}",
    "/* {} */",
    (r"\s*\.macro\b", r"\s*\.endm\b"),
)
NASM_SYNTAX = Syntax(
    r""""[^"\r\n]*"|'[^'\r\n]*'""", f";{_REST}", "; {}", (r"\s*%i?macro\b", r"\s*%endm(?:acro)?\b")
)
PASCAL_SYNTAX = Syntax(r"'[^'\r\n]*'", rf"\{{.*?(?:\}}|\Z)|\(\*.*?(?:\*\)|\Z)|//{_REST}", "{{ {} }}")


def syntax_of(file: SourceFile) -> Syntax:
    suffix = os.path.splitext(file.path)[1]
    is_open = suffix == ".inc" or suffix not in C.units + C.fragments
    if suffix in C.units:
        return C_SYNTAX
    if suffix.lower() in (".s", ".sx") or dialects.is_gas(file.text):
        return GAS_SYNTAX
    if suffix.lower() in (".pas", ".pp", ".lpr", ".dpr") or (is_open and dialects.is_pascal(file.text)):
        return PASCAL_SYNTAX
    if suffix.lower() in (".asm", ".nasm") or (is_open and dialects.is_nasm(file.text)):
        return NASM_SYNTAX
    return C_SYNTAX


class CommentedFile:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.syntax = syntax_of(file)
        pattern = f"(?P<comment>{self.syntax.comment})|{self.syntax.quoted}"
        self._tokens = list(re.finditer(pattern, file.text, re.DOTALL))
        self.comments = [token.span() for token in self._tokens if token["comment"]]

    @cached_property
    def blanked(self) -> SourceFile:
        """The file with spaces in place of its comments."""
        text, parts, position = self.file.text, [], 0
        for start, end in self.comments:
            parts += [text[position:start], _NOT_LINE_END.sub(" ", text[start:end])]
            position = end
        return SourceFile(self.file.path, "".join([*parts, text[position:]]))

    def code(self, line: int) -> str:
        """Without comments, indentation or a final backslash."""
        return self.blanked.line(line).strip().removesuffix("\\").rstrip()

    def is_continued(self, line: int) -> bool:
        return self.file.line(line).rstrip().endswith("\\")

    def code_lines(self, start: int, step: int, most: int) -> list[int]:
        """The nearest lines with code on them, from `start` onwards or backwards."""
        lines: list[int] = []
        while len(lines) < most and 1 <= start <= len(self.file.line_starts):
            lines += [start] if self.code(start) else []
            start += step
        return lines

    def free_line(self, line: int) -> int:
        """The nearest line, from this one upwards, that does not begin inside a string or a comment."""
        for token in reversed(self._tokens):
            if token.start() < self.file.line_starts[line - 1] < token.end():
                line = self.file.position(token.start())[0]
        return line
