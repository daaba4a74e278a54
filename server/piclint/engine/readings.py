"""A unit's statements as one target's assembler reads them. Those of a replayed header are read once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import blake2b
from weakref import WeakKeyDictionary

from piclint.analysis.fit import Fit, fit
from piclint.analysis.symbols import is_private_label
from piclint.assembly.assembler import Context, assemble
from piclint.model.assembly import Data, Instruction, Listing, Name, Opaque, expression_of, leaves
from piclint.model.build import Build
from piclint.model.findings import Finding, Unchecked
from piclint.model.source import LimitError, encode
from piclint.model.statement import Statement
from piclint.targets import TARGETS
from piclint.targets.base import Target

Outcome = tuple[list[Finding], list[Unchecked]]


@dataclass(eq=False)
class Reading:
    """Holds no reference to its statement, so that both are dropped together."""

    listing: Listing
    after: Context
    fit: Fit
    place: int  # the same wherever this use of this text is read
    paths: tuple[str, ...]  # of its keyword and of the macro uses that it came through, the outermost last
    # By build and rules, the outcomes that did not depend on the rest of the unit.
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    @cached_property
    def names(self) -> set[str]:
        """Those that the unit may have to be asked about."""
        values = [value for item in self.listing.items if isinstance(item, Data) for value in item.values]
        arguments = [
            a for item in self.listing.items if isinstance(item, Instruction) for a in item.arguments
        ]
        found = (leaf for value in (*values, *map(expression_of, arguments)) for leaf in leaves(value))
        return {leaf.text for leaf in found if isinstance(leaf, Name) and not is_private_label(leaf.text)}


class Readings:
    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Statement, dict[Context, Reading]] = WeakKeyDictionary()

    def of(self, statements: list[Statement], build: Build) -> Iterator[tuple[int, Statement, Reading]]:
        """Each with a key that tells it from the unit's other statements, and is the same on every target."""
        target = TARGETS[build.target]
        context = _initial_context(target, target.initial_modes(build))
        repeats: Counter[int] = Counter()  # a template file may be included several times
        for statement in statements:
            known = self._known.setdefault(statement, {})
            if context not in known:
                known[context] = _read(statement, target, context)
            reading = known[context]
            context = reading.after
            repeats[reading.place] += 1
            yield reading.place + repeats[reading.place], statement, reading


@cache
def _initial_context(target: Target, modes: frozenset[str]) -> Context:
    return Context(modes)


def _read(statement: Statement, target: Target, context: Context) -> Reading:
    origin = statement.keyword.origin
    spans = [origin.span, *(expansion.use for expansion in origin.expansions)]
    digest = blake2b(encode(repr([(span.file.path, span.start) for span in spans])), digest_size=7).digest()
    try:
        listing, after = assemble(statement, target, context)
        suits = fit(statement, listing, target)
    except (LimitError, RecursionError) as error:
        reason = str(error) if isinstance(error, LimitError) else "an expression is past the limit on nesting"
        opaque = Opaque(statement.keyword, context.sections.current, context.modes, False, reason)
        listing, after, suits = Listing((opaque,), context.assignments, {}, ()), context, Fit.FITS
    return Reading(listing, after, suits, int.from_bytes(digest), tuple(span.file.path for span in spans))
