"""Finds the instructions that together put an address in a register, and edits those after the first."""

from collections.abc import Callable
from typing import NamedTuple

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.model.assembly import Instruction, Item, Literal, Memory, Placeholder, Register, leaves, names_in
from piclint.model.references import Reference
from piclint.model.symbols import Symbol, Use
from piclint.targets.load_store import LoadStoreTarget, last_to_set, register_key, source_register

_WHOLE = ("adr", "la", "lla")
_HIGH_HALF = ("adrp", "lui", "movw", "movz")
_INSERTS_PART = ("movt", "movk")
_ADDS_LOW_HALF = ("lo12", "lo")


class Load(NamedTuple):
    """`first` is made to give the whole address, after which `rest` has nothing to add."""

    first: Reference
    instruction: Instruction
    rest: list[Reference]


class _Halves(NamedTuple):
    first_in: dict[Item | None, Reference]
    finishing: dict[Item | None, list[Reference]]  # the later parts, by the instruction that starts them
    untraced: set[Symbol]  # some later part leads back to no instruction for it, so it may depend on any


def repair_loads(draft: Draft, references: list[Reference], repair: Callable[[Load], None]) -> None:
    """Both halves of a pair may be faulty, and one repair serves them."""
    done: set[Reference] = set()

    def once(reference: Reference) -> None:
        load = _load_of(draft, reference)
        if load.first not in done:
            repair(load)
            done.add(load.first)

    if isinstance(draft.site.target, LoadStoreTarget):
        suited = (r for r in references if r.operand is None and r.field.use in (Use.ADDRESS, Use.ACCESS))
        draft.try_each((r for r in suited if not (r.kind.is_tls or r.symbol.thread_local)), once)


def _load_of(draft: Draft, reference: Reference) -> Load:
    halves = _halves(draft.site)
    start = _start_of(draft.site, reference)
    first = halves.first_in.get(start)
    if first is None or not isinstance(start, Instruction) or _is_later_part(first):
        raise CannotEdit("the other half of the address is not in sight")
    if first.addend is None or len(list(leaves(first.field.value))) > 1:
        raise CannotEdit("its offset is not a plain number")
    if first.field.use is Use.ACCESS or start.mnemonic in _WHOLE or isinstance(first.field.argument, Literal):
        return Load(first, start, [])
    if start.mnemonic not in _HIGH_HALF or "got" in (first.modifier or ""):
        raise CannotEdit(f"`{start.mnemonic}` is not one of the usual ways to load an address")
    rest = halves.finishing.get(start)
    if not rest or first.symbol in halves.untraced:
        raise CannotEdit("the high half of the address may be used where piclint cannot follow it")
    if any((r.symbol, r.addend) != (first.symbol, first.addend) for r in rest):
        raise CannotEdit("its high half serves several addresses")
    return Load(first, start, rest)


def _is_later_part(reference: Reference) -> bool:
    item = reference.item
    inserts = isinstance(item, Instruction) and item.mnemonic.startswith(_INSERTS_PART)
    return inserts or reference.modifier in _ADDS_LOW_HALF


@once_per_site
def _halves(site: Site) -> _Halves:
    halves = _Halves({r.item: r for r in reversed(site.references)}, {}, set())
    named = {(r.item, r.symbol) for r in site.references}
    for later in filter(_is_later_part, site.references):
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
    if len(lines) != 1 and _counts_bytes(draft.site):
        draft.doubt("the code counts bytes from the PC, and the repair changes its length")
    draft.replace(instruction, instruction.text, "; ".join(lines))


@once_per_site
def _counts_bytes(site: Site) -> bool:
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
            replace_instruction(draft, item, copy(draft, argument(draft, item, 0), register))


def check_width(load: Load) -> None:
    first = load.instruction.arguments[0]
    narrow = isinstance(first, Placeholder) and first.modifier not in ("", "x")
    if narrow or (isinstance(first, Register) and first.name[0] in "wdq"):
        raise CannotEdit("the address goes into a register that is not a general one of full width")
