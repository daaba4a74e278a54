"""64-bit code that takes 32 bits for an address works only where it is linked at a fixed, low place."""

import re
from collections.abc import Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.holding import cell_in, destination, holders, is_base, reader
from piclint.model.assembly import Argument, Immediate, Instruction, Memory, Register, leaves
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.x86 import X86

_HALF_REGISTER = re.compile(r"e[a-ds][xip]|e[db][ip]|r\d+d|w\d+")
_EXTENDS_HALF = re.compile(r"movslq|movsxd|ldrsw|[su]xtw|lwu?|addi?w|[sz]ext\.w")
_JUMPS = re.compile(r"(jmp|call)q?|bl?r|jr|jalr")
_STRINGS = re.compile(r"(movs|lods|cmps|scas|stos)[bwdlq]?")
_SCALED = re.compile(r"[,*]\s*[248]\s*[)\]+-]|lsl|xtw")


@once_per_site
def narrow_doubt(site: Site) -> str | None:
    """Whichever address it is, and however it came through memory: repairs would let the code load high."""
    if site.target.pointer_size < 8 or site.takes_operands:
        return None
    user = next(_narrow_uses(site), None)
    return f"`{' '.join(user.text.text.split())}` uses only 32 bits of an address" if user else None


def _narrow_uses(site: Site) -> Iterator[Instruction]:
    # Their own repairs widen these.
    named = {r.item for r in site.references if r.field.use is Use.ADDRESS or _loads_slot(site, r)}
    is_stored = any(_is_stored(site, each) for each in named if isinstance(each, Instruction))
    for source in (each for each in site.listing.instructions if each not in named):
        places = [each for each in source.arguments if isinstance(each, Memory)]
        if is_stored and any(_is_half(each.base) and _is_address(source, each, True) for each in places):
            yield source
        elif _gives_half(site, source):
            yield from _uses_as_address(
                site, source, is_stored and bool(places) and source.mnemonic[:3] != "lea"
            )


def _loads_slot(site: Site, reference: Reference) -> bool:
    """All of it. No safe repair widens a load of half."""
    is_half = isinstance(reference.item, Instruction) and _gives_half(site, reference.item)
    return "got" in (reference.modifier or "") and not is_half


def _is_stored(site: Site, load: Instruction) -> bool:
    """Whether an address goes to memory, where it is not followed."""
    for held in holders(site, load, with_copies=True):
        if (user := reader(site, held)) and not is_base(site, user, held.cell):
            has_memory = any(isinstance(each, Memory) for each in user.arguments)
            if has_memory or user.mnemonic.startswith(("push", "stos")):
                return True
    return False


def _uses_as_address(site: Site, source: Instruction, may_be_ours: bool) -> Iterator[Instruction]:
    """With something added, a value is taken for an offset, unless it may be an address that was stored."""
    cell = destination(site, source)

    def ends(position: int) -> bool:
        step = site.usage.flow.steps[position]
        return not may_be_ours and (cell in step.writes or step.opaque or step.stem == "call")

    for held in holders(site, source, may_be_ours, ends):
        if user := reader(site, held):
            places = (
                e for e in user.arguments if isinstance(e, Memory) and cell_in(site, e.base) == held.cell
            )
            is_goal = _JUMPS.fullmatch(user.mnemonic) and cell_in(site, user.arguments[-1]) == held.cell
            is_string = _STRINGS.fullmatch(user.mnemonic) and held.cell in ("rsi", "rdi")
            if is_goal or is_string or any(_is_address(user, each, may_be_ours) for each in places):
                yield user


def _is_half(argument: Argument | None) -> bool:
    return isinstance(argument, Register) and _HALF_REGISTER.fullmatch(argument.name) is not None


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
    return bool(_is_half(to) or _EXTENDS_HALF.fullmatch(instruction.mnemonic)) and not is_constant


def _is_address(user: Instruction, place: Memory, with_index: bool) -> bool:
    """Whether the base is one, and not an offset from a symbol, a segment or another register."""
    if (
        user.mnemonic.startswith(("lea", "nop", "prefetch"))
        or place.segment
        or any(leaves(place.displacement))
    ):
        return False
    return with_index or place.index is None or _SCALED.search(user.text.text) is not None
