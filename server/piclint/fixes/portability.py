"""Most rewrites are made for ELF. This keeps those that Mach-O and PE can take."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.formats import ELF_SPELLING
from piclint.fixes.editing.strategy import rewrite
from piclint.model.assembly import Instruction
from piclint.model.compiler import ObjectFormat
from piclint.model.findings import Proposal
from piclint.platforms.macho import RESPELLINGS

# They go by the platform's bindings and calling convention.
_NEUTRAL = (
    "as_operands",
    "in_register",
    "address_as_operand",
    "rip_relative",
    "through_got",
    "from_routine_base",
    "page_spelling",
)


def portable(proposals: Iterable[Proposal], site: Site, fault: Fault) -> Iterator[Proposal]:
    has_got = site.target.object_format is not ObjectFormat.PE
    for proposal in proposals:
        is_neutral = fault.reference is None or proposal.strategy in _NEUTRAL
        text = " ".join(edit.text for edit in proposal.edits)
        is_cut_off = site.target.separator != ";" and ";" in text  # there it starts a comment
        if (
            is_neutral
            and not is_cut_off
            and not ELF_SPELLING.search(text)
            and (has_got or "@GOT" not in text)
        ):
            yield replace(proposal, guarded=None)
    if fault.reference is not None:
        yield Proposal("by_hand", doubts=(f"piclint knows no sequence for it on {site.platform.name}",))


@rewrite
def page_spelling(draft: Draft, fault: Fault) -> str | None:
    """Apple's arm64: `x@PAGE` and `x@PAGEOFF` for ELF's `x` and `:lo12:x`."""
    reference, target = fault.reference, draft.site.target
    if reference is None or (target.name, target.object_format) != ("aarch64", ObjectFormat.MACH_O):
        return None
    item, modifier = reference.item, reference.modifier
    is_page = isinstance(item, Instruction) and item.mnemonic == "adrp"
    found = re.search(rf"(?:#?\s*:\w+:\s*)?{re.escape(reference.text.text)}(?=\s*\]?$)", item.text.text)
    if found is None or modifier not in RESPELLINGS or not (modifier or is_page):
        return None
    start = found.end() - len(found[0].lstrip())
    spelt = f"{reference.text.text}@{RESPELLINGS[modifier]}"
    draft.replace(item, item.text.cut(start, found.end()), spelt)
    draft.doubt("the text is in ELF's spelling, so a build for ELF may read it too")
    return f"Write `{spelt}`"
