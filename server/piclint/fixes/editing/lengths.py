"""Code that counts on the length of its instructions, or on working wherever it is copied to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import Sum, as_sum
from piclint.model.assembly import (
    Data,
    Direct,
    Immediate,
    Instruction,
    Item,
    Label,
    Memory,
    Name,
    Register,
    expression_of,
    names_in,
    parts_of,
    values_in,
)
from piclint.model.symbols import GOT_SYMBOL
from piclint.targets.x86 import X86
from piclint.targets.x86.registers import family_of

LOOK_AHEAD = 30  # instructions
SHORT_REACH = 126  # bytes
UNKNOWN_LENGTH = 2**32
GROWTH = 36  # the most bytes that one repair adds
GROWTH_IN_PLACE = 8  # where it adds no instruction

_ARM_REACH = {"cb": SHORT_REACH, "adr": 1020, "vldr": 1020, "ldrd": 255, "ldr": 4090}
_SHORT_BRANCH = re.compile(r"loop\w*|j[er]?cxz")
_NEVER_FALLS = re.compile(r"jmp[lq]?|ret[lq]?|b|br|bx|j|jr")
_FILLER = re.compile(r"nop\w*|int3|ud2a?|hlt|udf|brk|\..*")
_COMPUTES = re.compile(r"(add|adc|sub|lea|inc|dec|or|sh\dadd|madd|mla)\w*")
_PADDING = re.compile(r"\.(?:skip|space|fill|zero|nops|rept|if\w*)\b([^\n;]*)", re.IGNORECASE)
_PLACING = re.compile(r"\.org\b|(?:^|[\n;])\s*\.\s*=", re.IGNORECASE)
_UNSEEN_BYTES = re.compile(
    r"\.(skip|space|fill|zero|nops|[bp2]*align\w*|asci[iz]|string|incbin|rept)\b", re.IGNORECASE
)
_END = re.compile(r"(^|[_.\d]|[a-z](?=[A-Z]))(?i:end|stop|limit)|(?i:end)\d*$")

_CHANGES = "and the repair changes the code's length"


def length_doubt(site: Site, item: Instruction, grows: bool) -> str | None:
    """Why an instruction has to stay as long as it is. One that `grows` gets others beside it."""
    return (
        _rigid(site).get(entry_of(site, item)) or _rigid(site).get(site) or _out_of_reach(site, item, grows)
    )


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
def _by_section(site: Site) -> list[list[Item]]:
    sections = defaultdict(list)
    for item in site.listing.items:
        sections[item.section.name].append(item)
    return list(sections.values())


@once_per_site
def _code_labels(site: Site) -> set[Item]:
    """Those in front of an instruction."""
    found: set[Item] = set()
    for items in _by_section(site):
        for later, item in pairwise(reversed(items)):
            if isinstance(item, Label) and (isinstance(later, Instruction) or later in found):
                found.add(item)
    return found


@once_per_site
def _rigid(site: Site) -> dict[object, str]:
    """By entry, or for the whole site."""
    found: dict[object, str] = {entry_of(site, item): reason for item, reason in _causes(site)}
    text = site.statement.template.text
    labels = {item.name for item in site.listing.items if isinstance(item, Label)} | {"."}
    sizes = (word for padding in _PADDING.findall(text) for word in re.findall(r"[\w.$]+", padding))
    if _PLACING.search(text) or any(word in labels or re.fullmatch(r"\d+[bf]", word) for word in sizes):
        found[site] = f"a directive counts on where the instructions lie, {_CHANGES}"
    if any(_moves_return(site, each) for each in site.listing.instructions):
        found[site] = f"a routine changes its return address, {_CHANGES}"
    return found


def _moves_return(site: Site, instruction: Instruction) -> bool:
    is_on_top = instruction.arguments[-1:] in [(Memory(None, Register(name)),) for name in ("esp", "rsp")]
    if (
        not (is_on_top and _COMPUTES.fullmatch(instruction.mnemonic))
        or site.takes_operands
        or not site.registers
    ):
        return False
    return not site.registers.stack_offset(instruction)


def _causes(site: Site) -> Iterator[tuple[Item, str]]:
    for item in site.listing.items:
        for value in values_in(item):
            yield from _counted_from(site, item, as_sum(value, site.listing.assignments))
    for items in _by_section(site):
        for before, item in pairwise(items):
            is_cut_off = isinstance(before, Instruction) and _NEVER_FALLS.fullmatch(before.mnemonic)
            if is_cut_off and isinstance(item, Instruction) and not _FILLER.fullmatch(item.mnemonic):
                if not (before.conditional or site.takes_operands):  # which only its own code can enter
                    yield item, f"some of the code has no label, so a jump may count bytes to it, {_CHANGES}"
            elif is_cut_off and isinstance(item, Label) and _marks_end(site, item):
                yield before, f"`{item.name}` marks the end of the code, which may be copied or measured"
    if isinstance(site.target, X86):
        yield from _jumps_from_pc(site)


def _marks_end(site: Site, label: Label) -> bool:
    """One that only `.size` names does not count."""
    users = _users(site).get(label.name, [])
    is_named = bool(users) or "global" in site.listing.attributes.get(label.name, ())
    return is_named and _END.search(label.name) is not None and not any(map(_is_branch, users))


@once_per_site
def _users(site: Site) -> dict[str, list[Item]]:
    found = defaultdict(list)
    for item in site.listing.items:
        for term in (t for value in values_in(item) for t in as_sum(value, site.listing.assignments).terms):
            found[term.leaf.text if isinstance(term.leaf, Name) else ""].append(item)
    return found


def _is_branch(item: Item) -> bool:
    return isinstance(item, Instruction) and item.mnemonic.startswith(("j", "b", "c", "loop", "tb", "tail"))


def _counted_from(site: Site, item: Item, total: Sum) -> Iterator[tuple[Item, str]]:
    names = [(term.sign, term.leaf.text) for term in total.terms if isinstance(term.leaf, Name)]
    if any(name.endswith(GOT_SYMBOL) for _, name in names):
        return
    for sign, name in names:
        place = item if name == "." and isinstance(item, Instruction) else site.listing.label(name, item)
        if sign < 0 or place is None or not (place is item or place in _code_labels(site)):
            continue
        if total.constant != 0:
            yield place, f"the code counts bytes from `{name}`, {_CHANGES}"
        elif isinstance(item, Instruction) and not _is_branch(item) and _is_added_to(site, item):
            yield place, f"the code computes an address from `{name}`, {_CHANGES}"
        elif len(names) > 1 and any(isinstance(each, Immediate) for each in getattr(item, "arguments", ())):
            yield place, f"the code measures the distance to `{name}`, {_CHANGES}"
        elif isinstance(item, Data) and item.size == 1:
            yield place, f"a distance to `{name}` has to fit in a byte, {_CHANGES}"


def _cell(argument: object) -> object:
    if isinstance(argument, Register):
        return family_of(re.sub(r"^w(?=\d)", "x", argument.name))
    return getattr(argument, "number", None) or getattr(getattr(argument, "value", None), "text", 0)


def _is_added_to(site: Site, load: Instruction) -> bool:
    """Whether the address that an instruction takes is computed with, there or soon after."""
    memory = next((each for each in load.arguments if isinstance(each, Memory)), None)
    is_x86 = isinstance(site.target, X86)
    values = (as_sum(value, {}) for value in map(expression_of, load.arguments) if value)
    is_distance = any(term.sign < 0 for total in values for term in total.terms) or "@" in load.text.text
    if (
        is_x86
        and memory
        and (memory.index or (memory.base not in (None, Register("rip")) and not is_distance))
    ):
        return True
    if is_x86 and load.mnemonic.lower().startswith("add") and not is_distance:
        return True
    cell = _cell(load.arguments[-1 if is_x86 else 0])
    start = site.listing.positions[load] + 1
    for item in site.listing.items[start : start + LOOK_AHEAD]:
        if not isinstance(item, Instruction) or re.search(r":lo12:|%(pcrel_)?lo\b", item.text.text):
            continue
        if _COMPUTES.fullmatch(item.mnemonic):
            if cell in (_cell(part) for argument in item.arguments for part in parts_of(argument)):
                return True
        elif _NEVER_FALLS.fullmatch(item.mnemonic):
            break
    return False


def _jumps_from_pc(site: Site) -> Iterator[tuple[Item, str]]:
    """`call 1f; 1: pop %edx; add $9, %edx; jmp *%edx`."""
    items = site.listing.instructions
    for at, (call, pop) in enumerate(pairwise(items)):
        if call.mnemonic.startswith("call") and pop.mnemonic.startswith("pop") and pop.arguments:
            later = items[at + 2 : at + LOOK_AHEAD]
            is_jumped_to = any(
                each.mnemonic.startswith("jmp") and each.arguments == pop.arguments for each in later
            )
            is_by_table = any(re.search(r"@GOT|\d[bf]\(", each.text.text) for each in later)
            if is_jumped_to and not is_by_table and _is_added_to(site, pop):
                yield pop, f"the code computes where to jump, {_CHANGES}"


def _out_of_reach(site: Site, item: Instruction, grows: bool) -> str | None:
    position = site.listing.positions[item]
    for branch, first, last in _short_branches(site):
        reach = _reach(site, branch)
        if first <= position <= last and _most_bytes(site, first, last, grows) > reach:
            return f"`{branch.mnemonic}` reaches only {reach:,} bytes, {_CHANGES}"
    return None


def _reach(site: Site, instruction: Instruction) -> int:
    """0 where it is far."""
    if site.target.name == "arm" and any(names_in(instruction)) and "=" not in instruction.text.text:
        return next(
            (reach for start, reach in _ARM_REACH.items() if instruction.mnemonic.startswith(start)), 0
        )
    return SHORT_REACH if _SHORT_BRANCH.fullmatch(instruction.mnemonic) else 0


@once_per_site
def _short_branches(site: Site) -> list[tuple[Instruction, int, int]]:
    """Each with the items that it spans."""
    listing, found = site.listing, []
    for branch in listing.instructions:
        if _reach(site, branch):
            value = expression_of(branch.arguments[-1]) if branch.arguments else None
            label = listing.label(value.text, branch) if isinstance(value, Name) else None
            ends = (
                sorted([listing.positions[branch], listing.positions[label]])
                if label
                else [0, len(listing.items) - 1]
            )
            found.append((branch, ends[0], ends[1]))
    return found


def _most_bytes(site: Site, first: int, last: int, grows: bool) -> int:
    items, template = site.listing.items[first : last + 1], site.statement.template
    ends = [item.text.extent_in(template, 0) for item in (items[0], items[-1])]
    is_straight = (
        not any(item.text.origin_at(0).expansions for item in items) or ".macro" not in template.text
    )
    between = template.text[ends[0][0] : ends[1][0]] if ends[0] and ends[1] and is_straight else template.text
    faults = sum(reference.item in items for reference, _ in site.verdicts)
    if site.target.name == "arm" and not re.search(r"\.(skip|space|fill|zero|incbin|rept)", between):
        return 4 * sum(len(getattr(item, "values", "1")) for item in items) + max(faults, 1) * GROWTH
    if _UNSEEN_BYTES.search(between) or not all(isinstance(item, Label | Instruction) for item in items):
        return UNKNOWN_LENGTH
    lengths = (_longest(item) for item in items if isinstance(item, Instruction))
    return sum(lengths) + max(faults, 1) * (GROWTH if grows else GROWTH_IN_PLACE)


def _longest(instruction: Instruction) -> int:
    """Of any x86 encoding that an assembler would pick. An operand may be memory or a constant."""
    extra = (
        0 if isinstance(each, Register | Direct) else 4 if isinstance(each, Immediate) else 5
        for each in instruction.arguments
    )
    return 5 + len(instruction.prefixes) + sum(extra)
