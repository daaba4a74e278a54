from collections.abc import Iterator
from typing import NamedTuple

from piclint.analysis.registers.flow import Exit
from piclint.analysis.registers.operands import Cell, Home, Slot
from piclint.analysis.registers.paths import closure
from piclint.analysis.registers.steps import Step
from piclint.analysis.registers.usage import Usage
from piclint.analysis.registers.values import DOUBT, State, Value, entry
from piclint.analysis.site import Fault, Site
from piclint.fixes.declaring import add_clobbers, add_early_clobber
from piclint.fixes.x86.constraints import pin_output
from piclint.model.assembly import Item
from piclint.rules.base import Example, Rule
from piclint.rules.contract import contract_check


class Clash(NamedTuple):
    """An operand that is used while a register that it may share holds something else."""

    victim: Slot
    write: Item
    use: Item
    as_address: bool
    formal: bool = False  # the two share only if their values are equal, and nothing shows that they are


def find(site: Site, usage: Usage) -> Iterator[Fault]:
    operands = usage.operands
    for output in operands.slots:
        if output.output and not output.constraint.early:
            yield from _early(site, usage, output)
    for family in _borrowed(usage):
        clash = _clash(site, usage, family, None)
        yield from [_in_the_way(usage, family, clash)] if clash else _lost_output(site, usage, family)
    yield from _restored_output(site, usage)


def _early(site: Site, usage: Usage, output: Slot) -> Iterator[Fault]:
    """One that brings a value in shares its register only with an input of the same value."""
    for cell in (cell for cell in output.cells if cell in usage.written):
        bringers = [s for s in usage.operands.slots if cell in s.cells and s.brings_value]
        clash = _clash(site, usage, cell, output)
        if clash is None and bringers:
            inputs = [slot for slot in usage.operands.slots if _may_share(usage, cell, output, slot)]
            clash = _first_clash(site, usage, cell, output, inputs, [])
            equal = [s for s in inputs if clash and site.surroundings.may_be_equal(bringers[0], s)]
            clash = _first_clash(site, usage, cell, output, equal, []) or (
                clash and clash._replace(formal=True)
            )
        if clash:
            yield _written_early(output, clash)
            return


def _borrowed(usage: Usage) -> list[str]:
    """The registers that are used without the compiler's knowledge, and put back if it gets control again."""
    operands = usage.operands
    unlisted = usage.written - operands.outputs - operands.clobbers
    families = [family for family in usage.processor.general if family in unlisted]
    end = usage.trace.end if families else None
    if end is None:  # with no way back, only the compiler's first choices are a real danger
        return [family for family in families if family in usage.processor.convention.scratch]
    return [family for family in families if end.cells.get(family) in (entry(family), DOUBT)]


def _clash(site: Site, usage: Usage, cell: Cell, output: Slot | None) -> Clash | None:
    if cell not in usage.written:
        return None
    holder = output or usage.operands.holding(cell)
    others = [slot for slot in usage.operands.slots if slot.cell != cell]
    inputs = [slot for slot in others if _may_hold(usage, cell, holder, slot)]
    return _first_clash(site, usage, cell, holder, inputs, [slot for slot in others if slot.in_memory])


def _first_clash(
    site: Site, usage: Usage, cell: Cell, holder: Slot | None, inputs: list[Slot], addressed: list[Slot]
) -> Clash | None:
    in_register = {slot.cell: slot for slot in inputs}
    in_memory = {slot.number: slot for slot in addressed}
    if not (in_register or in_memory):
        return None
    for position, step, state in usage.reached():
        if cell in step.early and (victim := _read_late(step, inputs + addressed)):
            return Clash(victim, site.listing.items[position], site.listing.items[position], victim.in_memory)
        if cell not in state.cells or state[cell] in (DOUBT, entry(cell)):
            continue
        if step.condition and _only_written_otherwise(usage, cell, position):
            continue
        read = (
            s for used, s in in_register.items() if used in step.reads and _needs_own(state, s, state[cell])
        )
        victim, as_address = next(read, None), False
        if victim is None:
            named = [in_memory.pop(number) for number in set(step.in_memory) & in_memory.keys()]
            through = (slot for slot in named if _may_address(site, usage, cell, holder, slot))
            victim, as_address = next(through, None), True
        if victim is not None:
            write = _last_write(site, usage, cell, position)
            return Clash(victim, write, site.listing.items[position], as_address)
    return None


