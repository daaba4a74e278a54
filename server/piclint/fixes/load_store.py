"""AArch64, ARM and RISC-V: replace the instructions that together put an address in a register."""

import re
from collections.abc import Callable
from typing import NamedTuple

from piclint.analysis.registers.flow import Exit
from piclint.analysis.registers.operands import Cell
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.holding import destination, holders, reader
from piclint.fixes.editing.lengths import entry_of
from piclint.fixes.editing.meaning import has_plain_offset
from piclint.fixes.editing.source import CannotEdit, line_before
from piclint.model.assembly import (
    Instruction,
    Item,
    Literal,
    Memory,
    Placeholder,
    Register,
    names_in,
)
from piclint.model.findings import Fact
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.statement import Form
from piclint.model.symbols import Symbol, Use
from piclint.model.traced import Spelling
from piclint.targets.load_store import (
    LoadStoreTarget,
    last_to_set,
    register_key,
    source_register,
)

_WHOLE = ("adr", "la", "lla")
_HIGH_HALF = ("adrp", "lui", "movw", "movz")
_INSERTS_PART = ("movt", "movk")
_ADDS_LOW_HALF = ("lo12", "lo")

_ONLY_READS = re.compile(r"st(?!l?xr|rex)|s[bhwd]$|cm[pn]|tst|teq|[ct]bn?z|b|msr|vmsr|push|prfm|pld")
_LINE_END = re.compile(r"[ \t]*\r?\n")
_SEPARATOR = re.compile(r"[ \t]*(;|\\n)([ \t]|\\t)*")


class Load(NamedTuple):
    """`first` is made to give the whole address, after which `rest` has nothing to add."""

    first: Reference
    instruction: Instruction
    rest: list[Reference]


class _Halves(NamedTuple):
    first_in: dict[Item | None, Reference]
    finishing: dict[Item | None, list[Reference]]  # the later parts, by the instruction that starts them
    untraced: set[Symbol]  # some later part leads back to no instruction for it, so it may depend on any


def repair_loads(
    draft: Draft, references: list[Reference], repair: Callable[[Load], None], by_got: bool
) -> None:
    """Both halves of a pair may be faulty, and one repair serves them."""
    done: set[Reference] = set()

    def once(reference: Reference) -> None:
        load = _load_of(draft, reference)
        if load.first not in done:
            repair(load)
            done.add(load.first)

    if isinstance(draft.site.target, LoadStoreTarget):
        suited = (r for r in references if r.operand is None and r.field.use in (Use.ADDRESS, Use.ACCESS))
        draft.try_each((r for r in suited if not (r.kind.is_tls or r.symbol.thread_local)), once, by_got)


def _load_of(draft: Draft, reference: Reference) -> Load:
    halves = _halves(draft.site)
    start = _start_of(draft.site, reference)
    first = halves.first_in.get(start)
    if first is None or not isinstance(start, Instruction) or is_later_part(first):
        raise CannotEdit("the other half of the address is not in sight")
    if first.field.use is Use.ACCESS or start.mnemonic in _WHOLE or isinstance(first.field.argument, Literal):
        return Load(first, start, [])
    if start.mnemonic not in _HIGH_HALF or "got" in (first.modifier or ""):
        raise CannotEdit(f"`{start.mnemonic}` is not one of the usual ways to load an address")
    rest = halves.finishing.get(start)
    if not rest or first.symbol in halves.untraced:
        raise CannotEdit("the high half of the address may be used where piclint cannot follow it")
    if any((r.symbol, offset_of(draft, r)) != (first.symbol, offset_of(draft, first)) for r in rest):
        raise CannotEdit("its high half serves several addresses")
    if start.mnemonic == "movz" and not _are_all_parts([first, *rest]):
        raise CannotEdit("the code takes only some parts of the address")
    return Load(first, start, rest)


def _are_all_parts(parts: list[Reference]) -> bool:
    """From `abs_g0_nc` up to one with no `_nc`, for which the linker checks that nothing is left."""
    top = len(parts) - 1
    return {each.modifier for each in parts} == {*(f"abs_g{n}_nc" for n in range(top)), f"abs_g{top}"}


