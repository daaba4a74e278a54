"""Instructions that are written as numbers, which may govern those after them or jump over them."""

import re
from collections.abc import Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.lengths import entry_of
from piclint.fixes.editing.reach import CHANGES
from piclint.model.assembly import Data, Instruction, Item, Label, Opaque
from piclint.targets.x86 import X86

IT_BLOCK = 4  # the most instructions that one governs

_INST = re.compile(r"\.ins[tn](\.[nw])?\s+((?:0x[\da-f]+[\s,]*)+)", re.IGNORECASE)
# Whole instructions that old assemblers lack: nop, pause, endbr, rdtsc, cpuid, emms, xgetbv, fences, rdrand.
_WHOLE_X86 = re.compile(r"((66|f3)?90|f30f1ef[ab]|0f(31|a2|77|0e|0b|05|01[c-f].|ae[ef].|c7f.))+")
_JUMPS_X86 = re.compile(r"(2e|3e)?(7.|e[0-389b]|0f8.)")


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
    if found is None:
        return None
    words = [int(each, 16) % 2**32 for each in found[2].replace(",", " ").split()]
    if "thumb" not in item.modes:
        return b"".join(each.to_bytes(4, "little") for each in words)
    halves = (half for each in words for half in divmod(each, 2**16)[each < 2**16 :])
    return b"".join(each.to_bytes(2, "little") for each in halves)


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
    runs = ((site.listing.items[position - 1], code) for position, code in _runs(site).items())
    return {entry_of(site, item) for item, code in runs if code and _counts_from_pc(site, item, code)}


def _counts_from_pc(site: Site, item: Item, code: bytes) -> bool:
    if isinstance(site.target, X86):
        return _JUMPS_X86.match(code.hex()) is not None
    if site.target.name == "riscv64":  # a branch, `jal` or `auipc`; or `c.j`, `c.beqz` or `c.bnez`
        return any(
            w & 0x7F in (0x63, 0x6F, 0x17) or (w & 3 == 1 and w >> 13 & 7 > 4) for w in _words(code, 4)
        )
    if site.target.name == "aarch64":  # a branch but for the system's, `adr` or a literal's load
        return any(
            (w >> 26 & 7 == 5 and w >> 29 != 6) or w >> 24 & 0x1F == 0x10 or w >> 24 & 0x3B == 0x18
            for w in _words(code, 4)
        )
    if "thumb" in item.modes:  # `b<cond>`, `b`, `cbz`, or the first half of a wide branch
        first = next(_words(code, 2))
        return first >> 12 == 0xD or first >> 11 in (0x1C, 0x1E) or first & 0xF500 == 0xB100
    return any(w >> 25 & 7 == 5 for w in _words(code, 4))
