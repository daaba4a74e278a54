"""ARM and AArch64: addresses that are stored among the instructions, as jump tables and literal pools."""

import re
from collections.abc import Iterator
from itertools import takewhile

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.code_addresses import code_labels
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.holding import registers_meant
from piclint.fixes.editing.lengths import entry_of
from piclint.fixes.editing.pools import is_found_from_code, is_read_otherwise, users_by_label
from piclint.fixes.editing.respelling import styled
from piclint.fixes.editing.sharing import sharing_in
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import names_of, rewrite_of_groups, rewrite_of_references
from piclint.fixes.load_store import argument, counts_bytes, replace_instruction
from piclint.fixes.pic_sequences import aarch64_sequence, check_can_hold, check_thumb_bit, pc_at
from piclint.model.assembly import Data, Instruction, Item, Label, Memory, Name, Opaque
from piclint.model.references import Reference
from piclint.model.statement import Form
from piclint.targets.load_store import register_key

LOOK_AHEAD = 12  # instructions, from a table's address to the jump

_LOAD = re.compile(r"ldr(\w\w)?")
_FROM_PC = re.compile(r"\[\s*pc\s*,")
_FIND_BY_PLACE = "the code around it finds the data by its place"


@once_per_site
def _runs(site: Site) -> dict[Item, list[Item]]:
    """For each data directive, those that stand together with it."""
    runs: dict[Item, list[Item]] = {}
    for before, item in zip((None, *site.listing.items), site.listing.items, strict=False):
        if isinstance(item, Data):
            runs[item] = runs[before] if before in runs and before else []
            runs[item].append(item)
    return runs


def _entries(site: Site, reference: Reference) -> list[Reference]:
    run = _runs(site).get(reference.item, ())
    return [each for each, _ in site.verdicts if each.item in run] or [reference]


def _private_label(site: Site, first: Item) -> Label | None:
    """The one in front of some data, if no other file or statement can name it."""
    before = site.listing.items[site.listing.positions[first] - 1]
    if not isinstance(before, Label) or "global" in site.listing.attributes.get(before.name, ()):
        return None
    return before if site.statement.form is Form.FILE or not site.others.use_label(before.name) else None


@rewrite_of_groups(_entries)
def as_branches(draft: Draft, references: list[Reference]) -> str | None:
    """A table of branches is as long as one of addresses, and takes no further register."""
    site, first = draft.site, references[0].item
    if site.target.name not in ("arm", "aarch64") or not isinstance(first, Data) or "thumb" in first.modes:
        return None
    if site.target.name == "arm" and site.statement.form is not Form.FILE:  # flags decide whether it is Thumb
        return None
    labels = [site.listing.label(each.symbol.name, each.item) for each in references]
    if not all(label and (label.section, label.modes) == (first.section, first.modes) for label in labels):
        return None
    if not all(site.binds_locally(each.symbol) for each in references):
        raise CannotEdit("a branch to an exported label goes through the PLT, which overwrites registers")
    table = _runs(site)[first]
    jumps = list(_jumps_through(draft, table, {each.item for each in references}))
    if not jumps or first.size != site.target.pointer_size:
        return None
    from_pc = [each for each in jumps if _FROM_PC.search(each.text.text)]  # whose index may be negative
    if any(_may_go_on(site, each, table[-1]) for each in (table[0], *from_pc)):
        draft.doubt("the table may go on in the addresses beside it, which would not become branches")
    if is_read_otherwise(site, table) or is_found_from_code(site, first):
        draft.doubt("the code may also read the table under another name, or from a label beside it")
    for jump in jumps:
        _check_target_unread(draft, jump, [site.listing.positions[each] for each in labels if each])
        _jump_into_table(draft, jump)
    landing = (
        "bti j"
        if re.search(r"(?i)\bbti\b|VALID_\w+_TARGET", first.text.origin_at(0).span.file.text)
        else "nop"
    )
    for item in dict.fromkeys(each.item for each in references):
        assert isinstance(item, Data)
        targets = [each.strip() for each in draft.text_of(item.text).split(None, 1)[1].split(",")]
        if len(targets) != sum(each.item is item and each.addend == 0 for each in references):
            raise CannotEdit("the table is mixed with other data")
        lines = (f"b {each}" if item.size == 4 else f"{landing}; b {each}" for each in targets)
        draft.replace(item, item.text, "; ".join(lines))
    draft.repaired += references
    return "Make it a table of branches"


def _may_go_on(site: Site, first: Item, last: Item) -> bool:
    """An index may lead past a label, either way. A word that `ldr` loads by its own label is no entry."""
    items, start, end = site.listing.items, site.listing.positions[first], site.listing.positions[last]
    for side in (reversed(items[:start]), items[end + 1 :]):
        for item in takewhile(lambda each: not isinstance(each, Instruction), side):
            if isinstance(item, Opaque) and item.section == first.section:
                return True
            for each in (r for r in site.references if r.item is item and item.section == first.section):
                is_code = site.listing.label(each.symbol.name, item) in code_labels(site)
                if is_code or not _pool_load(site, each):
                    return True
    return False


def _jumps_through(draft: Draft, table: list[Item], entries: set[Item]) -> Iterator[Instruction]:
    """The loads from a table that only serve to jump. Raises `CannotEdit` if it has any other use."""
    site = draft.site
    items, label = site.listing.items, _private_label(site, table[0])
    start = site.listing.positions[table[0]]
    earlier = [each for each in items[max(start - 4, 0) : start] if isinstance(each, Instruction)][-2:-1]
    # `ldr pc, [pc, r0, lsl #2]` finds the table two instructions on.
    yield from (each for each in earlier if _is_jump(each, None) and _FROM_PC.search(each.text.text))
    if label is None and isinstance(items[start - 1], Label):
        raise CannotEdit("other code can name the table")
    for user in users_by_label(site).get(label, ()) if label else ():
        if not isinstance(user, Instruction) or user.mnemonic != "adr":
            raise CannotEdit(_FIND_BY_PLACE)
        yield _jump_after(draft, user, table, entries)


