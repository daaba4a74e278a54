"""ARM and AArch64: a jump table among the instructions becomes a table of branches."""

import re
from collections.abc import Iterator
from itertools import takewhile

from piclint.analysis.registers.flow import Exit
from piclint.analysis.site import Site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.code_addresses import code_labels, taken_labels
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.holding import Held, cell_in, followed, holders, paths_in, reader
from piclint.fixes.editing.lengths import entry_of
from piclint.fixes.editing.pools import (
    data_runs,
    is_found_from_code,
    is_read_otherwise,
    pool_load,
    private_label,
    users_by_label,
)
from piclint.fixes.editing.program_counter import unnamed_distances
from piclint.fixes.editing.respelling import styled
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite_of_groups
from piclint.fixes.load_store import argument
from piclint.model.assembly import Data, Instruction, Item, Label, Memory, Opaque
from piclint.model.references import Reference
from piclint.model.statement import Form
from piclint.targets.arm.spellings import CONDITION
from piclint.targets.load_store import register_key

MAX_OFFSET = 1020  # up to which `add` takes every multiple of 4

_LOAD = re.compile(rf"ldr({CONDITION})?")
_FROM_PC = re.compile(r"(?i)\[\s*(pc|r15)\s*,")
_PLAIN_LOAD = re.compile(r"(?i)ldr\s+\w+\s*,\s*\[\s*\w+\s*\]")
_FIND_BY_PLACE = "the code around it finds the data by its place"


def _entries(site: Site, reference: Reference) -> list[Reference]:
    run = data_runs(site).get(reference.item, ())
    return [each for each, _ in site.verdicts if each.item in run] or [reference]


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
    table, cases = data_runs(site)[first], [site.listing.positions[each] for each in labels if each]
    jumps = list(_jumps_through(draft, table, {each.item for each in references}, cases))
    if not jumps or first.size != site.target.pointer_size:
        return None
    draft.doubts += _doubts_about(site, table, jumps)
    for jump in jumps:
        _check_target_unread(draft, jump, cases)
        _jump_into_table(draft, jump)
    _write_branches(draft, references)
    draft.repaired += references
    return "Make it a table of branches"


def _doubts_about(site: Site, table: list[Item], jumps: list[Instruction]) -> Iterator[str]:
    from_pc = [each for each in jumps if _FROM_PC.search(each.text.text)]  # whose index may be negative
    if any(_may_go_on(site, each, table[-1]) for each in (table[0], *from_pc)):
        yield "the table may go on in the addresses beside it, which would not become branches"
    if is_read_otherwise(site, table) or is_found_from_code(site, table[0]):
        yield "the code may also read the table under another name, or from a label beside it"
    if any(
        each not in jumps and entry_of(site, each) is entry_of(site, table[0]) for each in _counting(site)
    ):
        yield "the code may also find the table by counting from the PC"
    if _may_be_unaligned(site, table[0]):
        yield "the table may not be aligned as instructions have to be"


def _counting(site: Site) -> Iterator[Instruction]:
    """What takes the PC and no label, other than a jump through the table right after it."""
    yield from (each for each, _ in unnamed_distances(site))
    own = {_jump_from_pc(site, run[0]) for run in data_runs(site).values()}
    loads = (each for each in site.listing.instructions if _FROM_PC.search(each.text.text))
    yield from (each for each in loads if _is_jump(each, None) and each not in own)


def _may_be_unaligned(site: Site, first: Item) -> bool:
    """Whether bytes, halves or a string lie between it and the last instruction or `.align`."""
    listing = site.listing
    for at in reversed(range(listing.positions[first] + 1)):
        item = listing.items[at]
        if item.section != first.section:
            continue
        if isinstance(item, Instruction) or (isinstance(item, Data) and item.size % 4):
            return isinstance(item, Data)
        for each in reversed(listing.fillers):
            if each.position == at and (each.alignment >= 4 or not each.alignment):
                return each.alignment < 4 and not each.is_pool
    return False


def _may_go_on(site: Site, first: Item, last: Item) -> bool:
    """An index may lead past a label, either way. A word that `ldr` loads by its own label is no entry."""
    items, start, end = site.listing.items, site.listing.positions[first], site.listing.positions[last]
    for side in (reversed(items[:start]), items[end + 1 :]):
        for item in takewhile(lambda each: not isinstance(each, Instruction), side):
            if isinstance(item, Opaque) and item.section == first.section:
                return True
            for each in (r for r in site.references if r.item is item and item.section == first.section):
                is_code = site.listing.label(each.symbol.name, item) in code_labels(site)
                if is_code or not pool_load(site, each):
                    return True
    return False


