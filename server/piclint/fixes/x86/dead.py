"""Finds a register that holds nothing, in code that no compiler allocates registers for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from piclint.analysis.registers import Registers
from piclint.analysis.registers.flow import LOCAL_CALL, PUSH_PC
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.routines import routines_of
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.macros import may_hold_code
from piclint.fixes.editing.source import conditionals_in
from piclint.model.assembly import Direct, Instruction, Item, Label, names_in
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.statement import Form
from piclint.model.symbols import Use
from piclint.targets.x86.registers import CONVENTIONS, family_of, general_families

PREFERRED = ("r11", "r10", "r9", "r8", "rcx", "rdx", "rax", "rsi", "rdi")

# One that tests a macro's parameter comes out the same in every build.
_ASSEMBLER_IF = re.compile(r"\.(else)?if\w*\b(?![^\n]*\\)", re.IGNORECASE)


class Dead(NamedTuple):
    family: str
    premises: frozenset[Premise] = frozenset()
    doubt: str | None = None


@dataclass(eq=False)
class Routine:
    site: Site
    registers: Registers
    items: tuple[Item, ...] = field(repr=False)

    @cached_property
    def mentioned(self) -> frozenset[Cell]:
        """By its own instructions, and not by the convention."""
        steps = {self.registers.step_of(item) for item in self.items}
        named = {
            family_of(word) for item in self.items for word in re.findall(r"\w+", item.text.text.lower())
        }
        return frozenset(named).union(*(step.reads | step.writes for step in steps if step.stem != "call"))

    @cached_property
    def varies(self) -> bool:
        """Whether another build may have other instructions in it."""
        first, last = (item.text.origin_at(0) for item in (self.items[0], self.items[-1]))
        file, start, _ = first.outermost
        end = file.text.find("\n", last.outermost.end)
        span = Span(file, start, len(file.text) if end < 0 else end)
        if last.outermost.file is not file or conditionals_in(span) or may_hold_code(self.site, span):
            return True
        template = self.site.statement.template.text
        return _ASSEMBLER_IF.search(template if ".macro" in template else span.text) is not None

    @cached_property
    def callers(self) -> frozenset[Premise] | None:
        """What it takes for it to follow the calling convention. None if it plainly need not."""
        site, flow, listing = self.site, self.registers.flow, self.site.listing
        labels = [item for item in self.items if isinstance(item, Label)]
        if not _known_to_assembly(site).isdisjoint(labels) or self._restores_scratch():
            return None
        names = {label.name for label in labels if _is_entry(site, label)}
        for item in (item for item in self.items if listing.positions[item] not in flow.predecessors):
            run = list(takewhile(lambda each: isinstance(each, Label), self.items[self.items.index(item) :]))
            if site.statement.function and item is listing.items[0]:
                names.add(site.statement.function.name)
            elif not any(isinstance(each, Label) and each.name in names for each in run):
                return None
        return frozenset(Premise(Fact.CALLED_FROM_C, name) for name in names) or None

    @cached_property
    def callees(self) -> frozenset[Premise] | None:
        """The same for what it calls and jumps to. None if some are not known."""
        names: set[str] = set()
        for item in self.items:
            if isinstance(item, Instruction) and self.registers.step_of(item).branch:
                if not isinstance(item.arguments[0], Direct) and "@GOT" not in item.text.text.upper():
                    return None
                names.update(name for name in names_in(item) if not self.site.listing.label(name, item))
        return frozenset(Premise(Fact.WRITTEN_IN_C, name) for name in names)

    def _restores_scratch(self) -> bool:
        """Whether it goes to the trouble of keeping what any function may destroy."""
        scratch = CONVENTIONS[self.registers.word].scratch - {"rax"}
        steps = [step for step in map(self.registers.step_of, self.items) if step.stem]
        pops = (
            step
            for before, step in pairwise(steps)
            if step.stem == "pop" and before.stem not in (PUSH_PC, "call")
        )
        return any(step.stem.startswith(("popa", "iret")) for step in steps) or any(
            s.writes & scratch for s in pops
        )


def routine_of(site: Site, item: Item) -> Routine:
    return _routines(site)[item]


@once_per_site
def _routines(site: Site) -> dict[Item, Routine]:
    assert site.registers is not None
    found: dict[Item, Routine] = {}
    for item, items in routines_of(site.listing, site.registers.flow).items():
        found[item] = found.get(items[0]) or Routine(site, site.registers, items)
        found.setdefault(items[0], found[item])
    return found


def _is_entry(site: Site, label: Label) -> bool:
    """C can name any label of an asm statement."""
    is_named = site.statement.form is not Form.FILE and not re.match(r"\d|\.L", label.name)
    return is_named or "global" in site.listing.attributes.get(label.name, ())


@once_per_site
def _known_to_assembly(site: Site) -> set[Label | None]:
    """The labels that the code itself calls, or takes the address of."""
    assert site.registers is not None
    listing, registers = site.listing, site.registers
    calls = (each for each in listing.instructions if registers.step_of(each).stem == LOCAL_CALL)
    taken = (each for each in site.references if each.field.use is not Use.CALL)
    called = {listing.label(name, call) for call in calls for name in names_in(call)}
    return called | {listing.label(each.symbol.name, each.item) for each in taken}


def dead_registers(site: Site, reference: Reference) -> Iterator[Dead]:
    """In front of its instruction. The surest come first."""
    routine, item = routine_of(site, reference.item), reference.item
    registers, convention = routine.registers, CONVENTIONS[routine.registers.word]
    families = [f for f in general_families(registers.word) if f not in _prepared_for(routine, reference)]
    families.sort(key=lambda f: (f in routine.mentioned, PREFERRED.index(f) if f in PREFERRED else 99))
    varies = "another build may keep a value in `{}`" if routine.varies else None
    unknown = "the code around it may keep a value in `{}`"
    callers = (
        None if any(flag.startswith("-mregparm") for flag in site.build.machine_flags) else routine.callers
    )

    def dead(family: str, premises: frozenset[Premise] | None) -> Dead:
        doubt = varies or (unknown if premises is None else None)
        return Dead(family, premises or frozenset(), doubt and doubt.format(registers.name(family)))

    yield from (dead(family, frozenset()) for family in families if registers.is_overwritten(family, item))
    # What a caller in C left there is of no use to anyone.
    is_known = not any(registers.step_of(each).opaque for each in routine.items)
    unused = convention.scratch - convention.arguments - routine.mentioned
    free = [family for family in families if family not in registers.live_before(item)]
    if is_known and routine.callees is not None:
        yield from (dead(family, callers) for family in free if family in unused)
    # What a call destroys is dead before it, whoever our own callers are.
    if reference.field.use is Use.CALL and registers.step_of(item).stem == "call":
        callee = frozenset([Premise(Fact.WRITTEN_IN_C, reference.symbol.name)])
        yield from (dead(family, callee) for family in free if family in convention.scratch)
    by_convention = None if callers is None or routine.callees is None else callers | routine.callees
    yield from (dead(family, by_convention) for family in free if by_convention)
    if is_known and routine.callees is None:
        yield from (
            dead(family, _all_entries(site)) for family in families if family in unused - _words(site)
        )
    yield from (dead(family, None) for family in (*free, *(f for f in families if is_known and f in unused)))


def _prepared_for(routine: Routine, reference: Reference) -> set[Cell]:
    """What is written between a call and the one before may be a further argument."""
    position = routine.site.listing.positions[reference.item] if reference.field.use is Use.CALL else 0
    earlier = map(routine.registers.flow.steps.__getitem__, reversed(range(position)))
    run = takewhile(lambda step: step.stem not in ("call", "ret"), earlier)
    return {cell for step in run for cell in step.writes}


@once_per_site
def _all_entries(site: Site) -> frozenset[Premise] | None:
    """A computed jump may lead anywhere in the code, and anything in it may have led to the jump."""
    labels = [item for item in site.listing.items if isinstance(item, Label) and _is_entry(site, item)]
    names = {label.name for label in labels if label.section.name.startswith(".text")}
    names.update([site.statement.function.name] if site.statement.function else [])
    return frozenset(Premise(Fact.CALLED_FROM_C, name) for name in names) or None


@once_per_site
def _words(site: Site) -> frozenset[Cell]:
    """Every register that the code uses, or that its file names in any branch."""
    assert site.registers is not None
    steps = (step for step in set(site.registers.flow.steps) if step.stem != "call")
    text = site.statement.origin.outermost.file.text.lower()
    return frozenset(map(family_of, re.findall(r"\w+", text))).union(
        *(step.reads | step.writes for step in steps)
    )
