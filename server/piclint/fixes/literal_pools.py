"""ARM and AArch64: an address in a literal pool becomes a distance from the PC."""

import re

from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.pools import (
    is_read_otherwise,
    pool_load,
)
from piclint.fixes.editing.sharing import sharing_in
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite_of_references
from piclint.fixes.load_store import counts_bytes, replace_instruction
from piclint.fixes.pic_sequences import aarch64_sequence, check_thumb_bit, holder, pc_at
from piclint.model.assembly import Instruction, Name
from piclint.model.references import Reference
from piclint.model.statement import Form


@rewrite_of_references
def pool_from_pc(draft: Draft, references: list[Reference]) -> str | None:
    """A word in a pool, which one `ldr` loads by its label."""
    site = draft.site
    if site.target.name not in ("arm", "aarch64") or site.statement.form is not Form.FILE:
        return None
    draft.try_each(
        (each for each in references if pool_load(site, each)), lambda each: _mend_pool(draft, each), True
    )
    return f"Find {names_of(draft.repaired)} from the PC" if draft.repaired else None


def _mend_pool(draft: Draft, reference: Reference) -> None:
    site, word, load = draft.site, reference.item, pool_load(draft.site, reference)
    assert load is not None
    if not isinstance(reference.field.value, Name):
        raise CannotEdit("the word holds more than the symbol's address")
    _check_pool(draft, reference, load)
    draft.check_spelling(reference)
    check_thumb_bit(draft, reference)
    register = holder(draft, load, 0)
    if site.target.name == "aarch64":
        replace_instruction(draft, load, *aarch64_sequence(draft, reference, register))
        draft.replace(word, reference.text, "0")
        return
    stem = re.sub(r"^\.L|\W", "", load.argument_text(1).text)
    number = f"_{word.text.origin_at(0).span.place.line}" * stem[0].isdigit()
    is_repeated = site.listing.is_repeated(load) or sharing_in(site).readings(load) > 1
    is_taken = f".Lpic_{stem}{number}" in site.statement.template.text
    if word.text.origin_at(0).expansions or is_repeated or is_taken:
        raise CannotEdit("the load would need a label of its own")
    label, is_local = f".Lpic_{stem}{number}", site.binds_locally(reference.symbol)
    if reference.addend and not is_local:
        raise CannotEdit("a GOT slot holds the address without its offset")
    distance = pc_at(site, load, label, f"{label}_end")
    draft.append(word, reference.text, f" - {distance}" if is_local else f"(GOT_PREL) + (. - {distance})")
    lines = [f"{label}: add {register}, pc", *[f"{label}_end:"] * (f"{label}_end" in distance)]
    draft.insert_after(load, *lines, *[f"ldr {register}, [{register}]"] * (not is_local))
    if not is_local:
        draft.need_elf("GOT_PREL", reference)


def _check_pool(draft: Draft, reference: Reference, load: Instruction) -> None:
    site, word, name = draft.site, reference.item, reference.symbol.name
    if name == "." or site.listing.label(name, load) is not site.listing.label(name, word):
        raise CannotEdit(f"`{name}` means another place at the load")
    if is_read_otherwise(site, [word]) or counts_bytes(site):
        draft.doubt("the code may also read the word under another name, or along with one beside it")
    if word.conditional or load.conditional:
        draft.doubt("the word and its load may not always be assembled together")
