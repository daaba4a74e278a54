"""x86-64: step over the red zone, where the compiler may keep locals. `lea` leaves the flags alone."""

from piclint.analysis.registers.operands import Home
from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.x86.room import has_one_exit, stack_accesses
from piclint.model.assembly import Register
from piclint.targets.x86.mnemonics import stem_of

RSP = Register("rsp")


@rewrite
def step_over_red_zone(draft: Draft, fault: Fault) -> str | None:
    registers, listing = draft.registers, draft.site.listing
    if not has_one_exit(draft):
        raise CannotEdit("the stack pointer could not be put back on every way out")
    if "-masm=intel" in draft.site.build.machine_flags:
        raise CannotEdit("the unit is in Intel syntax")
    for slot in registers.operands.slots:
        if slot.constraint.memory and registers.home(slot)[0] is not Home.STATIC:
            draft.doubt(f"`{slot.spelling}` may be addressed through `%rsp`, and would then be missed")
    if any(offset is None or offset >= 0 for offset in stack_accesses(listing, registers)):
        draft.doubt("the template reads the compiler's part of the stack")
    for instruction in listing.instructions:
        *sources, destination = instruction.arguments or (None,)
        is_lea = stem_of(instruction.mnemonic) == "lea" and getattr(sources[0], "base", None) == RSP
        if (RSP in sources or is_lea) and destination != RSP:
            draft.doubt("the template copies `%rsp`, whose value would change")
    draft.surround(["leaq -128(%%rsp), %%rsp"], ["leaq 128(%%rsp), %%rsp"])
    return "Step over the red zone"
