"""Whether a statement was written for a target at all."""

from enum import IntEnum

from piclint.model.assembly import Listing, Opaque, Refusal
from piclint.model.statement import Statement
from piclint.targets.base import Evidence, Target
from piclint.targets.foreign import looks_foreign


class Fit(IntEnum):
    FOREIGN = 0  # plainly another machine's code
    UNREADABLE = 1  # not this target's, and not recognisably another's
    REFUSED = 2  # this family's code, which this target's tools refuse
    UNLIKELY = 3  # it builds here, but was written for a sibling target
    FITS = 4


def refusals(statement: Statement, listing: Listing, target: Target) -> list[Refusal]:
    return [*listing.refusals, *target.refusals(statement, listing.instructions)]


def fit(statement: Statement, listing: Listing, target: Target) -> Fit:
    evidence = [(instruction, target.evidence(instruction)) for instruction in listing.instructions]
    seen = {kind for _, kind in evidence}
    if not seen & {Evidence.OWN, Evidence.UNLIKELY}:
        strange = [instruction.text.text for instruction, kind in evidence if kind is Evidence.ALIEN]
        strange += [item.text.text for item in listing.items if isinstance(item, Opaque) and item.reason]
        if any(map(looks_foreign, strange)) or target.has_alien_operands(statement):
            return Fit.FOREIGN
        if strange and Evidence.NEUTRAL not in seen and not listing.refusals:
            return Fit.UNREADABLE
    if refusals(statement, listing, target):
        return Fit.REFUSED
    return Fit.UNLIKELY if Evidence.UNLIKELY in seen else Fit.FITS
