"""Makes sure that a new operand finds a register, and that the template leaves it alone."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from piclint.analysis.registers import Registers
from piclint.analysis.registers.demand import WITH_FRAME_POINTER, demand_of
from piclint.analysis.registers.flow import Exit
from piclint.analysis.registers.operands import Operands, Slot
from piclint.analysis.site import Site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import CLOBBERS
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.variables import declared_type
from piclint.model.assembly import Item, Listing, Memory, Register
from piclint.model.traced import StandIn
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import general_families, sized_name

X86_64_REGISTERS = 14  # without the stack and frame pointers
_STACK_POINTERS = (Register("esp"), Register("rsp"))
_WIDE = re.compile(r"long\s+long|\b(u?int64_t|[us]64|double)\b|\d[uU]?(LL|ll)")
_UPPER = frozenset(general_families(8)) - frozenset(general_families(4))
_READ_BY_CONVENTION = ("call", "int", "syscall", "sysenter", "push", "pusha", "pushad")


def protect(draft: Draft, uses: Iterable[Item], anchored: Collection[Item] = ()) -> None:
    """Keep the compiler from putting a new input where the template writes before these items.

    The `anchored` ones are about to lose their base register.
    """
    registers = draft.registers
    written = frozenset().union(*map(registers.written_before, uses))
    for slot in registers.operands.slots:
        if slot.output and not written.isdisjoint(slot.cells) and registers.operands.is_general(slot):
            draft.make_early(slot.operand)
    declare(draft, [family for family in undeclared(registers) if family in written & registers.written])
    steps = (registers.step_of(item) for item in draft.site.listing.items if item not in anchored)
    reads = (step.reads for step in steps if step.stem not in _READ_BY_CONVENTION)
    handed = frozenset().union(*reads) - registers.written
    for family in (family for family in undeclared(registers) if family in handed):
        draft.doubt(f"the template expects a value in `{registers.name(family)}`, which is no operand")


def check_reached(draft: Draft, item: Item) -> None:
    """Operands are set up only for those who enter the statement at its start."""
    listing = draft.site.listing
    exported = (listing.label(name, item) for name, marks in listing.attributes.items() if "global" in marks)
    if any(label is not None and label.section == item.section for label in exported):
        raise CannotEdit("the template defines a function, whose callers set up no operands")
    if draft.registers.state_before(item) is None:
        draft.doubt("this code may be entered from elsewhere, when the operands are not in place")


def undeclared(registers: Registers) -> list[str]:
    """The general registers that the compiler takes to be its own."""
    operands = registers.operands
    declared = operands.inputs | operands.outputs | operands.clobbers
    return [family for family in general_families(registers.word) if family not in declared]


def declare(draft: Draft, families: Iterable[str]) -> None:
    registers = draft.registers
    for family in families:
        if family == "rbp":
            raise CannotEdit(f"`{registers.name(family)}` cannot be a clobber while it is the frame pointer")
        draft.add_clobber(sized_name(family, registers.word))


def check_room(draft: Draft, extra: int = 0, got_base: bool = False) -> None:
    """Doubt a draft that may not compile at -O0. Its new operands take `extra` registers, and with `got_base`
    the GOT's address too.
    """
    site, registers = draft.site, draft.registers
    statement = site.statement
    if _counts_on_frame(site.listing, registers):
        draft.doubt("the template counts on the function's frame, which the change may alter")
    early = {o: replace(o, constraint=StandIn(o.constraint.text + "&", o.constraint)) for o in draft.early}
    added = (StandIn(clobber.strip('"'), statement.keyword) for clobber in draft.additions[CLOBBERS])
    changed = replace(
        statement,
        outputs=tuple(early.get(output, output) for output in statement.outputs),
        clobbers=(*statement.clobbers, *added),
    )
    demand = demand_of(changed, Operands(changed, registers.word), site.symbols, site.build)
    if registers.word == 8:
        needed, limit = demand.most + extra + len(registers.operands.clobbers & _UPPER), X86_64_REGISTERS
    else:
        needed, limit = demand.most + extra + (got_base and not demand.got_base), WITH_FRAME_POINTER
    pairs = sum(_takes_pair(site, registers, slot) for slot in registers.operands.slots)
    if registers.word == 4 and any("," in operand.constraint.text for operand in statement.operands):
        draft.doubt("with several alternatives, it is not known how many registers the operands take")
    needed += pairs
    if needed > max(limit, registers.demand.most + pairs):
        draft.doubt(f"the statement would need {needed} registers at -O0, and {site.target.name} has {limit}")


def _takes_pair(site: Site, registers: Registers, slot: Slot) -> bool:
    """Whether an operand's cast or declaration shows a 64-bit value, which takes two of i386's registers."""
    constraint = slot.constraint
    if registers.word == 8 or constraint.pair or constraint.memory or not registers.operands.is_general(slot):
        return False
    words = slot.operand.expression.text + declared_type(site, slot.operand.bare)
    return "*" not in words and _WIDE.search(words) is not None


def _counts_on_frame(listing: Listing, registers: Registers) -> bool:
    """Whether it leaves the function by itself, or reads the stack above its own pushes."""
    if not registers.flow.exits.isdisjoint((Exit.RETURN, Exit.TAIL_CALL)):
        return True
    return any(offset >= 0 for offset in stack_accesses(listing, registers) if offset is not None)


def stack_accesses(listing: Listing, registers: Registers) -> Iterator[int | None]:
    """Where the template addresses the stack, counted from the stack pointer at its start."""
    for instruction in (each for each in listing.instructions if stem_of(each.mnemonic) != "lea"):
        for memory in instruction.arguments:
            if isinstance(memory, Memory) and memory.base in _STACK_POINTERS:
                offset = evaluate(memory.displacement, listing.assignments) if memory.displacement else 0
                moved = registers.stack_offset(instruction)
                yield None if offset is None or moved is None else offset + moved


def has_one_exit(draft: Draft) -> bool:
    """Whether code at the end of the template runs whenever the template does."""
    return draft.registers.flow.exits <= {Exit.END} and not draft.site.statement.labels


def spare_index_register(registers: Registers) -> tuple[str, str]:
    """`%esi` or `%edi`, by family and by constraint."""
    mentioned = {
        cell for step in registers.flow.steps if step.stem != "int" for cell in step.reads | step.writes
    }
    for family, letter in (("rsi", "S"), ("rdi", "D")):
        if family in undeclared(registers) and family not in mentioned:
            return family, letter
    raise CannotEdit("the statement uses both `%esi` and `%edi`")
