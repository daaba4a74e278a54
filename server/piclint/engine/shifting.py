"""Most keystrokes cannot change a verdict: they fall between tokens, or in C that has nothing to do with asm.

Then the earlier report stands, with its places moved. In any doubt, the answer is to check again.
"""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from functools import lru_cache

from piclint.model.change import Change
from piclint.model.findings import Finding, Report
from piclint.model.source import Place, SourceFile, Span
from piclint.preprocessor.macros import words_in
from piclint.preprocessor.tokens import SPLICE, masked, may_end_in_comment, plain_lines

_DIRECTIVE_OR_BRACE = re.compile(rf"#(?:{SPLICE}|.)*|[{{}}]")


class Shift:
    """One stretch of a C file, replaced by another."""

    def __init__(self, old: SourceFile, new: SourceFile) -> None:
        self._old, self._new = old, new
        change = Change(old, new)
        self._start, self._end = change.start, change.end
        self._kept = len(old.text) - change.end

    def is_harmless(self, report: Report, statements: list[Place], triggers: Callable[[], Set[str]]) -> bool:
        """`triggers` are the words that lead to asm, or to a name that the asm was asked about."""
        texts = self._old.text, self._new.text
        if any("piclint" in text or "__LINE__" in text or may_end_in_comment(text) for text in texts):
            return False
        places = list(_places(report))
        if self._meets(places, self._start, self._end):  # a baseline goes by the text of a finding's line
            return False
        old, new = _masked(self._old.text), _masked(self._new.text)
        if old[: self._start] != new[: self._start] or old[self._end :] != new[len(new) - self._kept :]:
            return False  # a comment or string now ends elsewhere
        gap = _gap(old, self._start, self._end)
        if gap is not None and gap == _gap(new, self._start, len(new) - self._kept):
            return True
        body = _function_body(old, self._start, self._end)
        if body is None or self._meets(places + statements, *body):
            return False
        growth = len(new) - len(old)
        lines = [self._lines(text, body[0]) for text in (old, new)]
        return (
            _function_body(new, self._start, self._end + growth) == (body[0], body[1] + growth)
            and None not in lines
            and triggers().isdisjoint(word for line in lines for word in words_in(line or ""))
        )

    def _meets(self, places: list[Place], start: int, end: int) -> bool:
        first, last = self._old.position(start)[0], self._old.position(end)[0]
        own = (place for place in places if place.path == self._old.path and place.line)
        return any(
            (place.line or 0) <= last and first <= (place.end_line or place.line or 0) for place in own
        )

    def _lines(self, code: str, body: int) -> str | None:
        """The statements that the edit touches, unless they may be a macro's arguments or a directive."""
        start = max(code.rfind(mark, 0, self._start) for mark in ";{}") + 1
        end = code.find("\n", len(code) - self._kept)
        end = len(code) if end < 0 else end
        is_nested = code.count("(", body, start) != code.count(")", body, start)
        if is_nested or re.search(r"[#\\]", code[code.rfind("\n", 0, self._start) + 1 : end]):
            return None
        return code[start:end]

    def place(self, place: Place) -> Place:
        if place.path != self._old.path or place.line is None:
            return place
        if place.column is None or place.end_line is None or place.end_column is None:
            return replace(place, line=self._new.position(self._moved(place.line, 1))[0])
        start, end = self._moved(place.line, place.column), self._moved(place.end_line, place.end_column)
        return Span(self._new, start, end).place

    def _moved(self, line: int, column: int) -> int:
        offset = self._old.line_starts[line - 1] + column - 1
        return offset if offset < self._end else offset + len(self._new.text) - len(self._old.text)

    def report(self, report: Report) -> Report:
        return replace(
            report,
            findings=list(map(self._finding, report.findings)),
            suppressed=[replace(each, finding=self._finding(each.finding)) for each in report.suppressed],
            unchecked=[replace(u, line=self.place(Place(u.path, u.line)).line) for u in report.unchecked],
        )

    def _finding(self, finding: Finding) -> Finding:
        related = tuple(replace(each, place=self.place(each.place)) for each in finding.related)
        return replace(finding, place=finding.place and self.place(finding.place), related=related)


def _places(report: Report) -> Iterator[Place]:
    for finding in (*report.findings, *(each.finding for each in report.suppressed)):
        yield from filter(None, (finding.place, *(each.place for each in finding.related)))
    yield from (Place(entry.path, entry.line) for entry in report.unchecked)


@lru_cache(maxsize=2)
def _masked(text: str) -> str:
    return masked(plain_lines(text))


def _gap(code: str, start: int, end: int) -> tuple[bool, bool] | None:
    """If the stretch lies between tokens, all that matters about the gap: that it is one, and ends a line."""
    before, after = code[:start].rstrip(), code[end:].lstrip()
    gap = code[len(before) : len(code) - len(after)]
    if gap.strip() or before.endswith("\\"):
        return None
    return bool(gap), "\n" in gap


def _function_body(code: str, start: int, end: int) -> tuple[int, int] | None:
    """The outermost braces around a stretch that follow a `)`. None too if the file's braces do not pair."""
    opened: list[int] = []
    body = None
    for match in _DIRECTIVE_OR_BRACE.finditer(code):
        if match[0] == "{":
            opened.append(match.start())
        elif match[0] == "}":
            if not opened:
                return None
            first = opened.pop()
            if first < start and end <= match.start() and code[:first].rstrip().endswith(")"):
                body = first, match.start()
        elif match.start() <= end and start <= match.end():  # a directive
            return None
    return None if opened else body
