"""Instructions that take the PC and name no label, so that no assembler adapts what they count."""

import re
from collections.abc import Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import as_sum, evaluate
from piclint.model.assembly import (
    Direct,
    Immediate,
    Instruction,
    Label,
    Literal,
    Memory,
    Name,
    Register,
    expression_of,
    registers_in,
    values_in,
)

AHEAD = 8  # bytes, the most by which the PC leads an instruction

_NAMES = ("pc", "r15", "rip", "eip")
_COUNTS_ON_AARCH64 = re.compile(r"bl?|b\..*|[ct]bn?z|adr|ldr(sw)?")
_ONLY_WRITES_FIRST = re.compile(r"mov|ld|pop")
# These go on at once in a table, in ARM code, or in a callee that returns to the next instruction.
_TURNS_AT_ONCE = re.compile(
    r"(?i)tb[bh]\s.*|bx\s+pc|mov\w*\s+lr\s*,\s*pc|ldr\w*\s+pc\s*,\s*\[\s*pc\s*,\s*\w+\s*,\s*[al]sl\s*#?2\s*\]"
)


def unnamed_distances(site: Site) -> Iterator[tuple[Instruction, int]]:
    """Each with the number that it adds."""
    for item in site.listing.instructions:
        if _takes_pc(site, item) and not (_is_anchor(site, item) or _TURNS_AT_ONCE.fullmatch(item.text.text)):
            yield item, sum(evaluate(each, site.listing.assignments) or 0 for each in values_in(item))


def _takes_pc(site: Site, item: Instruction) -> bool:
    if item.mnemonic == "auipc" or (
        site.target.name == "aarch64" and _COUNTS_ON_AARCH64.fullmatch(item.mnemonic) and item.arguments
    ):
        goal = item.arguments[-1]
        is_place = isinstance(goal, Direct | Immediate) and not isinstance(goal, Literal)
        return is_place and _is_number(site, item, -1)
    sources = enumerate(item.arguments)
    if site.target.name == "arm" and _ONLY_WRITES_FIRST.match(item.mnemonic):
        next(sources, None)
    return any(
        register.name in _NAMES and (not isinstance(each, Memory) or _is_number(site, item, at))
        for at, each in sources
        for register in registers_in(each)
    )


def _is_number(site: Site, item: Instruction, position: int) -> bool:
    value = expression_of(item.arguments[position])
    return value is None or evaluate(value, site.listing.assignments) is not None


def _is_anchor(site: Site, item: Instruction) -> bool:
    """As `1: add r0, pc` is, where `r0` holds a distance from that label."""
    if (
        any(values_in(item))
        or item.arguments[0] == Register("pc")
        or not item.mnemonic.startswith(("add", "ld", "st"))
    ):
        return False
    return site.listing.items[site.listing.positions[item] - 1] in _subtracted(site)


@once_per_site
def _subtracted(site: Site) -> set[Label | None]:
    listing = site.listing
    return {
        listing.label(term.leaf.text, item)
        for item in listing.items
        for value in values_in(item)
        for term in as_sum(value, listing.assignments).terms
        if term.sign < 0 and isinstance(term.leaf, Name)
    }
