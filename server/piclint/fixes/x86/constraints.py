"""Tell the compiler what the template does, by changing only the operand lists."""

from piclint.analysis.registers.operands import Slot
from piclint.analysis.registers.steps import operands_in
from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.editing.types import Type, is_int, type_of_operand
from piclint.fixes.x86.allocation import counts_on_low_byte
from piclint.fixes.x86.room import check_room, protect, spare_index_register
from piclint.model.assembly import Placeholder

_TAKES_EITHER = {"mov", "push", "add", "adc", "sub", "sbb", "cmp", "and", "or", "xor", "test", "imul"}


@rewrite
def pin_output(draft: Draft, fault: Fault) -> str | None:
    """An output that may be the very register which the template restores."""
    if fault.operand is None or fault.register is None or draft.site.registers is None:
        return None
    constraint = fault.operand.constraint
    if constraint.text.lstrip("=+&") not in ("r", "g", "rm"):
        raise CannotEdit("the output has to be in that register")
    slots = draft.registers.operands.slots
    if counts_on_low_byte(draft.site, (slot for slot in slots if slot.operand is fault.operand)):
        raise CannotEdit("the output is used as a byte, and `%esi` and `%edi` may have none")
    _, letter = spare_index_register(draft)
    draft.respell(constraint, constraint.text.rstrip("rgm") + letter)
    check_room(draft, 1)  # it can no longer be in memory, or share a register
    return f'Keep the output out of the way, with "{letter}"'


@rewrite
def off_the_stack(draft: Draft, fault: Fault) -> str | None:
    registers = draft.registers
    slot = next((slot for slot in registers.operands.slots if slot.operand is fault.operand), None)
    if slot is None:
        return None
    constraint = slot.operand.constraint
    is_plain = constraint.text.lstrip("=+&") in ("m", "g", "rm", "mr")
    fits = _fits_register(draft, slot)
    if not is_plain or (slot.in_memory and not fits):
        raise CannotEdit("the template needs the operand in memory")
    if not fits:
        draft.doubt("the template may work only while the compiler keeps the operand in memory")
    draft.respell(constraint, constraint.text.rstrip("rgm") + ("ri" if constraint.text == "g" else "r"))
    if slot.in_memory and draft.site.surroundings.may_have_alias(slot):
        draft.doubt("the template may reach the variable through a pointer too")
    if slot.output:
        draft.doubt("an output in a register may need `&`, and the template may restore that register")
    protect(draft, [i for i in draft.site.listing.items if slot.number in registers.step_of(i).in_memory])
    check_room(draft, 1)
    return 'Pass the operand in a register, with "r"'


def _fits_register(draft: Draft, slot: Slot) -> bool:
    """Whether each use takes a register as well, and of its size. Even "g" may always have been memory."""
    registers, size = draft.registers, _size_of(draft, slot)
    for item in draft.site.listing.instructions:
        step = registers.step_of(item)
        for position, argument in enumerate(item.arguments):
            if slot.number not in operands_in(argument, registers.operands):
                continue
            is_branch = step.stem in ("call", "jmp") and not slot.in_memory
            is_plain = (
                isinstance(argument, Placeholder) and not argument.modifier and step.stem in _TAKES_EITHER
            )
            used = registers.word if is_branch else registers.access_size(item, position)
            if not (is_plain or is_branch) or size is None or used != size:
                return False
            if not slot.output and step.effects and step.effects.writes_argument(position):
                return False
    return size is not None


def _size_of(draft: Draft, slot: Slot) -> int | None:
    """Of an `int`, an integer as wide as a pointer, or an address."""
    site, operand = draft.site, slot.operand
    kind = type_of_operand(site, operand)
    if is_int(site, operand) or (operand.number is not None and kind is Type.SIGNED):
        return 4
    is_global = operand.bare.isidentifier() and operand.bare not in site.statement.variables
    symbol = site.symbols.by_source_name(operand.bare) if is_global else None
    decays = not slot.in_memory and (kind is Type.ARRAY or bool(symbol and symbol.function))
    if decays or kind in (Type.WORD, Type.POINTER):
        return draft.registers.word
    return 4 if symbol and symbol.size == 4 and kind in (Type.SIGNED, Type.UNSIGNED) else None
