"""What a language's reader makes of one source file and all that it includes, in one variant."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from piclint.model.build import Assumptions
from piclint.model.findings import Omission, Unchecked
from piclint.model.source import Span
from piclint.model.statement import Operand, Statement
from piclint.model.symbols import Declarations, Meaning, Shape, Symbol
from piclint.model.traced import Traced
from piclint.preprocessor.walk import Inclusion, Walk


class Untaken(NamedTuple):
    """A branch with asm that was left out, in a language that has its own conditionals."""

    omission: Omission
    values: Assumptions | None  # those that lead into it, if any do


@dataclass(eq=False)
class Unit:
    statements: list[Statement]
    declarations: Declarations
    unchecked: list[Unchecked] = field(default_factory=list)
    included: frozenset[str] = frozenset()  # the files that were read besides its own and the system's
    header_missing: bool = False
    # Where the C preprocessor ran: its walk, and for each statement the reading of the file that it is in.
    walk: Walk | None = None
    inclusions: list[Inclusion] = field(default_factory=list)
    # The asm keywords that start no statement, each with why it is skipped if it is asm all the same.
    lookalikes: list[tuple[Span, str | None]] = field(default_factory=list)
    # For Pascal.
    untaken: list[Untaken] = field(default_factory=list)
    mentioned: frozenset[str] = frozenset()  # the files that only branches which no build takes include
    rejected: bool = False  # it is not meant for this target


def walked_unit(
    walk: Walk,
    statements: list[Statement],
    declarations: Declarations,
    holds_asm: Callable[[frozenset[str]], object] = bool,
) -> Unit:
    """A condition that could not be decided matters only if its branch `holds_asm`, going by its words."""
    own = walk.own_inclusions
    flaws = [*walk.flaws, *(flaw for each in own for flaw in each.file.flaws)]
    for flaw in (flaw for each in own for segment in each.segments for flaw in segment.flaws):
        arm = flaw.file.arm_at(flaw.offset)
        if arm and any(holds_asm(part.words) for part in arm.parts):
            flaws.append(flaw)
    return Unit(
        statements,
        declarations,
        [Unchecked(file.path, file.source.position(offset)[0], reason) for file, offset, reason in flaws],
        frozenset(inclusion.file.path for inclusion in own) - {walk.main.path},
        walk.names_unseen,
        walk,
    )


def unchecked_at(text: Traced, reason: str) -> Unchecked:
    place = text.origin_at(0).outermost.place
    return Unchecked(place.path, place.line, reason)


def unchecked_statement(keyword: Traced, closing: Traced, reason: str) -> list[Unchecked]:
    """Its lines in the text, and where it comes from a macro, those in the definition too."""
    first, last = keyword.origin, closing.origin
    extents = [(first.outermost.place, last.outermost.place)]
    extents += [(first.span.place, last.span.place)] if first.inside == last.inside else []
    return [
        Unchecked(start.path, start.line, reason, end.end_line if end.path == start.path else start.line)
        for start, end in dict.fromkeys(extents)
    ]


class KnownSymbols:
    """The declarations of a language whose asm has no operands."""

    def __init__(self) -> None:
        self.symbols: dict[str, Symbol] = {}

    def look_ahead(self, names: Iterable[str]) -> None:
        pass

    def symbol(self, name: str) -> Symbol | None:
        return self.symbols.get(name)

    def by_source_name(self, name: str) -> Symbol | None:
        return self.symbols.get(name)

    def meaning(self, operand: Operand) -> Meaning:
        return Meaning(Shape.OTHER)
