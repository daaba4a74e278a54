"""Follows a value that an instruction leaves in a register, on any target and for as far as it goes."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.paths import Paths, closure
from piclint.analysis.registers.routines import Routines
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.site import Site, once_per_site
from piclint.model.assembly import Argument, Instruction, Memory, parts_of
from piclint.targets.load_store import register_key
from piclint.targets.x86 import X86

_ONLY_SAVES = re.compile(r"push|stm|stp")
_COPIES = re.compile(r"mov(abs)?[lq]?|mv|cmov\w+|csel|xchg[lq]?|(lea|add)[ilq]?")


class Held(NamedTuple):
    position: int  # in front of which the register holds it, or an exit
    cell: Cell


@once_per_site
def routines_in(site: Site) -> Routines:
    return Routines(site.listing, site.usage.flow)


@once_per_site
def paths_in(site: Site) -> Paths:
    return routines_in(site).across_calls(lambda position, way: (way,))


def cell_in(site: Site, argument: Argument | None) -> Cell | None:
    """The PC, and a word that may be a register, go by their names."""
    cell = cell_of(argument, site.usage.operands)
    return register_key(argument) if cell is None else cell


def destination(site: Site, instruction: Instruction) -> Cell | None:
    arguments = instruction.arguments
    return cell_in(site, arguments[-1 if isinstance(site.target, X86) else 0]) if arguments else None


def holders(
    site: Site, source: Instruction, with_copies: bool, ends: Callable[[int], bool] = lambda position: False
) -> Iterator[Held]:
    """Wherever the value may still be, in local callees and callers too. Copies may have an offset added."""
    first, after = destination(site, source), paths_in(site).successors[site.listing.positions[source]]
    return followed(site, [] if first is None else [Held(each, first) for each in after], with_copies, ends)


def followed(
    site: Site, starts: list[Held], with_copies: bool, ends: Callable[[int], bool] = lambda position: False
) -> Iterator[Held]:
    """The same, for a value that is there already."""
    queue, successors = list(starts), paths_in(site).successors
    seen = set(queue)
    for held in queue:
        yield held
        if held.position >= 0 and not ends(held.position):
            cells = [held.cell] * (not _is_overwritten(site, held))
            cells += _copies(site, held) if with_copies else []
            fresh = [Held(at, cell) for at in successors[held.position] for cell in dict.fromkeys(cells)]
            queue += [each for each in fresh if each not in seen]
            seen.update(fresh)


def _is_overwritten(site: Site, held: Held) -> bool:
    step = site.usage.flow.steps[held.position]
    is_result = step.stem == "call" and held.cell in site.target.processor.convention.results
    return is_result or held.cell in step.kills


def _copies(site: Site, held: Held) -> list[Cell]:
    item = reader(site, held)
    to = destination(site, item) if item else None
    if item is None or to is None or site.usage.step_of(item).branch:
        return []
    if isinstance(site.target, X86) and to == held.cell and not is_base(site, item, held.cell):
        return [to]  # it is updated in place
    is_load = is_base(site, item, held.cell) and not item.mnemonic.startswith("lea")
    return [to] if _COPIES.fullmatch(item.mnemonic) and not is_load else []


def reader(site: Site, held: Held) -> Instruction | None:
    """The instruction there, if it may read the value. An unknown one reads what it names."""
    item = site.listing.items[held.position] if held.position >= 0 else None
    if not isinstance(item, Instruction):
        return None
    step = site.usage.flow.steps[held.position]
    if step.opaque or step.stem == "call":
        named = (cell_in(site, part) for each in item.arguments for part in parts_of(each))
        return item if held.cell in named else None
    return item if held.cell in step.reads else None


def is_base(site: Site, instruction: Instruction, cell: Cell) -> bool:
    """Whether the register is part of an address."""
    addresses = (each for each in instruction.arguments if isinstance(each, Memory))
    return any(cell_in(site, part) == cell for each in addresses for part in parts_of(each))


def needed_at(site: Site, cell: Cell) -> set[int]:
    """Where the code goes on to read a register, even past a call that the convention lets destroy it."""
    paths = paths_in(site)

    def reads(position: int) -> bool:
        step = paths.steps[position]
        if step.opaque:
            return reader(site, Held(position, cell)) is not None
        return cell in step.needs and not _ONLY_SAVES.match(step.stem)

    def sources(position: int) -> list[int]:
        steps = ((each, paths.steps[each]) for each in paths.predecessors.get(position, ()))
        return [each for each, step in steps if cell not in step.kills or step.stem == "call"]

    return closure(filter(reads, range(len(paths.steps))), sources)
