"""Code that counts on the length or the bytes of its instructions, or on working wherever it is copied to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import Sum, as_sum
from piclint.fixes.editing.holding import Held, holders, is_base, reader
from piclint.fixes.editing.reach import CHANGES
from piclint.languages.nasm.reader import NasmFile
from piclint.model.assembly import (
    Data,
    Immediate,
    Instruction,
    Item,
    Label,
    Memory,
    Name,
    Register,
    leaves,
    names_in,
    values_in,
)
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.statement import Form
from piclint.model.symbols import GOT_SYMBOL, Use
from piclint.targets.x86 import X86

_NEVER_FALLS = re.compile(r"jmp[lq]?|ret[lq]?|b|br|bx|j|jr")
_BRANCHES = re.compile(r"j|b|c(?!mp|mov)|loop|tb|tail")
_FILLER = re.compile(r"nop\w*|int3|ud2a?|hlt|udf|brk|\..*")
_COMPUTES = re.compile(r"(add|adc|sub|lea|inc|dec|or|sh\dadd|madd|mla)\w*")
_PADDING = re.compile(r"\.(?:skip|space|fill|zero|nops|rept|if\w*)\b([^\n;]*)", re.IGNORECASE)
_PLACING = re.compile(r"\.org\b|(?:^|[\n;])\s*\.\s*=", re.IGNORECASE)
_NASM_LAYOUT = re.compile(r"(?im)^[^;\n]*?(?:\b(?:times|res[bwdq]|equ)|%(?:if|elif|assign|rep))\s([^;\n]*)")
_FINISHES_ADDRESS = re.compile(r":(got_)?lo12:|%(pcrel_)?lo\b|\bpc\s*$")
_STRINGS = re.compile(r"(movs|lods|cmps|scas|stos)[bwdlq]?")
_UNWINDING = (".eh_frame", ".gcc_except", ".debug", ".ARM.ex")
_END = re.compile(r"(^|[_.\d]|[a-z](?=[A-Z]))(?i:end|stop|limit)|(?i:end)\d*$")


def length_doubt(site: Site, item: Item) -> str | None:
    """Why an item has to stay as it is. `reach.py` adds why it may not grow by much."""
    return _rigid(site).get(entry_of(site, item)) or _rigid(site).get(site)


def length_premises(site: Site, item: Item) -> set[Premise]:
    """The same for the rest of the tree, which may count from any name that it has for the code."""
    entry = entry_of(site, item)
    names = [entry.name] if entry else []
    if site.statement.form is not Form.FILE and site.statement.function is None:
        names += (each.name for each in _code_labels(site) if each.name.isidentifier())
    if item.section.name.isidentifier():
        names.append(f"__start_{item.section.name}")
    return {Premise(Fact.ENTERED_AT_START, name) for name in names}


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
def _code_labels(site: Site) -> set[Label]:
    """Those in front of an instruction."""
    found: set[Label] = set()
    for items in _by_section(site):
        for later, item in pairwise(reversed(items)):
            if isinstance(item, Label) and (isinstance(later, Instruction) or later in found):
                found.add(item)
    return found


@once_per_site
def _rigid(site: Site) -> dict[object, str]:
    """By entry, or for the whole site."""
    found: dict[object, str] = {entry_of(site, item): reason for item, reason in _causes(site)}
    if _nasm_places(site) if isinstance(site.statement, NasmFile) else _gas_places(site):
        found[site] = f"a directive counts on where the instructions lie, {CHANGES}"
    if any(_moves_return(site, each) for each in site.listing.instructions):
        found[site] = f"a routine changes its return address, {CHANGES}"
    return found


def _gas_places(site: Site) -> bool:
    text = site.statement.template.text
    labels = {item.name for item in site.listing.items if isinstance(item, Label)} | {"."}
    sizes = (word for padding in _PADDING.findall(text) for word in re.findall(r"[\w.$]+", padding))
    return bool(_PLACING.search(text)) or any(
        word in labels or re.fullmatch(r"\d+[bf]", word) for word in sizes
    )


def _nasm_places(site: Site) -> bool:
    """A distance in data does not count, and nor does `($$-$) & 15`, which only aligns."""
    code = {part for each in _code_labels(site) for part in _spellings(each)}
    data = {
        part for each in site.listing.items if isinstance(each, Label) for part in _spellings(each)
    } - code
    files = {
        site.statement.origin.span.file,
        *(each.text.origin_at(0).span.file for each in site.listing.items),
    }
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
        not (is_on_top and _COMPUTES.fullmatch(instruction.mnemonic))
        or site.takes_operands
        or not site.registers
    ):
        return False
    return not site.registers.stack_offset(instruction)


def _causes(site: Site) -> Iterator[tuple[Item, str]]:
    for item in site.listing.items:
        for value in values_in(item):
            total = as_sum(value, site.listing.assignments)
            yield from _counted_from(site, item, total)
            yield from _measured(site, item, total)
    for value in site.listing.assignments.values() if site.listing.items else ():
        yield from _measured(site, site.listing.items[0], as_sum(value, site.listing.assignments))
    for items in _by_section(site):
        for before, item in pairwise(items):
            is_cut_off = isinstance(before, Instruction) and _NEVER_FALLS.fullmatch(before.mnemonic)
            if is_cut_off and isinstance(item, Instruction) and not _FILLER.fullmatch(item.mnemonic):
                if not (before.conditional or site.takes_operands):  # which only its own code can enter
                    yield item, f"some of the code has no label, so a jump may count bytes to it, {CHANGES}"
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
    return isinstance(item, Instruction) and _BRANCHES.match(item.mnemonic) is not None


def _counted_from(site: Site, item: Item, total: Sum) -> Iterator[tuple[Item, str]]:
    names = [(term.sign, term.leaf.text) for term in total.terms if isinstance(term.leaf, Name)]
    if any(name.endswith(GOT_SYMBOL) for _, name in names):
        return
    for sign, name in names:
        place = item if name == "." and isinstance(item, Instruction) else site.listing.label(name, item)
        if sign < 0 or place is None or not (place is item or place in _code_labels(site)):
            continue
        if total.constant != 0:
            reason = f"the code counts bytes from `{name}`, {CHANGES}"
            yield from ((each, reason) for each in _around(site, place, (total.constant or -1) < 0))
        elif isinstance(item, Instruction) and not _is_branch(item) and _is_looked_into(site, item):
            reason = f"the code computes an address from `{name}` or reads the bytes there, {CHANGES}"
            yield from ((each, reason) for each in _around(site, place, backwards=True))
        elif len(names) > 1 and any(isinstance(each, Immediate) for each in getattr(item, "arguments", ())):
            yield place, f"the code measures the distance to `{name}`, {CHANGES}"
        elif isinstance(item, Data) and item.size == 1:
            yield place, f"a distance to `{name}` has to fit in a byte, {CHANGES}"


def _around(site: Site, place: Item, backwards: bool) -> list[Item]:
    """Counting back from an entry leads into the routine before."""
    at = site.listing.positions[place]
    return [place, *site.listing.items[max(at - 1, 0) : at] * backwards]


def _measured(site: Site, item: Item, total: Sum) -> Iterator[tuple[Item, str]]:
    """Code whose length is taken may be copied. A label that control falls into only stands for the PC."""
    listing = site.listing
    names = {term.sign: term.leaf.text for term in total.terms if isinstance(term.leaf, Name)}
    if len(total.terms) != 2 or len(names) != 2 or item.section.name.startswith(_UNWINDING):
        return
    start, end = listing.label(names[-1], item), item if names[1] == "." else listing.label(names[1], item)
    if start is None or end is None or start not in _code_labels(site) or start.section != end.section:
        return
    is_case = end in _code_labels(site) and isinstance(item, Data) and _is_table(site, item)
    if not is_case and (entry_of(site, start) is start or not _is_fallen_into(site, start)):
        between = listing.items[listing.positions[start] : listing.positions[end]]
        yield from (
            (each, f"the code from `{start.name}` is measured, and so may be copied") for each in between
        )


def _is_table(site: Site, data: Data) -> bool:
    at = site.listing.positions[data]
    return len(data.values) > 1 or sum(isinstance(e, Data) for e in site.listing.items[at - 1 : at + 2]) > 1


def _is_fallen_into(site: Site, label: Label) -> bool:
    sources = site.usage.flow.predecessors.get(site.listing.positions[label], ())
    return any(isinstance(site.listing.items[each], Instruction) for each in sources)


def _is_looked_into(site: Site, user: Instruction) -> bool:
    """Whether the address of code that an instruction names is computed with or read from, there or later."""
    memory = next((each for each in user.arguments if isinstance(each, Memory)), None)
    values = (as_sum(value, {}) for value in values_in(user))
    is_distance = any(term.sign < 0 for total in values for term in total.terms) or "@" in user.text.text
    if isinstance(site.target, X86):
        if memory and (memory.index or (memory.base not in (None, Register("rip")) and not is_distance)):
            return True
        if user.mnemonic.startswith("add") and not is_distance:
            return True
        if user.mnemonic.startswith(("cmp", "push")) and not (memory and any(leaves(memory.displacement))):
            return False
    is_read = any(each.field.use is Use.ACCESS for each in _plain_references(site).get(user, ()))
    return is_read or any(_looks_into(site, held) for held in holders(site, user, with_copies=True))


@once_per_site
def _plain_references(site: Site) -> dict[Item, list[Reference]]:
    """Those to the bytes of code, and not to a slot that holds their address."""
    found = defaultdict(list)
    for each in site.references:
        if each.modifier in (None, "gotoff") and site.listing.label(
            each.symbol.name, each.item
        ) in _code_labels(site):
            found[each.item].append(each)
    return found


def _looks_into(site: Site, held: Held) -> bool:
    item = reader(site, held)
    if item is None or _FINISHES_ADDRESS.search(item.text.text):
        return False
    is_jump = item.mnemonic.startswith(("jalr", "jr"))
    is_read = (is_base(site, item, held.cell) and not is_jump) or _STRINGS.fullmatch(item.mnemonic)
    return bool(is_read or _COMPUTES.fullmatch(item.mnemonic))


def _jumps_from_pc(site: Site) -> Iterator[tuple[Item, str]]:
    """`call 1f; 1: pop %edx; add $9, %edx; jmp *%edx`. A distance between labels adapts itself."""
    for call, pop in pairwise(site.listing.instructions):
        if call.mnemonic.startswith("call") and pop.mnemonic.startswith("pop") and pop.arguments:
            by_name = partial(_has_name, site)
            readers = (reader(site, each) for each in holders(site, pop, with_copies=True, ends=by_name))
            users = [each for each in readers if each and not any(names_in(each))]
            is_jumped_to = any(_is_branch(e) and e.arguments == pop.arguments for e in users)
            if is_jumped_to and any(_COMPUTES.fullmatch(each.mnemonic) for each in users):
                yield pop, f"the code computes where to jump, {CHANGES}"


def _has_name(site: Site, position: int) -> bool:
    item = site.listing.items[position]
    return (
        isinstance(item, Instruction)
        and re.search(r"@GOT|GLOBAL_OFFSET|\d[bf]\(", item.text.text) is not None
    )
