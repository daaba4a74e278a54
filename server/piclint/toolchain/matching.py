"""Matches one unit's findings with the faults in its object.

The two checkers may name different rules for one fault, so they are matched by symbol and place.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from piclint.model.findings import Confirmation, Finding, Severity
from piclint.model.source import Place
from piclint.model.statement import Form, Statement
from piclint.model.symbols import Kind
from piclint.targets import TARGETS
from piclint.toolchain.commands import CompileError
from piclint.toolchain.compiler import Compiled, Recipe, compiled_unit

# Every fault of these reaches the linker. Of the others, a broken sequence or a misused slot links cleanly.
_ALWAYS_SHOWN = ("absolute-address", "preemptible-reference", "call-without-plt", "read-only-pointer")
_PARTLY_SHOWN = ("tls-model", "got-misuse")
LINKER_RULES = _ALWAYS_SHOWN + _PARTLY_SHOWN
_DROPPED_STATIC = "dropped-static"
_FAULTY_KINDS = (Kind.TLS_LOCAL_EXEC, Kind.TLS_INITIAL_EXEC_ABSOLUTE, Kind.GOT_SLOT_ABSOLUTE)
_real_path = lru_cache(maxsize=1024)(os.path.realpath)  # each claim is tried against each fault


class Compared(NamedTuple):
    findings: list[Finding]  # those that were claimed, each with its confirmation
    missed: list[Finding]  # the faults that only the object showed
    complaint: str | None = None  # why the unit could not be built


@dataclass(eq=False)
class _Claim:
    finding: Finding
    in_function: bool  # only then may the compiler drop it, and only then is its line sure to be recorded
    places: list[Place]  # where a line table may put it
    faults: set[int] = field(default_factory=set)  # indexes into the object's faults

    def is_at(self, place: Place | None) -> bool:
        return _within(place, self.places)


class Comparison:
    """Holds places and no statements, so that many can wait for a compiler at once."""

    def __init__(self, recipe: Recipe, checked: Sequence[tuple[Statement, Sequence[Finding]]]) -> None:
        """`checked` has every statement of the unit, each with its findings under `recipe.build`."""
        self.recipe = recipe
        self._claims = [_claim(statement, finding) for statement, findings in checked for finding in findings]
        self._statements = [_extent(statement) for statement, _ in checked if statement.function]

    def run(self) -> Compared:
        claims = self._claims
        for_linker = [claim for claim in claims if claim.finding.rule in LINKER_RULES]
        try:
            with compiled_unit(self.recipe) as compiled:
                missed = _match(for_linker, self._statements, compiled)
                findings = [replace(c.finding, confirmation=_outcome(c, compiled)) for c in claims]
        except CompileError as error:
            return Compared([_as_not_built(claim.finding, str(error)) for claim in claims], [], str(error))
        # A static that was dropped looks like an extern, which is the same fault over again.
        dropped = {claim.finding.symbol for claim in claims if claim.finding.rule == _DROPPED_STATIC}
        missed = [fault for fault in missed if fault.symbol not in dropped]
        return Compared(findings, [_as_missed(fault, self.recipe) for fault in dict.fromkeys(missed)])


def _claim(statement: Statement, finding: Finding) -> _Claim:
    if statement.form is not Form.FILE:
        return _Claim(finding, statement.function is not None, [_extent(statement)])
    # Assemblers differ on whether the line of a macro's instruction is that of its body or of its use.
    places = [finding.place, *(related.place for related in finding.related)]
    return _Claim(finding, False, [place for place in places if place])


def _extent(statement: Statement) -> Place:
    """Compilers give a statement the line of its keyword, or that of the outermost macro that made it."""
    first = statement.keyword.origin.outermost.place
    last = statement.punctuation[-1].origin.outermost.place if statement.punctuation else first
    if last.path != first.path:
        return first
    return replace(first, end_line=max(first.end_line or 0, last.end_line or 0))


def _within(place: Place | None, extents: Iterable[Place]) -> bool:
    if place is None or place.line is None:
        return False
    return any(place.line in _lines(e) and _real_path(e.path) == _real_path(place.path) for e in extents)


def _lines(extent: Place) -> range:
    return range(extent.line or 0, (extent.end_line or extent.line or 0) + 1)


def can_be_shown(finding: Finding) -> bool:
    if finding.rule in _PARTLY_SHOWN:
        types = TARGETS[finding.targets[0]].relocations.types.values()
        return any(known.name == finding.relocation and known.kind in _FAULTY_KINDS for known in types)
    return finding.rule in (*_ALWAYS_SHOWN, _DROPPED_STATIC)


def _match(claims: list[_Claim], statements: list[Place], compiled: Compiled) -> list[Finding]:
    """Give each claim its faults, on the surest evidence first. Returns the faults that nothing claimed."""
    unclaimed = dict(enumerate(compiled.faults))

    def settle(fits: Callable[[_Claim, Finding], bool]) -> None:
        # Inlining and unrolling repeat a fault, so like faults are tried once.
        alike: dict[Finding, set[int]] = {}
        for index, fault in unclaimed.items():
            alike.setdefault(fault, set()).add(index)
        matches = [(c, found) for fault, found in alike.items() for c in claims if fits(c, fault)]
        for claim, indexes in matches:
            claim.faults |= indexes
            for index in indexes:
                unclaimed.pop(index, None)

    def is_adrift(fault: Finding) -> bool:
        """Data and file-scope asm have no line, or a neighbour's, and `#line` moves the rest."""
        return not _within(fault.place, statements)

    def is_misnamed(claim: _Claim, fault: Finding) -> bool:
        """An object has no name for a local label, and takes `table-4` for what precedes `table`."""
        if not (claim.is_at(fault.place) or fault.place is None or fault.place.line is None):
            return False
        if fault.relocation != claim.finding.relocation and fault.rule != claim.finding.rule:
            return False
        if not claim.in_function:
            return not claim.faults
        return _is_emitted(claim, compiled) and not _mentions(_text(claim, compiled), fault.symbol)

    settle(lambda claim, fault: claim.finding.symbol == fault.symbol and claim.is_at(fault.place))
    settle(lambda c, fault: not c.in_function and c.is_at(fault.place) and is_misnamed(c, fault))
    settle(lambda c, fault: c.finding.symbol == fault.symbol and (not c.in_function or is_adrift(fault)))
    settle(is_misnamed)
    return list(unclaimed.values())


