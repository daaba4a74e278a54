"""What the rules make of one statement in one build."""

from collections.abc import Iterator, Mapping

from piclint.analysis.site import Site
from piclint.analysis.symbols import Question
from piclint.check.merging import merge
from piclint.check.sightings import occurrences_of
from piclint.model.build import Macros
from piclint.model.findings import Finding, Unchecked
from piclint.model.statement import Statement
from piclint.model.traced import Traced


class Outcome:
    def __init__(
        self,
        statement: Statement,
        findings: list[Finding],
        unchecked: list[Unchecked],
        answers: Mapping[Question, object],
        counterparts: Mapping[Macros, int | None],
    ) -> None:
        """It holds in any unit that gives the same answers, and the statement the same counterparts."""
        self.findings = findings
        self.unchecked = unchecked
        self.answers = answers
        self.counterparts = counterparts  # by serial number
        self.merged = merge(findings) if len(findings) > 1 else findings
        self.occurrences = occurrences_of(statement, findings)


def unchecked_in(site: Site) -> Iterator[Unchecked]:
    statement = site.statement
    if statement.unused:  # it makes no code
        return
    if statement.holes:
        hole = statement.holes[0]
        yield unchecked_at(hole, f"`{hole.text}` is not defined, so part of this asm statement was not read")
    yield from (unchecked_at(item.text, reason) for item, reason in site.unread)


def unchecked_at(text: Traced, reason: str) -> Unchecked:
    place = text.origin_at(0).outermost.place
    return Unchecked(place.path, place.line, reason)
