"""Whether a statement was written for a target at all."""

import re
from enum import IntEnum
from itertools import chain

from piclint.assembly.arithmetic import as_sum
from piclint.model.assembly import Data, Instruction, Item, Listing, Opaque, Refusal
from piclint.model.compiler import ObjectFormat
from piclint.model.statement import Form, Statement
from piclint.targets import TARGETS
from piclint.targets.base import Evidence, Target
from piclint.targets.foreign import (
    has_foreign_directive,
    has_foreign_operands,
    has_other_notation,
    has_x86_register,
    is_foreign_mnemonic,
    is_homonym,
)

MANY_UNREAD = 20
KEPT_INSTRUCTIONS = 50_000

_NOT_FOR_ELF = re.compile(
    r"(?m)(^|;)[ \t]*\.(scl\s+\d|endef\b|seh_proc\b|rva\s"  # COFF
    r"|private_extern\s|indirect_symbol\s|subsections_via_symbols\b)"  # Mach-O
)


class Fit(IntEnum):
    FOREIGN = 0  # plainly another machine's code
    UNREADABLE = 1  # not this target's, and not recognisably another's
    REFUSED = 2  # this family's code, which this target's tools refuse
    UNLIKELY = 3  # it builds here, but was written for a sibling target
    FITS = 4


_known: dict[tuple[str, frozenset[str], Target], Evidence] = {}


def refusals(statement: Statement, listing: Listing, target: Target) -> list[Refusal]:
    return [*listing.refusals, *target.refusals(statement, listing.instructions)]


def suits_a_sibling(statement: Statement, listing: Listing, target: Target) -> bool:
    """Whether code that i386 refuses is right for x86-64, say."""
    siblings = (other for other in TARGETS.values() if other.words & target.words)
    return any(not refusals(statement, listing, sibling) for sibling in siblings)


def fit(statement: Statement, listing: Listing, target: Target) -> Fit:
    if target.object_format is ObjectFormat.ELF and _is_for_other_format(statement):
        return Fit.FOREIGN
    if statement.form is Form.EXTENDED and has_other_notation(statement.template.text):
        return Fit.FOREIGN
    evidence = [(instruction, _evidence(instruction, target)) for instruction in listing.instructions]
    seen = {kind for _, kind in evidence}
    unread = [item for item in listing.items if isinstance(item, Opaque) and item.reason]
    if "x86" in target.words and any(has_x86_register(item.text.text) for item in unread):
        seen.add(Evidence.OWN)  # a line need not parse to show whose it is
    if not seen & {Evidence.OWN, Evidence.UNLIKELY}:
        alien = [instruction for instruction, kind in evidence if kind is Evidence.ALIEN]
        if (
            Evidence.IMPOSSIBLE in seen
            or target.has_alien_operands(statement)
            or has_foreign_directive(statement.template.text, target.words)
            or any(is_homonym(instruction, target.words) for instruction in listing.instructions)
            or any(_looks_foreign(item, target) for item in chain(alien, unread))
            or any(_belongs_to_another(instruction, target) for instruction in alien)
        ):
            return Fit.FOREIGN
        if (alien or unread) and Evidence.NEUTRAL not in seen and not listing.refusals:
            return Fit.UNREADABLE
    # Some of another assembler's lines pass for gas's by chance, and prove nothing.
    is_mostly_unread = len(unread) >= MANY_UNREAD and len(unread) > len(listing.instructions)
    if statement.form is Form.FILE and not statement.incomplete and is_mostly_unread:
        return Fit.UNREADABLE
    if refusals(statement, listing, target):
        return Fit.REFUSED
    is_odd = _has_odd_address(listing, target) or target.has_siblings_habits(statement, listing.instructions)
    return Fit.UNLIKELY if Evidence.UNLIKELY in seen or is_odd else Fit.FITS


def _has_odd_address(listing: Listing, target: Target) -> bool:
    """As `.quad f` is on a 32-bit target, whose assembler refuses it; or `.long f` in 64-bit data alone."""
    if target.pointer_size == 4:
        return _holds_address(listing, 8)
    return not listing.instructions and _holds_address(listing, 4) and not _holds_address(listing, 8)


def _holds_address(listing: Listing, size: int) -> bool:
    items = (item for item in listing.items if isinstance(item, Data) and item.size == size)
    values = (value for item in items for value in item.values)
    return any(len(as_sum(value, listing.assignments).terms) == 1 for value in values)


def _is_for_other_format(statement: Statement) -> bool:
    """Under `.if` or in a macro, such a directive would prove nothing."""
    text = statement.template.text.lower()
    is_plain = statement.form is Form.FILE and ".if" not in text and ".macro" not in text
    return is_plain and _NOT_FOR_ELF.search(text) is not None


def _evidence(instruction: Instruction, target: Target) -> Evidence:
    """Macros repeat their instructions, so each distinct one is weighed once."""
    key = (instruction.text.text, instruction.modes, target)
    if key not in _known:
        if len(_known) > KEPT_INSTRUCTIONS:
            _known.clear()
        _known[key] = target.evidence(instruction)
    return _known[key]


def _looks_foreign(item: Item, target: Target) -> bool:
    if has_foreign_operands(item.text.text, target.words):
        return True
    mnemonic = "".join(item.text.text.lower().split(None, 1)[:1])
    # ARM's `ldr.w` is spelt as LoongArch's mnemonics are, so a slip in its operands proves nothing.
    bare = Instruction(item.text, item.section, item.modes, item.conditional, mnemonic, (), (), ())
    is_slip = isinstance(item, Opaque) and target.knows(bare)
    return not is_slip and is_foreign_mnemonic(mnemonic, target.words)


def _belongs_to_another(instruction: Instruction, target: Target) -> bool:
    return not target.knows(instruction) and any(other.knows(instruction) for other in TARGETS.values())