def offset_of(draft: Draft, reference: Reference) -> str:
    """With its sign, as new text must spell it: a macro or an assembler variable stays one."""
    if has_plain_offset(reference):
        return f"{reference.addend:+}" if reference.addend else ""
    if not isinstance(reference.item, Instruction) or reference.text.text in draft.site.listing.assignments:
        raise CannotEdit("its offset is not a plain number")
    text = reference.item.argument_text(reference.field.position)
    sum_ = re.search(
        rf"(?<![\w.]){re.escape(reference.text.text)}\s*([-+][-+*<\w\s]*\w)[\s\])]*(\(\w+\))?$", text.text
    )
    if sum_ is None or reference.addend is None or re.search(r"[-+]", text.text[: sum_.start()]):
        raise CannotEdit("its offset is not a plain number")
    first, last = text.origin_at(sum_.start(1)), text.origin_at(sum_.end(1) - 1)
    if first.spelling is not Spelling.PLAIN or first.expansions:
        if first[1:] != last[1:]:
            raise CannotEdit("a macro spells its offset")
        return sum_[1]
    return first.span._replace(end=last.outermost.end).text


def is_later_part(reference: Reference) -> bool:
    item = reference.item
    inserts = isinstance(item, Instruction) and item.mnemonic.startswith(_INSERTS_PART)
    return inserts or reference.modifier in _ADDS_LOW_HALF


@once_per_site
def _halves(site: Site) -> _Halves:
    halves = _Halves({r.item: r for r in reversed(site.references)}, {}, set())
    named = {(r.item, r.symbol) for r in site.references}
    for later in filter(is_later_part, site.references):
        start = _start_of(site, later)
        halves.finishing.setdefault(start, []).append(later)
        if (start, later.symbol) not in named:
            halves.untraced.add(later.symbol)
    return halves


def _start_of(site: Site, reference: Reference) -> Instruction | None:
    listing = site.listing
    item = reference.item if isinstance(reference.item, Instruction) else None
    if item and reference.modifier in _ADDS_LOW_HALF:
        return last_to_set(source_register(item), item, listing)
    while item and item.mnemonic.startswith(_INSERTS_PART):
        item = last_to_set(item.arguments[0], item, listing)
    return item


def argument(draft: Draft, instruction: Instruction, position: int) -> str:
    return draft.text_of(instruction.argument_text(position))


def replace_instruction(draft: Draft, instruction: Instruction, *lines: str) -> None:
    if len(lines) != 1 and counts_bytes(draft.site):
        draft.doubt("the code counts bytes from the PC, and the repair changes its length")
    is_own_line = draft.site.statement.form is Form.FILE and len(lines) > 1
    if is_own_line:
        draft.insert_before(instruction, *lines[:-1])
    draft.replace(instruction, instruction.text, "; ".join(lines[-1:] if is_own_line else lines))
    if not lines:
        _close_gap(draft, instruction)


def _close_gap(draft: Draft, dropped: Instruction) -> None:
    """Its line or its separator goes with it."""
    first, last = dropped.text.origin_at(0), dropped.text.origin_at(len(dropped.text.text) - 1)
    (file, start, _), end = first.span, last.span.end
    if first[1:] != last[1:] or first.expansions:
        return
    lead, rest = line_before(file, start), _LINE_END.match(file.text, end)
    if rest and not lead.strip():
        draft.change(Span(file, start - len(lead), start), "", first)
    elif not (rest := _SEPARATOR.match(file.text, end)):
        return
    draft.change(Span(file, end, rest.end()), "", last)


@once_per_site
def counts_bytes(site: Site) -> bool:
    arguments = [a for instruction in site.listing.instructions for a in instruction.arguments]
    from_pc = any(isinstance(a, Memory) and a.base == Register("pc") for a in arguments)
    return from_pc or any("." in names_in(instruction) for instruction in site.listing.instructions)