def _is_jump(load: Instruction, following: Item | None) -> bool:
    if not _LOAD.fullmatch(load.mnemonic) or len(load.arguments) != 2 or load.text.text.endswith("!"):
        return False
    key = register_key(load.arguments[0])
    is_followed = isinstance(following, Instruction) and following.mnemonic == "br"
    return key == "pc" or (is_followed and register_key(getattr(following, "arguments", [None])[0]) == key)


def _jump_after(draft: Draft, address: Instruction, table: list[Item], entries: set[Item]) -> Instruction:
    listing = draft.site.listing
    start = listing.positions[address] + 1
    run = list(
        takewhile(lambda each: isinstance(each, Instruction), listing.items[start : start + LOOK_AHEAD])
    )
    holding, is_indexed = {register_key(address.arguments[0])}, False
    for item, following in zip(run, (*run[1:], None), strict=False):
        assert isinstance(item, Instruction)
        keys = [register_key(each.base if isinstance(each, Memory) else each) for each in item.arguments]
        if holding.isdisjoint(keys):
            continue
        if _is_jump(item, following) and keys[1] in holding:
            _check_forgotten(draft, item, run, holding)
            return item
        if item.mnemonic == "add" and keys[1] in holding:
            holding, is_indexed = holding | {keys[0]}, True
        elif (
            is_indexed
            or table[0] in entries
            or not re.fullmatch(r"ldr\s+\w+\s*,\s*\[\s*\w+\s*\]", item.text.text)
        ):
            break  # only a constant at its head may be read
    raise CannotEdit(_FIND_BY_PLACE)


def _check_forgotten(
    draft: Draft, jump: Instruction, run: list[Item], holding: set[str | int | None]
) -> None:
    """The cases must not read the table through the same register."""
    site, left = draft.site, set(holding)
    for item in (each for each in site.listing.items if entry_of(site, each) is entry_of(site, jump)):
        if isinstance(item, Label):
            left = set(holding)
        elif isinstance(item, Instruction) and item not in run and item.arguments:
            bases = {register_key(each.base) for each in item.arguments if isinstance(each, Memory)}
            if not left.isdisjoint(
                bases | {register_key(item.arguments[0])} if item.mnemonic[:3] == "ldm" else bases
            ):
                draft.doubt("the code may go on to read the table")
            if item.mnemonic.startswith(("mov", "ldr", "adr")):
                left.discard(register_key(item.arguments[0]))


def _check_target_unread(draft: Draft, jump: Instruction, cases: list[int]) -> None:
    """The register that held a case's address will hold that of its entry in the table."""
    key, flow = register_key(jump.arguments[0]), draft.site.usage.flow
    reached = flow.after(cases, lambda at: at >= 0 and key not in flow.steps[at].kills) if key != "pc" else ()
    for item in (draft.site.listing.items[at] for at in reached if at >= 0):
        step = draft.site.usage.step_of(item)
        is_named = re.search(rf"(?i)\b[xw]{str(key)[1:]}\b", item.text.text) or not isinstance(key, str)
        if is_named and (key in step.reads or step.opaque):
            draft.doubt("the code may read the address that it jumped to")


def _jump_into_table(draft: Draft, load: Instruction) -> None:
    address = argument(draft, load, 1).strip("[] ")
    mnemonic = ("add" if "," in address else "mov") + load.mnemonic[3:]
    line = styled(f"{mnemonic} {argument(draft, load, 0)}, {address}", load.text)
    draft.replace(load, load.text, line, keeps_length=True)


@rewrite_of_references
def pool_from_pc(draft: Draft, references: list[Reference]) -> str | None:
    """A word in a pool, which one `ldr` loads by its label."""
    site = draft.site
    if site.target.name not in ("arm", "aarch64") or site.statement.form is not Form.FILE:
        return None
    draft.try_each(
        (each for each in references if _pool_load(site, each)), lambda each: _mend_pool(draft, each), True
    )
    return f"Find {names_of(draft.repaired)} from the PC" if draft.repaired else None


def _pool_load(site: Site, reference: Reference) -> Instruction | None:
    word = reference.item
    if not isinstance(word, Data) or len(word.values) > 1 or len(_runs(site)[word]) > 1 or reference.modifier:
        return None
    label = _private_label(site, word)
    match users_by_label(site).get(label, []) if label and word.size == site.target.pointer_size else []:
        case [Instruction(mnemonic="ldr") as load] if label and _names_only(load, label):
            is_jump = not registers_meant(site, load.argument_text(0).text).isdisjoint(("pc", "r15"))
            return None if is_jump or reference.symbol.thread_local else load
    return None


def _names_only(load: Instruction, label: Label) -> bool:
    return load.argument_text(1).text.rstrip("bf") == label.name.rstrip("bf")


def _mend_pool(draft: Draft, reference: Reference) -> None:
    site, word, load = draft.site, reference.item, _pool_load(draft.site, reference)
    assert load is not None
    if not isinstance(reference.field.value, Name):
        raise CannotEdit("the word holds more than the symbol's address")
    _check_pool(draft, reference, load)
    draft.check_spelling(reference)
    check_thumb_bit(draft, reference)
    register = argument(draft, load, 0)
    check_can_hold(draft, register)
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
