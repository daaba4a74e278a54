"""Who may read data that lies among ARM or AArch64 instructions."""

import re
from collections.abc import Iterator
from itertools import takewhile

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.code_addresses import code_labels, is_branch, is_looked_into
from piclint.fixes.editing.holding import Held, holders, reader
from piclint.fixes.editing.lengths import entry_of
from piclint.model.assembly import Data, Instruction, Item, Label, Memory, Name, leaves, values_in
from piclint.model.references import Reference
from piclint.model.statement import Form
from piclint.targets.load_store import register_key

_LOADS = re.compile(r"v?ldr")
_LOADS_UPWARDS = re.compile(r"v?ld(r|p|[1-4]|m(?!d|ea|fa))")
_WIDTHS = {"x": 8, "d": 8, "q": 16}


@once_per_site
def users_by_label(site: Site) -> dict[Item | None, list[Item]]:
    users: dict[Item | None, list[Item]] = {}
    for item in site.listing.items:
        names = {leaf.text for value in values_in(item) for leaf in leaves(value) if isinstance(leaf, Name)}
        for name in names:
            users.setdefault(site.listing.label(name, item), []).append(item)
    return users


@once_per_site
def data_runs(site: Site) -> dict[Item, list[Item]]:
    """For each data directive, those that stand together with it."""
    runs: dict[Item, list[Item]] = {}
    for before, item in zip((None, *site.listing.items), site.listing.items, strict=False):
        if isinstance(item, Data):
            runs[item] = runs[before] if before in runs and before else []
            runs[item].append(item)
    return runs


def private_label(site: Site, first: Item) -> Label | None:
    """The one in front of some data, if no other file or statement can name it."""
    before = site.listing.items[site.listing.positions[first] - 1]
    if not isinstance(before, Label) or "global" in site.listing.attributes.get(before.name, ()):
        return None
    return before if site.statement.form is Form.FILE or not site.others.use_label(before.name) else None


def pool_load(site: Site, reference: Reference) -> Instruction | None:
    word = reference.item
    if (
        not isinstance(word, Data)
        or len(word.values) > 1
        or len(data_runs(site)[word]) > 1
        or reference.modifier
    ):
        return None
    label = private_label(site, word)
    match users_by_label(site).get(label, []) if label and word.size == site.target.pointer_size else []:
        case [Instruction(mnemonic="ldr") as load] if label and _names_only(load, label):
            is_jump = register_key(load.arguments[0]) in ("pc", "r15")
            return None if is_jump or reference.symbol.thread_local else load
    return None


def _names_only(load: Instruction, label: Label) -> bool:
    return load.argument_text(1).text.rstrip("bf") == label.name.rstrip("bf")


def is_read_otherwise(site: Site, data: list[Item]) -> bool:
    """False only if each use of each label up to the instructions on either side is seen to miss the data."""
    start, end = site.listing.positions[data[0]], site.listing.positions[data[-1]]
    before, after = list(_stretch(site, start, -1)), list(_stretch(site, end, 1))
    if any(
        _has_alias(site, each)
        for each in (*before, *after)
        if isinstance(each, Label) and each not in code_labels(site)
    ):
        return True
    others = before[1:] if before and isinstance(before[0], Label) else before
    return any(_reaches_up(site, each, start) for each in others if isinstance(each, Label)) or any(
        _reaches_down(site, each, user)
        for each in after
        if isinstance(each, Label)
        for user in users_by_label(site).get(each, ())
    )


def is_found_from_code(site: Site, data: Item) -> bool:
    """Whether an instruction counts or reads onwards from a label earlier in the data's routine."""
    start, entry = site.listing.positions[data], entry_of(site, data)
    return any(
        _reaches_down(site, label, user)
        for label in code_labels(site)
        if site.listing.positions[label] < start and entry_of(site, label) is entry
        for user in users_by_label(site).get(label, ())
    )


def _stretch(site: Site, position: int, step: int) -> Iterator[Item]:
    items = site.listing.items
    onwards = (items[at] for at in range(position + step, len(items) if step > 0 else -1, step))
    in_section = (each for each in onwards if each.section == items[position].section)
    return takewhile(lambda each: not isinstance(each, Instruction), in_section)


def _has_alias(site: Site, label: Label) -> bool:
    return not _aliased(site).isdisjoint((label.name, f"{label.name}b", f"{label.name}f"))


@once_per_site
def _aliased(site: Site) -> set[str]:
    """The names in assignments. An alias of a whole label is listed as a label with the same text."""
    values = site.listing.assignments.values()
    names = {leaf.text for value in values for leaf in leaves(value) if isinstance(leaf, Name)}
    first: dict[int, Label] = {}
    for label in (each for each in site.listing.items if isinstance(each, Label)):
        if (twin := first.setdefault(id(label.text), label)).name != label.name:
            names.add(twin.name)
    return names


def _is_bare(user: Item) -> bool:
    return all(isinstance(value, Name) for value in values_in(user) if any(leaves(value)))


def _reaches_up(site: Site, label: Label, position: int) -> bool:
    """From an earlier label, only a plain load that ends in time is known not to."""
    listing = site.listing
    start = listing.positions[label]
    room = sum(
        each.size * len(each.values)
        for each in listing.items[start:position]
        if isinstance(each, Data) and each.section == label.section
    )
    room += sum(
        each.size or 0 for each in listing.fillers if start < each.position <= position and not each.alignment
    )
    return "global" in listing.attributes.get(label.name, ()) or not all(
        isinstance(each, Instruction) and _is_load(each) and _is_bare(each) and _width(each) <= room
        for each in users_by_label(site).get(label, ())
    )


def _is_load(user: Instruction) -> bool:
    return _LOADS.match(user.mnemonic) is not None and "=" not in user.text.text


def _width(load: Instruction) -> int:
    return 8 if load.mnemonic.startswith("ldrd") else _WIDTHS.get(load.argument_text(0).text[0].lower(), 4)


def _reaches_down(site: Site, label: Label, user: Item) -> bool:
    if label in code_labels(site):
        is_read = isinstance(user, Instruction) and not is_branch(user) and is_looked_into(site, user)
        return is_read or (not is_branch(user) and not _is_bare(user) and isinstance(user, Instruction))
    if not isinstance(user, Instruction) or not _is_bare(user):
        return True
    return not _is_load(user) and not all(
        _reads_upwards(site, each) for each in holders(site, user, with_copies=True)
    )


def _reads_upwards(site: Site, held: Held) -> bool:
    item = reader(site, held)
    if item is None or item.mnemonic == "mov":
        return True
    if not _LOADS_UPWARDS.match(item.mnemonic) or "-" in item.text.text:
        return False
    addresses = [each for each in item.arguments if isinstance(each, Memory)]
    offsets = (evaluate(each.displacement, site.listing.constants) for each in addresses if each.displacement)
    return all(each.index is None for each in addresses) and all(
        each is not None and each >= 0 for each in offsets
    )