def copy(draft: Draft, destination: str, source: str) -> str:
    return f"{'mv' if draft.site.target.name == 'riscv64' else 'mov'} {destination}, {source}"


def access(draft: Draft, instruction: Instruction, base: str) -> str:
    """The load or store, through a register that holds the address."""
    if len(instruction.arguments) > 2 and draft.site.target.name != "riscv64":
        raise CannotEdit("it transfers a pair of registers")
    place = f"0({base})" if draft.site.target.name == "riscv64" else f"[{base}]"
    return f"{instruction.mnemonic} {argument(draft, instruction, 0)}, {place}"


def settle_rest(draft: Draft, load: Load) -> None:
    """The register now holds the whole address, so each later part is dropped or adds nothing."""
    register = argument(draft, load.instruction, 0)
    if load.rest:
        _check_half_unread(draft, load)
    for reference in load.rest:
        item = reference.item
        assert isinstance(item, Instruction)
        if isinstance(reference.field.argument, Memory):
            replace_instruction(draft, item, access(draft, item, register))
        elif item.mnemonic not in ("add", "addi", *_INSERTS_PART):
            raise CannotEdit(f"`{item.mnemonic}` is not one of the usual ways to finish an address")
        elif register_key(item.arguments[0]) == register_key(load.instruction.arguments[0]):
            replace_instruction(draft, item)
        else:
            check_width(draft, load._replace(instruction=item))
            replace_instruction(draft, item, copy(draft, argument(draft, item, 0), register))


def _check_half_unread(draft: Draft, load: Load) -> None:
    """Only the later parts may see the register, since it will hold more than the first part."""
    site, cell = draft.site, destination(draft.site, load.instruction)
    parts = {each.item for each in load.rest if isinstance(each.item, Instruction)}
    lasts = {site.listing.positions[e] for e in parts if destination(site, e) == cell and not only_reads(e)}
    if load.instruction.mnemonic in ("movw", "movz"):
        lasts = {max(lasts, default=-1)}
    for held in holders(site, load.instruction, with_copies=False, ends=lasts.__contains__):
        user = reader(site, held)
        is_stored = user in parts and user and only_reads(user) and destination(site, user) == cell
        if (
            is_stored
            or (user and user not in parts)
            or (held.position == Exit.END and _is_result(site, cell))
        ):
            draft.doubt("the register with the first part of the address is also used for something else")
        elif held.position < 0 or site.usage.flow.steps[held.position].stem == "call":
            draft.count_on(Fact.HALVES_TOGETHER, load.first.symbol.name)
        if held.position == Exit.RETURN and cell == site.target.processor.argument_order[0]:
            entry = entry_of(site, load.instruction)
            if entry and "global" in site.listing.attributes.get(entry.name, ()):
                draft.count_on(Fact.RETURNS_NOTHING, entry.name)
        for name in _callees(site, held.position):
            draft.count_on(Fact.WRITTEN_IN_C, name)


def _callees(site: Site, position: int) -> list[str]:
    """The function elsewhere that an item calls or jumps to."""
    flow = site.usage.flow
    if position < 0 or not (
        flow.steps[position].stem == "call" or Exit.TAIL_CALL in flow.successors[position]
    ):
        return []
    return [each.symbol.name for each in site.references if each.item is site.listing.items[position]]


def only_reads(instruction: Instruction) -> bool:
    return _ONLY_READS.match(instruction.mnemonic) is not None


def _is_result(site: Site, cell: Cell | None) -> bool:
    outputs = (slot for slot in site.usage.operands.slots if slot.output and slot.cell == cell)
    return any(map(site.surroundings.is_read_later, outputs))


def check_width(draft: Draft, load: Load) -> None:
    first = load.instruction.arguments[0]
    narrow = isinstance(first, Placeholder) and first.modifier not in ("", "x")
    if narrow or re.fullmatch(r"(?i)[wdq]\d+|wzr|wsp", load.instruction.argument_text(0).text):
        raise CannotEdit("the address goes into a register that is not a general one of full width")
