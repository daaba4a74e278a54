"""Data among the code that is aligned by where it happens to lie, and that a repair in front would move."""

import re

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.code_addresses import code_labels, is_branch, users_by_name
from piclint.fixes.editing.reach import CHANGES
from piclint.model.assembly import Instruction, Item, Label, Memory
from piclint.targets.x86 import X86

# These take any address, or less than a whole register.
_UNALIGNED_SSE = re.compile(
    r"v(?!mov(dqa|ap|nt))\w+|mov(dqu|up.|d|q|[lh]p.|ddup)|lddqu|[^p]\w*s[sd]|p(ins|ext)r\w"
)
_ALIGNED_ELSEWHERE = re.compile(
    r"(?i)(ld|st)(rexd|a?x[rp]|l?x[rp]|ar|lr|add|set|clr|eor)|cas|swp|amo|lr\.|(ld|st)r\s+[xdq]\d.*:lo12:"
    r"|v(ld|st)\d.*:\s*(64|128|256)"
)


def alignment_doubt(site: Site, item: Item) -> str | None:
    label = _exposed(site).get(item)
    if label is None:
        return None
    return f"`{label.name}` may have to stay aligned, which no directive ensures, {CHANGES}"


@once_per_site
def _exposed(site: Site) -> dict[Item, Label]:
    """For each item, the next such label with no directive between that aligns."""
    listing, found = site.listing, {}
    if not any(_needs_alignment(site, each) for each in listing.instructions):
        return {}
    enough = 16 if isinstance(site.target, X86) else 8
    aligned = {(each.position, each.section) for each in listing.fillers if each.alignment >= enough}
    data = _data_labels(site)
    ahead: dict[str, Label] = {}  # by section
    for position, item in reversed(list(enumerate(listing.items))):
        section = item.section.name
        if section in ahead:
            found[item] = ahead[section]
        if isinstance(item, Label) and item in data:
            ahead[section] = item
        if (position, section) in aligned:
            ahead.pop(section, None)
    return found


def _data_labels(site: Site) -> set[Label]:
    """Those in sections of code that are named other than by a branch."""
    listing = site.listing
    sections = {each.section for each in listing.instructions}
    filled = {each.position - 1 for each in listing.fillers if not each.alignment}
    return {
        item
        for position, item in enumerate(listing.items)
        if isinstance(item, Label) and item.section in sections
        if item not in code_labels(site) or position in filled
        if not all(map(is_branch, users_by_name(site).get(item.name, ())))
    }


def _needs_alignment(site: Site, instruction: Instruction) -> bool:
    """Whether it faults, or does not link, at an address that a move by whole instructions can give."""
    if not isinstance(site.target, X86):
        return _ALIGNED_ELSEWHERE.match(instruction.text.text) is not None
    is_vector = re.search(r"(?i)[xyz]mm\d", instruction.text.text) is not None
    has_memory = any(isinstance(each, Memory) for each in instruction.arguments)
    return is_vector and has_memory and not _UNALIGNED_SSE.fullmatch(instruction.mnemonic)
