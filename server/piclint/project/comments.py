"""Tells comments from code, in each language that piclint reads."""

import re
from dataclasses import dataclass
from functools import cached_property

from piclint.languages import GAS, NASM, PASCAL, C, language_in
from piclint.model.source import SourceFile
from piclint.preprocessor.tokens import CHARACTER, COMMENT, RAW_STRING, STRING, plain_lines
from piclint.project.files import DiskFiles

_REST = r"[^\r\n]*"
_NASM_BLOCK = re.compile(r"^[ \t]*%(?:if|i?macro|rep\b|(end(?:if|m|rep)))", re.IGNORECASE | re.MULTILINE)
_NOT_LINE_END = re.compile(r"[^\r\n]")


@dataclass(frozen=True)
class Syntax:
    quoted: str  # patterns
    comment: str
    template: str  # how piclint writes a comment
    macro: tuple[str, str] | None = None  # patterns for the first and last line of an assembler macro


C_SYNTAX = Syntax(f"{RAW_STRING}|{STRING}|{CHARACTER}", COMMENT, "/* {} */")
# Each machine has its own mark for a comment, and uses the others' in code: `#1`, `@PLT`, `nop;nop`.
_GAS_MARK = r"[#@;]+(?=\s|[^#@;/\r\n]*piclint:)"
GAS_SYNTAX = Syntax(
    rf"""(?>{STRING})(?<=")|'\\?\"""",
    rf"(?=/\*)(?:{COMMENT})|(?://|{_GAS_MARK}(?![ \t]*(?:define|include|if|ifn?def|else|endif)\b)){_REST}",
    "/* {} */",
    (r"\s*\.macro\b", r"\s*\.endm\b"),
)
NASM_SYNTAX = Syntax(
    r""""[^"\r\n]*"|'[^'\r\n]*'""", f";{_REST}", "; {}", (r"\s*%i?macro\b", r"\s*%endm(?:acro)?\b")
)
PASCAL_SYNTAX = Syntax(r"'[^'\r\n]*'", rf"\{{.*?(?:\}}|\Z)|\(\*.*?(?:\*\)|\Z)|//{_REST}", "{{ {} }}")
_SYNTAXES = {C: C_SYNTAX, GAS: GAS_SYNTAX, NASM: NASM_SYNTAX, PASCAL: PASCAL_SYNTAX}


class CommentedFile:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.syntax = _SYNTAXES[language_in(file.path, DiskFiles({file.path: file.text}))]
        pattern = f"(?P<comment>{self.syntax.comment})|{self.syntax.quoted}"
        self._tokens = list(re.finditer(pattern, plain_lines(file.text), re.DOTALL))
        spans = (token.span() for token in self._tokens if token["comment"])
        self.comments = [(start, end - (file.text[end - 1] == "\r")) for start, end in spans]

    def paragraphs(self) -> list[list[tuple[int, int]]]:
        """The comments, in runs that only white space parts."""
        runs: list[list[tuple[int, int]]] = []
        for start, end in self.comments:
            if not runs or self.file.text[runs[-1][-1][1] : start].strip():
                runs.append([])
            runs[-1].append((start, end))
        return runs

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

    def is_nested(self, line: int) -> bool:
        """Whether a line of NASM stands in a macro, a repeat or a conditional."""
        words = _NASM_BLOCK.findall(self.blanked.text, 0, self.file.line_starts[line - 1])
        return sum(-1 if end else 1 for end in words) > 0

    def free_line(self, line: int) -> int:
        """The nearest line, from this one upwards, that does not begin inside a string or a comment."""
        for token in reversed(self._tokens):
            if token.start() < self.file.line_starts[line - 1] < token.end():
                line = self.file.position(token.start())[0]
        return line
