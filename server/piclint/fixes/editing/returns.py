"""Routines that do more with their return address than keep it and go back there."""

import re
from collections.abc import Iterator
from functools import cache, partial

from piclint.analysis.registers.flow import LOCAL_CALL, PUSH_PC
from piclint.analysis.registers.operands import Cell
from piclint.analysis.site import Site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.code_addresses import COMPUTES, code_labels, taken_labels
from piclint.fixes.editing.holding import (
    Held,
    cell_in,
    destination,
    followed,
    is_base,
    reader,
    routines_in,
)
from piclint.model.assembly import Argument, Instruction, Label, Memory, Option, expression_of, names_in
from piclint.targets.x86 import X86

_KEEPS = re.compile(r"push|st[rpm]|s[dw]$|c\.sd|mov|mv|xchg|cmp|te?st|pac|aut|xpac|hint")
_JUMPS = re.compile(r"ret|bl?[xr]|jr|jalr|jmp|call")
_LOADS = re.compile(r"pop|ld|lw")
_STACK_POINTERS, _FRAME_POINTERS = ("sp", "rsp"), ("rbp",)
MAX_DEPTH = 1 << 16  # bytes


def calls_with_odd_return(site: Site) -> Iterator[Instruction]:
    """A call through a pointer may reach any label whose address is taken."""
    listing, is_odd = site.listing, cache(partial(_misuses_return, site))
    labels = code_labels(site)
    taken = taken_labels(site)
    for call in listing.instructions if labels else ():
        link = _own_link(site, call)
        if link or site.usage.step_of(call).stem in ("call", LOCAL_CALL, PUSH_PC):
            named = [label for name in names_in(call) if (label := listing.label(name, call)) in labels]
            is_unknown = not named and routines_in(site).calls_unknown(listing.positions[call])
            following = site.usage.flow.following[listing.positions[call]]
            called = [each for each in named if listing.positions[each] != following]  # else it gets the PC
            if any(is_odd(each, link) for each in (taken if is_unknown else called)):
                yield call


def _own_link(site: Site, call: Instruction) -> Cell | None:
    """RISC-V's `jal t0, f` names the register for the return address."""
    has_link = call.mnemonic in ("jal", "call") and len(call.arguments) == 2
    return destination(site, call) if has_link else None


def _misuses_return(site: Site, entry: Label, link: Cell | None) -> bool:
    start, link = site.listing.positions[entry], link or getattr(site.target.processor, "link", None)
    if isinstance(site.target, X86) or link is None:
        return _misuses_slot(site, start, 0)
    places = list(followed(site, [Held(start, link)], with_copies=True))
    saves = [(each, at) for each in places if (at := _saved_at(site, each)) is not None]
    return any(_misuses(site, each) for each in places) or any(
        _misuses_slot(site, site.usage.flow.following[save.position], at) for save, at in saves
    )


def _misuses(site: Site, held: Held) -> bool:
    """A distance between labels adapts itself."""
    item = reader(site, held)
    if item is None or any(names_in(item)):
        return False
    if _JUMPS.match(item.mnemonic):
        is_read = is_base(site, item, held.cell) and not item.mnemonic.startswith(("jr", "jalr"))
        return is_read or any(_number(site, each) for each in item.arguments)
    return is_base(site, item, held.cell) or not _KEEPS.match(item.mnemonic)


def _number(site: Site, argument: Argument) -> int:
    value = expression_of(argument)
    return (value and evaluate(value, site.listing.assignments)) or 0


def _width(site: Site, item: Instruction) -> int:
    """How many bytes a push or pop moves."""
    count = 0
    for part in ",".join(each.text for each in item.arguments if isinstance(each, Option)).split(","):
        span = re.search(r"(\d+)\s*-\s*[a-z](\d+)", part)
        count += int(span[2]) - int(span[1]) + 1 if span else 1
    return count * site.target.pointer_size


def _saved_at(site: Site, held: Held) -> int | None:
    """How far above the stack pointer an instruction leaves the value. ARM's `lr` comes last in a list."""
    item, size = reader(site, held), site.target.pointer_size
    if item is None or not item.mnemonic.startswith(("push", "st", "sd")):
        return None
    if item.mnemonic.startswith("push"):
        return _width(site, item) - size
    slot = next((each for each in item.arguments if _is_from(site, each, _STACK_POINTERS)), None)
    if slot is None:
        return None
    is_second = cell_in(site, item.arguments[1]) == held.cell
    return size * is_second + (0 if item.text.text.endswith("!") else _number(site, slot))


def _is_from(site: Site, argument: Argument, bases: tuple[str, ...]) -> bool:
    return isinstance(argument, Memory) and argument.index is None and cell_in(site, argument.base) in bases


