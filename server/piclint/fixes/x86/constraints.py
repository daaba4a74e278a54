"""Tell the compiler what the template does, by changing only the operand lists."""

import re

from piclint.analysis.registers.operands import Slot
from piclint.analysis.registers.steps import operands_in
from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import CLOBBERS
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.editing.types import is_int
from piclint.fixes.editing.variables import has_compound_literals
from piclint.fixes.x86.room import check_room, declare, protect, spare_index_register
from piclint.model.assembly import Placeholder
from piclint.model.statement import Operand
from piclint.model.traced import Spelling
from piclint.targets.x86.registers import general_families

_TAKES_EITHER = {"mov", "push", "add", "adc", "sub", "sbb", "cmp", "and", "or", "xor", "test", "imul"}
_ALWAYS_THERE = re.compile(r"x?mm(\d|1[0-5])")  # on x86-64


@rewrite
def add_clobbers(draft: Draft, fault: Fault) -> str | None:
    registers = draft.registers
    families = fault.registers or ((fault.register,) if fault.register and fault.operand is None else ())
    if not families or "rsp" in families:
        return None
    operands = registers.operands
    if not (operands.inputs | operands.outputs).isdisjoint(families):
        raise CannotEdit("the register holds an operand, so it cannot be a clobber too")
    general = [family for family in families if family in general_families(registers.word)]
    declare(draft, general)
    for name in (family for family in families if family not in general):
        draft.add_clobber(name)
        if registers.word == 4 or not _ALWAYS_THERE.fullmatch(name):
            draft.doubt(f'gcc refuses "{name}" as a clobber unless its instruction set is switched on')
    check_room(draft)
    return f"Add {', '.join(draft.additions[CLOBBERS])} to the clobbers"


@rewrite
def add_memory_clobber(draft: Draft, fault: Fault) -> str | None:
    draft.add_clobber("memory")
    return 'Add "memory" to the clobbers' if any(draft.additions) else None


@rewrite
def add_early_clobber(draft: Draft, fault: Fault) -> str | None:
    if fault.operand is None or fault.register is not None:
        return None
    draft.make_early(fault.operand)
    check_room(draft)
    return "Mark the output as written early, with `&`"


@rewrite
def pin_output(draft: Draft, fault: Fault) -> str | None:
    """An output that may be the very register which the template restores."""
    if fault.operand is None or fault.register is None:
        return None
    constraint = fault.operand.constraint
    if constraint.text.lstrip("=+&") not in ("r", "g", "rm"):
        raise CannotEdit("the output has to be in that register")
    _, letter = spare_index_register(draft.registers)
    draft.respell(constraint, constraint.text.rstrip("rgm") + letter)
    return f'Keep the output out of the way, with "{letter}"'


@rewrite
def give_up_input(draft: Draft, fault: Fault) -> str | None:
    """An input that the template changes is tied to an output which nothing reads."""
    if fault.operand is None:
        return None
    registers = draft.registers
    slots = registers.operands.slots
    # One instruction may change several, and then they are one finding.
    written = registers.step_of(fault.item).writes if fault.item else ()
    for slot in slots:
        if slot.operand is fault.operand or (not slot.output and not slot.tied and slot.cell in written):
            _tie(draft, slot.operand)
    check_room(draft, int(any(slot.output and not slot.constraint.early for slot in slots)))
    return "Tie each changed input to an output that is not used"


def _tie(draft: Draft, operand: Operand) -> None:
    origin = operand.expression.origin
    source = origin.span.text
    if not has_compound_literals(draft.site) or origin.spelling is Spelling.MADE or "\n" in source:
        raise CannotEdit("the input needs a variable of its own, to be an output too")
    variable = draft.site.statement.variables.get(operand.bare)
    if variable and variable.register:
        raise CannotEdit("the input is a register variable, and the template may be meant to change it")
    if not re.fullmatch("[rqabcdSD]", operand.constraint.text):
        raise CannotEdit("the input may be in memory, or a constant")
    # The comma drops `const`, and turns an array into a pointer.
    spare = f"(__typeof__((void)0, {source[1:-1]})){{0}}"
    name = f"spent{draft.site.statement.operands.index(operand)}"
    draft.respell(operand.constraint, f"[{draft.add_output(name, f'=&{operand.constraint.text}', spare)}]")


@rewrite
def off_the_stack(draft: Draft, fault: Fault) -> str | None:
    registers = draft.registers
    slot = next((slot for slot in registers.operands.slots if slot.operand is fault.operand), None)
    if slot is None:
        return None
    constraint = slot.operand.constraint
    is_plain = constraint.text.lstrip("=+&") in ("m", "g", "rm", "mr")
    if not is_plain or (slot.in_memory and not _fits_register(draft, slot)):
        raise CannotEdit("the template needs the operand in memory")
    draft.respell(constraint, constraint.text.rstrip("rgm") + ("ri" if constraint.text == "g" else "r"))
    if slot.output:
        draft.doubt("an output in a register may need `&`, and the template may restore that register")
    protect(draft, [i for i in draft.site.listing.items if slot.number in registers.step_of(i).in_memory])
    check_room(draft, 1)
    return 'Pass the operand in a register, with "r"'


def _fits_register(draft: Draft, slot: Slot) -> bool:
    """Whether it is an `int` that only plain 32-bit instructions use."""
    registers = draft.registers
    for item in draft.site.listing.instructions:
        step = registers.step_of(item)
        for position, argument in enumerate(item.arguments):
            if slot.number not in operands_in(argument, registers.operands):
                continue
            is_plain = isinstance(argument, Placeholder) and not argument.modifier
            if not (is_plain and step.stem in _TAKES_EITHER) or registers.access_size(item, position) != 4:
                return False
    return is_int(draft.site, slot.operand)
