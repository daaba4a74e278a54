"""Addresses that may lie too far from the code, or from each other once a section has moved."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.holding import holders, reader
from piclint.fixes.editing.narrow import narrow_doubt
from piclint.languages import C, language_of
from piclint.model.assembly import Data, Instruction, Label
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Use

MAX_OFFSET = 2**24  # what the small code models allow beside a symbol
MAX_RESERVED = 2**30
RELRO = ".data.rel.ro"

_SECTION = re.compile(r"(?i)section[ \t]+\"?(\.[\w.]+)")
_PLACES = re.compile(r"(?im)\.org\b|\$\$|^\s*\.\s*=")
_LARGE_SECTION = re.compile(r"\.l(bss|data|rodata|text)\b")
_COMPARES = re.compile(r"(sub|cmp|beq|bne|blt|bge|bgt|ble)\w*")


def far_doubts(site: Site, reference: Reference) -> Iterator[str]:
    """A 64-bit target reaches only 2 GiB or so from the PC, or from a register."""
    name, addend = reference.symbol.name, reference.addend
    if site.target.pointer_size < 8 or not isinstance(reference.item, Instruction):
        return
    yield from filter(None, [narrow_doubt(site)])
    if reference.kind is Kind.ABSOLUTE if addend is None else abs(addend) >= MAX_OFFSET:
        yield f"the offset from `{name}` may be too large for an address that counts from the PC"
    label = site.listing.label(name, reference.item)
    if (label and _LARGE_SECTION.match(label.section.name)) or _has_large_data(site):
        yield f"`{name}` may lie among large data, too far from the code to count from the PC"


@once_per_site
def _has_large_data(site: Site) -> bool:
    return sum(each.size or 0 for each in site.listing.fillers) >= MAX_RESERVED


def rebinding_doubts(site: Site, reference: Reference) -> Iterator[str]:
    """A distance leads to the module's own label, and the GOT to a program's copy, of `.size` bytes."""
    symbol, kind, name = reference.symbol, reference.kind, reference.symbol.name
    if kind not in (Kind.PC_RELATIVE, Kind.GOT_RELATIVE) or reference.field.use is Use.CALL:
        return
    if symbol.function or site.binds_locally(symbol):
        return
    if name in _measured_from(site):
        yield f"the code measures from `{name}` to a label that would not follow a program's copy"
    if kind is Kind.GOT_RELATIVE or site.target.name == "riscv64":  # GNU ld links these as they are
        is_elsewhere = any(language_of(each.path) is not C for each in site.linked(symbol).definitions)
        if (is_elsewhere or site.symbols.label(name)) and name not in _sized(site):
            yield f"no `.size` of `{name}` is in sight, so a program's copy may lack what the code reads"


@once_per_site
def _sized(site: Site) -> set[str]:
    return set(re.findall(r"(?i)\.size\s+([\w.$]+)", site.statement.template.text))


@once_per_site
def _measured_from(site: Site) -> set[str]:
    """The labels whose addresses are compared with that of another in the same section."""
    meetings: dict[tuple[Instruction, str], set[str]] = defaultdict(set)
    for reference in site.references:
        if label := site.listing.label(reference.symbol.name, reference.item):
            for comparison in _comparisons(site, reference):
                meetings[comparison, label.section.name].add(label.name)
    return {name for names in meetings.values() if len(names) > 1 for name in names}


def parting_doubts(site: Site, section: str) -> Iterator[str]:
    """The linker joins the files' parts of a section, and code may measure from one into the next."""
    yield from merging_doubts(site)
    inside: set[Instruction] = set()
    outside: dict[Instruction, str] = {}
    for reference in (each for each in site.references if each.field.use is not Use.CALL):
        label = site.listing.label(reference.symbol.name, reference.item)
        if label is None:
            outside |= dict.fromkeys(_comparisons(site, reference), reference.symbol.name)
        elif label.section.name == section:
            inside.update(_comparisons(site, reference))
            if _is_near(site, reference):
                yield f"`{label.name}` may end up out of the reach of `{reference.item.text.text.split()[0]}`"
    for name in (name for each, name in outside.items() if each in inside):
        yield f"the code measures from `{section}` to `{name}`, which would not move along"


def _is_near(site: Site, reference: Reference) -> bool:
    """AArch64's `adr` and literal loads reach 1 MiB."""
    item = reference.item
    is_relative = reference.kind is Kind.PC_RELATIVE and reference.modifier is None
    if site.target.name != "aarch64" or not isinstance(item, Instruction):
        return False
    return is_relative and item.mnemonic != "adrp"


@once_per_site
def merging_doubts(site: Site) -> list[str]:
    """Whatever moves lands in one section, in the order of the source."""
    runs = Counter(name for name, _ in groupby(each.section.name for each in site.listing.items))
    text = site.statement.template.text or site.statement.origin.span.file.text
    runs |= Counter(_SECTION.findall(text))  # a part that holds only numbers may have no item
    faulty = {each.item.section.name for each, _ in site.verdicts if isinstance(each.item, Data)}
    merged = faulty | (runs.keys() & {RELRO})
    with_code = {each.section.name for each in site.listing.instructions}
    is_placed = _PLACES.search(text) is not None
    parted = sorted(name for name in merged - with_code if is_placed or runs[name] > 1)
    return [f"other data may come between the parts of `{name}`" for name in parted if len(merged) > 1]


def parting_premises(site: Site, section: str) -> set[Premise]:
    labels = (each for each in site.listing.items if isinstance(each, Label) and each.section.name == section)
    names = (each.name for each in labels if "global" in site.listing.attributes.get(each.name, ()))
    whole = Premise(Fact.NOT_CONTINUED, section, site.statement.origin.outermost.file.path)
    return {whole, *(Premise(Fact.STANDS_ALONE, name) for name in names)}


def _comparisons(site: Site, reference: Reference) -> Iterator[Instruction]:
    item = reference.item
    is_slot = reference.kind is Kind.GOT_SLOT
    if isinstance(item, Instruction) and (reference.field.use is Use.ADDRESS or is_slot):
        users = [item, *filter(None, (reader(site, held) for held in holders(site, item, with_copies=True)))]
        yield from (each for each in users if _COMPARES.fullmatch(each.mnemonic))