def _misuses_slot(site: Site, start: int, depth: int) -> bool:
    """Follows the slot that lies `depth` bytes above the stack pointer, for as long as that is known."""
    depths, queue = {start: depth}, [start] * (start >= 0)
    for position in queue:  # which grows
        item, after = site.listing.items[position], depths[position]
        if isinstance(item, Instruction):
            if _takes_slot(site, item, after) and _is_misused_from(site, item):
                return True
            after += _growth(site, item)
        for each in routines_in(site).within.successors[position] if after >= 0 else ():
            if each >= 0 and each not in depths:
                depths[each] = after
                queue.append(each)
    return False


def may_skip_caller(site: Site, start: int) -> bool:
    """On x86, whether a routine may return from a stack that it has loaded, or popped past its own."""
    depths, queue = {start: 0}, [start]
    for position in queue:  # which grows
        item, after = site.listing.items[position], depths[position]
        if isinstance(item, Instruction):
            step = site.usage.step_of(item)
            if step.stem == "leave" or _restores_frame(site, item):
                if _has_frame(site, item):
                    continue
                return True
            is_return = step.stem.startswith("ret")
            after += 0 if is_return or step.stem == "and" else _growth(site, item)
            if after < -MAX_DEPTH // 2 or (is_return and after < 0):
                return True
        for each in routines_in(site).within.successors[position]:
            if each >= 0 and each not in depths:
                depths[each] = after
                queue.append(each)
    return False


def _restores_frame(site: Site, item: Instruction) -> bool:
    """As `mov %ebp, %esp` and `lea -8(%ebp), %esp` do."""
    cells = [cell_in(site, getattr(each, "base", each)) for each in item.arguments]
    return cells == ["rbp", "rsp"]


def _takes_slot(site: Site, item: Instruction, depth: int) -> bool:
    if item.mnemonic.startswith("pop"):
        return depth == _width(site, item) - site.target.pointer_size
    if item.mnemonic == "ldp":  # as its second
        depth -= site.target.pointer_size
    return any(
        (_is_from(site, each, _STACK_POINTERS) and _number(site, each) == depth)
        or (
            _is_from(site, each, _FRAME_POINTERS)
            and _number(site, each) == site.target.pointer_size
            and _has_frame(site, item)
        )
        for each in item.arguments
    )


def _has_frame(site: Site, item: Instruction) -> bool:
    members = (site.listing.items[at] for at in routines_in(site).members[site.listing.positions[item]])
    return any(
        [cell_in(site, argument) for argument in each.arguments] == ["rsp", "rbp"]
        for each in members
        if isinstance(each, Instruction)
    )


def _is_misused_from(site: Site, item: Instruction) -> bool:
    """For an instruction that names the slot."""
    if isinstance(site.target, X86):
        if COMPUTES.fullmatch(item.mnemonic):
            return not (item.mnemonic.startswith("lea") or any(names_in(item)))
    elif not _LOADS.match(item.mnemonic):
        return False
    if _JUMPS.match(item.mnemonic):
        return False
    after = site.usage.flow.following[site.listing.positions[item]]
    starts = [Held(after, cell) for cell in _loaded_last(site, item) if cell != "pc"]
    places = followed(site, starts, with_copies=True, ends=partial(_adds_name, site))
    return any(_misuses(site, each) for each in places)


def _loaded_last(site: Site, item: Instruction) -> list[Cell]:
    last = item.arguments[-1]
    if isinstance(last, Option) and item.mnemonic.startswith("pop"):
        return list(site.target.processor.families(re.findall(r"\w+", last.text)[-1]))
    cell = cell_in(site, item.arguments[1]) if item.mnemonic == "ldp" else destination(site, item)
    return [] if cell is None else [cell]


def _adds_name(site: Site, position: int) -> bool:
    """As `addl $_GLOBAL_OFFSET_TABLE_, %ebx` does, after which the value is no address of code."""
    item = site.listing.items[position]
    return isinstance(item, Instruction) and bool(COMPUTES.fullmatch(item.mnemonic)) and any(names_in(item))


def _growth(site: Site, item: Instruction) -> int:
    """How far the stack pointer goes down. A move that is not understood ends the walk."""
    step = site.usage.step_of(item)
    if step.branch or step.stem in ("call", LOCAL_CALL) or step.writes.isdisjoint(_STACK_POINTERS):
        return 0
    if item.mnemonic.startswith(("push", "pop")):
        return _width(site, item) * (1 if item.mnemonic.startswith("push") else -1)
    amount = sum(_number(site, each) for each in item.arguments)
    if not amount or not item.mnemonic.startswith(("add", "sub", "lea", "st", "ld")):
        return -MAX_DEPTH
    return amount if item.mnemonic.startswith("sub") else -amount
