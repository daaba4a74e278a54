"""x86-64: reach a symbol of the same module from `%rip`. That needs no register, in any object format."""

import re

from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.meaning import has_plain_offset
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite_of_references
from piclint.fixes.x86 import addressing, shapes
from piclint.model.assembly import Immediate, Memory, Placeholder, Register
from piclint.model.build import CodeModel
from piclint.model.references import Reference
from piclint.model.symbols import Kind
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.widths import integer_size

_FROM_PC = ("gotpcrel", "gottpoff")


@rewrite_of_references
def rip_relative(draft: Draft, references: list[Reference]) -> str | None:
    if draft.site.target.name != "x86-64":
        return None
    draft.try_each(
        (r for r in references if suits_rip(draft, r)), lambda reference: from_rip(draft, reference)
    )
    return f"Address {names_of(draft.repaired)} from %rip" if draft.repaired else None


def check_reach(draft: Draft, reference: Reference) -> None:
    """The medium model keeps only code and the GOT within 32 bits of the PC, and the large one nothing."""
    model, symbol = draft.site.build.code_model, reference.symbol
    is_own_label = draft.site.listing.label(symbol.name, reference.item) and symbol.name[0].isdigit()
    is_code = symbol.function or reference.kind.is_tls
    if not is_own_label and (model is CodeModel.LARGE or (model is CodeModel.MEDIUM and not is_code)):
        raise CannotEdit(f"the {model} code model does not keep `{symbol.name}` within reach of `%rip`")


def suits_rip(draft: Draft, reference: Reference) -> bool:
    argument = reference.field.argument
    if reference.operand is not None or (isinstance(argument, Memory) and argument.has_register):
        return False
    is_memory = isinstance(argument, Memory)
    if reference.modifier in _FROM_PC:
        return is_memory and (reference.modifier == "gottpoff" or shapes.reads_slot(reference))
    is_absolute = reference.kind in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW)
    if not is_absolute or reference.symbol.thread_local or not draft.site.binds_locally(reference.symbol):
        return False
    return is_memory or (isinstance(argument, Immediate) and _is_copy_to_register(draft, reference))


def _is_copy_to_register(draft: Draft, reference: Reference) -> bool:
    instruction = shapes.instruction_of(reference)
    destination, registers = instruction.arguments[-1], draft.site.registers
    if isinstance(destination, Placeholder) and registers:
        slot = registers.operands.slots[destination.number]
        is_register = slot.cell is not None and not slot.constraint.memory
    else:
        is_register = isinstance(destination, Register)
    return is_register and stem_of(instruction.mnemonic) in ("mov", "movq", "movabs")


def from_rip(draft: Draft, reference: Reference) -> None:
    shapes.check_plain(draft, reference)
    check_reach(draft, reference)
    draft.check_spelling(reference, is_added_to=True)
    instruction, argument = shapes.instruction_of(reference), shapes.argument_of(reference)
    if isinstance(reference.field.argument, Immediate):
        if integer_size(instruction) == 4:
            addressing.widen_destination(draft, reference, "leaq")
        else:
            addressing.set_mnemonic(draft, instruction, "leaq")
    else:
        addressing.suit_any_address(draft, reference)
    if shapes.is_intel(reference):
        _in_brackets(draft, reference)
        return
    if argument.text.startswith("$"):
        draft.replace(instruction, argument.cut(0, 1), "")
    draft.append(instruction, argument, "(%%rip)")


def _in_brackets(draft: Draft, reference: Reference) -> None:
    argument = shapes.argument_of(reference)
    if argument.text.startswith("[") and argument.text.count("[") == 1:
        draft.append(reference.item, argument.cut(0, 1), "rip + ")
    elif "[" in argument.text or not has_plain_offset(reference):
        raise CannotEdit("the symbol stands outside the brackets")
    else:
        value = re.sub(r"(?i)^offset\s+(flat:)?", "", draft.text_of(argument))
        draft.replace(reference.item, argument, f"[rip + {value}]", reference.symbol.name)
