"""The way through the PLT overwrites registers in which assembly may hand a value to its callee."""

import re

from piclint.analysis.site import Site, once_per_site
from piclint.model.assembly import Label
from piclint.model.symbols import Use

OVERWRITTEN = {
    "x86-64": ("r10", "r11"),
    "aarch64": ("x16", "x17"),
    "arm": ("r12",),
    "riscv64": ("t0", "t1", "t2", "t3"),
}
_ONLY_SAVES = re.compile(r"push|stm|stp")


@once_per_site
def plt_doubt(site: Site) -> str | None:
    """Repairs would let such code link as a library, and then go wrong at its first call."""
    names = OVERWRITTEN.get(site.target.name, ())
    calls = (each for each in site.references if each.field.use is Use.CALL and names)
    callees = {site.listing.label(r.symbol.name, r.item) for r in calls if not site.binds_locally(r.symbol)}
    for label in sorted(filter(None, callees), key=lambda each: each.name):
        for name in (name for name in names if _takes(site, label, name)):
            return f"`{label.name}` takes a value in `{name}`, which a call through the PLT overwrites"
    return None


def _takes(site: Site, label: Label, register: str) -> bool:
    flow, cells = site.usage.flow, site.target.processor.families(register)

    def keeps(position: int) -> bool:
        return not flow.steps[position].opaque and flow.steps[position].writes.isdisjoint(cells)

    steps = (flow.steps[each] for each in flow.after([site.listing.positions[label]], keeps))
    return any(not step.needs.isdisjoint(cells) and not _ONLY_SAVES.match(step.stem) for step in steps)
