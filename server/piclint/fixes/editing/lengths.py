"""Code that counts on the length or the bytes of its instructions, or on working wherever it is copied to."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import Sum, as_sum, sums_in
from piclint.fixes.editing.alignment import alignment_doubt
from piclint.fixes.editing.code_addresses import (
    COMPUTES,
    aims_past_labels,
    by_section,
    code_labels,
    is_branch,
    is_looked_into,
    misused_pcs,
    misused_pointers,
    taken_labels,
    users_by_name,
)
from piclint.fixes.editing.program_counter import AHEAD, unnamed_distances
from piclint.fixes.editing.reach import CHANGES
from piclint.fixes.editing.returns import calls_with_odd_return
from piclint.languages.nasm.reader import NasmFile
from piclint.model.assembly import (
    Data,
    Direct,
    Expression,
    Immediate,
    Instruction,
    Item,
    Label,
    Memory,
    Name,
    Register,
    leaves,
    values_in,
)
from piclint.model.findings import Fact, Premise
from piclint.model.statement import Form
from piclint.model.symbols import GOT_SYMBOL, Use
from piclint.targets.x86 import X86

_NEVER_FALLS = re.compile(r"jmp[lq]?|ret[lq]?|b|br|bx|j|jr")
_FILLER = re.compile(r"nop\w*|int3|ud2a?|hlt|udf|brk|\..*")
_PADDING = re.compile(
    r"\.(?:skip|space|fill|zero|nops?|rept|dcb|ds|(?:else)?if\w*)\b([^\n;]*)", re.IGNORECASE
)
_PLACING = re.compile(r"\.org\b|(?:^|[\n;])\s*\.\s*=", re.IGNORECASE)
_NASM_LAYOUT = re.compile(r"(?im)^[^;\n]*?(?:\b(?:times|res[bwdq]|equ)|%(?:if|elif|assign|rep))\s([^;\n]*)")
_NASM_DISTANCE = r"\(\s*([\w.$@]+)\s*-\s*([\w.$@]+)[^()]*\)"
_NASM_SCALED = re.compile(rf"{_NASM_DISTANCE}\s*[*/<>&|^%]|[*/<>&|^%~]\s*{_NASM_DISTANCE}")
_UNWINDING = (".eh_frame", ".gcc_except", ".debug", ".ARM.ex")
_PLAIN_SECTIONS = (*_UNWINDING, ".text", ".data", ".rodata", ".init", ".fini", ".ctors", ".dtors")
_TAKES_PC = re.compile(r"^\s*(call\w?|blx?|jal|auipc|adr)\b|\b(pc|r15|rip|PIC_BASE)\b", re.IGNORECASE)
_END = re.compile(r"(^|[_.\d]|[a-z](?=[A-Z]))(?i:end|stop|limit)|(?i:end)\d*$")


def length_doubt(site: Site, item: Item) -> str | None:
    """Why an item has to stay as it is. `reach.py` adds why it may not grow by much."""
    rigid = _rigid(site).get(entry_of(site, item)) or _rigid(site).get(site)
    return rigid or _marked(site).get(item) or alignment_doubt(site, item)


@once_per_site
def _marked(site: Site) -> dict[Item, str]:
    """The instructions that a table of fixups or patch sites points at, going by its section."""
    listing, flow, found = site.listing, site.usage.flow, {}
    for data in (each for each in listing.items if not each.section.name.startswith(_PLAIN_SECTIONS)):
        names = (leaf.text for value in values_in(data) for leaf in leaves(value) if isinstance(leaf, Name))
        for label in (listing.label(name, data) for name in names if isinstance(data, Data)):
            if (
                label in code_labels(site)
                and label
                and label.section != data.section
                and entry_of(site, label) is not label
            ):
                marked = listing.items[flow.past_labels(listing.positions[label])]
                found[marked] = (
                    f"`{data.section.name}` points at the instruction, which the repair moves or changes"
                )
    return found


def length_premises(site: Site, item: Item) -> set[Premise]:
    """The same for the rest of the tree, which may count from any name that it has for the code."""
    entry = entry_of(site, item)
    names = [each.name for each in _labels_up_to(site, entry)]
    if site.statement.form is not Form.FILE and site.statement.function is None:
        names += (each.name for each in code_labels(site) if each.name.isidentifier())
    position = site.listing.positions[item]
    names += (
        each.name
        for each in _markers(site)
        if each.section == item.section and site.listing.positions[each] > position
    )
    if item.section.name.isidentifier():
        names.append(f"__start_{item.section.name}")
    return {Premise(Fact.ENTERED_AT_START, name) for name in names} | _callees(site).get(entry, set())


def _labels_up_to(site: Site, last: Label | None) -> Iterator[Label]:
    """With those that stand at the same place."""
    if last is None:
        return
    yield last
    for at in reversed(range(site.listing.positions[last])):
        label = site.listing.items[at]
        if not isinstance(label, Label) or label.section != last.section:
            return
        if "global" in site.listing.attributes.get(label.name, ()):
            yield label


@once_per_site
def _callees(site: Site) -> dict[Label | None, set[Premise]]:
    """By entry, what it counts on in the routines that it calls elsewhere."""
    found: dict[Label | None, set[Premise]] = {}
    for call in (r for r in site.references if r.field.use is Use.CALL and not r.symbol.defined):
        premise = Premise(Fact.RETURNS_PLAINLY, call.symbol.name)
        found.setdefault(entry_of(site, call.item), set()).add(premise)
    return found


@once_per_site
def _markers(site: Site) -> list[Label]:
    """The global labels with no bytes of their own, which may end a stretch of several routines."""
    listing = site.listing
    filled = {each.position - 1 for each in listing.fillers if not each.alignment}
    return [
        item
        for items in by_section(site)
        for item, later in pairwise([*items, None])
        if isinstance(item, Label) and (later is None or isinstance(later, Label))
        if "global" in listing.attributes.get(item.name, ()) and listing.positions[item] not in filled
    ]


def entry_of(site: Site, item: Item) -> Label | None:
    """The last label before an item that other code can name."""
    return _entries(site)[item]


@once_per_site
def _entries(site: Site) -> dict[Item, Label | None]:
    entries: dict[Item, Label | None] = {}
    last: dict[str, Label] = {}
    for item in site.listing.items:
        marks = site.listing.attributes.get(item.name, ()) if isinstance(item, Label) else ()
        if isinstance(item, Label) and ("global" in marks or "function" in marks):
            last[item.section.name] = item
        entries[item] = last.get(item.section.name)
    return entries


@once_per_site
def _rigid(site: Site) -> dict[object, str]:
    """By entry, or for the whole site."""
    found: dict[object, str] = {entry_of(site, item): reason for item, reason in [*_causes(site)][::-1]}
    if _nasm_places(site) if isinstance(site.statement, NasmFile) else _gas_places(site):
        found[site] = f"a directive counts on where the instructions lie, {CHANGES}"
    if any(_moves_return(site, each) for each in site.listing.instructions):
        found[site] = f"a routine changes its return address, {CHANGES}"
    return found


def _gas_places(site: Site) -> bool:
    text = site.statement.template.text
    labels = {item.name for item in site.listing.items if isinstance(item, Label)} | {"."}
    assigned = site.listing.assignments
    labels |= {name.partition(" ")[0] for name, value in assigned.items() if _names_any(site, value, labels)}
    sizes = (word for padding in _PADDING.findall(text) for word in re.findall(r"[\w.$]+", padding))
    return bool(_PLACING.search(text)) or any(
        word in labels or re.fullmatch(r"\d+[bf]", word) for word in sizes
    )


def _names_any(site: Site, value: Expression, names: set[str]) -> bool:
    terms = (term for each in sums_in(value, site.listing.assignments) for term in each.terms)
    return any(isinstance(term.leaf, Name) and term.leaf.text in names for term in terms)


def _nasm_places(site: Site) -> bool:
    """A distance in data does not count, and nor does `($$-$) & 15`, which only aligns."""
    code = {part for each in code_labels(site) for part in _spellings(each)}
    data = {
        part for each in site.listing.items if isinstance(each, Label) for part in _spellings(each)
    } - code
    files = {
        site.statement.origin.span.file,
        *(each.text.origin_at(0).span.file for each in site.listing.items),
    }
    scaled = (
        [name for name in match.groups() if name]
        for each in site.listing.instructions
        for match in _NASM_SCALED.finditer(each.text.text)
    )
    if any((code | {"$"}).issuperset(names) for names in scaled):
        return True
    for amount in (each for file in files for each in _NASM_LAYOUT.findall(file.text) if "-" in each):
        words = set(re.findall(r"[\w.$@]+", amount))
        is_aligning = "$$" in words and re.search(r"&|%\s", amount)
        if words & code or ("$" in words and not (words & data or is_aligning)):
            return True
    return False


def _spellings(label: Label) -> tuple[str, str]:
    """Whole, and as a local label."""
    return label.name, "." + label.name.rpartition(".")[2]


def _moves_return(site: Site, instruction: Instruction) -> bool:
    is_on_top = instruction.arguments[-1:] in [(Memory(None, Register(name)),) for name in ("esp", "rsp")]
    if (
        not (is_on_top and COMPUTES.fullmatch(instruction.mnemonic))
        or site.takes_operands
        or not site.registers
    ):
        return False
    return not site.registers.stack_offset(instruction)


def _causes(site: Site) -> Iterator[tuple[Item, str]]:
    for item in site.listing.items:
        for total in (each for value in values_in(item) for each in sums_in(value, site.listing.assignments)):
            yield from _counted_from(site, item, total)
            yield from _measured(site, item, total)
    for value in site.listing.assignments.values() if site.listing.items else ():
        yield from _measured(site, site.listing.items[0], as_sum(value, site.listing.assignments))
    for items in by_section(site):
        for before, item in pairwise(items):
            is_cut_off = isinstance(before, Instruction) and _NEVER_FALLS.fullmatch(before.mnemonic)
            is_code = isinstance(item, Instruction) and not _FILLER.fullmatch(item.mnemonic)
            # Only its own code can enter a statement with operands.
            if is_cut_off and is_code and not (before.conditional or site.takes_operands):
                yield item, f"some of the code has no label, so a jump may count bytes to it, {CHANGES}"
        yield from _before_end_labels(site, items)
        if items[-1] in _markers(site) and isinstance(end := items[-1], Label):
            code = [each for each in items if isinstance(each, Instruction)]
            reason = f"`{end.name}` marks the end of the code, which may be copied or measured"
            yield from ((each, reason) for each in code[-1:])
    yield from _counted_without_labels(site)


def _before_end_labels(site: Site, items: Iterable[Item]) -> Iterator[tuple[Item, str]]:
    """The last instruction in front of each."""
    last = None
    for item in items:
        if isinstance(item, Instruction):
            last = item
        elif not isinstance(item, Label):
            last = None
        elif last and _marks_end(site, item):
            yield last, f"`{item.name}` marks the end of the code, which may be copied or measured"


def _counted_without_labels(site: Site) -> Iterator[tuple[Item, str]]:
    for call in calls_with_odd_return(site):
        yield call, f"a routine may skip or read what follows its call, {CHANGES}"
    for item, distance in unnamed_distances(site):
        counted = [item, *_within(site, item, distance + AHEAD if distance >= 0 else distance)]
        yield from ((each, f"the code counts bytes from the PC, {CHANGES}") for each in counted)
    if aims_past_labels(site):
        yield from ((each, f"the code computes where to jump, {CHANGES}") for each in taken_labels(site))
    yield from ((each, f"the code computes where to jump or read, {CHANGES}") for each in misused_pcs(site))


def _marks_end(site: Site, label: Label) -> bool:
    """One that only `.size` names does not count."""
    users = users_by_name(site).get(label.name, [])
    is_named = bool(users) or "global" in site.listing.attributes.get(label.name, ())
    return is_named and _END.search(label.name) is not None and not any(map(is_branch, users))


def _counted_from(site: Site, item: Item, total: Sum) -> Iterator[tuple[Item, str]]:
    names = [(term.sign, term.leaf.text) for term in total.terms if isinstance(term.leaf, Name)]
    if any(name.endswith(GOT_SYMBOL) for _, name in names):
        return
    for sign, name in names:
        is_here = name == "." and isinstance(item, Instruction)
        place = item if is_here else site.listing.label(name, item) or _section_starts(site).get(name)
        if sign < 0 or place is None:
            continue
        is_code = place is item or place in code_labels(site)
        if total.constant != 0 and (is_code or _jumps_directly(item)):
            passed = _within(site, place, total.constant)
            counted = [place, *passed] if is_code else [e for e in passed if isinstance(e, Instruction)]
            yield from ((each, f"the code counts bytes from `{name}`, {CHANGES}") for each in counted)
        elif not is_code:
            continue
        elif isinstance(item, Instruction) and not is_branch(item) and is_looked_into(site, item):
            reason = f"the code computes an address from `{name}` or reads the bytes there, {CHANGES}"
            yield from ((each, reason) for each in [place, *_within(site, place, -1)])
        elif (
            isinstance(item, Data)
            and len(names) == 1
            and not total.modifier
            and item in misused_pointers(site)
        ):
            yield place, f"the code computes with a pointer to `{name}` or reads the bytes there, {CHANGES}"
        elif len(names) > 1 and any(isinstance(each, Immediate) for each in getattr(item, "arguments", ())):
            yield place, f"the code measures the distance to `{name}`, {CHANGES}"
        elif isinstance(item, Data) and item.size == 1:
            yield place, f"a distance to `{name}` has to fit in a byte, {CHANGES}"


@once_per_site
def _section_starts(site: Site) -> dict[str, Item]:
    """A section's name is a symbol too."""
    return {items[0].section.name: items[0] for items in by_section(site)}


