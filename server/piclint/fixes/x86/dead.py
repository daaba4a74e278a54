"""Finds a register that holds nothing, in code that no compiler allocates registers for."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from piclint.analysis.registers import Registers
from piclint.analysis.registers.flow import LOCAL_CALL
from piclint.analysis.registers.operands import Cell
from piclint.analysis.site import Site
from piclint.fixes.x86.routines import code_in
from piclint.model.findings import Premise
from piclint.model.references import Reference
from piclint.targets.x86.registers import general_families

PREFERRED = ("r11", "r10", "r9", "r8", "rcx", "rdx", "rax", "rsi", "rdi")


class Dead(NamedTuple):
    family: str
    premises: frozenset[Premise] = frozenset()
    doubt: str | None = None


def dead_registers(site: Site, position: int, call: Reference | None = None) -> Iterator[Dead]:
    """In front of an item, which may be a `call` to repair. The surest come first."""
    code = code_in(site)
    routine, registers, convention = (
        code.routine_at(position),
        code.registers,
        code.registers.processor.convention,
    )
    prepared = _prepared_for(registers, position) if call else ()
    forwarded = (family for family, positions in code.forwarded.items() if position in positions)
    busy = {*prepared, *forwarded, *routine.frame_registers}
    families = [family for family in general_families(registers.word) if family not in busy]
    families.sort(key=lambda f: (f in routine.mentioned, PREFERRED.index(f) if f in PREFERRED else 99))

    def dead(found: Iterable[str], premises: frozenset[Premise] | None) -> Iterator[Dead]:
        who = "another build" if routine.varies else "the code around it" if premises is None else None
        for family in found:
            doubt = who and f"{who} may keep a value in `{registers.name(family)}`"
            yield Dead(family, premises or frozenset(), doubt)

    yield from dead((family for family in families if family not in code.maybe_live[position]), frozenset())
    free = [f for f in families if f not in code.live[position] and position not in code.kept.get(f, ())]
    # What a caller in C left there is of no use to anyone.
    unused = [f for f in families if f in convention.scratch - convention.arguments - routine.mentioned]
    if routine.calls_unknown or routine.goals:  # one callee may leave a value for the next
        unused = [family for family in unused if family not in code.named_by_taken]
    if routine.is_self_contained and routine.callers and not routine.jumps_anywhere:
        yield from dead(unused, routine.callers)
    yield from dead(free, routine.premises)
    if routine.is_self_contained:
        yield from dead((family for family in unused if family not in code.named), code.all_entries)
        yield from dead(unused, None)


def _prepared_for(registers: Registers, position: int) -> set[Cell]:
    """What is written and not used before a call to elsewhere may be a further argument."""
    steps, prepared, used = registers.flow.steps, set[Cell](), set[Cell]()
    earlier = (steps[each] for each in reversed(range(position)) if steps[position].stem != LOCAL_CALL)
    for step in takewhile(lambda step: step.stem not in ("call", "ret"), earlier):
        prepared |= step.writes - used
        used |= step.reads | step.writes
    return prepared