def _outcome(claim: _Claim, compiled: Compiled) -> Confirmation | None:
    if claim.faults:
        return Confirmation.CONFIRMED
    if not can_be_shown(claim.finding):
        return None
    if claim.in_function and not _is_emitted(claim, compiled):
        return Confirmation.NOT_EMITTED
    if claim.finding.rule == _DROPPED_STATIC and compiled.defines.get(claim.finding.symbol or "") is False:
        return Confirmation.CONFIRMED
    return Confirmation.REFUTED


def _is_emitted(claim: _Claim, compiled: Compiled) -> bool:
    # `%=` and operands in a label are filled in by the compiler, so only what precedes them is sought.
    name, marker, _ = (claim.finding.symbol or "").partition("%")
    text = _text(claim, compiled)
    return name in text if marker else _mentions(text, name)


def _text(claim: _Claim, compiled: Compiled) -> str:
    return "".join(compiled.emitted.get(line, "") for place in claim.places for line in _lines(place))


def _mentions(text: str, name: str | None) -> bool:
    return bool(name and re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", text))


def _as_not_built(finding: Finding, reason: str) -> Finding:
    if not can_be_shown(finding):
        return finding
    return replace(finding, confirmation=Confirmation.NOT_BUILT, confirmation_reason=reason)


def _as_missed(fault: Finding, recipe: Recipe) -> Finding:
    place = fault.place or Place(recipe.path)
    same_file = _real_path(place.path) == _real_path(recipe.path)
    guessed = (f"it is built for {recipe.build.target}",) if "target" in recipe.build.assumed else ()
    return replace(
        fault,
        severity=Severity.WARNING if guessed else fault.severity,
        conditions=guessed + fault.conditions,
        place=replace(place, path=recipe.path if same_file else _real_path(place.path)),
        assumed=recipe.build.reported_assumptions,
        confirmation=Confirmation.CONFIRMED,
        confirmation_reason="found only in the object",
    )
