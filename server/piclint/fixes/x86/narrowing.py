"""x86-64: code that keeps an address in 32 bits, which holds only where it is linked at a fixed place."""

from itertools import islice

from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.steps import Step
from piclint.analysis.site import Site
from piclint.model.assembly import Immediate, Instruction, Memory, parts_of
from piclint.model.references import Reference
from piclint.targets.x86.registers import GENERAL, sized_name
from piclint.targets.x86.widths import register_of, register_size

CUT_SHORT = "the code goes on to use only 32 bits of the address"
MAX_STEPS = 200

_CARRYING = ("mov", "movq", "movabs", "lea", "add")
_UPDATING = ("add", "sub", "and", "or", "inc", "dec", "xchg")


def is_cut_short(site: Site, reference: Reference) -> bool:
    """Whether the address that an instruction puts in a register, or a copy of it, is later read by half."""
    load = reference.item
    if site.target.pointer_size == 4 or not isinstance(load, Instruction):
        return False
    flow, start = site.usage.flow, site.listing.positions[load]
    is_address = flow.steps[start].stem == "lea" or isinstance(reference.field.argument, Immediate)
    if not is_address or flow.steps[start].stem not in _CARRYING:
        return False
    queue = [(each, register_of(load.arguments[-1])) for each in flow.successors[start]]
    for position, cell in islice(queue, MAX_STEPS):
        if position < 0 and isinstance(cell, str) and _is_named_later(site, cell):
            return True
        if position < 0 or cell is None:
            continue
        item, step = site.listing.items[position], flow.steps[position]
        holders: list[Cell | None] = [cell] * (cell not in step.kills or step.stem in _UPDATING)
        if isinstance(item, Instruction) and (cell in step.reads or step.opaque):
            if _reads_half(item, step, cell):
                return True
            holders += [register_of(item.arguments[-1])] if _carries(item, step, cell) else []
        following = ((each, holder) for each in flow.successors[position] for holder in holders)
        queue += [each for each in dict.fromkeys(following) if each not in queue]
    return False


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


def _carries(item: Instruction, step: Step, cell: Cell) -> bool:
    if step.stem not in _CARRYING or len(item.arguments) != 2:
        return False
    source = item.arguments[0]
    return cell in map(register_of, parts_of(source) if step.stem == "lea" else [source])
