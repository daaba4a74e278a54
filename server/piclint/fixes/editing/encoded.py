"""Instructions that are written as numbers, which may govern those after them or jump over them."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.lengths import entry_of
from piclint.fixes.editing.reach import CHANGES
from piclint.model.assembly import Data, Instruction, Item, Label, Opaque
from piclint.targets.x86 import X86

IT_BLOCK = 4  # the most instructions that one governs

_INST = re.compile(r"\.ins[tn](\.[nw])?\s+(.*)", re.IGNORECASE)
# RISC-V's formats with no distance from the PC.
_PLAIN_FORMAT = re.compile(r"\.insn\s+(r4?|[is]|c([rals]|iw?|ss))\s", re.IGNORECASE)
# Whole instructions that old assemblers lack: nop, pause, endbr, rdtsc, cpuid, emms, xgetbv, fences, rdrand.
_WHOLE_X86 = re.compile(r"((66|f3)?90|f30f1ef[ab]|0f(31|a2|77|0e|0b|05|01[c-f].|ae[ef].|c7f.))+")
# Vector instructions on registers alone, whose last bytes may look like a jump.
_ON_REGISTERS = r"(66|f[23])?(4.)?0f(38..[c-f].|3a..[c-f]...)"
_PADDING = r"(8d|(66)*0f1f)[4-7]([4c]..|[^4c])00"  # `lea` or `nop` with a byte of 0 for its offset
_STRAIGHT_X86 = re.compile(rf"({_WHOLE_X86.pattern}|{_ON_REGISTERS}|{_PADDING})*")
_JUMP_X86 = r"(7.|e[0-389b]|0f8.)"
# Any byte may start an instruction, and any may be the one that says `(%rip)`.
_COUNTS_X86 = re.compile(rf"([23]e)?{_JUMP_X86}|(..)+({_JUMP_X86}..|[0-3][5d](..){{4}})")


def encoded_doubt(site: Site, instruction: Instruction, grows: bool) -> str | None:
    if grows and not site.takes_operands and instruction in _governed(site):
        return "the bytes in front of the instruction may be its prefix or its condition"
    if entry_of(site, instruction) in _jumping(site):
        return f"an instruction that is written as a number may be a jump, {CHANGES}"
    return None


@once_per_site
def _runs(site: Site) -> dict[int, bytes | None]:
    """By the position that follows, each run of data that control comes to. None where it is not known."""
    listing, flow = site.listing, site.usage.flow
    entries = (at for at, e in enumerate(listing.items) if isinstance(e, Label) and _is_function(site, at))
    starts = [*entries, *(listing.positions[each] for each in listing.instructions)]
    starts += [flow.start] * (site.statement.function is not None and flow.start >= 0)
    reached = flow.after(starts, lambda at: flow.steps[at].stem not in ("call", "local-call"))
    runs: dict[int, bytes | None] = {}
    for at, item in enumerate(listing.items):
        if at in reached and (
            isinstance(item, Data) or (isinstance(item, Opaque) and item.text.text[:1] == ".")
        ):
            before, own = runs.pop(at, b""), _bytes_of(site, item)
            runs[at + 1] = None if before is None or own is None else before + own
    for each in listing.fillers:
        if not (each.alignment or each.is_pool) and each.position - 1 in reached:
            is_in_line = listing.items[each.position - 1].section.name == each.section
            if is_in_line and each.position in flow.successors[each.position - 1]:
                runs[each.position] = None
    return runs


def _is_function(site: Site, position: int) -> bool:
    label = site.listing.items[position]
    return isinstance(label, Label) and "function" in site.listing.attributes.get(label.name, ())


def _bytes_of(site: Site, item: Item) -> bytes | None:
    if isinstance(item, Data):
        numbers = [evaluate(each, site.listing.constants) for each in item.values]
        if None in numbers:
            return None
        return b"".join(((each or 0) % 256**item.size).to_bytes(item.size, "little") for each in numbers)
    found = _INST.fullmatch(item.text.text)
    from piclint.assembly.syntax import parse_values  # `piclint elf` loads the rules, and runs without lark

    values = found and parse_values(site.target.grammar(item.modes - {"intel"}), found[2])
    numbers = [evaluate(each, site.listing.constants) for each in values or ()]
    if not numbers or None in numbers:
        return None
    words = [(each or 0) % 2**32 for each in numbers]
    if "thumb" not in item.modes:
        return b"".join(each.to_bytes(4, "little") for each in words)
    halves = (half for each in words for half in divmod(each, 2**16)[each < 2**16 :])
    return b"".join(each.to_bytes(2, "little") for each in halves)


def is_whole(site: Site, item: Item) -> bool:
    """Whether an item is bytes that are known to be whole instructions of x86."""
    code = _bytes_of(site, item)
    return code is not None and _WHOLE_X86.fullmatch(code.hex()) is not None


def _words(code: bytes, size: int) -> Iterator[int]:
    return (int.from_bytes(code[at : at + size], "little") for at in range(0, len(code), size))


@once_per_site
def _governed(site: Site) -> set[Item]:
    found: set[Item] = set()
    for position, code in _runs(site).items():
        if isinstance(site.target, X86):
            count = int(code is None or not _WHOLE_X86.fullmatch(code.hex()))
        elif site.target.name == "arm":
            count = IT_BLOCK * (code is None or any(w >> 8 == 0xBF and w & 15 for w in _words(code, 2)))
        else:
            count = 0
        while count and position < len(site.listing.items):
            found.add(item := site.listing.items[position])
            count, position = count - isinstance(item, Instruction), position + 1
    return found


@once_per_site
def _jumping(site: Site) -> set[Label | None]:
    """The entries of the routines with such a jump, or another use of the PC."""
    items = site.listing.items
    known = (
        items[end - 1]
        for end, code in _runs(site).items()
        if code and _counts_from_pc(site, items[end - 1], code)
    )
    unknown = (
        each for end, code in _runs(site).items() if code is None for each in _may_be_anything(site, end)
    )
    return {entry_of(site, item) for item in (*known, *unknown)}


def _may_be_anything(site: Site, end: int) -> Iterator[Item]:
    """The instructions of a run that was not worked out. Wider values are taken for data."""
    last = site.listing.items[end - 1]
    if isinstance(last, Instruction | Label) and not site.usage.step_of(last).opaque:
        yield last  # it runs into a string or reserved space
    earlier = (site.listing.items[at] for at in reversed(range(end)))
    for item in takewhile(lambda each: isinstance(each, Data | Opaque), earlier):
        text = item.text.text
        is_byte = isinstance(item, Data) and item.size == 1
        if is_byte or text.startswith(".fill") or (_INST.match(text) and not _PLAIN_FORMAT.match(text)):
            yield item


def may_count_on_x86(code: bytes) -> bool:
    """Whether some bytes may hold a jump, or an address that counts from the PC."""
    return _COUNTS_X86.match(_STRAIGHT_X86.sub("", code.hex(), count=1)) is not None


def _first_halves(code: bytes, is_long: Callable[[int], bool]) -> Iterator[int]:
    """Of each instruction, where they have two bytes or four."""
    halves = _words(code, 2)
    for half in halves:
        yield half
        if is_long(half):
            next(halves, None)


def _counts_from_pc(site: Site, item: Item, code: bytes) -> bool:
    if isinstance(site.target, X86):
        return may_count_on_x86(code)
    if site.target.name == "riscv64":  # a branch, `jal` or `auipc`; or `c.j`, `c.beqz` or `c.bnez`
        firsts = _first_halves(code, lambda half: half & 3 == 3)
        return any(w & 0x7F in (0x63, 0x6F, 0x17) or (w & 3 == 1 and w >> 13 > 4) for w in firsts)
    if site.target.name == "aarch64":  # a branch but for the system's, `adr` or a literal's load
        return any(
            (w >> 26 & 7 == 5 and w >> 29 != 6) or w >> 24 & 0x1F == 0x10 or w >> 24 & 0x3B == 0x18
            for w in _words(code, 4)
        )
    if "thumb" in item.modes:  # `b<cond>`, `b`, a wide branch, a literal's load, `adr` or `cbz`
        firsts = _first_halves(code, lambda half: half >> 11 > 0x1C)
        return any(
            w >> 12 == 0xD or w >> 11 in (0x1C, 0x1E, 0x09, 0x14) or w & 0xF500 == 0xB100 for w in firsts
        )
    # A branch; or `add`, `sub` or `ldr` with the PC and a number.
    return any(w >> 25 & 7 == 5 or w >> 16 & 0xFFF in (0x28F, 0x24F, 0x59F, 0x51F) for w in _words(code, 4))
