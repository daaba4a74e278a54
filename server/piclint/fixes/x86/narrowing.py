"""x86-64: code that keeps an address in 32 bits, which holds only where it is linked at a fixed place."""

from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.steps import Step
from piclint.analysis.site import Site
from piclint.fixes.editing.holding import holders, reader
from piclint.fixes.editing.types import OF_64_BITS, type_of_operand
from piclint.model.assembly import Immediate, Instruction, Memory, Placeholder, Register, parts_of
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.x86.registers import GENERAL, sized_name
from piclint.targets.x86.widths import integer_size, register_of, register_size

CUT_SHORT = "the code goes on to use only 32 bits of the address"
HALF_KEPT = "`lea` keeps only 32 bits of the address"
WRAPS = "the sum is cut to 32 bits, which may be meant to wrap it round"

_CARRYING = ("mov", "movq", "movabs", "lea", "add")
_UPDATING = ("add", "sub", "and", "or", "inc", "dec", "xchg")


def is_cut_short(site: Site, reference: Reference) -> bool:
    """Whether the address that an instruction puts in a register, or a copy of it, is later read by half."""
    load = reference.item
    if site.target.pointer_size == 4 or not isinstance(load, Instruction):
        return False
    stem = site.usage.step_of(load).stem
    if stem not in _CARRYING or not (stem == "lea" or isinstance(reference.field.argument, Immediate)):
        return False
    for held in holders(site, load, with_copies=True):
        if held.position < 0 and isinstance(held.cell, str) and _is_named_later(site, held.cell):
            return True
        if (item := reader(site, held)) and _reads_half(item, site.usage.step_of(item), held.cell):
            return True
    return False


def may_fill_half(site: Site, reference: Reference) -> bool:
    """With no suffix, an operand's C type decides how wide the instruction is that takes an address."""
    item, operands = reference.item, site.statement.operands
    if site.target.pointer_size == 4 or reference.field.use is not Use.ADDRESS:
        return False
    if not isinstance(item, Instruction) or integer_size(item):
        return False
    numbers = (
        each.number
        for each in item.arguments
        if isinstance(each, Placeholder) and each.number < len(operands)
    )
    others = (operands[each] for each in numbers if operands[each] is not reference.operand)
    return any(type_of_operand(site, each) not in OF_64_BITS for each in others)


def may_wrap(reference: Reference) -> bool:
    """Whether `lea` adds whole registers to an address, and keeps 32 bits of the sum."""
    load, place = reference.item, reference.field.argument
    if not (isinstance(load, Instruction) and isinstance(place, Memory) and load.mnemonic.startswith("lea")):
        return False
    added = (each for each in parts_of(place) if each != Register("rip"))
    return register_size(load.arguments[-1]) == 4 and any(register_size(each) == 8 for each in added)


def keeps_half(site: Site, reference: Reference) -> bool:
    """Whether `lea` puts an address in a 32-bit register, for a fix that leaves the register as it is."""
    load = reference.item
    if site.target.pointer_size == 4 or not (isinstance(load, Instruction) and load.mnemonic == "lea"):
        return False
    return register_size(load.arguments[-1]) != 8


def _is_named_later(site: Site, family: str) -> bool:
    """Statements without operands may hand a register on, as those of a naked function do."""
    if site.takes_operands or site.statement.function is None or family not in GENERAL:
        return False
    file, _, end = site.statement.origin.outermost
    return "%" + sized_name(family, 4) in file.text[end:].partition("\n}")[0].lower()


def _reads_half(item: Instruction, step: Step, cell: Cell) -> bool:
    """A test of alignment needs no more than the low bits."""
    is_read = (
        step.stem in _UPDATING or step.opaque or any(isinstance(each, Memory) for each in item.arguments[-1:])
    )
    parts = (part for each in item.arguments[: None if is_read else -1] for part in parts_of(each))
    return step.stem != "test" and any(
        register_of(each) == cell and register_size(each) == 4 for each in parts
    )
