"""What code does with the address of other code: only go there, or also compute with it and read it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from piclint.analysis.registers.flow import LOAD_PC, PUSH_PC, Exit
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import as_sum, evaluate, sums_in
from piclint.fixes.editing.holding import (
    Held,
    destination,
    followed,
    holders,
    is_base,
    paths_in,
    reader,
    routines_in,
)
from piclint.model.assembly import (
    Argument,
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
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.arm.spellings import CONDITION
from piclint.targets.x86 import X86

_BRANCHES = re.compile(
    rf"(j\w*|call\w*|loop\w*|xbegin|tail|[ct]bn?z|tb[bh]|c\.[jb]\w*|b(c|l?[xr]?|xj)({CONDITION})?"
    r"|b(eq|ne|[lg][te])[uz]|bl?ra[ab]z?)(\.\w+)?"
)
# All that may be done with the address of code, other than going there.
_PASSES_ON = re.compile(
    r"(c?mov|mv|csel|xchg|push|st|s[dw]$|c\.(mv|s[dw])|cm[pn]|te?st|pac|aut|int|sys|svc|swi|ecall).*"
)
_LOADS = re.compile(r"pop|ld|lw")
_STORES = re.compile(r"str|s[dw]$")
_TOP = {"(%esp)", "(%rsp)", "0(%esp)", "0(%rsp)", "[esp]", "[rsp]"}
_STEPS = re.compile(r"(inc|dec)[lq]?")
COMPUTES = re.compile(r"(add|adc|sub|lea|inc|dec|or|sh\dadd|madd|mla)\w*")
_FINISHES_ADDRESS = re.compile(r"(?i):(got_)?lo12:|%(pcrel_)?lo\b|\bpc\s*$")
_CALLS_BACK = re.compile(r"_*(qsort(_r)?|bsearch|(cxa_)?atexit|signal|clone|pthread_\w+|libc_start_main)")
_INDIRECT = re.compile(r"jmp|call|bl?[xr]|jr|jalr")
_STRINGS = re.compile(r"(movs|lods|cmps|scas|stos)[bwdlq]?")


@once_per_site
def by_section(site: Site) -> list[list[Item]]:
    sections = defaultdict(list)
    for item in site.listing.items:
        sections[item.section.name].append(item)
    return list(sections.values())


@once_per_site
def code_labels(site: Site) -> set[Label]:
    """Those in front of an instruction, or of bytes that run into one."""
    found: set[Label] = set()
    for items in by_section(site):
        is_code = runs_on = False
        for item in reversed(items):
            if isinstance(item, Label):
                found.update([item] * is_code)
                runs_on = False
            else:
                is_bytes = isinstance(item, Data) and item.size == 1
                is_code = runs_on = isinstance(item, Instruction) or (is_bytes and runs_on)
    return found


@once_per_site
def users_by_name(site: Site) -> dict[str, list[Item]]:
    found = defaultdict(list)
    for item in site.listing.items:
        sums = (each for value in values_in(item) for each in sums_in(value, site.listing.assignments))
        for term in (term for each in sums for term in each.terms):
            found[term.leaf.text if isinstance(term.leaf, Name) else ""].append(item)
    return found


def is_branch(item: Item) -> bool:
    return isinstance(item, Instruction) and _BRANCHES.fullmatch(item.mnemonic) is not None


def is_looked_into(site: Site, user: Instruction) -> bool:
    """Whether the address of code that an instruction names is computed with or read from, there or later."""
    memory = next((each for each in user.arguments if isinstance(each, Memory)), None)
    values = (as_sum(value, {}) for value in values_in(user))
    is_distance = any(term.sign < 0 for total in values for term in total.terms) or "@" in user.text.text
    if isinstance(site.target, X86):
        if memory and (memory.index or (memory.base not in (None, Register("rip")) and not is_distance)):
            return True
        if user.mnemonic.startswith("add") and not is_distance:
            return True
        if user.mnemonic.startswith("push") and not memory:
            if (pop := _pop_after(site, user)) is None and _is_pushed_for_reader(site, user):
                return True
            user = pop or user
    is_read = any(each.field.use is Use.ACCESS for each in _plain_references(site).get(user, ()))
    return is_read or _is_misused(site, user)


def _is_misused(site: Site, source: Instruction) -> bool:
    """Follows an instruction's result through registers, and through the memory that its routine names."""
    sources = [source]
    for each in sources:  # which grows
        places = list(holders(site, each, with_copies=True))
        if any(_looks_into(site, held) or _is_passed_on(site, held) for held in places):
            return True
        stores = [each, *filter(None, (reader(site, held) for held in places))]
        later = [user for store in stores for user in _slot_users(site, store) if not is_branch(user)]
        if not all(_PASSES_ON.fullmatch(user.mnemonic) or _LOADS.match(user.mnemonic) for user in later):
            return True
        sources += (user for user in dict.fromkeys(later) if user not in sources and _loads_whole(site, user))
    return False


