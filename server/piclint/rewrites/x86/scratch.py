"""Finds a register for inserted code to work in. Nothing is ever pushed to make one."""

from piclint.analysis.registers import Registers
from piclint.model.assembly import Direct, Instruction, Name, Register
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.rewrites.editing.draft import Draft
from piclint.rewrites.editing.source import CannotEdit
from piclint.rewrites.editing.variables import has_compound_literals
from piclint.rewrites.x86 import addressing
from piclint.rewrites.x86.room import registers_of, undeclared
from piclint.targets.x86.registers import CONVENTIONS, GENERAL, family_of, sized_name

_PREFERRED = ("r11", "r10", "r9", "r8", "rcx", "rdx", "rax", "rsi", "rdi")


class Scratch:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._registers = registers_of(draft)
        self._mentioned = {cell for step in self._registers.flow.steps for cell in step.reads | step.writes}

    @property
    def operands_added(self) -> int:
        return len(self._draft.additions[0])

    def at(self, reference: Reference) -> str:
        """One that the code just in front of an instruction may overwrite."""
        family = self._destination(reference)
        if family is None and self._draft.site.takes_operands:
            return self.reserved(reference)
        return addressing.register_text(reference, family or self._free(reference), self._registers.word)

    def reserved(self, reference: Reference) -> str:
        """One that is ours for the whole statement. The compiler chooses it, where C lets it."""
        draft, registers = self._draft, self._registers
        spare = undeclared(registers)
        is_easy = has_compound_literals(draft.site) and draft.can_add_output
        if is_easy and self._mentioned.isdisjoint(spare) and not addressing.is_intel(reference):
            return f"%[{draft.add_output('scratch', '=&r', '(void *){0}')}]"
        family = next((f for f in _PREFERRED if f in spare and f not in self._mentioned), None)
        if family is None:
            raise CannotEdit("the statement leaves no register to work in")
        draft.add_clobber(sized_name(family, registers.word))
        return addressing.register_text(reference, family, registers.word)

    def _destination(self, reference: Reference) -> str | None:
        """The register that the instruction itself is about to fill."""
        instruction = addressing.instruction_of(reference)
        step = self._registers.flow.steps[self._draft.site.listing.positions[instruction]]
        last = instruction.arguments[-1]
        if not isinstance(last, Register) or last.name not in GENERAL or last.name in ("esp", "rsp"):
            return None
        family = family_of(last.name)
        return family if family in step.kills and family not in step.reads else None

    def _free(self, reference: Reference) -> str:
        registers = self._registers
        free = registers.free_before(reference.item)
        if reference.field.use is Use.CALL:  # it may take arguments in registers
            free = [family for family in free if family not in registers.written_before(reference.item)] or (
                [family for family in free if registers.word == 8]
            )
        ranked = sorted(
            free, key=lambda f: (f in self._mentioned, _PREFERRED.index(f) if f in _PREFERRED else 99)
        )
        if not ranked:
            raise CannotEdit("no register is known to be free there")
        if reference.field.use is not Use.CALL and self._has_own_convention(registers, ranked[0]):
            self._draft.doubt(f"its callers may count on `{registers.name(ranked[0])}` being kept")
        return ranked[0]

    def _has_own_convention(self, registers: Registers, family: str) -> bool:
        """Code that saves what any function may destroy, or that calls its own routines, follows none."""
        listing, scratch = self._draft.site.listing, CONVENTIONS[registers.word].scratch
        for item, step in zip(listing.items, registers.flow.steps, strict=True):
            if step.stem in ("pusha", "pushad", "iret", "iretq") or (
                step.stem == "pop"
                and step.writes & scratch
                and not _follows_call(listing.items, listing.positions[item])
            ):
                return True
            if step.stem == "call" and family in self._mentioned and isinstance(item, Instruction):
                match item.arguments:
                    case (Direct(Name(name)),) if not name[0].isdigit() and listing.label(name, item):
                        return True
        return False


def _follows_call(items: tuple[object, ...], position: int) -> bool:
    """`call 1f; 1: pop` only fetches the PC."""
    before = items[max(position - 2, 0)]
    return isinstance(before, Instruction) and before.mnemonic.startswith("call")
