"""Finds a register for inserted code to work in. Nothing is ever pushed to make one."""

from itertools import pairwise, takewhile

from piclint.analysis.registers.flow import LOCAL_CALL, PUSH_PC
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.steps import Step
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.variables import has_compound_literals
from piclint.fixes.x86 import addressing, shapes
from piclint.fixes.x86.room import undeclared
from piclint.model.assembly import Data, Item, Label, Register, names_in
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.x86.registers import CONVENTIONS, GENERAL, family_of, sized_name

_PREFERRED = ("r11", "r10", "r9", "r8", "rcx", "rdx", "rax", "rsi", "rdi")


class Scratch:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._registers = draft.registers
        self._mentioned = _mentioned(draft.site)

    @property
    def operands_added(self) -> int:
        return len(self._draft.additions[0])

    def at(self, reference: Reference) -> str:
        """One that the code just in front of an instruction may overwrite."""
        if _first_faults(self._draft.site).get(reference.item, reference) is not reference:
            raise CannotEdit("the instruction's other symbol has to be repaired first")
        shapes.check_high_byte(self._draft, reference)
        family = self._destination(reference)
        if family is None and self._draft.site.takes_operands:
            return self.reserved(reference)
        return addressing.register_text(reference, family or self._free(reference), self._registers.word)

    def reserved(self, reference: Reference) -> str:
        """One that is ours for the whole statement. The compiler chooses it, where C lets it."""
        draft, registers = self._draft, self._registers
        spare = undeclared(registers)
        is_reached = registers.state_before(reference.item) is not None
        is_easy = is_reached and has_compound_literals(draft.site) and draft.can_add_output
        if is_easy and self._mentioned.isdisjoint(spare) and not shapes.is_intel(reference):
            return f"%[{draft.add_output('scratch', '=&r', '(void *){0}')}]"
        family = next((f for f in _PREFERRED if f in spare and f not in self._mentioned), None)
        if family is None:
            raise CannotEdit("the statement leaves no register to work in")
        draft.add_clobber(sized_name(family, registers.word))
        return addressing.register_text(reference, family, registers.word)

    def _destination(self, reference: Reference) -> str | None:
        """The register that the instruction itself is about to fill."""
        instruction = shapes.instruction_of(reference)
        step = self._registers.step_of(instruction)
        last = instruction.arguments[-1]
        if not isinstance(last, Register) or last.name not in GENERAL or last.name in ("esp", "rsp"):
            return None
        # The compiler may have put an operand there.
        if any(isinstance(cell, int) for cell in step.reads) or step.in_memory:
            return None
        family = family_of(last.name)
        return family if family in step.kills and family not in step.reads else None

    def _free(self, reference: Reference) -> str:
        registers = self._registers
        free = registers.free_before(reference.item)
        convention = CONVENTIONS[registers.word]
        # Wherever control goes, it finds no value in a register that the code never names.
        if not free and _is_all_known(self._draft.site):
            free = sorted(convention.scratch - convention.arguments - self._mentioned)
        if reference.field.use is Use.CALL:  # it may take further arguments in registers
            free = [family for family in free if family not in self._prepared_for(reference)]
        ranked = sorted(
            free, key=lambda f: (f in self._mentioned, _PREFERRED.index(f) if f in _PREFERRED else 99)
        )
        if not ranked:
            raise CannotEdit("no register is known to be free there")
        if reference.field.use is not Use.CALL and _has_own_convention(self._draft.site):
            self._draft.doubt(f"its callers may count on `{registers.name(ranked[0])}` being kept")
        return ranked[0]

    def _prepared_for(self, reference: Reference) -> set[Cell]:
        """What is written between a call and the one before."""
        position = self._draft.site.listing.positions[reference.item]
        earlier = map(self._registers.flow.steps.__getitem__, reversed(range(position)))
        run = takewhile(lambda step: step.stem not in ("call", "ret"), earlier)
        return {cell for step in run for cell in step.writes}


def _steps(site: Site) -> list[Step]:
    return site.registers.flow.steps if site.registers else []


@once_per_site
def _first_faults(site: Site) -> dict[Item, Reference]:
    return {reference.item: reference for reference, _ in reversed(site.verdicts)}


@once_per_site
def _mentioned(site: Site) -> frozenset[Cell]:
    return frozenset().union(*(step.reads | step.writes for step in set(_steps(site))))


@once_per_site
def _is_all_known(site: Site) -> bool:
    """Whether `_mentioned` is complete. Data that follows a label is taken for a table, and not for code."""
    items, is_table = site.listing.items, False
    for item, step in zip(items, _steps(site), strict=True):
        is_table = isinstance(item, Label) or (is_table and isinstance(item, Data))
        if step.opaque and not is_table and item.section.name.startswith(".text"):
            return False
    return True


@once_per_site
def _has_own_convention(site: Site) -> bool:
    """Code that restores what any function may destroy, or that calls routines of its own, follows none."""
    scratch = CONVENTIONS[site.target.pointer_size].scratch
    steps = [step for step in _steps(site) if step.stem]
    restores = (step for before, step in pairwise(steps) if step.stem == "pop" and before.stem != PUSH_PC)
    restores_all = any(step.stem.startswith(("popa", "iret")) for step in steps)
    if restores_all or any(step.writes & scratch for step in restores):
        return True
    listing = site.listing
    calls = {item for item, step in zip(listing.items, _steps(site), strict=True) if step.stem == LOCAL_CALL}
    callees = (name for call in listing.instructions if call in calls for name in names_in(call))
    return any("global" not in listing.attributes.get(name, ()) for name in callees)
