"""Addresses that may lie too far from the code, or from each other once a section has moved."""

import re
from collections.abc import Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.holding import holders, reader
from piclint.fixes.editing.narrow import narrow_doubt
from piclint.model.assembly import Instruction, Label
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Use

MAX_OFFSET = 2**24  # what the small code models allow beside a symbol
MAX_RESERVED = 2**30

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


def parting_doubts(site: Site, section: str) -> Iterator[str]:
    """The linker joins the files' parts of a section, and code may measure from one into the next."""
    inside: set[Instruction] = set()
    outside: dict[Instruction, str] = {}
    for reference in (each for each in site.references if each.field.use is not Use.CALL):
        label = site.listing.label(reference.symbol.name, reference.item)
        if label is None:
            outside |= dict.fromkeys(_comparisons(site, reference), reference.symbol.name)
        elif label.section.name == section:
            inside.update(_comparisons(site, reference))
    for name in (name for each, name in outside.items() if each in inside):
        yield f"the code measures from `{section}` to `{name}`, which would not move along"


def parting_premises(site: Site, section: str) -> set[Premise]:
    labels = (each for each in site.listing.items if isinstance(each, Label) and each.section.name == section)
    names = (each.name for each in labels if "global" in site.listing.attributes.get(each.name, ()))
    return {Premise(Fact.STANDS_ALONE, name) for name in names}


def _comparisons(site: Site, reference: Reference) -> Iterator[Instruction]:
    item = reference.item
    is_slot = reference.kind is Kind.GOT_SLOT
    if isinstance(item, Instruction) and (reference.field.use is Use.ADDRESS or is_slot):
        users = [item, *filter(None, (reader(site, held) for held in holders(site, item, with_copies=True)))]
        yield from (each for each in users if _COMPARES.fullmatch(each.mnemonic))
