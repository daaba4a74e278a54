"""64-bit code that takes 32 bits for an address works only where it is linked at a fixed, low place."""

import re
from functools import partial

from piclint.analysis.registers.operands import Cell
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.holding import cell_in, destination, holders, reader
from piclint.model.assembly import Immediate, Instruction, Memory, Register, leaves
from piclint.model.symbols import Use
from piclint.targets.x86 import X86

_HALF_REGISTER = re.compile(r"e[a-ds][xip]|e[db][ip]|r\d+d|w\d+")
_EXTENDS_HALF = re.compile(r"movslq|movsxd|ldrsw|[su]xtw|lwu?|addi?w|[sz]ext\.w")
_SCALED = re.compile(r"[,*]\s*[248]\s*[)\]+-]|lsl|xtw")


@once_per_site
def narrow_doubt(site: Site) -> str | None:
    """Whichever address it is, and however it came through memory: repairs would let the code load high."""
    if site.target.pointer_size < 8 or site.takes_operands:
        return None
    # Their own repairs widen these.
    named = {
        each.item
        for each in site.references
        if each.field.use is Use.ADDRESS or "got" in (each.modifier or "")
    }
    for source in (
        each for each in site.listing.instructions if each not in named and _gives_half(site, each)
    ):
        for held in holders(
            site, source, with_copies=False, ends=partial(_changes, site, destination(site, source))
        ):
            if (user := reader(site, held)) and _is_address(site, user, held.cell):
                return f"`{' '.join(user.text.text.split())}` uses only 32 bits of an address"
    return None


def _gives_half(site: Site, instruction: Instruction) -> bool:
    if (
        len(instruction.arguments) < 2
        or destination(site, instruction) not in site.usage.step_of(instruction).writes
    ):
        return False
    to, *sources = instruction.arguments[:: -1 if isinstance(site.target, X86) else 1]
    is_constant = instruction.mnemonic.startswith(("mov", "xor")) and all(
        isinstance(each, Immediate) or (each == to and instruction.mnemonic[0] == "x") for each in sources
    )
    is_half = isinstance(to, Register) and _HALF_REGISTER.fullmatch(to.name)
    return bool(is_half or _EXTENDS_HALF.fullmatch(instruction.mnemonic)) and not is_constant


def _changes(site: Site, cell: Cell | None, position: int) -> bool:
    step = site.usage.flow.steps[position]
    return cell in step.writes or step.opaque or step.stem == "call"


def _is_address(site: Site, user: Instruction, cell: Cell) -> bool:
    """And not an offset from a symbol, a segment or another register."""
    if (
        user.mnemonic.startswith(("jmp", "call", "br", "blr", "jr", "jalr"))
        and cell_in(site, user.arguments[-1]) == cell
    ):
        return True
    return not user.mnemonic.startswith(("lea", "nop", "prefetch")) and any(
        isinstance(each, Memory)
        and cell_in(site, each.base) == cell
        and not (each.segment or any(leaves(each.displacement)))
        and (each.index is None or _SCALED.search(user.text.text))
        for each in user.arguments
    )
