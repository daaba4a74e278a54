"""Where a unit's statements and findings stand, for the comments and overrides that may speak of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

from piclint.engine.outcomes import Outcome
from piclint.engine.readings import Reading
from piclint.model.assembly_file import AssemblyFile
from piclint.model.findings import MACRO_USE, Finding
from piclint.model.source import SourceFile, Span
from piclint.model.statement import Statement
from piclint.model.traced import Origin
from piclint.project.suppressions import MARK, Lines

# The lines of one occurrence of a finding: its own, its statement's, and the macro uses that led to them.
Occurrence: TypeAlias = frozenset[Lines]


def identity(finding: Finding) -> object:
    """The same for all the findings that are merged into one."""
    return finding.rule, finding.place, finding.symbol, finding.register


def own_lines(finding: Finding) -> Occurrence:
    """What a finding itself says of where it stands."""
    uses = [related.place for related in finding.related if related.message.startswith(MACRO_USE)]
    return frozenset(Lines.of(place) for place in (finding.place, *uses) if place)


@dataclass
class Sightings:
    occurrences: dict[object, dict[Occurrence, Finding]] = field(default_factory=dict)  # by identity
    # Only in files that may hold suppressions: the code that the rules saw in full, and the rest.
    judged: set[Lines] = field(default_factory=set)
    passed_over: set[Lines] = field(default_factory=set)

    def add(self, statement: Statement, reading: Reading, outcomes: Iterable[Outcome]) -> None:
        """One statement, with what each target made of it."""
        outcomes = list(outcomes)
        around = [] if isinstance(statement, AssemblyFile) else list(_statement_spans(statement))
        for finding in (finding for outcome in outcomes for finding in outcome.findings):
            seen = self.occurrences.setdefault(identity(finding), {})
            seen.setdefault(own_lines(finding).union(Lines.of(span.place) for span in around), finding)
        spans = around
        if not statement.punctuation and _is_marked(statement.keyword.origin.span.file):
            spans = around + [span for item in reading.listing.items for span in _spans(item.text.origin)]
        lines = {Lines.of(span.place) for span in spans if _is_marked(span.file)}
        is_whole = (
            outcomes and not statement.unused and not (around and any(each.unchecked for each in outcomes))
        )
        (self.judged if is_whole else self.passed_over).update(lines)

    def update(self, other: "Sightings") -> None:
        for key, seen in other.occurrences.items():
            self.occurrences[key] = self.occurrences.get(key, {}) | seen
        self.judged |= other.judged
        self.passed_over |= other.passed_over


def _statement_spans(statement: Statement) -> Iterator[Span]:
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


@lru_cache(maxsize=16)
def _is_marked(file: SourceFile) -> bool:
    return MARK in file.text