def _only_written_otherwise(usage: Usage, cell: Cell, position: int) -> bool:
    """As with `movlt %0, %1; movge %0, %2`, of which just one runs."""
    flow, opposite = usage.flow, -usage.flow.steps[position].condition
    earlier = closure(flow.predecessors.get(position, ()), lambda at: flow.predecessors.get(at, ()))
    writes = [at for at in earlier if cell in flow.steps[at].writes]
    since = (flow.steps[at] for at in earlier.intersection(flow.after(writes)))
    is_same_test = all(not step.opaque and usage.processor.flags.isdisjoint(step.writes) for step in since)
    return is_same_test and all(flow.steps[at].condition == opposite for at in writes)


def _read_late(step: Step, slots: list[Slot]) -> Slot | None:
    """An exclusive store may not have its status in the register of its value or its address."""
    return next((slot for slot in slots if slot.cell in step.reads or slot.number in step.in_memory), None)


def _needs_own(state: State, victim: Slot, overwritten_with: Value) -> bool:
    """An input takes no harm from being copied to its own register."""
    first = entry(victim.cells[0])
    return state[victim.cells[0]] == first and not first.equals(overwritten_with)


def _may_hold(usage: Usage, cell: Cell, holder: Slot | None, victim: Slot) -> bool:
    """Whether the compiler may put an input in a cell that is also that of `holder`."""
    if not _may_share(usage, cell, holder, victim):
        return False
    if cell not in usage.operands.inputs:
        return True
    # The register brings a value in already, so it can serve only for that same value.
    return victim.source in _brought_in(usage, cell)


def _may_share(usage: Usage, cell: Cell, holder: Slot | None, victim: Slot) -> bool:
    if victim.output or victim.tied or victim.cell in (None, cell):
        return False
    return not victim.registers.isdisjoint(_choices(usage, cell, holder))


def _choices(usage: Usage, cell: Cell, holder: Slot | None) -> frozenset[Cell]:
    if isinstance(cell, str) or holder is None:
        return frozenset({cell})
    # An output that the compiler places cannot have the register that another one asks for.
    return holder.registers - usage.operands.outputs


def _brought_in(usage: Usage, cell: Cell) -> set[str]:
    """The expressions that are in a register at the start."""
    slots = usage.operands.slots
    return {s.source for s in slots if cell in s.cells and s.brings_value}


def _may_address(site: Site, usage: Usage, cell: Cell, holder: Slot | None, victim: Slot) -> bool:
    if holder is not None and not usage.operands.is_general(holder):
        return False
    home, name = usage.home(victim)
    if cell in usage.operands.inputs:
        same = f"({name})" in _brought_in(usage, cell)
        return home is Home.POINTER and same
    if home is Home.STATIC and name is not None:
        return usage.processor.takes_register_for(usage.is_near(name), site.build)
    if home is Home.FRAME:
        return (
            cell in usage.processor.frame_pointers
            and holder is None
            and site.build.frame_pointer is not False
        )
    return home is Home.POINTER


def _last_write(site: Site, usage: Usage, cell: Cell, position: int) -> Item:
    """The write that took the register's value away, before a position or else round a loop."""
    writes = [(at, state) for at, step, state in usage.reached() if cell in step.writes]
    earlier = [at for at, state in writes if at < position and state[cell] == entry(cell)]
    return site.listing.items[
        earlier[-1] if earlier else next((at for at, _ in writes if at < position), writes[0][0])
    ]


def _sharing(clash: Clash, place: str) -> str:
    verb = "addresses `{}` through {}" if clash.as_address else "puts `{}` in {}"
    return "the compiler " + verb.format(clash.victim.spelling, place)


def _written_early(output: Slot, clash: Clash) -> Fault:
    constraint = output.operand.constraint.text
    return Fault(
        clash.write,
        f"the output `{output.spelling}` is written before `{clash.victim.spelling}` is used, "
        "but without `&` the two may share a register",
        f'write "{constraint[:1]}&{constraint[1:]}"',
        (_sharing(clash, "that register") + ", as it may if the two are equal" * output.tied,),
        related=((clash.use.text, f"`{clash.victim.spelling}` is used here"),),
        operand=output.operand,
        formal=clash.formal,
    )


