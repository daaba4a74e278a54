"""The PLT overwrites registers in which assembly may hand a value to its callee, or keep one."""

import re

from piclint.analysis.registers.paths import closure
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.holding import Held, paths_in, reader
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.symbols import Use

# By the PLT itself, or by the loader when it binds the symbol at the first call.
OVERWRITTEN = {
    "x86-64": ("r10", "r11"),
    "aarch64": tuple(f"x{number}" for number in range(9, 18)),
    "arm": ("r12",),
    "riscv64": tuple(f"t{number}" for number in range(7)),
}
_ONLY_SAVES = re.compile(r"push|stm|stp")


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
    """The calls that may go through the PLT, each with a register that is read before it is set again."""
    calls = [r for r in site.references if r.field.use is Use.CALL and not site.binds_locally(r.symbol)]
    found = []
    for register in OVERWRITTEN.get(site.target.name, ()) if calls else ():
        needed, successors = _needed_at(site, register), paths_in(site).successors
        found += [
            (r, register) for r in calls if needed.intersection(successors[site.listing.positions[r.item]])
        ]
    return found


def _needed_at(site: Site, register: str) -> set[int]:
    paths, (cell, *_) = paths_in(site), site.target.processor.families(register)

    def reads(position: int) -> bool:
        step = paths.steps[position]
        if step.opaque:
            return reader(site, Held(position, cell)) is not None
        return cell in step.needs and not _ONLY_SAVES.match(step.stem)

    def sources(position: int) -> list[int]:
        steps = ((each, paths.steps[each]) for each in paths.predecessors.get(position, ()))
        return [each for each, step in steps if cell not in step.kills or step.stem == "call"]

    return closure(filter(reads, range(len(paths.steps))), sources)
