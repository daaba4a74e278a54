"""A unit's statements as one target's assembler reads them. Those that units share are read once."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

from piclint.analysis.fit import Fit, fit
from piclint.analysis.symbols import is_private_label, outline
from piclint.assembly.assembler import Context, assemble, initial_context
from piclint.fixes.readers import Footprint, footprint_of
from piclint.model.assembly import Data, Instruction, Listing, Name, Opaque, expression_of, leaves
from piclint.model.build import Build
from piclint.model.source import LimitError, encode
from piclint.model.statement import Statement
from piclint.model.unit import Batch, Unit
from piclint.targets import TARGETS
from piclint.targets.base import Target

if TYPE_CHECKING:
    from piclint.check.outcomes import Outcome

KEPT_CONTEXTS = 16  # of one statement or batch

Key = TypeVar("Key")
Value = TypeVar("Value")

_serials = count(1)


class Identity(NamedTuple):
    serial: int  # of the statement as an object
    place: int  # the same wherever this use of this text is read
    paths: tuple[str, ...]  # of its keyword and of the macro uses that it came through, the outermost last
    footprint: Footprint
    readings: dict[Context, "Reading"]


@dataclass(eq=False)
class Reading:
    """Holds no reference to its statement, so that both are dropped together."""

    listing: Listing
    after: Context
    fit: Fit
    place: int
    paths: tuple[str, ...]
    footprint: Footprint
    outcomes: dict[object, list["Outcome"]] = field(default_factory=dict)  # by build and rules

    @cached_property
    def names(self) -> set[str]:
        """Those that the unit may have to be asked about."""
        values = [value for item in self.listing.items if isinstance(item, Data) for value in item.values]
        arguments = [
            a for item in self.listing.items if isinstance(item, Instruction) for a in item.arguments
        ]
        found = (leaf for value in (*values, *map(expression_of, arguments)) for leaf in leaves(value))
        return {leaf.text for leaf in found if isinstance(leaf, Name) and not is_private_label(leaf.text)}


# By a key that tells a statement from the unit's others, and is the same on every target.
Statements: TypeAlias = dict[int, tuple[Statement, Reading]]


class BatchReading:
    def __init__(
        self, batch: Batch, read: list[tuple[Statement, Reading]], last: Mapping[str, "BatchReading"]
    ) -> None:
        """`last` is the unit's latest batch with a statement in each file."""
        self.header = batch.header
        self.serial = next(_serials)
        self.after = read[-1][1].after
        self.verdicts: dict[object, list[Any]] = {}  # the checker's, for groups that start with this batch
        # A template file may be included several times, so each file's places are counted.
        self._repeats = {path: self._repeats_in(path, last.get(path)) for path in batch.paths}
        self.statements: Statements = {
            _key(reading.place, self._repeats[reading.paths[-1]]): (statement, reading)
            for statement, reading in read
        }

    def _repeats_in(self, path: str, before: "BatchReading | None") -> Counter[int]:
        if before is None:
            return Counter()
        # The unit's own batches are not kept, so they can share one count.
        return before._repeats[path].copy() if self.header or before.header else before._repeats[path]

    @cached_property
    def names(self) -> set[str]:
        return set().union(*(reading.names for _, reading in self.statements.values()))

    @cached_property
    def outline(self) -> Listing:
        return outline([reading.listing for _, reading in self.statements.values()])


class Readings:
    def __init__(self) -> None:
        self._statements: WeakKeyDictionary[Statement, Identity] = WeakKeyDictionary()
        self._batches: WeakKeyDictionary[Batch, dict[object, BatchReading]] = WeakKeyDictionary()

    def of(self, unit: Unit, build: Build) -> list[BatchReading]:
        target = TARGETS[build.target]
        context = initial_context(target, build)
        # Keys are those of the places, so they depend on the batches of the same file that came before.
        last: dict[str, BatchReading] = {}
        done: list[BatchReading] = []
        for batch in unit.batches or ([Batch(tuple(unit.statements))] if unit.statements else []):
            known = self._batches.setdefault(batch, {}) if batch.header else {}
            key = context, *[path in last and last[path].serial for path in batch.paths]
            if (read := known.get(key)) is None:
                read = BatchReading(batch, list(self._read(batch, target, context)), last)
                _keep(known, key, read)
            for path in batch.paths:
                last[path] = read
            done.append(read)
            context = read.after
        return done

    def keyed(self, unit: Unit) -> dict[int, Statement]:
        """By the same keys, without assembling them."""
        repeats: Counter[int] = Counter()
        return {_key(self.identity(statement).place, repeats): statement for statement in unit.statements}

    def identity(self, statement: Statement) -> Identity:
        identity = self._statements.get(statement)
        if identity is None:
            origin = statement.keyword.origin
            spans = [origin.span, *(expansion.use for expansion in origin.expansions)]
            digest = blake2b(encode(repr([(span.file.path, span.start) for span in spans])), digest_size=7)
            paths = tuple(span.file.path for span in spans)
            footprint = footprint_of(statement.sources())
            identity = Identity(next(_serials), int.from_bytes(digest.digest()), paths, footprint, {})
            self._statements[statement] = identity
        return identity

    def _read(self, batch: Batch, target: Target, context: Context) -> Iterator[tuple[Statement, Reading]]:
        for statement in batch.statements:
            identity = self.identity(statement)
            if (reading := identity.readings.get(context)) is None:
                reading = _read(statement, identity, target, context)
                _keep(identity.readings, context, reading)
            context = reading.after
            yield statement, reading


def _key(place: int, repeats: Counter[int]) -> int:
    repeats[place] += 1
    return place + repeats[place]


def _keep(known: dict[Key, Value], key: Key, value: Value) -> None:
    known[key] = value
    if len(known) > KEPT_CONTEXTS:
        del known[next(iter(known))]


def _read(statement: Statement, identity: Identity, target: Target, context: Context) -> Reading:
    try:
        listing, after = assemble(statement, target, context)
        suits = fit(statement, listing, target)
    except (LimitError, RecursionError) as error:
        reason = str(error) if isinstance(error, LimitError) else "an expression is past the limit on nesting"
        opaque = Opaque(statement.keyword, context.sections.current, context.modes, False, reason)
        listing, after, suits = Listing((opaque,), context.assignments, {}, ()), context, Fit.FITS
    return Reading(listing, after, suits, identity.place, identity.paths, identity.footprint)
