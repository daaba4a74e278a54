"""Finds a register for inserted code to work in."""

import re

from piclint.analysis.registers.operands import Cell
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.functions import has_compound_literals
from piclint.fixes.editing.macros import varying, varying_in
from piclint.fixes.editing.neighbours import hands_over_flags, neighbour_doubts
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.x86 import addressing, shapes
from piclint.fixes.x86.dead import PREFERRED, Dead, dead_registers
from piclint.fixes.x86.room import check_base_pointer, declare, reserved
from piclint.fixes.x86.stack import RED_ZONE, check_stack
from piclint.model.assembly import Item, Register
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.x86.registers import GENERAL, family_of


class Scratch:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._registers = draft.registers
        self._mentioned = _mentioned(draft.site)
        self.taken: set[str] = set()  # registers that hold something for other inserted code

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

    def give_back(self, reference: Reference) -> None:
        """Once its instruction has been edited."""

    def reserved(self, reference: Reference) -> str:
        """One that is ours for the whole statement. The compiler chooses it, where C lets it."""
        draft, registers = self._draft, self._registers
        spare = [family for family in registers.undeclared if family not in reserved(draft.site)]
        draft.doubts += neighbour_doubts(draft.site)
        is_reached = registers.state_before(reference.item) is not None
        is_easy = is_reached and has_compound_literals(draft.site) and draft.can_add_output
        if (
            is_easy
            and not hands_over_flags(draft.site)
            and self._mentioned.isdisjoint(spare)
            and shapes.takes_att_operands(draft, reference)
        ):
            return f"%[{draft.add_output('scratch', '=&r', draft.compound_literal('void *', '0'))}]"
        family = next((f for f in PREFERRED if f in spare and f not in self._mentioned), None)
        if family is None:
            raise CannotEdit("the statement leaves no register to work in")
        check_base_pointer(draft, family)
        declare(draft, [family])
        return addressing.register_text(reference, family, registers.word)

    def _destination(self, reference: Reference) -> str | None:
        """The register that the instruction itself is about to fill."""
        instruction = shapes.instruction_of(reference)
        step = self._registers.step_of(instruction)
        last = instruction.arguments[-1]
        if not isinstance(last, Register) or last.name not in GENERAL or last.name in ("esp", "rsp"):
            return None
        if varying_in(self._draft.site, instruction.argument_text(len(instruction.arguments) - 1)):
            return None
        # The compiler may have put an operand there.
        family = family_of(last.name)
        names_operands = any(isinstance(cell, int) for cell in step.reads) or step.in_memory
        if names_operands and family not in self._registers.operands.clobbers:
            return None
        return family if family in step.kills - step.reads - self.taken else None

    def _free(self, reference: Reference) -> str:
        if (found := self._dead(reference)) is None:
            raise CannotEdit("no register is known to be free there")
        family, premises, doubt = found
        self._draft.premises += premises
        self._draft.doubts += [doubt] if doubt else []
        return family

    def _dead(self, reference: Reference) -> Dead | None:
        site, call = self._draft.site, reference if reference.field.use is Use.CALL else None
        found = dead_registers(site, site.listing.positions[reference.item], call)
        usable = (each for each in found if each.family not in self.taken | reserved(site))
        return min(usable, key=lambda each: each.doubt is not None, default=None)


class Borrowed(Scratch):
    """Saves a register on the stack for the one instruction. That changes no flag."""

    _restoring: tuple[str, ...] = ()

    @property
    def pushed(self) -> int:
        """The bytes that are on the stack for it, on i386."""
        return 4 * len(self._restoring)

    def give_back(self, reference: Reference) -> None:
        restoring, self._restoring = self._restoring, ()
        if restoring:
            self._draft.insert_after(reference.item, *restoring)

    def reserved(self, reference: Reference) -> str:
        return addressing.register_text(reference, self._free(reference), self._registers.word)

    def _free(self, reference: Reference) -> str:
        draft, word = self._draft, self._registers.word
        self._restoring = ()
        family = self._spare(reference)
        check_stack(draft, reference.item)
        register, stack = (addressing.register_text(reference, each, word) for each in (family, "rsp"))
        suffix = "" if shapes.is_intel(reference) else "lq"[word // 8]
        down, up = (
            [addressing.line(reference, "leaq", addressing.memory_text(reference, str(step), stack), stack)]
            for step in (-RED_ZONE, RED_ZONE)
        )
        draft.insert_before(reference.item, *down * (word == 8), f"push{suffix} {register}")
        self._restoring = (f"pop{suffix} {register}", *up * (word == 8))
        return family

    def _spare(self, reference: Reference) -> str:
        """One that the instruction has no use for, in any build."""
        site, step = self._draft.site, self._registers.step_of(reference.item)
        if step.opaque or step.branch or step.in_memory or "rsp" in step.reads | step.writes:
            raise CannotEdit("no register is known to be free there, and none can be saved around it")
        text = reference.item.text
        origins = map(text.origin_at, range(len(text.text)))
        macros = {each.macro for origin in origins for each in origin.expansions}
        own = macros - {each.macro for each in text.origin_at(0).expansions}
        bodies = " ".join(each.body for _, each in varying(site, sorted(own)))
        taken = (
            step.reads | step.writes | self.taken | set(map(family_of, re.findall(r"\w+", bodies.lower())))
        )
        choices: tuple[str, ...] = (
            ("rcx", "rdx", "rsi", "rdi", "rax", "rbx") if self._registers.word == 4 else PREFERRED
        )
        if any(isinstance(cell, int) for cell in taken):  # the compiler may pick any other for the operand
            choices = tuple(each for each in choices if each in self._registers.operands.clobbers)
        family = next((each for each in choices if each not in taken), None)
        if family is None:
            raise CannotEdit("the instruction leaves no register to work in")
        return family


class FreeOrBorrowed(Borrowed):
    def _free(self, reference: Reference) -> str:
        found = self._dead(reference)
        return (
            Borrowed._free(self, reference)
            if found is None or found.doubt
            else Scratch._free(self, reference)
        )


@once_per_site
def _first_faults(site: Site) -> dict[Item, Reference]:
    return {reference.item: reference for reference, _ in reversed(site.verdicts)}


@once_per_site
def _mentioned(site: Site) -> frozenset[Cell]:
    steps = set(site.registers.flow.steps) if site.registers else ()
    return frozenset().union(*(step.reads | step.writes for step in steps))