def _jumps_directly(item: Item) -> bool:
    return isinstance(item, Instruction) and is_branch(item) and isinstance(item.arguments[-1], Direct)


def _within(site: Site, place: Item, distance: int | None) -> Iterator[Item]:
    """All that may lie less than so many bytes from a place, whichever routine it belongs to."""
    if distance is None:
        yield from (each for each in site.listing.items if each.section == place.section)
        return
    items, start, left = site.listing.items, site.listing.positions[place], abs(distance)
    for at in range(start, len(items)) if distance > 0 else range(start - 1, -1, -1):
        if left <= 0:
            return
        if (item := items[at]).section == place.section:
            yield item
            left -= _shortest(site, item)


def _shortest(site: Site, item: Item) -> int:
    if isinstance(item, Data):
        return item.size * len(item.values)
    return (1 if isinstance(site.target, X86) else 2) if isinstance(item, Instruction) else 0


def _measured(site: Site, item: Item, total: Sum) -> Iterator[tuple[Item, str]]:
    """Code whose length is taken may be copied."""
    listing = site.listing
    names = {term.sign: term.leaf.text for term in total.terms if isinstance(term.leaf, Name)}
    if len(total.terms) != 2 or len(names) != 2 or item.section.name.startswith(_UNWINDING):
        return
    start, end = listing.label(names[-1], item), item if names[1] == "." else listing.label(names[1], item)
    if start is None or end is None or start not in code_labels(site) or start.section != end.section:
        return
    is_case = end in code_labels(site) and isinstance(item, Data) and _is_table(site, item)
    if not is_case and (entry_of(site, start) is start or not _stands_for_pc(site, start)):
        between = listing.items[listing.positions[start] : listing.positions[end]]
        yield from (
            (each, f"the code from `{start.name}` is measured, and so may be copied") for each in between
        )


def _is_table(site: Site, data: Data) -> bool:
    at = site.listing.positions[data]
    return len(data.values) > 1 or sum(isinstance(e, Data) for e in site.listing.items[at - 1 : at + 2]) > 1


def _stands_for_pc(site: Site, label: Label) -> bool:
    """Control falls into it, and the code takes its address: by a call, from the PC or by its name."""
    items, flow, at = site.listing.items, site.usage.flow, site.listing.positions[label]
    sources = [items[each] for each in flow.predecessors.get(at, ())]
    if not any(isinstance(each, Instruction) for each in sources):
        return False
    beside = [*sources, *items[at : flow.past_labels(at) + 1]]
    if any(isinstance(each, Instruction) and _TAKES_PC.search(each.text.text) for each in beside):
        return True
    names = {label.name, f"{label.name}b", f"{label.name}f"}
    values = (value for each in site.listing.instructions if not is_branch(each) for value in values_in(each))
    sums = (total for value in values for total in sums_in(value, site.listing.assignments))
    return any(len(total.terms) == 1 and getattr(total.terms[0].leaf, "text", "") in names for total in sums)
