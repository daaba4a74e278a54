"""An address that is passed with "i" goes in a register instead."""

from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.x86 import addressing, rebasing, shapes
from piclint.fixes.x86.room import check_room, protect
from piclint.model.assembly import Data, Instruction, Placeholder, expression_of, leaves


@rewrite
def in_register(draft: Draft, fault: Fault) -> str | None:
    site, operand = draft.site, fault.operand
    if operand is None or site.registers is None:
        return None
    number = site.statement.operands.index(operand)
    references = {(r.item, r.field.position): r for r in site.references if r.operand is operand}
    register = f"%[{operand.name}]" if operand.name else f"%{number}"
    uses = list(_uses(draft, number))
    for item, position, placeholder in uses:
        reference = references.get((item, position))
        if isinstance(item, Data):
            raise CannotEdit("a data directive needs a constant, which only a symbol of this module can give")
        if placeholder.modifier == "a" and item.arguments[position] == placeholder:
            continue
        if reference is None or shapes.is_intel(reference):
            raise CannotEdit("the template computes with the operand as a constant")
        shapes.check_plain(draft, reference)
        if not shapes.is_immediate(reference):
            rebasing.rebase(draft, reference, rebasing.Base(register))
            draft.add_clobber("memory")
        elif reference.addend != 0:
            raise CannotEdit("the template computes with the operand as a constant")
        else:
            addressing.use_address(draft, reference, register)
    if site.unread or site.registers.unknown or len(uses) < draft.mentions(operand):
        draft.doubt("the operand may be used in a line that piclint does not understand")
    draft.respell(operand.constraint, "r")
    protect(draft, [item for item, _, _ in uses])
    check_room(draft, 1)
    return 'Pass the address in a register, with "r"'


def _uses(draft: Draft, number: int) -> list[tuple[Instruction | Data, int, Placeholder]]:
    found: list[tuple[Instruction | Data, int, Placeholder]] = []
    for item in draft.site.listing.items:
        if isinstance(item, Instruction | Data):
            values = item.values if isinstance(item, Data) else map(expression_of, item.arguments)
            for position, value in enumerate(values):
                named = (leaf for leaf in leaves(value) if isinstance(leaf, Placeholder))
                found += [(item, position, leaf) for leaf in named if leaf.number == number]
    return found
