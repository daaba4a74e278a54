"""ARM, AArch64 and RISC-V: whether a statement still finds its registers once more of them are declared."""

from collections.abc import Iterable, Sequence

from piclint.analysis.others import Passing
from piclint.analysis.registers.flow import Exit
from piclint.analysis.registers.operands import Slot
from piclint.analysis.registers.values import entry
from piclint.analysis.site import Site
from piclint.fixes.editing.base_pointer import has_base_pointer
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.lists import CLOBBERS, INPUTS
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.thumb import may_lack_high_registers
from piclint.fixes.editing.types import may_take_pair

# What both gcc and clang give a statement at -O0, in a library.
REGISTERS = {"arm": 11, "aarch64": 27, "riscv64": 26}
LOW_REGISTERS = 6
THUMB_2_LOW_REGISTERS = 7  # r7 is the frame pointer
PAIRS = 5  # on ARM: r0 to r11 make six, each from an even register, and the frame pointer spoils one


def declare(draft: Draft, families: Iterable[str]) -> None:
    site = draft.site
    for family in families:
        if family in site.target.processor.frame_pointers:
            raise CannotEdit(f"`{family}` cannot be a clobber while it is the frame pointer")
        if may_be_meant(site, family):
            draft.doubt(f"the statement may be meant to leave a value in `{family}`")
        if family not in site.target.processor.convention.scratch and has_base_pointer(site):
            draft.doubt(f"clang may keep the base of this function's frame in `{family}`")
        draft.add_clobber(family)


def may_be_meant(site: Site, family: str) -> bool:
    """The compiler puts a clobbered register back, if it is one that a function has to keep."""
    usage, processor = site.usage, site.target.processor
    if site.is_reserved(family) or site.others.passes(Passing(family, inward=False, is_nearby=False)):
        return True
    end, stack = usage.trace.end, processor.stack_pointer
    if end is None or end[stack] != entry(stack):
        return True
    if family in processor.convention.scratch or end[family] == entry(family):
        return False
    last = max(at for at, step in enumerate(usage.flow.steps) if family in step.writes)
    is_read = any(family in step.needs for step in usage.flow.steps[last + 1 :])
    return not is_read and usage.flow.steps[last].stem not in ("call", "link")


def check_room(draft: Draft, extra: int = 0) -> None:
    """For a draft that declares what the template already uses."""
    if _new_clobbers(draft) or extra or draft.early:
        _check_frame(draft)
        check_count(draft)


def check_count(draft: Draft) -> None:
    """Doubt a draft that may not compile at -O0, where nothing shares a register that it need not."""
    site, usage = draft.site, draft.site.usage
    own = [slot for slot in usage.operands.slots if slot.output or not slot.tied]
    clobbered = _new_clobbers(draft) | usage.operands.clobbers.intersection(usage.processor.general)
    needed = len(clobbered) + len(draft.additions[INPUTS]) + sum(_registers_of(site, slot) for slot in own)
    available = REGISTERS[site.target.name]
    if site.target.name == "arm":
        pairs = sum(not slot.in_memory and _registers_of(site, slot) == 2 for slot in own)
        _check_pairs(draft, pairs, clobbered)
        _check_low_registers(draft)
        available = _available_on_arm(site, min(pairs, needed - 2 * pairs))
    if needed > (limit := available - len(site.build.fixed_registers) - has_base_pointer(site)):
        draft.doubt(f"the statement would need {needed} registers at -O0, and may get only {limit}")


def _available_on_arm(site: Site, stranded: int) -> int:
    """A pair may strand the odd register below it, and a far slot of the frame is reached through two."""
    has_array = any(each.array and each.storage is None for each in site.statement.variables.values())
    available = REGISTERS["arm"] - stranded - 2 * (has_array or site.surroundings.calls_alloca)
    return min(available, LOW_REGISTERS) if may_lack_high_registers(site) else available


def _check_pairs(draft: Draft, pairs: int, clobbered: set[str]) -> None:
    general = draft.site.usage.processor.general
    spoilt = {general.index(each) // 2 for each in clobbered}.intersection(range(PAIRS + 1))
    if pairs > max(PAIRS - len(spoilt), 0):
        draft.doubt("too few pairs of registers may be left for the 64-bit operands")


def _check_low_registers(draft: Draft) -> None:
    """In Thumb-2, gcc -O0 gives up on a plain "+r" once the outputs leave no low register for an input."""
    site, operands = draft.site, draft.site.usage.operands
    outputs = [each for each in operands.slots if each.output]
    tied = [each for each in outputs if each.tied and operands.is_general(each)]
    if all(each.constraint.early or each.operand in draft.early for each in tied):
        return
    low = set(site.usage.processor.general[:THUMB_2_LOW_REGISTERS])
    has_input = any(_registers_of(site, each) for each in operands.slots if not (each.output or each.tied))
    least_before = len(low & operands.clobbers) + len(tied) + has_input
    after = len(low & (operands.clobbers | _new_clobbers(draft))) + sum(
        _registers_of(site, s) for s in outputs
    )
    if least_before <= THUMB_2_LOW_REGISTERS < after + (has_input or bool(draft.additions[INPUTS])):
        draft.doubt("in Thumb-2, gcc -O0 may find too few low registers for the operands")


def _new_clobbers(draft: Draft) -> set[str]:
    added = {clobber.strip('"') for clobber in draft.additions[CLOBBERS]}
    return added.intersection(draft.site.usage.processor.general)


def _registers_of(site: Site, slot: Slot) -> int:
    if slot.in_memory:  # gcc takes a second address for "+m"
        return 1 + slot.constraint.updated
    if not site.usage.operands.is_general(slot):
        return 0
    return 1 + may_take_pair(site, slot.operand)


def _check_frame(draft: Draft) -> None:
    """A template counts on it by leaving the function, or by using a stack pointer that it does not move."""
    usage, stack = draft.site.usage, draft.site.target.processor.stack_pointer
    leaves = not usage.flow.exits.isdisjoint((Exit.RETURN, Exit.TAIL_CALL, Exit.LOST))
    if leaves or (stack not in usage.written and any(stack in step.needs for step in usage.flow.steps)):
        draft.doubt("the template counts on the function's frame, which the change may alter")


def check_vectors(draft: Draft, family: str, added: Sequence[str]) -> None:
    """Operands in the same bank as a new clobber or `&` must still find registers, on x86 too."""
    operands = draft.site.usage.operands
    rivals = [slot for slot in operands.slots if family in slot.registers and not operands.is_general(slot)]
    processor = draft.site.target.processor
    if added and family in processor.kept_vectors:
        _check_frame(draft)
    needed = len(rivals) * processor.families_per_vector
    if any(len(slot.registers.difference(added, processor.optional)) < needed for slot in rivals):
        draft.doubt("too few vector registers may be left for the operands")
