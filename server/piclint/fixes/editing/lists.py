"""Additions to a statement's lists of outputs, inputs and clobbers."""

import re
from collections.abc import Iterator, Sequence

from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.source import (
    CannotEdit,
    blanked,
    branch_at,
    code_of,
    conditionals_in,
    line_before,
    line_break,
)
from piclint.model.source import Span
from piclint.model.statement import Statement
from piclint.model.traced import Origin, Spelling, Traced

OUTPUTS, INPUTS, CLOBBERS = range(3)
LINE_WIDTH = 100

_ELSEWHERE = "its operand lists are put together by macros"
_VARIES = "its operand lists differ from one build to another"


class Lists:
    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._colons = len(statement.punctuation) - 2
        self.doubts: list[str] = []

    def changes(self, additions: Sequence[Sequence[str]]) -> Iterator[Change]:
        """`additions` holds the new entries of each list."""
        additions = [list(map(self._with_alternatives, each)) for each in additions]
        for section, entries in enumerate(additions[: self._colons]):
            if entries:
                yield self._extended(section, entries)
        missing = list(additions[self._colons :])
        while missing and not missing[-1]:
            missing.pop()
        if missing:
            yield self._appended(missing)

    def made_volatile(self) -> Change:
        """A statement is volatile by itself only while it has no output."""
        opening = self._mark(0)
        file, start, _ = opening.span
        is_reserved = self._statement.keyword.text == "__asm__" and "__volatile__" in file.text
        word = "__volatile__" if is_reserved else "volatile"
        return Change(
            Span(file, start, start), f"{word} " if file.text[start - 1].isspace() else f" {word}", opening
        )

    def _with_alternatives(self, entry: str) -> str:
        """Every constraint of a statement must have as many alternatives as the others."""
        commas = max((operand.constraint.text.count(",") for operand in self._statement.operands), default=0)
        return re.sub(r'(?<=\] ")([=+]?)([^"]*)', lambda m: m[0] + f",{m[2]}" * commas, entry, count=1)

    def level(self, section: int) -> Origin:
        """A character in the macro body, if any, that would spell a new entry."""
        return self._gap(section)[1] if section < self._colons else self._mark(self._colons + 1)

    def _mark(self, number: int) -> Origin:
        return self._statement.punctuation[number].origin_at(0)

    def _last(self, section: int) -> Traced | None:
        statement = self._statement
        outputs, inputs = ([o.expression for o in each] for each in (statement.outputs, statement.inputs))
        return next(reversed((outputs, inputs, statement.clobbers)[section]), None)

    def _gap(self, section: int) -> tuple[Span, Origin]:
        """From the end of a list to the punctuation after it, outside any macro that holds only one."""
        entry = self._last(section) or self._statement.punctuation[section + 1]
        last, mark = entry.origin_at(max(len(entry.text) - 1, 0)), self._mark(section + 2)
        (left, inside), (right, mark_inside) = _lifted(last, mark), _lifted(mark, last)
        start = left.end
        if left is last.span and last.spelling is Spelling.STRING:
            start = left.file.text.index('"', start) + 1
        if inside != mark_inside and right is mark.span and mark.inside:
            # The list is an argument of the macro that spells the punctuation.
            end = _end_of_code_before(right)
            return Span(right.file, end, end), mark
        anchors = (self._mark(section + 1), mark, self._mark(0))
        anchor = next((each for each in anchors if each.inside == inside), None)
        if inside != mark_inside or left.file is not right.file or start > right.start or anchor is None:
            raise CannotEdit(_ELSEWHERE)
        return Span(left.file, start, right.start), anchor

    def _extended(self, section: int, entries: Sequence[str]) -> Change:
        gap, anchor = self._gap(section)
        is_empty = self._last(section) is None
        if is_empty and re.search(r'[\w"]', code_of(gap.file)[gap.start : gap.end]):
            self.doubts.append(_VARIES)
        text = _laid_out(gap, " " if is_empty else ", ", entries, anchor)
        if is_empty and gap.file.text[gap.start] == ":":
            text += " "
        return Change(gap._replace(end=gap.start), text, anchor)

    def _appended(self, sections: Sequence[Sequence[str]]) -> Change:
        close = self._mark(self._colons + 1)
        file, offset, _ = close.span
        end = _end_of_code_before(close.span)
        if self._colons:
            gap, _ = self._gap(self._colons - 1)
            if re.search(r'[\w":]', code_of(gap.file)[gap.start : gap.end]):
                self.doubts.append(_VARIES)
        text = " ".join(" ".join([":", ", ".join(entries)]).rstrip() for entries in sections)
        lead = line_before(file, end)
        if conditionals_in(Span(file, end - len(lead) - 1, offset)) and lead.lstrip().startswith("#"):
            return Change(Span(file, offset, offset), text, close)
        has_own_line = lead.lstrip()[:1] in ('"', ":") and not file.text[end:offset].strip()
        is_too_long = len(lead) + len(text) > LINE_WIDTH and end == offset
        if has_own_line or (is_too_long and ":" not in code_of(file)[end - len(lead) : end]):
            starts = re.match(r'\s*(?=[":])|[^"]*(?=")|\s*', lead)
            indent = blanked(starts[0] if starts else "")
            text = line_break(file, end, close.inside is not None) + indent + text
        else:
            text = " " + text
        return Change(Span(file, end, end), text, close)


def extent_of(statement: Statement) -> Span:
    """The source text between the parentheses, or all the macro uses that hold them."""
    first, last = (statement.punctuation[end].origin_at(0).outermost for end in (0, -1))
    return first._replace(end=last.end) if first.file is last.file else first


def is_in_every_branch_of(entry: Change, others: Sequence[Change]) -> bool:
    """Whether an entry of a list is there in every build in which the other changes are."""
    place = _outermost(entry)
    own = branch_at(place)
    spans = (span for span in map(_outermost, others) if span.file is place.file)
    return all(branch_at(span)[: len(own)] == own for span in spans)


def _outermost(change: Change) -> Span:
    return change.anchor.outermost if change.anchor.inside else change.span


def _lifted(origin: Origin, other: Origin) -> tuple[Span, str | None]:
    """The outermost macro use that yields one character and not the other, or else the character itself."""
    shared = {expansion.use for expansion in other.expansions}
    own = [expansion for expansion in origin.expansions if expansion.use not in shared]
    return (own[-1].use, own[-1].inside) if own else (origin.span, origin.inside)


def _end_of_code_before(span: Span) -> int:
    code, end = code_of(span.file), span.start
    while code[end - 1] in " \t\r\n\\":
        end -= 1
    return end


def _laid_out(gap: Span, opening: str, entries: Sequence[str], anchor: Origin) -> str:
    """On the line that is there, as far as they fit, and then under the start of its list."""
    lead = line_before(gap.file, gap.start)
    # Where the list does not start its line, other edits move its column.
    list_start = re.match(
        r'\s*:[\s:]*|\s+(?=\[|"+\s*\()', code_of(gap.file)[gap.start - len(lead) : gap.start]
    )
    indent = blanked(lead[: list_start.end() if list_start else 0])
    text, width = "", len(lead)
    for entry in entries:
        if list_start and width + len(entry) + 2 > LINE_WIDTH and opening == ", ":
            opening = "," + line_break(gap.file, gap.start, anchor.inside is not None) + indent
            width = len(indent) - len(opening)
        text += opening + entry
        width += len(opening + entry)
        opening = ", "
    return text
