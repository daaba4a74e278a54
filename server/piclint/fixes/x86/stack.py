"""Whether inserted code may write below the stack pointer."""

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.draft import Draft
from piclint.fixes.x86.dead import routine_of
from piclint.model.assembly import Instruction, Item, Memory, Register, expression_of

RED_ZONE = 128  # the bytes below %rsp that are a function's own

_STACK = (Register("esp"), Register("rsp"))
_FRAME = (Register("ebp"), Register("rbp"))


def check_stack(draft: Draft, item: Item) -> None:
    site = draft.site
    if (draft.registers.stack_offset(item) or 0) > 0:
        draft.doubt("the repair writes below the stack pointer, which has been raised")
    elif site.listing.positions[item] in _without_stack(site):
        draft.doubt("the repair needs the stack, and the stack pointer may hold something else there")
    elif routine_of(site, item).items[0] in _storing_below(site):
        draft.doubt("the repair writes below the stack pointer, where the code may keep something")


@once_per_site
def _without_stack(site: Site) -> set[int]:
    """The items that can run after the stack pointer has been given a value from elsewhere."""
    assert site.registers is not None
    flow = site.registers.flow
    queue = [site.listing.positions[each] for each in site.listing.instructions if _replaces_stack(each)]
    reached: set[int] = set()
    for position in queue:
        queue += (fresh := {each for each in flow.successors[position] if each >= 0} - reached)
        reached |= fresh
    return reached


def _replaces_stack(instruction: Instruction) -> bool:
    if instruction.mnemonic.startswith("xchg"):
        return any(argument in _STACK for argument in instruction.arguments)
    is_destination = any(argument in _STACK for argument in instruction.arguments[-1:])
    if not (is_destination and instruction.mnemonic.startswith(("mov", "lea", "xor"))):
        return False
    source = instruction.arguments[0]
    is_offset = isinstance(source, Memory) and instruction.mnemonic.startswith("lea")
    return (getattr(source, "base", None) if is_offset else source) not in (*_FRAME, *_STACK * is_offset)


@once_per_site
def _storing_below(site: Site) -> set[Item]:
    """The first item of each routine that addresses the stack's free part."""
    assert site.registers is not None
    limit = -RED_ZONE if site.registers.word == 8 else 0
    found = set()
    for instruction in (each for each in site.listing.instructions if not each.mnemonic.startswith("lea")):
        for memory in instruction.arguments:
            is_on_stack = isinstance(memory, Memory) and memory.base in _STACK
            value = expression_of(memory) if is_on_stack else None
            if value and (evaluate(value, site.listing.assignments) or 0) < limit:
                found.add(routine_of(site, instruction).items[0])
    return found