def _loads_whole(site: Site, item: Instruction) -> bool:
    return destination(site, item) in site.usage.step_of(item).kills


def _slot_users(site: Site, store: Instruction) -> list[Instruction]:
    """The other instructions of its routine that name the place which an instruction stores to."""
    if store.mnemonic.startswith("push"):
        later = _after(site.listing.items, site.listing.positions[store])
        users = takewhile(lambda each: "rsp" not in site.usage.step_of(each).writes, later)
        on_top = [e for e in users if isinstance(e, Instruction) and not _TOP.isdisjoint(_slots(e))]
        return [*on_top, *filter(None, [_pop_after(site, store)])]
    if not (site.usage.step_of(store).stores or _STORES.match(store.mnemonic)):
        return []
    members = (site.listing.items[at] for at in routines_in(site).members[site.listing.positions[store]])
    others = (each for each in members if isinstance(each, Instruction) and each is not store)
    slots = _slots(store)
    return [each for each in others if not slots.isdisjoint(_slots(each))]


def _slots(item: Instruction) -> set[str]:
    texts = (
        item.argument_text(at).text for at, each in enumerate(item.arguments) if isinstance(each, Memory)
    )
    return {re.sub(r"[\s*]|\b([dq]word|ptr)\b", "", text.lower()) for text in texts}


def _is_pushed_for_reader(site: Site, push: Instruction) -> bool:
    later = _after(site.listing.items, site.listing.positions[push])
    branch = next((each for each in later if is_branch(each) and site.usage.step_of(each).branch), None)
    return isinstance(branch, Instruction) and branch.mnemonic.startswith("call") and _may_read(branch)


def _may_read(call: Instruction) -> bool:
    """Whether a routine that is handed the address of code may do more than call it."""
    return not any(map(_CALLS_BACK.fullmatch, names_in(call)))


def _is_passed_on(site: Site, held: Held) -> bool:
    flow, item = site.usage.flow, site.listing.items[held.position] if held.position >= 0 else None
    if not isinstance(item, Instruction) or held.cell not in site.target.processor.convention.arguments:
        return False
    leaves_file = flow.steps[held.position].stem == "call" or Exit.TAIL_CALL in flow.successors[held.position]
    return leaves_file and reader(site, held) is None and any(names_in(item)) and _may_read(item)


def _pop_after(site: Site, push: Instruction) -> Instruction | None:
    later = _after(site.listing.items, site.listing.positions[push])
    uses = (each for each in later if "rsp" in site.usage.step_of(each).writes)
    first = next(uses, None)
    return first if isinstance(first, Instruction) and first.mnemonic.startswith("pop") else None


@once_per_site
def _plain_references(site: Site) -> dict[Item, list[Reference]]:
    """Those to the bytes of code, and not to a slot that holds their address."""
    found = defaultdict(list)
    for each in site.references:
        if each.modifier in (None, "gotoff") and site.listing.label(
            each.symbol.name, each.item
        ) in code_labels(site):
            found[each.item].append(each)
    return found


@once_per_site
def misused_pointers(site: Site) -> set[Item]:
    """The data from which some instruction takes a value, to do more with it than go there."""
    found: set[Item] = set()
    for items in by_section(site):
        for at, label in enumerate(items):
            table = (
                list(takewhile(lambda each: isinstance(each, Data), _after(items, at)))
                if isinstance(label, Label)
                else []
            )
            if isinstance(label, Label) and any(_names_code(site, each) for each in table):
                loads = (
                    load for user in users_by_name(site).get(label.name, ()) for load in _loads(site, user)
                )
                found.update(table if any(_misuses(site, each) for each in loads) else ())
    return found


def _after(items: Sequence[Item], at: int) -> Iterator[Item]:
    return (items[each] for each in range(at + 1, len(items)))


def _names_code(site: Site, data: Item) -> bool:
    names = (leaf.text for value in values_in(data) for leaf in leaves(value) if isinstance(leaf, Name))
    return any(site.listing.label(name, data) in code_labels(site) for name in names)


