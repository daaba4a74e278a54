"""Where a unit's statements and findings stand, for the comments and overrides that may speak of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

from piclint.check.readings import Reading
from piclint.model.assembly_file import AssemblyFile
from piclint.model.findings import MACRO_USE, Finding
from piclint.model.source import SourceFile, Span
from piclint.model.statement import Statement
from piclint.model.traced import Origin
from piclint.project.suppressions import MARK, Lines

# The lines of one occurrence of a finding: its own, its statement's, and the macro uses that led to them.
Occurrence: TypeAlias = frozenset[Lines]
Occurrences: TypeAlias = dict[object, dict[Occurrence, Finding]]  # by identity


def identity(finding: Finding) -> object:
    """The same for all the findings that are merged into one."""
    return finding.rule, finding.place, finding.symbol, finding.register


def own_lines(finding: Finding) -> Occurrence:
    """What a finding itself says of where it stands."""
    uses = [related.place for related in finding.related if related.message.startswith(MACRO_USE)]
    return frozenset(Lines.of(place) for place in (finding.place, *uses) if place)


def occurrences_of(statement: Statement, findings: list[Finding]) -> Occurrences:
    occurrences: Occurrences = {}
    around = [Lines.of(span.place) for span in _statement_spans(statement)] if findings else []
    for finding in findings:
        occurrences.setdefault(identity(finding), {}).setdefault(own_lines(finding).union(around), finding)
    return occurrences


@dataclass(slots=True)
class Sightings:
    occurrences: Occurrences = field(default_factory=dict)
    # Only in files that may hold suppressions: the code that the rules saw in full, and the rest.
    judged: set[Lines] = field(default_factory=set)
    passed_over: set[Lines] = field(default_factory=set)

    def add_statement(self, statement: Statement, reading: Reading, judged: bool, has_gaps: bool) -> None:
        spans = list(_statement_spans(statement)) if any(map(_is_marked, _files(statement))) else []
        is_whole = (
            judged and not statement.unused and not (has_gaps and not isinstance(statement, AssemblyFile))
        )
        if not statement.punctuation and _is_marked(statement.keyword.origin.span.file):
            spans += [span for item in reading.listing.items for span in _spans(item.text.origin)]
        lines = (Lines.of(span.place) for span in spans if _is_marked(span.file))
        (self.judged if is_whole else self.passed_over).update(lines)

    def add_occurrences(self, occurrences: Occurrences) -> None:
        for key, seen in occurrences.items():
            known = self.occurrences.setdefault(key, {})
            for occurrence, finding in seen.items():
                known.setdefault(occurrence, finding)

    def update(self, other: "Sightings") -> None:
        self.add_occurrences(other.occurrences)
        self.judged |= other.judged
        self.passed_over |= other.passed_over


def _files(statement: Statement) -> list[SourceFile]:
    return [span.file for span in _spans(statement.keyword.origin)]


def _statement_spans(statement: Statement) -> Iterator[Span]:
    """None for an assembly file, which is one statement."""
    if isinstance(statement, AssemblyFile):
        return
    origin = statement.keyword.origin
    yield from _spans(origin)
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


def _spans(origin: Origin) -> list[Span]:
    return [origin.span, *(expansion.use for expansion in origin.expansions)]


@lru_cache(maxsize=64)
def _is_marked(file: SourceFile) -> bool:
    return MARK in file.text
