"""x86-64: a GOT slot holds 64 bits, whatever the size of its variable."""

from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.x86.addressing import set_mnemonic
from piclint.model.assembly import Instruction
from piclint.targets.x86.widths import register_size


@rewrite
def widen_slot_load(draft: Draft, fault: Fault) -> str | None:
    for reference in draft.site.references:
        instruction = reference.item
        if (
            not isinstance(instruction, Instruction)
            or instruction.text is not fault.text
            or reference.modifier != "gotpcrel"
        ):
            continue
        if instruction.mnemonic == "movl" and register_size(instruction.arguments[-1]) == 8:
            set_mnemonic(draft, instruction, "movq")
            return "Load the whole address, with `movq`"
    return None
