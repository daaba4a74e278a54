"""Whether gcc and clang still find registers for a changed x86 statement, at -O0 and when they optimise."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from piclint.analysis.registers.demand import WITH_FRAME_POINTER, demand_of
from piclint.analysis.registers.operands import Home, Operands, Slot
from piclint.analysis.site import Site
from piclint.fixes.editing.base_pointer import has_base_pointer, has_variable_frame
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.functions import may_be_outside_frame, may_have_variable_type
from piclint.fixes.editing.lists import CLOBBERS, OUTPUTS
from piclint.fixes.editing.types import SCALARS, Type, may_take_pair, type_of_operand
from piclint.model.assembly import Placeholder
from piclint.model.statement import Statement
from piclint.model.traced import StandIn

X86_64_REGISTERS = 14  # without the stack and frame pointers
_BYTE_REGISTERS = frozenset({"rax", "rbx", "rcx", "rdx"})


def shortages(draft: Draft, extra: int, got_base: bool, reserved: int) -> Iterator[str]:
    """The new operands take `extra` registers, and with `got_base` the GOT's address too."""
    site, registers = draft.site, draft.registers
    changed, is_narrow = _changed(draft), registers.word == 4
    before, after = registers.operands, Operands(changed, registers.processor)
    demand = demand_of(changed, after, site.symbols, site.build)
    unseen = sum(_unseen_by_demand(site, slot) for slot in after.slots)
    needed = demand.most + unseen + extra + (is_narrow and got_base and not demand.got_base)
    limit = (WITH_FRAME_POINTER if is_narrow else X86_64_REGISTERS) - reserved
    limit -= (is_narrow and has_variable_frame(site)) or has_base_pointer(site)
    is_tighter = needed > registers.demand.most + unseen
    scratch = sum('"=&r"' in each for each in draft.additions[OUTPUTS])
    needed += bool(scratch) and _has_late_output(after)
    if is_narrow and any("," in operand.constraint.text for operand in changed.operands):
        yield "with several alternatives, it is not known how many registers the operands take"
    is_stranded = any(
        old.registers and not new.registers for old, new in zip(before.slots, after.slots, strict=True)
    )
    unshared = needed + (not scratch and _has_late_output(after))
    if is_stranded or ((is_tighter or draft.early) and _is_crowded(after, unshared)):
        yield "too few registers may be left for the operands that can take only some"
    if is_narrow and is_tighter and needed >= len(_BYTE_REGISTERS) and counts_on_low_byte(site, before.slots):
        yield "an operand is used as a byte, and may be pushed into a register that has none"
    if not (is_tighter or draft.early or draft.additions[OUTPUTS]):
        return
    optimised = needed + sum(_may_gain_index(site, slot) for slot in after.slots)
    if needed > limit:
        yield f"the statement would need {needed} registers at -O0, and {site.target.name} has {limit}"
    elif optimised > limit:
        yield 'an optimiser may give an "m" operand a base and an index, and too few registers would be left'
    elif optimised == limit and is_narrow and (got_base or demand.got_base):
        yield "with a frame pointer, gcc -O2 may find no register left for the GOT's address"


def _may_gain_index(site: Site, slot: Slot) -> bool:
    """Compilers fold the sum that made a pointer into the address, and do not take it out again."""
    home, name = site.usage.home(slot) if slot.constraint.memory else (None, None)
    if home is Home.FRAME and name:
        return may_have_variable_type(site, {name})
    if home is not Home.POINTER:
        return False
    if len(slot.names) > 1 and "[" in slot.operand.expression.text:
        # That index is counted already, unless the operand may be in a register. A global needs the GOT too.
        is_global = name is not None and name not in site.surroundings.locals
        return is_global or not (slot.in_memory or slot.output)
    return not all(map(site.surroundings.is_as_passed, slot.names))


def _changed(draft: Draft) -> Statement:
    """With the draft's `&` and clobbers."""
    statement = draft.site.statement
    early = {o: replace(o, constraint=StandIn(o.constraint.text + "&", o.constraint)) for o in draft.early}
    added = (StandIn(clobber.strip('"'), statement.keyword) for clobber in draft.additions[CLOBBERS])
    outputs = tuple(early.get(output, output) for output in statement.outputs)
    return replace(statement, outputs=outputs, clobbers=(*statement.clobbers, *added))


def _unseen_by_demand(site: Site, slot: Slot) -> int:
    """`Demand` counts what a statement must have. This is what the compilers take besides."""
    usage, constraint = site.usage, slot.constraint
    if slot.in_memory:
        is_hidden = _has_hidden_address(site, slot)
        is_twice = constraint.updated and (is_hidden or usage.home(slot)[0] is not Home.FRAME)  # by gcc
        return is_hidden + is_twice
    if not usage.operands.is_general(slot) or slot.operand.is_matching or slot.fixed or constraint.pair:
        return 0
    if constraint.memory and not slot.tied:  # clang takes the memory: an output's own, or a copy of an input
        home = usage.home(slot)[0]
        is_indexed = home is Home.POINTER and len(slot.names) > 1
        if not slot.output:
            return home in (Home.POINTER, Home.STATIC)  # which gcc may leave where it is
        is_far = home is not Home.FRAME or _has_hidden_address(site, slot)
        return (is_far or constraint.early) + is_indexed  # gcc may insist on a register for an early one
    has_choice = constraint.memory or constraint.constant
    return has_choice + may_take_pair(site, slot.operand)


def _has_hidden_address(site: Site, slot: Slot) -> bool:
    """Whether what looks like a place in the frame, or a static, takes a register of its own."""
    home, name = site.usage.home(slot)
    if name is None or home is not Home.FRAME:
        symbol = site.symbols.by_source_name(name) if name and home is Home.STATIC else None
        return bool(symbol and symbol.thread_local)
    # clang works out the address of a part beforehand, and a structure may be built where it is returned to.
    is_plain = slot.operand.bare == name and type_of_operand(site, slot.operand) in (*SCALARS, Type.ARRAY)
    return not is_plain or may_be_outside_frame(site, name)


def _has_late_output(operands: Operands) -> bool:
    """clang may give such an output the last free register, though it could have shared an input's."""
    outputs = [s for s in operands.slots if s.output and operands.is_general(s) and not s.constraint.memory]
    return any(not (each.tied or each.fixed or each.constraint.early) for each in outputs)


def _is_crowded(operands: Operands, needed: int) -> bool:
    """clang serves operands in turn, with no thought for a later one that can take only some, as "q" can."""
    general = frozenset(operands.processor.general)
    needy = [s for s in operands.slots if operands.is_general(s) and not s.constraint.memory]
    placed = general & operands.clobbers.union(*(each.cells for each in needy if each.fixed))
    classes = {each.constraint.registers for each in needy if not each.fixed}
    return any(needed - len(placed - each) > len(each) for each in classes if not each >= general)


def counts_on_low_byte(site: Site, among: Iterable[Slot]) -> bool:
    """`%b0` with "r" works only while the compiler picks one of the first four registers."""
    slots = [slot for slot in among if slot.registers - _BYTE_REGISTERS]
    slots = [slot for slot in slots if site.usage.operands.is_general(slot)]
    arguments = (each for item in site.listing.instructions for each in item.arguments)
    named = {
        each.number for each in arguments if isinstance(each, Placeholder) and each.modifier in ("b", "h")
    }
    variables = (site.statement.variables.get(slot.operand.bare) for slot in slots)
    return any(slot.number in named for slot in slots) or any(each and each.size == 1 for each in variables)