def _jumps_through(
    draft: Draft, table: list[Item], entries: set[Item], cases: list[int]
) -> Iterator[Instruction]:
    """The loads from a table that only serve to jump. Raises `CannotEdit` if it has any other use."""
    site = draft.site
    label = private_label(site, table[0])
    yield from filter(None, [_jump_from_pc(site, table[0])])
    if label is None and isinstance(site.listing.items[site.listing.positions[table[0]] - 1], Label):
        raise CannotEdit("other code can name the table")
    for user in users_by_label(site).get(label, ()) if label else ():
        if not isinstance(user, Instruction) or user.mnemonic != "adr":
            raise CannotEdit(_FIND_BY_PLACE)
        uses = _uses_up_to_jump(site, user, has_head=table[0] not in entries)
        if not _readers(site, user, cases) <= {*uses}:
            draft.doubt("the code may go on to read the table")
        yield uses[-1]


def _jump_from_pc(site: Site, first: Item) -> Instruction | None:
    """`ldr pc, [pc, r0, lsl #2]` finds the table two instructions on."""
    start = site.listing.positions[first]
    earlier = [
        each for each in site.listing.items[max(start - 4, 0) : start] if isinstance(each, Instruction)
    ]
    return next(
        (each for each in earlier[-2:-1] if _is_jump(each, None) and _FROM_PC.search(each.text.text)), None
    )


def _is_jump(load: Instruction, following: Item | None) -> bool:
    if not _LOAD.fullmatch(load.mnemonic) or len(load.arguments) != 2 or load.text.text.endswith("!"):
        return False
    if not isinstance(following, Instruction) or following.mnemonic != "br":
        return register_key(load.arguments[0]) == "pc"
    return load.arguments[:1] == following.arguments


def _uses_up_to_jump(site: Site, address: Instruction, has_head: bool) -> list[Instruction]:
    """The instructions that lead straight from a table's address to the jump, and that one last."""
    later = site.listing.items[site.listing.positions[address] + 1 :]
    run = list(takewhile(lambda each: isinstance(each, Instruction), later))
    holding, uses = {cell_in(site, address.arguments[0])}, []
    for item, following in zip(run, (*run[1:], None), strict=False):
        assert isinstance(item, Instruction)
        cells = [cell_in(site, each.base if isinstance(each, Memory) else each) for each in item.arguments]
        if holding.isdisjoint(cells) and holding.isdisjoint(site.usage.step_of(item).writes):
            continue
        uses.append(item)
        if _is_jump(item, following) and cells[1] in holding:
            return uses
        if item.mnemonic == "add" and cells[1] in holding:
            holding, has_head = holding | {cells[0]}, False
        elif not (has_head and _PLAIN_LOAD.fullmatch(item.text.text) and cells[0] not in holding):
            break  # only a constant at its head may be read
    raise CannotEdit(_FIND_BY_PLACE)


def _readers(site: Site, address: Instruction, cases: list[int]) -> set[Instruction | None]:
    """Of a table's address. A computed jump may lead to a case, to a label that is taken, or come back."""
    entry, paths = entry_of(site, address), paths_in(site)
    taken = (site.listing.positions[each] for each in taken_labels(site) if entry_of(site, each) is entry)
    returns = (
        at + 1 for at in paths.predecessors.get(Exit.LOST, ()) if _sets_link(site.listing.items[at - 1])
    )
    landings = {*cases, *taken, *returns}
    places = set(holders(site, address, with_copies=True))
    while fresh := {Held(at, e.cell) for e in places if e.position == Exit.LOST for at in landings} - places:
        places.update(followed(site, list(fresh), with_copies=True))
    return {reader(site, held) for held in places} - {None}


def _sets_link(item: Item) -> bool:
    return isinstance(item, Instruction) and any(
        register_key(each) in ("lr", "r14") for each in item.arguments[:1]
    )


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
    address, memory = argument(draft, load, 1).strip("[] "), load.arguments[1]
    if isinstance(memory, Memory) and memory.displacement:
        offset = evaluate(memory.displacement, draft.site.listing.constants)  # None for `-r0`, too
        if offset is None or not 0 <= offset <= MAX_OFFSET or offset % 4:
            raise CannotEdit("the jump's offset may not suit `add`")
    mnemonic = ("add" if "," in address else "mov") + load.mnemonic[3:]
    line = styled(f"{mnemonic} {argument(draft, load, 0)}, {address}", load.text)
    draft.replace(load, load.text, line, keeps_length=True)


def _write_branches(draft: Draft, references: list[Reference]) -> None:
    text = references[0].item.text.origin_at(0).span.file.text
    landing = "bti j" if re.search(r"(?i)\bbti\b|VALID_\w+_TARGET", text) else "nop"
    for item in dict.fromkeys(each.item for each in references):
        assert isinstance(item, Data)
        targets = [each.strip() for each in draft.text_of(item.text).split(None, 1)[1].split(",")]
        if len(targets) != sum(each.item is item and each.addend == 0 for each in references):
            raise CannotEdit("the table is mixed with other data")
        lines = (f"b {each}" if item.size == 4 else f"{landing}; b {each}" for each in targets)
        draft.replace(item, item.text, "; ".join(lines))
