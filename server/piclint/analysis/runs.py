"""Statements in a row, of which one pushes a register and a later one pops it."""

from collections.abc import Iterator, Sequence

from piclint.analysis.registers.values import entry, stack_distance
from piclint.analysis.site import Site


def saved_across(run: Sequence[Site]) -> Iterator[tuple[str, slice]]:
    """Each such register, and the stack pointer, with a stretch in which no operand can rest on it.

    Where one can rest on the stack pointer, the first push stands for the fault of the whole stretch. A pop
    is never the one at fault.
    """
    for family, stretch in _stretches(run):
        is_stack = family == run[0].target.processor.stack_pointer
        if not any(_may_use_stack(site) if is_stack else _may_use(site, family) for site in run[stretch]):
            yield family, stretch
        else:
            yield family, slice(stretch.start + 1 if is_stack else stretch.stop - 1, stretch.stop)


def _stretches(run: Sequence[Site]) -> Iterator[tuple[str, slice]]:
    pushed: dict[str, int] = {}
    height = start = 0
    for at, site in enumerate(run):
        usage, stack = site.usage, site.target.processor.stack_pointer
        end = usage.trace.end if stack in usage.written else None
        moved = stack_distance(end[stack], stack) if end else None
        if end is None or not moved:
            continue
        start, height = start if height else at, height + moved
        for family in usage.processor.general:
            if moved < 0 and any(map(entry(family).equals, end.memory.values())):
                pushed.setdefault(family, at)
            elif moved > 0 and family in pushed and family in usage.written:
                yield family, slice(pushed.pop(family), at + 1)
        if not height:
            yield stack, slice(start, at + 1)


def _may_use(site: Site, family: str) -> bool:
    return any(slot.constraint.memory or family in slot.registers for slot in site.usage.operands.slots)


def _may_use_stack(site: Site) -> bool:
    """The compiler may fetch an input from there. A local that an output goes to stays in a register."""
    for slot in site.usage.operands.slots:
        is_to_local = slot.output and slot.operand.bare in site.surroundings.locals
        if slot.constraint.memory or (slot.names and not is_to_local):
            return True
    return False
