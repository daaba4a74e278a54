"""`piclint: ignore[rule] reason` and `piclint: ignore-file[rule] reason`: read, added and taken out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from piclint.model.findings import Edit, Finding, Fix
from piclint.model.source import BOM, Files, Place, SourceFile, Span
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

_REST_OF_LINE = re.compile(r"[ \t]*(?P<backslash>\\?)(?:\r\n?|\n|\Z)")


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

    def __init__(self, entries: Iterable[tuple[Lines, Value]]) -> None:
        self._blocks: dict[tuple[str, int], list[tuple[Lines, Value]]] = defaultdict(list)
        for lines, value in entries:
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
    for match, comment in _directives(source):
        whole_file = match["verb"] == "ignore-file"
        lines = Lines(file.path, 0, len(file.line_starts)) if whole_file else _subject(source, *comment)
        names = _rule_list(match)
        for name in names:
            yield Suppression(name[0], Span(file, *name.span()).place, lines, whole_file)
        if not names:
            yield Suppression(None, Span(file, *match.span()).place, lines, whole_file)


def _directives(source: CommentedFile) -> Iterator[tuple[re.Match[str], tuple[int, int]]]:
    """Each with the comment in which it starts."""
    for paragraph in source.paragraphs():
        for match in _DIRECTIVE.finditer(source.file.text, paragraph[0][0], paragraph[-1][1]):
            yield match, next(comment for comment in paragraph if comment[1] > match.start())


def _rule_list(directive: re.Match[str]) -> list[re.Match[str]]:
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
    start = file.line_starts[line - 1]
    edit = Edit.of(Span(file, start, start), f"{indent}{comment}{continuation}{_line_end(file)}")
    return Fix(f"Suppress {finding.rule} {'in this file' if whole_file else 'here'}", True, (edit,))


def removal_fix(finding: Finding, files: Files) -> Fix | None:
    """The edit that takes out an unused suppression. Raises `InputError` or `LimitError`."""
    if finding.place is None:
        return None
    file = files.read(finding.place.path)
    for directive, comment in _directives(CommentedFile(file)):
        names = _rule_list(directive)
        for number, name in enumerate(names):
            if Span(file, *name.span()).place != finding.place:
                continue
            if number:
                extent: tuple[int, int] | None = names[number - 1].end(), name.end()
            elif names[1:]:
                extent = name.start(), names[1].start()
            else:
                extent = _whole_comment(file.text, directive, *comment)
            if extent:
                return Fix(f"Remove the suppression of {name[0]}", True, (Edit.of(Span(file, *extent), ""),))
    return None


def _whole_comment(text: str, directive: re.Match[str], start: int, end: int) -> tuple[int, int] | None:
    """With its line if it has one to itself. None if the comment says more than this and its reason."""
    says_more = re.search(r"\w", text[start : directive.start()]) or MARK in text[directive.end() : end]
    if says_more or directive.end() > end or re.search(r"[\r\n]", text[start:end]):
        return None
    before = text[:start].rstrip(" \t")
    rest = _REST_OF_LINE.match(text, end)
    if rest is None:  # code follows, and the comment may be all that parts it from the code before
        return (start, end + 1) if text[end] == " " and len(before) < start else None
    is_alone = before.removeprefix(BOM)[-1:] in ("", "\r", "\n")
    # Without its backslash, a line of its own may be what ends a macro.
    ends_macro = not rest["backslash"] and before.rstrip("\r\n").endswith("\\")
    return len(before), rest.end() if is_alone and not ends_macro else end


def _line_end(file: SourceFile) -> str:
    match = re.search(r"\r\n?|\n", file.text)
    return match[0] if match else "\n"
