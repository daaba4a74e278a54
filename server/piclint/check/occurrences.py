"""Where a unit's statements and findings stand, for the comments and overrides that may speak of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

from piclint.model.assembly import Listing
from piclint.model.findings import MACRO_USE, Finding
from piclint.model.source import Place, SourceFile, Span
from piclint.model.statement import AssemblyFile, Statement
from piclint.project.suppressions import MARK, Lines

# The lines of one occurrence of a finding: its own, its statement's, and the macro uses that led to them.
Occurrence: TypeAlias = frozenset[Lines]
Occurrences: TypeAlias = dict[object, dict[Occurrence, Finding]]  # by identity


def own_places(finding: Finding) -> list[Place]:
    """Where a finding is spelt, and then each use of a macro that led there."""
    uses = [related.place for related in finding.related if related.message.startswith(MACRO_USE)]
    return [place for place in (finding.place, *uses) if place]


def own_lines(finding: Finding) -> Occurrence:
    return frozenset(map(Lines.of, own_places(finding)))


def occurrences_of(statement: Statement, findings: list[Finding]) -> Occurrences:
    occurrences: Occurrences = {}
    around = [Lines.of(span.place) for span in _statement_spans(statement)] if findings else []
    for finding in findings:
        occurrences.setdefault(finding.identity, {}).setdefault(own_lines(finding).union(around), finding)
    return occurrences


@dataclass(slots=True)
class Whereabouts:
    occurrences: Occurrences = field(default_factory=dict)
    # Only in files that may hold suppressions: the code that the rules saw in full, and the rest.
    judged: set[Lines] = field(default_factory=set)
    passed_over: set[Lines] = field(default_factory=set)

    def add_statement(self, statement: Statement, listing: Listing, judged: bool, has_gaps: bool) -> None:
        spans = list(_statement_spans(statement)) if any(map(_is_marked, _files(statement))) else []
        is_whole = (
            judged and not statement.unused and not (has_gaps and not isinstance(statement, AssemblyFile))
        )
        if not statement.punctuation and _is_marked(statement.keyword.origin.span.file):
            spans += [span for item in listing.items for span in item.text.origin.spans]
        lines = (Lines.of(span.place) for span in spans if _is_marked(span.file))
        (self.judged if is_whole else self.passed_over).update(lines)

    def add_occurrences(self, occurrences: Occurrences) -> None:
        for key, seen in occurrences.items():
            known = self.occurrences.setdefault(key, {})
            for occurrence, finding in seen.items():
                known.setdefault(occurrence, finding)

    def update(self, other: "Whereabouts") -> None:
        self.add_occurrences(other.occurrences)
        self.judged |= other.judged
        self.passed_over |= other.passed_over


def _files(statement: Statement) -> list[SourceFile]:
    return [span.file for span in statement.keyword.origin.spans]


def _statement_spans(statement: Statement) -> Iterator[Span]:
    """None for an assembly file, which is one statement."""
    if isinstance(statement, AssemblyFile):
        return
    origin = statement.keyword.origin
    yield from origin.spans
    if statement.punctuation:
        end = statement.punctuation[-1].origin
        # Macros may open and close a statement from definitions that lie far apart.
        pairs = [
            (origin.outermost, end.outermost),
            *[(origin.span, end.span)] * (origin.inside == end.inside),
        ]
        for first, last in pairs:
            if first.file is last.file and first.start < last.end:
                yield first._replace(end=last.end)


@lru_cache(maxsize=4)
def _is_marked(file: SourceFile) -> bool:
    return MARK in file.text
