"""Whether inserted code may write below the stack pointer."""

from dataclasses import replace

from piclint.analysis.registers.paths import closure
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.registers.values import stack_distance
from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.holding import routines_in
from piclint.fixes.x86.routines import Routine, routine_of
from piclint.model.assembly import Instruction, Item, Memory, Register

RED_ZONE = 128  # the bytes below %rsp that are a function's own

_ANY_SIZE = 2**32
_STACK = (Register("esp"), Register("rsp"))
_FRAME = (Register("ebp"), Register("rbp"))
_KEEP_STACK = ("add", "sub", "and", "push", "cmp", "test")
_FRAME_SETUPS = list(zip(_STACK, _FRAME, strict=True))


def check_stack(draft: Draft, item: Item) -> None:
    site = draft.site
    if (draft.registers.stack_offset(item) or 0) > 0:
        draft.doubt("the repair writes below the stack pointer, which has been raised")
    elif lacks_stack(site, item):
        draft.doubt("the repair needs the stack, and the stack pointer may hold something else there")
    elif keeps_data_below(routine_of(site, item)):
        draft.doubt("the repair writes below the stack pointer, where the code may keep something")


def lacks_stack(site: Site, item: Item) -> bool:
    return site.listing.positions[item] in _without_stack(site)


@once_per_site
def _without_stack(site: Site) -> set[int]:
    """The items that can run after the stack pointer is given a value from elsewhere, or lead up to that."""
    assert site.registers is not None
    flow = site.registers.flow
    replacing = [site.listing.positions[each] for each in site.listing.instructions if _replaces_stack(each)]
    following = (each for position in replacing for each in flow.successors[position] if each >= 0)
    after = closure(following, lambda position: flow.successors[position])
    return after.union(*(_before_set_up(site, each) for each in replacing))


def _before_set_up(site: Site, replacement: int) -> set[int]:
    """Code that sets a stack up before it uses any may be entered with none, or with another's."""
    paths = routines_in(site).within

    def ignores_stack(position: int) -> bool:
        return "rsp" not in paths.steps[position].reads

    ends = filter(ignores_stack, [replacement])
    found = closure(ends, lambda at: filter(ignores_stack, paths.predecessors.get(at, ())))
    return found if any(not paths.predecessors.get(each) for each in found) else set()


def _replaces_stack(instruction: Instruction) -> bool:
    if instruction.mnemonic.startswith("xchg"):
        return any(argument in _STACK for argument in instruction.arguments)
    is_destination = any(argument in _STACK for argument in instruction.arguments[-1:])
    if not is_destination or instruction.mnemonic.startswith(_KEEP_STACK):
        return False
    if not instruction.mnemonic.startswith(("mov", "lea")):
        return True
    source = instruction.arguments[0]
    is_offset = isinstance(source, Memory) and instruction.mnemonic.startswith("lea")
    return (getattr(source, "base", None) if is_offset else source) not in (*_FRAME, *_STACK)


def keeps_data_below(routine: Routine) -> bool:
    return routine.items[0] in _storing_below(routine.code.site)


@once_per_site
def _storing_below(site: Site) -> set[Item]:
    """The first item of each routine that addresses the stack's free part."""
    assert site.registers is not None
    limit = -RED_ZONE if site.registers.word == 8 else 0
    found = set()
    for instruction in (each for each in site.listing.instructions if not each.mnemonic.startswith("lea")):
        for memory in (each for each in instruction.arguments if isinstance(each, Memory) and each.base):
            if _height(site, instruction, memory) < limit:
                found.add(routine_of(site, instruction).items[0])
    return found


def _height(site: Site, instruction: Instruction, memory: Memory) -> int:
    """How far above the stack pointer an address lies, by whichever register. 0 if it is not on the stack."""
    assert site.registers is not None
    offset = evaluate(memory.displacement, site.listing.assignments) if memory.displacement else 0
    if memory.base in _STACK:
        return -_ANY_SIZE if offset is None or _counts_down(site, instruction, memory, offset) else offset
    top = site.registers.stack_offset(instruction)
    place = stack_distance(site.registers.address(instruction, replace(memory, index=None)))
    if top is not None and place is not None:
        return place - top
    return offset + _frame_size(site, instruction) if memory.base in _FRAME and offset and offset < 0 else 0


def _counts_down(site: Site, instruction: Instruction, memory: Memory, offset: int) -> bool:
    """Whether a negative index outweighs the offset."""
    index = cell_of(memory.index, site.usage.operands) if memory.index else None
    at = site.listing.positions[instruction]
    return isinstance(index, str) and offset + (site.usage.flow.constant_in(index, at) or 0) < 0


def _frame_size(site: Site, instruction: Instruction) -> int:
    """At most, where the stack pointer was not followed."""
    code = [each for each in routine_of(site, instruction).items if isinstance(each, Instruction)]
    copies = (at for at, each in enumerate(code) if each.arguments in _FRAME_SETUPS)
    start = next(copies, None)
    moves = (each for each in code if each.mnemonic.startswith(("sub", "add", "lea", "and")))
    if start is None or any(each.arguments[-1] in _STACK for each in moves if each.arguments):
        return _ANY_SIZE
    return (
        sum(8 if "pusha" in each.mnemonic else "push" in each.mnemonic for each in code[start:])
        * site.target.pointer_size
    )
