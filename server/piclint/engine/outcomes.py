"""What the rules make of one statement in one build."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from piclint.analysis.site import Site
from piclint.analysis.symbols import Question
from piclint.model.build import Macros
from piclint.model.findings import Finding, Unchecked
from piclint.model.traced import Traced


class Outcome(NamedTuple):
    findings: list[Finding]
    unchecked: list[Unchecked]
    # It holds in any unit that gives the same answers, and has the same counterparts of the statement.
    answers: Mapping[Question, object]
    counterparts: Mapping[Macros, int | None]  # by serial number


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
