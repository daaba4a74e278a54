"""The PLT overwrites registers in which assembly may hand a value to its callee, or keep one."""

from piclint.analysis.registers.operands import Cell
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.holding import needed_at, paths_in
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.x86.effects import FLAGS

# By the PLT itself, or by the loader when it binds the symbol at the first call.
OVERWRITTEN = {
    "x86-64": ("r10", "r11"),
    "aarch64": tuple(f"x{number}" for number in range(9, 18)),
    "arm": ("r12",),
    "riscv64": tuple(f"t{number}" for number in range(7)),
}


@once_per_site
def plt_doubt(site: Site) -> str | None:
    """Repairs would let such code link as a library, and then go wrong at its first call."""
    for call, register in _losses(site):
        if call.symbol.defined:
            name = call.symbol.name
            return (
                f"a call of `{name}` through the PLT overwrites `{register}`, in which the code has a value"
            )
    return None


@once_per_site
def plt_premises(site: Site) -> set[Premise]:
    """A callee elsewhere keeps such a register only if it is assembly."""
    return {Premise(Fact.WRITTEN_IN_C, call.symbol.name) for call, _ in _losses(site)}


@once_per_site
def _losses(site: Site) -> list[tuple[Reference, str]]:
    """The calls that may go through the PLT, each with a register that holds a value there."""
    calls = [r for r in site.references if r.field.use is Use.CALL and not site.binds_locally(r.symbol)]
    flags = sorted(FLAGS) if site.registers else []
    found = []
    for register in (*OVERWRITTEN.get(site.target.name, ()), *flags) if calls else ():
        cell = register if register in flags else next(iter(site.target.processor.families(register)))
        needed, prepared = needed_at(site, cell), set() if register in flags else _prepared_at(site, cell)
        for call in calls:
            position = site.listing.positions[call.item]
            is_argument = position in prepared and not call.symbol.defined
            if is_argument or needed.intersection(paths_in(site).successors[position]):
                found.append((call, register))
    return found


def _prepared_at(site: Site, cell: Cell) -> set[int]:
    """Where a register has been set and not yet read, so that it may be meant for a callee."""
    paths = paths_in(site)
    writers = (
        at
        for at, step in enumerate(paths.steps)
        if cell in step.writes and step.stem not in ("call", "pop", "ldp")
    )
    starts = (each for at in writers for each in paths.successors[at] if each >= 0)
    return paths.after(starts, lambda at: cell not in paths.steps[at].reads | paths.steps[at].writes)
