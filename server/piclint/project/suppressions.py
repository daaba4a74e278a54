"""`piclint: ignore[rule] reason` and `piclint: ignore-file[rule] reason`, in comments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from piclint.model.source import Place, Span
from piclint.project.comments import CommentedFile

MARK = "piclint:"
# A formatter may wrap a long comment at any space, and starts the next line with the comment's own mark.
_GAP = r"(?:[^\S\r\n]|[\r\n]+[ \t]*[*/#@;]*)*+"
_DIRECTIVE = re.compile(
    rf"\b{MARK}{_GAP}(?P<verb>ignore[\w-]*){_GAP}(?:\[(?P<rules>[^\[\]]*)\])?"
    # Other linters' spellings and slips of the finger, which are reported as malformed.
    r"|\bpiclint *+[-:]? *+(?i:(?:ignore|disable|suppress)[\w-]* *[\[=(]|[\w-]+\[[a-z]+-)"
)
_NAME = re.compile(r"[^\s,*/#@;]+")
_BLOCK_LINES = 16

Value = TypeVar("Value")


class Lines(NamedTuple):
    path: str
    first: int
    last: int

    @classmethod
    def of(cls, place: Place) -> "Lines":
        return cls(place.path, place.line or 0, place.end_line or place.line or 0)

    def meets(self, other: "Lines") -> bool:
        return self.path == other.path and self.first <= other.last and other.first <= self.last


class LineIndex(Generic[Value]):
    """Values by the lines that they stand on. A generated file may have thousands of comments."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[str, int], list[tuple[Lines, Value]]] = defaultdict(list)

    def add(self, lines: Lines, value: Value) -> None:
        for block in _blocks(lines):
            self._blocks[block].append((lines, value))

    def meeting(self, lines: Lines) -> set[Value]:
        near = (entry for block in _blocks(lines) for entry in self._blocks.get(block, ()))
        return {value for other, value in near if other.meets(lines)}


def _blocks(lines: Lines) -> Iterator[tuple[str, int]]:
    return ((lines.path, n) for n in range(lines.first // _BLOCK_LINES, lines.last // _BLOCK_LINES + 1))


class Suppression(NamedTuple):
    """One rule's name in one comment."""

    rule: str | None  # None if the comment is malformed
    place: Place
    lines: Lines  # those that it speaks of; a statement that touches them is covered as a whole
    whole_file: bool


def suppressions(source: CommentedFile) -> Iterator[Suppression]:
    file = source.file
    for match, comment in directives(source):
        whole_file = match["verb"] == "ignore-file"
        lines = Lines(file.path, 0, len(file.line_starts)) if whole_file else _subject(source, *comment)
        names = rule_list(match)
        for name in names:
            yield Suppression(name[0], Span(file, *name.span()).place, lines, whole_file)
        if not names:
            yield Suppression(None, Span(file, *match.span()).place, lines, whole_file)


def directives(source: CommentedFile) -> Iterator[tuple[re.Match[str], tuple[int, int]]]:
    """Each with the comment in which it starts."""
    for paragraph in source.paragraphs():
        for match in _DIRECTIVE.finditer(source.file.text, paragraph[0][0], paragraph[-1][1]):
            yield match, next(comment for comment in paragraph if comment[1] > match.start())


def rule_list(directive: re.Match[str]) -> list[re.Match[str]]:
    """Empty if it is malformed."""
    if directive["verb"] not in ("ignore", "ignore-file") or not directive["rules"]:
        return []
    return list(_NAME.finditer(directive.string, *directive.span("rules")))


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
