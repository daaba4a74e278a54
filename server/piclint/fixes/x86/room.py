"""Makes sure that a new operand finds a register, and that the template leaves it alone."""

from collections.abc import Collection, Iterable, Iterator

from piclint.analysis.fit import refusals
from piclint.analysis.registers import Registers
from piclint.analysis.registers.flow import Exit
from piclint.analysis.registers.operands import Slot
from piclint.analysis.registers.values import entry
from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.base_pointer import has_base_pointer, may_join_variable_frame
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import extent_of
from piclint.fixes.editing.macros import may_name_operands
from piclint.fixes.editing.neighbours import expected_by, set_up_doubts
from piclint.fixes.editing.source import CannotEdit, conditionals_in
from piclint.fixes.editing.types import Type, type_of_operand
from piclint.fixes.x86.allocation import shortages
from piclint.model.assembly import Item, Listing, Memory, Register
from piclint.model.build import FIRST_GCC_THAT_FREES_EBX
from piclint.model.findings import Fact
from piclint.model.symbols import Use
from piclint.targets import TARGETS
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import general_families, sized_name

_STACK_POINTERS = (Register("esp"), Register("rsp"))
_UPPER = frozenset(general_families(8)) - frozenset(general_families(4))


def protect(draft: Draft, uses: Collection[Item], anchored: Collection[Item] = ()) -> None:
    """Keep the compiler from putting a new input where the template writes before these items.

    The `anchored` ones are about to lose their base register.
    """
    registers = draft.registers
    written = frozenset().union(*map(registers.written_before, uses))
    # What is saved around a call shows that the callee keeps less than a C function would.
    if _follows_call(draft, uses):
        written |= registers.written.intersection(registers.undeclared)
        for call in (each for each in draft.site.references if each.field.use is Use.CALL):
            draft.count_on(Fact.WRITTEN_IN_C, call.symbol.name)
    # Another branch may write any output.
    varies = conditionals_in(extent_of(draft.site.statement)) or may_name_operands(draft.site)
    for slot in registers.operands.slots:
        if (
            slot.output
            and (varies or not written.isdisjoint(slot.cells))
            and registers.operands.is_general(slot)
        ):
            draft.make_early(slot.operand)
    declare(draft, [family for family in registers.undeclared if family in written & registers.written])
    check_set_up(draft, anchored)


def check_set_up(draft: Draft, anchored: Collection[Item] = ()) -> None:
    """The code that fills an input may use any register that the compiler takes to be free."""
    draft.doubts += set_up_doubts(draft.site, anchored)


def _follows_call(draft: Draft, items: Iterable[Item]) -> bool:
    flow, positions = draft.registers.flow, draft.site.listing.positions
    calls = (at for at, step in enumerate(flow.steps) if step.stem == "call")
    later = set(
        flow.after((each for at in calls for each in flow.successors[at] if each >= 0), lambda _: True)
    )
    return any(positions[item] in later for item in items)


def check_inputs_kept(draft: Draft, uses: Iterable[Item]) -> None:
    """Inputs of equal value may share a register, so a pointer that is changed may be the new one too."""
    registers = draft.registers
    written = frozenset().union(*map(registers.written_before, uses)) & registers.written
    for slot in registers.operands.slots:
        is_changed = (
            not (slot.output or slot.tied) and slot.cell in written and registers.operands.is_general(slot)
        )
        if is_changed and type_of_operand(draft.site, slot.operand) not in (Type.SIGNED, Type.UNSIGNED):
            draft.doubt(f"the template changes the input `{slot.spelling}`, which may share a register")


def declare(draft: Draft, families: Iterable[str]) -> None:
    site, registers = draft.site, draft.registers
    # "ecx" serves both widths.
    size = 4 if not refusals(site.statement, site.listing, TARGETS["i386"]) else registers.word
    for family in families:
        if family == "rbp":
            raise CannotEdit(f"`{registers.name(family)}` cannot be a clobber while it is the frame pointer")
        if _may_be_meant(site, registers, family):
            draft.doubt(f"the statement may be meant to leave a value in `{registers.name(family)}`")
        if family == "rbx" and _is_kept_for_old_gcc(site, registers):
            draft.doubt(
                "the template saves `%ebx` itself, and GCC before 5 refuses it as a clobber under PIC"
            )
        draft.add_clobber(sized_name(family, 8 if family in _UPPER else size))


def _is_kept_for_old_gcc(site: Site, registers: Registers) -> bool:
    """Where no operand may rest on it, the fix for `pic-register` follows, and exchanges it."""
    end, is_old = registers.trace.end, site.build.oldest_gcc < FIRST_GCC_THAT_FREES_EBX
    is_restored = end is not None and end["rbx"] == entry("rbx")
    is_stuck = any(map(may_rest_on_ebx, registers.operands.slots))
    return site.target.name == "i386" and is_old and is_restored and is_stuck


def may_rest_on_ebx(slot: Slot) -> bool:
    return slot.constraint.memory or (not slot.fixed and "rbx" in slot.constraint.registers)


def _may_be_meant(site: Site, registers: Registers, family: str) -> bool:
    """The compiler puts a clobbered register back, if it is one that a function has to keep."""
    if family in reserved(site) or family in site.others.expected(False) | expected_by(site):
        return True
    end = registers.trace.end
    is_restored = end is not None and end[family] == entry(family)
    if family in registers.processor.convention.scratch or is_restored:
        return False
    return end is None or end["rsp"] != entry("rsp") or registers.is_left_unread(family)


@once_per_site
def reserved(site: Site) -> set[str]:
    """The registers that global variables are bound to, or that a flag keeps from the compiler."""
    return set(filter(site.is_reserved, general_families(8)))


def check_room(draft: Draft, extra: int = 0, got_base: bool = False) -> None:
    """Doubt a draft that may not compile at -O0. Its new operands take `extra` registers, and with `got_base`
    the GOT's address too.
    """
    if _counts_on_frame(draft.site.listing, draft.registers):
        draft.doubt("the template counts on the function's frame, which the change may alter")
    for reason in shortages(draft, extra, got_base, len(reserved(draft.site) - {"rbp"})):
        draft.doubt(reason)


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


def spare_index_register(draft: Draft) -> tuple[str, str]:
    """`%edi` or `%esi`, by family and by constraint."""
    registers = draft.registers
    mentioned = {
        cell for step in registers.flow.steps if step.stem != "int" for cell in step.reads | step.writes
    }
    for family, letter in (("rdi", "D"), ("rsi", "S")):
        if family in registers.undeclared and family not in mentioned | reserved(draft.site):
            check_base_pointer(draft, family)
            return family, letter
    raise CannotEdit("the statement uses both `%esi` and `%edi`")


def check_base_pointer(draft: Draft, family: str) -> None:
    """For a register that a fix picks. clang hands a statement its base pointer, and goes on using it."""
    site = draft.site
    if (family, site.target.name) != ("rsi", "i386"):
        return
    if site.surroundings.has_unseen_callers or may_join_variable_frame(site) or has_base_pointer(site):
        draft.doubt("clang may keep the base of a frame in `%esi`")