def _in_the_way(usage: Usage, family: str, clash: Clash) -> Fault:
    name, victim = usage.name(family), clash.victim.spelling
    return Fault(
        clash.write,
        f"this changes `{name}` before `{victim}` is used, which may "
        + ("be addressed through it" if clash.as_address else "be in it"),
        _advice(usage, family),
        (_sharing(clash, f"`{name}`"),),
        related=((clash.use.text, f"`{victim}` is used here"),),
        register=family,
    )


def _advice(usage: Usage, family: str) -> str:
    name = usage.processor.clobbers([family])[0]
    return f'let the compiler choose a scratch register with "=&r", or add "{name}" to the clobbers'


def _lost_output(site: Site, usage: Usage, family: str) -> Iterator[Fault]:
    """Try each output in the borrowed register, and see whether it still comes out the same."""
    if usage.trace.end is None:
        return
    for slot in usage.operands.slots:
        taken = family in usage.operands.inputs and (slot.tied or slot.constraint.early)
        if not slot.output or slot.fixed or family not in slot.registers or taken:
            continue
        shared = usage.trace_sharing(slot, family)
        uses = [at for at, step, _ in usage.reached() if slot.number in step.reads]
        for position in [Exit.END, *uses]:
            wanted, got = usage.trace.before[position][slot.number], shared.before[position][family]
            unset = (DOUBT, entry(family)) if slot.tied else (DOUBT, entry(family), entry(slot.number))
            if wanted in unset or got is DOUBT or _same(wanted, got):
                continue
            writes = [at for at, step, _ in usage.reached() if family in step.writes]
            item = site.listing.items[max([at for at in writes if at < position] or writes)]
            name = usage.name(family)
            yield Fault(
                item,
                f"this overwrites `{name}`, which may be the very register of the output `{slot.spelling}`",
                f"give the output a register that cannot be `{name}`; or {_advice(usage, family)}",
                (f"the compiler picks `{name}` for `{slot.spelling}`",),
                related=((slot.operand.constraint, f"this allows `{name}`"),),
                operand=slot.operand,
                register=family,
            )
            return


def _same(wanted: Value, got: Value) -> bool:
    return wanted == got or (isinstance(wanted, tuple) and isinstance(got, tuple) and wanted[:2] == got[:2])


def _restored_output(site: Site, usage: Usage) -> Iterator[Fault]:
    """`push %ebx; cpuid; pop %ebx` with "=b"."""
    for slot in usage.operands.slots:
        cell = slot.cell
        if not (slot.output and isinstance(cell, str) and cell in usage.written) or slot.tied:
            continue
        end = usage.trace.end
        writes = [(at, state) for at, step, state in usage.reached() if cell in step.writes]
        if end and not end.blind and writes and end[cell] == entry(cell) != writes[-1][1][cell]:
            item, name = site.listing.items[writes[-1][0]], usage.name(cell)
            yield Fault(
                item,
                f"this puts back what `{name}` held at first, and so destroys the output `{slot.spelling}`",
                f"do not save and restore `{name}`: the compiler does that for an output",
                ("the output is used",),
                operand=slot.operand,
                register=cell,
            )


RULE = Rule(
    name="operand-overwritten",
    summary="A register that is changed while an operand may live in it or be addressed through it",
    explanation="""
        Saving and restoring a register hides its use from the compiler, which may therefore choose it for an
        operand, or address an "m" operand through it. Since GCC 5 that includes %ebx in i386 PIC, so the old
        `push %ebx; cpuid; mov %ebx, %1; pop %ebx` loses its result whenever `%1` lands there.

        The compiler also assumes that all inputs are read before any output is written, and may give both one
        register. An output that is written earlier needs `&`, as in "=&r". So does the status of an exclusive
        store, and a "+r" operand, whose register an input of equal value may share. That last fault is only
        formal unless the function, or a call to it, shows the two to be equal.
    """,
    example=Example(
        target="i386",
        faulty="""
            unsigned vendor(void) {
                unsigned a = 0, b;
                __asm__("pushl %%ebx; cpuid; movl %%ebx, %1; popl %%ebx" : "+a"(a), "=r"(b) : : "ecx", "edx");
                return b;
            }
        """,
        correct="""
            unsigned vendor(void) {
                unsigned a = 0, b;
                __asm__("pushl %%ebx; cpuid; movl %%ebx, %1; popl %%ebx" : "+a"(a), "=S"(b) : : "ecx", "edx");
                return b;
            }
        """,
    ),
    check=contract_check(find),
    rewrites=(add_early_clobber, pin_output, add_clobbers),
    once=True,
    pic_only=False,
)