def _loads(site: Site, user: Item) -> Iterator[Instruction]:
    """The instructions that read a table, given one that names it."""
    if not isinstance(user, Instruction) or is_branch(user):
        return
    if (
        user.mnemonic.startswith(("lea", "adr", "la", "lla", "lui"))
        or isinstance(user.arguments[0], Immediate)
        or "=" in user.text.text
    ):
        for held in holders(site, user, with_copies=True):
            if (
                (item := reader(site, held))
                and is_base(site, item, held.cell)
                and not item.mnemonic.startswith("lea")
            ):
                yield item
    else:
        yield user


def _misuses(site: Site, load: Instruction) -> bool:
    if is_branch(load) or not site.usage.step_of(load).writes or destination(site, load) == "pc":
        return False
    later = holders(site, load, with_copies=True)
    return bool(COMPUTES.fullmatch(load.mnemonic)) or any(_looks_into(site, held) for held in later)


def _looks_into(site: Site, held: Held) -> bool:
    item = reader(site, held)
    if item is None or _FINISHES_ADDRESS.search(item.text.text):
        return False
    step = site.usage.step_of(item)
    if not (step.opaque or held.cell in step.needs or is_base(site, item, held.cell)):
        return False  # only part of it is overwritten
    is_jump = item.mnemonic.startswith(("jalr", "jr"))
    is_read = (is_base(site, item, held.cell) and not is_jump) or _STRINGS.fullmatch(item.mnemonic)
    if is_jump and any(evaluate(each, site.listing.assignments) for each in values_in(item)):
        return True
    return bool(is_read) or not (
        is_branch(item) or _PASSES_ON.fullmatch(item.mnemonic) or "ret" in item.mnemonic
    )


def aims_past_labels(site: Site) -> bool:
    """Whether some jump goes to an address that a number was added to, wherever that address came from."""
    paths, items = paths_in(site), site.listing.items
    jumps = (each for each in site.listing.instructions if is_branch(each) and _INDIRECT.match(each.mnemonic))
    goals = ((each, cell_of(each.arguments[-1], site.usage.operands)) for each in jumps if each.arguments)
    queue = [Held(site.listing.positions[jump], cell) for jump, cell in goals if cell is not None]
    seen = set(queue)
    for position, cell in queue:  # which grows
        for at in paths.predecessors.get(position, ()):
            item, step, sources = items[at], paths.steps[at], [cell]
            if isinstance(item, Instruction) and cell in step.writes:
                if _adds_number(item) and destination(site, item) == cell:
                    return True
                sources = list(step.reads) if step.moves and not any(map(_is_memory, item.arguments)) else []
            fresh = {Held(at, each) for each in sources if each not in ("sp", "rsp")} - seen
            seen |= fresh
            queue += fresh
    return False


def _is_memory(argument: Argument) -> bool:
    return isinstance(argument, Memory)


def _adds_number(item: Instruction) -> bool:
    if any(names_in(item)) or not COMPUTES.fullmatch(item.mnemonic):
        return False
    is_offset = item.mnemonic.startswith("lea") and any(values_in(item))
    return (
        is_offset
        or bool(_STEPS.fullmatch(item.mnemonic))
        or any(isinstance(e, Immediate) for e in item.arguments)
    )


def taken_labels(site: Site) -> list[Label]:
    """Those of code that a pointer may lead to."""
    users = users_by_name(site)
    names = ((each, (each.name, f"{each.name}b", f"{each.name}f")) for each in code_labels(site))
    return [each for each, spelt in names if not all(is_branch(u) for n in spelt for u in users.get(n, ()))]


def misused_pcs(site: Site) -> Iterator[Item]:
    """As in `call 1f; 1: pop %edx; add $9, %edx`. A distance between labels adapts itself."""
    flow = site.usage.flow
    for at, step in enumerate(flow.steps):
        goal = flow.past_labels(flow.following[at])
        if step.stem == PUSH_PC and goal >= 0 and flow.steps[goal].stem == "pop":
            at, step = goal, flow.steps[goal]
        elif step.stem not in (LOAD_PC, "link"):
            continue
        for cell in step.kills - {"rsp"}:
            ends = partial(_is_counted_by_name, site, cell)
            places = followed(site, [Held(flow.following[at], cell)], with_copies=True, ends=ends)
            if any(_looks_into(site, held) and not _has_name(site, held.position) for held in places):
                yield site.listing.items[at]


def _is_counted_by_name(site: Site, cell: Cell, position: int) -> bool:
    return _has_name(site, position) and reader(site, Held(position, cell)) is not None


def _has_name(site: Site, position: int) -> bool:
    item = site.listing.items[position]
    return isinstance(item, Instruction) and any(names_in(item))
