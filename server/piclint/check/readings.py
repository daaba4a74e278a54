"""A statement as one target's assembler reads it. One that units or variants share is read once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from piclint.analysis.fit import Fit, fit
from piclint.analysis.registers.operands import Cell
from piclint.analysis.symbols import is_private_label
from piclint.assembly.assembler import assemble, initial_context
from piclint.assembly.context import Context
from piclint.fixes.agreement import Footprint, footprint_of
from piclint.fixes.verifying import Code
from piclint.model.assembly import Listing, Name, Opaque, leaves, values_in
from piclint.model.build import Build
from piclint.model.findings import Finding, Unchecked
from piclint.model.memo import Memo
from piclint.model.source import LimitError, Place, encode
from piclint.model.statement import Statement
from piclint.platforms import target_of
from piclint.targets.base import Target

_serials = count(1)


class Gap(NamedTuple):
    """A part of a statement that was not understood."""

    entry: Unchecked
    words: frozenset[str]
    spelt: Place  # in a macro's definition, if it comes from one


class Outcome(NamedTuple):
    """What the rules made of a statement."""

    findings: list[Finding]
    gaps: list[Gap]
    symbols: frozenset[str]  # as the source spells those that it names
    declaring: frozenset[str]  # the macros in their declarations


@dataclass(eq=False)
class Reading:
    target: Target
    listing: Listing
    after: Context
    fit: Fit
    outcomes: Memo[Outcome] = field(default_factory=Memo)
    # What fixes ask of it, once they have.
    expected: frozenset[Cell] | None = None
    destroyed: frozenset[Cell] | None = None
    can_run: bool | None = None
    code: Code | None = None
    passed: tuple[frozenset[Cell], frozenset[Cell]] | None = None  # what it needs undeclared, and writes

    @cached_property
    def names(self) -> set[str]:
        """Those that the unit may have to be asked about."""
        found = (leaf for item in self.listing.items for value in values_in(item) for leaf in leaves(value))
        return {leaf.text for leaf in found if isinstance(leaf, Name) and not is_private_label(leaf.text)}


class Known:
    """What is kept about a statement. It holds no reference to that, so that both are freed together."""

    def __init__(self, statement: Statement) -> None:
        spans = statement.keyword.origin.spans
        self.serial = next(_serials)
        # The same wherever this use of this text is read.
        places = repr([(span.file.path, span.start) for span in spans])
        self.place = int.from_bytes(blake2b(encode(places), digest_size=7).digest())
        self.footprint: Footprint = footprint_of(statement.sources())
        self.paths = {*(span.file.path for span in spans), *self.footprint.paths}  # that have a part in it
        self.readings: Memo[Reading] = Memo()


_known: WeakKeyDictionary[Statement, Known] = WeakKeyDictionary()


def known(statement: Statement) -> Known:
    return _known.get(statement) or _known.setdefault(statement, Known(statement))


def keyed(statements: Iterable[Statement]) -> dict[int, Statement]:
    """By a key that is the same on every target. A template file may be included several times."""
    by_key: dict[int, Statement] = {}
    last: dict[int, int] = {}
    for statement in statements:
        place = known(statement).place
        last[place] = last.get(place, place) + 1
        by_key[last[place]] = statement
    return by_key


def readings(statements: Iterable[Statement], build: Build) -> Iterator[Reading]:
    """Each goes on where the one before it left the assembler."""
    target = target_of(build)
    context = initial_context(target, build)
    for statement in statements:
        memo, before = known(statement).readings, {"context": context}
        reading = next(memo.find(before.get), None) or memo.keep(before, _read(statement, target, context))
        context = reading.after.handed_on(statement, build.clang)
        yield reading


def _read(statement: Statement, target: Target, context: Context) -> Reading:
    try:
        listing, after = assemble(statement, target, context)
        suits = fit(statement, listing, target)
    except (LimitError, RecursionError) as error:
        reason = str(error) if isinstance(error, LimitError) else "an expression is past the limit on nesting"
        opaque = Opaque(statement.keyword, context.sections.current, context.modes, False, reason)
        listing, after, suits = Listing((opaque,), context.assignments, {}, ()), context, Fit.FITS
    return Reading(target, listing, after, suits)
