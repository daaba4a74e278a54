"""Assembly files: one register, set once outside the loops, serves all the references of a routine.

On i386 it holds the GOT's address. On x86-64 there is one for each table.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from piclint.analysis.registers.flow import LOCAL_CALL
from piclint.analysis.registers.paths import closure
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.strategy import names_of, rewrite_of_groups
from piclint.fixes.x86 import rebasing, shapes
from piclint.fixes.x86.addressing import line, memory_text, register_text
from piclint.fixes.x86.dead import Dead, dead_registers
from piclint.fixes.x86.frames import WORD, Room, argument_premises, move_offsets, room_at
from piclint.fixes.x86.got import GotOnI386, check_reference, keeps_flags, repair_x86_64
from piclint.fixes.x86.rip_relative import check_reach, from_rip, suits_rip
from piclint.fixes.x86.routines import Routine, routine_of
from piclint.fixes.x86.scratch import FreeOrBorrowed, Scratch
from piclint.fixes.x86.stack import check_stack
from piclint.fixes.x86.thunks import fetch_got
from piclint.model.assembly import Instruction, Label, Memory
from piclint.model.references import Reference
from piclint.model.statement import Form
from piclint.model.symbols import Use
from piclint.targets.x86.registers import CONVENTIONS, sized_name

MAX_REFERENCES = 2_000  # each of their findings repeats the edits for all

_SAVED = ("rbx", "rbp", "rdi", "rsi", "rcx", "rdx", "rax")


class _Plan(NamedTuple):
    routine: Routine
    start: int  # the position in front of which it is set
    served: set[int]  # the positions at which it is there
    family: str | None  # None where it is kept on the stack
    dead: Dead | None = None
    room: Room | None = None


def _companions(site: Site, reference: Reference) -> list[Reference]:
    return _groups(site).get(reference, [reference])


@once_per_site
def _groups(site: Site) -> dict[Reference, list[Reference]]:
    """Those of one routine, and of the routines that share a macro with it."""
    if site.statement.form is not Form.FILE or site.registers is None:
        return {}
    groups: dict[object, list[Reference]] = {}
    for reference in (each for each, _ in site.verdicts if isinstance(each.item, Instruction)):
        routine, spelt = routine_of(site, reference.item), reference.item.text.origin_at(0).span
        group = groups.setdefault(routine, groups.get(spelt, []))
        if (other := groups.setdefault(spelt, group)) is not group:
            group += other
            groups |= {key: group for key, each in groups.items() if each is other}
        group.append(reference)
    return {
        reference: group
        for group in {id(each): each for each in groups.values()}.values()
        for reference in group
    }


@rewrite_of_groups(_companions)
def from_routine_base(draft: Draft, references: list[Reference]) -> str | None:
    site = draft.site
    if (
        references[0] not in _groups(site)
        or len(references) > MAX_REFERENCES
        or any(map(shapes.is_intel, references))
    ):
        return None
    by_routine: dict[Routine, list[Reference]] = defaultdict(list)
    for reference in references:
        by_routine[routine_of(site, reference.item)].append(reference)
    if any(routine.varies or not _spine(routine) for routine in by_routine):
        return None
    draft.can_be_guarded = False
    repair = _on_i386 if site.target.pointer_size == WORD else _on_x86_64
    title = repair(draft, by_routine)
    # The repair of one reference by itself could take the register.
    if draft.refused:
        draft.refused, draft.repaired = {}, []
        return None
    return title


def _spine(routine: Routine) -> list[int]:
    """The positions that run once and in turn from its only entry, and the first that may not."""
    paths, listing = routine.code.routines.within, routine.code.site.listing
    spine = routine.starts[:1] * (len(routine.starts) == 1)
    while spine and len(after := paths.successors[spine[-1]]) == 1 and after[0] >= 0:
        if paths.steps[spine[-1]].branch or paths.steps[spine[-1]].opaque:
            break
        spine.append(after[0])
        if len(paths.predecessors[after[0]]) > 1:
            break
    first = next((each for each in spine if not isinstance(listing.items[each], Label)), len(listing.items))
    entered = {*map(listing.positions.get, routine.entries), *routine.code.routines.calls.values()}
    is_single = all(each not in routine.positions or (each in spine and each < first) for each in entered)
    is_closed = routine.code.taken.isdisjoint(routine.items[len([at for at in spine if at < first]) :])
    return (
        spine
        if is_single and is_closed and first in spine and len(paths.predecessors.get(first, ())) < 2
        else []
    )


def _starts(routine: Routine, positions: list[int]) -> list[int]:
    """Where it could be set, the latest first: after an instruction of the spine, or before its first."""
    spine, items = _spine(routine), routine.code.site.listing.items
    end = next((at for at, position in enumerate(spine) if position in positions), len(spine) - 1)
    first = next((at for at, position in enumerate(spine) if isinstance(items[position], Instruction)), None)
    if first is None:
        return []
    later = (spine[at] for at in range(first + 1, end + 1) if _ends_line(routine, spine[at - 1], spine[at]))
    return [*reversed(list(later)), spine[first]]


def _ends_line(routine: Routine, before: int, position: int) -> bool:
    """Not within a macro, unless that makes all the routine."""
    items = routine.code.site.listing.items
    level = routine.items[0].text.origin_at(0).inside
    return isinstance(items[before], Instruction) and items[before].text.origin_at(0).inside == level


def _served(routine: Routine, positions: list[int], start: int) -> set[int]:
    """All that leads to the positions once it is set. If `start` heads a loop, that is the whole loop."""
    spine, paths = _spine(routine), routine.code.routines.within
    earlier = set(spine[: spine.index(start)])
    return closure(positions, lambda at: set(paths.predecessors.get(at, ())) - earlier)


def _in_free_registers(routine: Routine, positions: list[int]) -> Iterator[_Plan]:
    site, paths = routine.code.site, routine.code.routines.within
    for start in _starts(routine, positions):
        served = _served(routine, positions, start)
        passed = [paths.steps[each] for each in served if not served.isdisjoint(paths.successors[each])]
        # A local callee's own repair may take any register that is free.
        if start in served and not any(step.opaque or step.stem == LOCAL_CALL for step in passed):
            written = frozenset().union(*(step.writes for step in passed))
            found = (
                each for each in dead_registers(site, start) if not each.doubt and each.family not in written
            )
            yield from (_Plan(routine, start, served, each.family, each) for each in found)


def _on_the_stack(routine: Routine, positions: list[int]) -> Iterator[_Plan]:
    """In a register that is saved there, or else there itself."""
    spine, paths = _spine(routine), routine.code.routines.within
    rooms = (
        (start, room_at(routine, spine[: spine.index(start)], start)) for start in _starts(routine, positions)
    )
    for start, room in sorted(((s, r) for s, r in rooms if r), key=lambda each: len(each[1].moved))[:1]:
        served = room.depths.keys() - {routine.code.site.listing.positions[each] for each in room.exits}
        if (room.calls and routine.callers is None) or not _can_describe(routine, room):
            return
        used = frozenset().union(*(paths.steps[each].reads | paths.steps[each].writes for each in served))
        used |= routine.mentioned_by_callees
        lost = CONVENTIONS[WORD].scratch if room.calls else ()
        spare = [family for family in _SAVED if family not in used and family not in lost]
        yield from (_Plan(routine, start, served, family, room=room) for family in (*spare, None))


def _can_describe(routine: Routine, room: Room) -> bool:
    """Whether its unwinding tables can be kept right. Macros may make them, under any name."""
    text = routine.span.text.lower() if routine.span else ""
    if "cfi_" not in text and not _has_unwinding(routine.code.site):
        return True
    return len(room.exits) == 1 and ".cfi_" in text and not room.calls


@once_per_site
def _has_unwinding(site: Site) -> bool:
    return any(".cfi_" in text.lower() for text in site.statement.texts)


def _on_i386(draft: Draft, by_routine: dict[Routine, list[Reference]]) -> str | None:
    site = draft.site
    references = [each for group in by_routine.values() for each in group]
    if any(draft.registers.got_register(each.item) for each in references):
        return None
    options = []
    for routine, group in by_routine.items():
        positions = [site.listing.positions[each.item] for each in group]
        options.append(dict[str | None, _Plan]())
        for plan in (*_in_free_registers(routine, positions), *_on_the_stack(routine, positions)):
            options[-1].setdefault(plan.family, plan)
    common = [family for family in options[0] if all(family in each for each in options)]
    if not common:
        return None
    family = min(common, key=lambda each: (each is None, sum(bool(plans[each].room) for plans in options)))
    for plans, group in zip(options, by_routine.values(), strict=True):
        _carry_out(draft, plans[family], group)
    where = f"in %{sized_name(family, WORD)}" if family else "on the stack"
    return f"Keep the GOT's address {where} for {names_of(references)}"


def _carry_out(draft: Draft, plan: _Plan, references: list[Reference]) -> None:
    item = draft.site.listing.items[plan.start]
    check_stack(draft, item)
    draft.premises += plan.dead.premises if plan.dead else ()
    if plan.room is None:
        _set(draft, plan, fetch_got(draft, item, str(plan.family), keeps_flags(draft, item)))
    else:
        _make_room(draft, plan, plan.room)
    scratch = FreeOrBorrowed(draft)
    got = _FromBase(draft, scratch, plan)

    def repair(reference: Reference) -> None:
        position = draft.site.listing.positions[reference.item]
        is_needed = plan.room or not plan.served.isdisjoint(
            plan.routine.code.routines.within.successors[position]
        )
        scratch.taken = {plan.family} if plan.family and position in plan.served and is_needed else set()
        got.repair(reference)
        scratch.give_back(reference)

    draft.try_each(references, repair, by_got=True)


def _set(draft: Draft, plan: _Plan, lines: list[str]) -> None:
    items, spine = draft.site.listing.items, _spine(plan.routine)
    before = items[spine[spine.index(plan.start) - 1]] if plan.start != spine[0] else None
    if isinstance(before, Instruction):
        draft.insert_after(before, *lines)
    else:
        draft.insert_before(items[plan.start], *lines)


def _make_room(draft: Draft, plan: _Plan, room: Room) -> None:
    item, routine = draft.site.listing.items[plan.start], plan.routine
    padding = [f"leal {WORD - room.size}(%%esp), %%esp"] * (room.size > WORD)
    if room.calls:
        draft.premises += [*routine.premises, *argument_premises(draft.site.listing, room)]
    free = next((each for each in dead_registers(draft.site, plan.start) if not each.doubt), None)
    family = plan.family or (free.family if free else "rax")
    register, fetch = (
        "%%" + sized_name(family, WORD),
        fetch_got(draft, item, family, keeps_flags(draft, item)),
    )
    opening, closing = _unwinding(routine, room, register if plan.family else None)
    if plan.family:
        lines = [f"pushl {register}", *opening, *fetch]
        undoing = [f"popl {register}", *[f"leal {room.size - WORD}(%%esp), %%esp"] * len(padding)]
    else:
        draft.premises += free.premises if free else ()
        saving = [f"pushl {register}", *opening, *fetch, f"xchgl {register}, (%%esp)"]
        lines, undoing = (
            [*fetch, f"pushl {register}", *opening] if free else saving,
            [f"leal {room.size}(%%esp), %%esp"],
        )
    _set(draft, plan, [*padding, *lines])
    move_offsets(draft, room)
    for each in room.exits:
        draft.insert_before(each, *undoing, *closing)


def _unwinding(routine: Routine, room: Room, saved: str | None) -> tuple[list[str], list[str]]:
    """The directives for where the room is made, and for where it is given up."""
    text = routine.span.text.lower() if routine.span else ""
    if ".cfi_" not in text:
        return [], []
    moves = re.search(r"\.cfi_def_cfa(_register)?\s+(%?ebp|5)\b", text) is None
    opening = [f".cfi_adjust_cfa_offset {room.size}"] * moves
    closing = [f".cfi_adjust_cfa_offset {-room.size}"] * moves
    if saved is None:
        return opening, closing
    return [*opening, f".cfi_offset {saved}, {-room.depth - room.size - WORD}"], [
        *closing,
        f".cfi_restore {saved}",
    ]


class _FromBase(GotOnI386):
    def __init__(self, draft: Draft, scratch: FreeOrBorrowed, plan: _Plan) -> None:
        super().__init__(draft, scratch, [])
        self._borrowing = scratch
        self._plan = plan

    def _held(self, reference: Reference) -> str | None:
        return (
            self._plan.family
            if self._draft.site.listing.positions[reference.item] in self._plan.served
            else None
        )

    def _counts_from_pc(self, reference: Reference) -> bool:
        return False

    def _fetched(self, reference: Reference) -> str:
        draft, item, room = self._draft, reference.item, self._plan.room
        register, position = self._scratch.at(reference), draft.site.listing.positions[item]
        if room and position in self._plan.served:
            offset = room.offset_at(position) + self._borrowing.pushed
            draft.insert_before(item, f"movl {offset or ''}(%%esp), {register}")
        else:
            check_stack(draft, item)
            draft.insert_before(item, *fetch_got(draft, item, "r" + register[-2:], keeps_flags(draft, item)))
        return register


def _on_x86_64(draft: Draft, by_routine: dict[Routine, list[Reference]]) -> str | None:
    """A table that a loop indexes gets a register. The other references are mended where they stand."""
    site, hoisted = draft.site, list[Reference]()
    for routine, group in by_routine.items():
        scratch, bases = FreeOrBorrowed(draft), dict[Reference, str]()
        tables = [each for each in group if _is_table(each)]
        for symbol in dict.fromkeys(each.symbol for each in tables):
            uses = [each for each in tables if each.symbol == symbol]
            positions = [site.listing.positions[each.item] for each in uses]
            plans = (
                each for each in _in_free_registers(routine, positions) if each.family not in scratch.taken
            )
            if _is_repeated(routine, positions) and (plan := next(plans, None)):
                bases |= dict.fromkeys(uses, _load_table(draft, plan, uses[0]))
                scratch.taken.add(str(plan.family))
        hoisted += bases
        draft.try_each(group, lambda each: _use_table(draft, scratch, each, bases.get(each)), by_got=True)  # noqa: B023
    return f"Keep the address of {names_of(hoisted)} in a register" if hoisted else None


def _is_table(reference: Reference) -> bool:
    if reference.symbol.name[0].isdigit():  # `1f` may mean another label where the register is set
        return False
    is_access = reference.field.use is Use.ACCESS and isinstance(reference.field.argument, Memory)
    return is_access and not reference.kind.is_tls and len(shapes.indexes_of(reference)) == 1


def _is_repeated(routine: Routine, positions: list[int]) -> bool:
    paths = routine.code.routines.within
    return len(positions) > 1 or positions[0] in paths.after(
        each for each in paths.successors[positions[0]] if each >= 0
    )


def _load_table(draft: Draft, plan: _Plan, reference: Reference) -> str:
    name, register = reference.symbol.name, register_text(reference, str(plan.family), 8)
    draft.premises += plan.dead.premises if plan.dead else ()
    if draft.site.binds_locally(reference.symbol):
        _set(draft, plan, [line(reference, "leaq", memory_text(reference, name, "%%rip"), register)])
    else:
        draft.need_elf("@GOTPCREL", reference)
        _set(
            draft,
            plan,
            [line(reference, "movq", memory_text(reference, f"{name}@GOTPCREL", "%%rip"), register)],
        )
    return register


def _use_table(draft: Draft, scratch: Scratch, reference: Reference, base: str | None) -> None:
    if base:
        check_reference(draft, reference)
        check_reach(draft, reference)
        draft.check_spelling(reference)
        shapes.check_high_byte(draft, reference)
        rebasing.rebase(draft, reference, rebasing.Base(base))
    elif suits_rip(draft, reference):
        from_rip(draft, reference)
    else:
        repair_x86_64(draft, scratch, reference)
        scratch.give_back(reference)
