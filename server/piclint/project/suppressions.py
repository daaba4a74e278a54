"""`piclint: ignore[rule] reason` and `piclint: ignore-file[rule] reason`, in comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from piclint.model.findings import Edit, Finding, Fix
from piclint.model.source import Files, Place, SourceFile, Span
from piclint.project.comments import CommentedFile

MARK = "piclint:"
_DIRECTIVE = re.compile(r"\bpiclint:[ \t]*(ignore[\w-]*)[ \t]*(?:\[([^\]\r\n]*)\])?")
_NAME = re.compile(r"[^\s,]+")


class Lines(NamedTuple):
    path: str
    first: int
    last: int

    @classmethod
    def of(cls, place: Place) -> "Lines":
        return cls(place.path, place.line or 0, place.end_line or place.line or 0)

    def meets(self, other: "Lines") -> bool:
        return self.path == other.path and self.first <= other.last and other.first <= self.last


class Suppression(NamedTuple):
    """One rule's name in one comment."""

    rule: str | None  # None if the comment is malformed
    place: Place
    lines: Lines  # those that it speaks of; a statement that touches them is covered as a whole
    whole_file: bool


def suppressions(source: CommentedFile) -> Iterator[Suppression]:
    file = source.file
    for start, end in source.comments:
        for match in _DIRECTIVE.finditer(file.text, start, end):
            whole_file = match[1] == "ignore-file"
            lines = Lines(file.path, 0, len(file.line_starts)) if whole_file else _subject(source, start, end)
            is_known = match[2] and (whole_file or match[1] == "ignore")
            names = list(_NAME.finditer(file.text, *match.span(2))) if is_known else []
            for name in names:
                yield Suppression(name[0], Span(file, *name.span()).place, lines, whole_file)
            if not names:
                yield Suppression(None, Span(file, *match.span()).place, lines, whole_file)


def _subject(source: CommentedFile, start: int, end: int) -> Lines:
    """The comment's own line if that has code, or else the next that has. A macro's definition is one."""
    own = source.file.position(start)[0]
    if source.code(own):
        return Lines(source.file.path, own, own)
    first = last = next(iter(source.code_lines(source.file.position(end)[0], 1, 1)), own)
    macro = source.syntax.macro
    if macro and re.match(macro[0], source.code(first), re.IGNORECASE):
        after = range(first, len(source.file.line_starts) + 1)
        last = next((n for n in after if re.match(macro[1], source.code(n), re.IGNORECASE)), first)
    elif not source.is_continued(first - 1):
        while source.is_continued(last):
            last += 1
    return Lines(source.file.path, first, last)


def suppression_fix(finding: Finding, files: Files, whole_file: bool = False) -> Fix | None:
    """The edit that adds a comment for a finding. Raises `InputError` or `LimitError`."""
    if finding.place is None or finding.place.line is None:
        return None
    file = files.read(finding.place.path)
    source = CommentedFile(file)
    line = 1 if whole_file else source.free_line(min(finding.place.line, len(file.line_starts)))
    comment = source.syntax.template.format(f"{MARK} ignore{'-file' * whole_file}[{finding.rule}]")
    text = file.line(line)
    indent = text[: len(text) - len(text.lstrip(" \t"))]
    continuation = " \\" if source.is_continued(line - 1) else ""
    offset = file.byte_offset(file.line_starts[line - 1])
    edit = Edit(file.path, offset, offset, f"{indent}{comment}{continuation}{_line_end(file)}")
    return Fix(f"Suppress {finding.rule} {'in this file' if whole_file else 'here'}", True, (edit,))


def _line_end(file: SourceFile) -> str:
    match = re.search(r"\r\n?|\n", file.text)
    return match[0] if match else "\n"
