"""Pass the address as an operand. The compiler then picks what suits the build, in any object format."""

import re

from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.naming import address_of, name_for
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite_of_references
from piclint.fixes.load_store import loads
from piclint.fixes.load_store.loads import Load
from piclint.model.assembly import Option
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.load_store import LoadStoreTarget, register_names

# The compiler puts no operand in these, nor in floating-point and vector registers.
_NOT_ALLOCATED = re.compile(r"w?sp|pc|[xw]zr|zero|[gt]p|([bhdq]|f[ast]?)\d+|[vz]\d+\..*")
_CALLS = re.compile(r"blx?(eq|ne)?|blr|call|jalr?")


@rewrite_of_references
def address_as_operand(draft: Draft, references: list[Reference]) -> str | None:
    if not draft.site.takes_operands or not isinstance(draft.site.target, LoadStoreTarget):
        return None
    loads.repair_loads(draft, references, lambda load: _repair(draft, load))
    if not draft.repaired:
        return None
    _protect(draft)
    return f"Pass the address of {names_of(draft.repaired)} as an operand"


def _repair(draft: Draft, load: Load) -> None:
    reference, instruction = load.first, load.instruction
    named = name_for(draft, reference)
    if named.is_parameter:
        raise CannotEdit("a macro's parameter spells the symbol")
    draft.check_spelling(reference)
    address = address_of(reference.symbol, named.variable, reference.addend)
    operand = f"%[{draft.add_input(named.operand, 'r', address)}]"
    if not reference.symbol.const and not reference.symbol.function:
        draft.add_clobber("memory")
    if reference.field.use is Use.ACCESS:
        loads.replace_instruction(draft, instruction, loads.access(draft, instruction, operand))
        return
    loads.check_width(load)
    line = loads.copy(draft, loads.argument(draft, instruction, 0), operand)
    # The condition of ARM's `ldreq r0, =x` carries over.
    condition = instruction.mnemonic.partition(".")[0][3:] if instruction.mnemonic.startswith("ldr") else ""
    loads.replace_instruction(draft, instruction, line.replace(" ", f"{condition} ", 1))
    loads.settle_rest(draft, load)


def _protect(draft: Draft) -> None:
    """The new input must not share a register with anything that the template writes."""
    statement, instructions = draft.site.statement, draft.site.listing.instructions
    for output in statement.outputs:
        if "r" in output.constraint.text or "l" in output.constraint.text:
            draft.make_early(output)
    clobbered = {_canonical(clobber.text) for clobber in statement.clobbers}
    for instruction in instructions:
        names = [name for name in register_names(instruction) if not _NOT_ALLOCATED.fullmatch(name)]
        for name in (name for name in names if _canonical(name) not in clobbered):
            draft.doubt(f"the compiler may pick `{name}` for the operand, since it is not a clobber")
        lists = (a.text for a in instruction.arguments if isinstance(a, Option) and a.text[0] == "{")
        if _CALLS.fullmatch(instruction.mnemonic) or any(re.search(r"\b(r\d+|lr|ip)\b", t) for t in lists):
            draft.doubt(f"`{instruction.mnemonic}` may overwrite the register of the operand")


def _canonical(register: str) -> str:
    """AArch64's `w3`, `x3` and `r3` are one."""
    return re.sub(r"^[wx](?=\d+$)", "r", register.lower())
