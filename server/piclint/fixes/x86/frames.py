"""i386: makes room on the stack for part of a routine, and corrects the offsets that this moves."""

import re
from itertools import accumulate, takewhile
from typing import NamedTuple

from piclint.analysis.registers.flow import LOCAL_CALL
from piclint.analysis.registers.steps import Step
from piclint.analysis.site import Site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.holding import holders, reader
from piclint.fixes.x86.routines import Routine
from piclint.model.assembly import (
    Immediate,
    Instruction,
    Item,
    Listing,
    Memory,
    Register,
    names_in,
    registers_in,
)
from piclint.model.findings import Fact, Premise

WORD = 4
ALIGNMENT = 16  # that a call and SSE instructions may count on

_ESP, _EBP = Register("esp"), Register("ebp")
_ALIGNED = re.compile(r"xmm|xsave|xrstor", re.IGNORECASE)
_KEPT_BY_CALLEES = {Register(name) for name in ("ebx", "esi", "edi", "ebp")}


class Room(NamedTuple):
    """On the stack, from one point of a routine until its exits."""

    size: int
    depth: int  # of the stack at that point, in bytes from the routine's entry
    depths: dict[int, int]  # before each position in between, not counting the room
    exits: list[Instruction]  # the room must be gone before these
    moved: list[tuple[Instruction, int]]  # the arguments that address the older part of the stack
    calls: dict[int, int]  # by position, the bytes that are pushed between the room and each

    def offset_at(self, position: int) -> int:
        """Of the word that was pushed last."""
        return self.depths[position] - self.depth


def room_at(routine: Routine, spine: list[int], start: int) -> Room | None:
    """`spine` leads straight from the entry to `start`. None unless every use of the stack is understood."""
    listing, paths = routine.code.site.listing, routine.code.routines.within
    before = [listing.items[position] for position in spine]
    changes = [
        _change(item, paths.steps[position], listing) for item, position in zip(before, spine, strict=True)
    ]
    if None in changes:
        return None
    depth = sum(filter(None, changes))
    depths, exits, queue = {start: depth}, [], [start]
    for position in queue:
        item, successors = listing.items[position], paths.successors[position]
        change = _change(item, paths.steps[position], listing)
        if isinstance(item, Instruction) and (
            _drops_frame(item) or min(successors, default=0) < 0 or depths[position] + (change or 0) < depth
        ):
            exits.append(item)
        elif change is None or any(
            depths.get(each, depths[position] + change) != depths[position] + change or each < 0
            for each in successors
        ):
            return None
        else:
            queue += [each for each in successors if each not in depths]
            depths |= dict.fromkeys(successors, depths[position] + change)
    inside = {
        position: listing.items[position] for position in depths if listing.items[position] not in exits
    }
    calls = [position for position in inside if paths.steps[position].stem in ("call", LOCAL_CALL)]
    if any(map(routine.code.routines.calls_unknown, calls)):
        return None  # the callee may change the saved register, or read its caller's frame
    is_balanced = all(
        depths[listing.positions[each]] == depth and len(paths.successors[listing.positions[each]]) < 2
        for each in exits
    )
    is_closed = all(each in inside for at in depths.keys() - {start} for each in paths.predecessors[at])
    moved = _moved(listing, inside, depths, depth)
    pushed = {each: depths[each] - depth for each in calls}
    if not (is_balanced and is_closed) or moved is None or not _keeps_arguments(before, [*pushed.values()]):
        return None
    if calls and not (
        all(_leaves_level(routine, listing.positions[each], depth) for each in exits)
        and all(_keeps_to_arguments(routine, each, pushed[each]) for each in calls)
    ):
        return None
    grows = any(depths[position] > depth for position in depths)
    if grows and not _keeps_sides(
        routine,
        dict(zip(spine, accumulate((each or 0 for each in changes), initial=0), strict=False)) | depths,
        depth,
    ):
        return None
    is_aligned = bool(calls) or any(
        _ALIGNED.search(each.text.text) and _uses_stack(each) for each in inside.values()
    )
    return Room(ALIGNMENT if is_aligned else WORD, depth, depths, exits, moved, pushed)


def _keeps_sides(routine: Routine, depths: dict[int, int], depth: int) -> bool:
    """The room parts the older stack from the newer, so no address may be counted from one into the other."""
    site = routine.code.site
    for position, here in depths.items():
        item = site.listing.items[position]
        if not isinstance(item, Instruction):
            continue
        for at, argument in enumerate(item.arguments):
            is_address = isinstance(argument, Memory) and argument.base == _ESP
            if not is_address and not (argument == _ESP and (at == 0 or item.mnemonic.startswith("xchg"))):
                continue
            offset = _offset(site.listing, argument) if isinstance(argument, Memory) else 0
            height = depth - here + (offset or 0)  # above the room
            if is_address and not item.mnemonic.startswith("lea"):
                is_clear = here <= depth or _is_on_side(site, item, at, depth - here, height >= 0)
            else:
                is_clear = item.arguments[-1] == _ESP and len(item.arguments) > 1
                is_clear |= offset is not None and _copy_keeps_side(site, item, height)
            if not is_clear:
                return False
    return True


def _copy_keeps_side(site: Site, copy: Instruction, height: int) -> bool:
    """Whether a copy of `%esp` only serves as a base, for what lies on its own side of the room."""
    source, to = copy.arguments[0], copy.arguments[-1]
    if not (copy.mnemonic.startswith(("mov", "lea")) and isinstance(to, Register)) or getattr(
        source, "index", None
    ):
        return False
    for held in holders(site, copy, with_copies=False):
        user = reader(site, held)
        if user is None or _drops_frame(user):
            continue
        places = [
            at for at, each in enumerate(user.arguments) if isinstance(each, Memory) and each.base == to
        ]
        if len(places) != 1 or user.mnemonic.startswith("lea") or to in user.arguments[:-1]:
            return False
        if not _is_on_side(site, user, places[0], height, height >= 0):
            return False
    return True


def _is_on_side(site: Site, user: Instruction, at: int, base: int, is_older: bool) -> bool:
    """Whether all of a memory argument is. `base` is the height of its register above the room."""
    memory = user.arguments[at]
    assert isinstance(memory, Memory) and site.registers
    offset = _offset(site.listing, memory)
    if offset is None or memory.index:
        return False
    size = site.registers.access_size(user, at)
    return base + offset >= 0 if is_older else size is not None and base + offset + size <= 0


def _offset(listing: Listing, memory: Memory) -> int | None:
    return evaluate(memory.displacement, listing.constants) if memory.displacement else 0


def _leaves_level(routine: Routine, position: int, depth: int) -> bool:
    """Whether the count of the stack comes out at the return. It does not if a callee pops its arguments."""
    items, paths = routine.code.site.listing.items, routine.code.routines.within
    for _ in items:
        item, successors = items[position], paths.successors[position]
        if isinstance(item, Instruction) and _drops_frame(item):
            return depth == _frame_depth(routine)
        if min(successors, default=-1) < 0:
            return depth == 0
        change = _change(item, paths.steps[position], routine.code.site.listing)
        if change is None or len(successors) > 1:
            break
        position, depth = successors[0], depth + change
    return False


def _frame_depth(routine: Routine) -> int:
    """What the prologue leaves for `leave` to drop: the frame pointer, and the locals."""
    prologue = takewhile(lambda at: not routine.code.routines.within.steps[at].branch, routine.positions)
    items = (routine.code.site.listing.items[at] for at in prologue)
    steps, listing = routine.code.registers.step_of, routine.code.site.listing
    return WORD + sum(_change(each, steps(each), listing) or 0 for each in items if _allocates(each))


def _keeps_to_arguments(routine: Routine, call: int, pushed: int) -> bool:
    """A callee in this file might read its caller's frame, beyond the bytes that are `pushed` for it."""
    listing, entry = routine.code.site.listing, routine.code.routines.calls.get(call, -1)
    if entry >= 0 and routine.code.routine_at(entry).skips_caller:
        return False
    callee = routine.code.routine_at(entry).items if entry >= 0 else []
    for item in (each for each in callee if isinstance(each, Instruction)):
        places = (each for each in item.arguments if isinstance(each, Memory) and each.base == _ESP)
        offsets = [_offset(listing, each) for each in places]
        goes_on = listing.positions[item] in routine.code.routines.calls
        if goes_on or _ESP in item.arguments[:-1] or any(each is None or each > pushed for each in offsets):
            return False
    return True


def argument_premises(listing: Listing, room: Room) -> list[Premise]:
    """The same for the callees elsewhere: a stub may let C's parameters run on into its own."""
    return [
        Premise(Fact.TAKES_PUSHED, name, pushed=pushed)
        for position, pushed in room.calls.items()
        if isinstance(call := listing.items[position], Instruction)
        for name in names_in(call)
        if not listing.label(name, call)
    ]


def _uses_stack(item: Item) -> bool:
    return isinstance(item, Instruction) and _ESP in registers_in(*item.arguments)


def _allocates(item: Item) -> bool:
    return (
        isinstance(item, Instruction)
        and item.arguments[-1:] == (_ESP,)
        and item.mnemonic.startswith(("sub", "lea"))
    )


def _drops_frame(instruction: Instruction) -> bool:
    return instruction.mnemonic.startswith("leave") or instruction.arguments == (_EBP, _ESP)


def _change(item: Item, step: Step, listing: Listing) -> int | None:
    """How many bytes an item puts on the stack."""
    if step.stem in ("call", LOCAL_CALL):
        return 0
    if step.opaque:
        return None
    if not isinstance(item, Instruction) or "rsp" not in step.writes:
        return 0
    if item.mnemonic in ("pushl", "pushfl", "popl", "popfl") or re.fullmatch(
        r"(?i)(push|pop)\s+%e\w\w", item.text.text
    ):
        return WORD if step.stem.startswith("push") else -WORD
    source = item.arguments[0] if item.arguments else None
    value = evaluate(source.value, listing.constants) if isinstance(source, Immediate) else None
    return {"sub": value, "add": value and -value}.get(step.stem)


def _moved(
    listing: Listing, inside: dict[int, Item], depths: dict[int, int], depth: int
) -> list[tuple[Instruction, int]] | None:
    found = []
    for position, item in inside.items():
        for at, argument in enumerate(item.arguments) if isinstance(item, Instruction) else ():
            assert isinstance(item, Instruction)
            if (argument == _ESP and at < len(item.arguments) - 1) or (
                argument == _ESP and len(item.arguments) == 1
            ):
                return None  # a copy could be used for either part
            if isinstance(argument, Memory) and argument.base == _ESP:
                offset = _offset(listing, argument)
                if offset is None or offset < 0 or item.mnemonic.startswith("pop"):
                    return None
                found += [(item, at)] * (offset >= depths[position] - depth)
    return found


def _keeps_arguments(before: list[Item], pushed: list[int]) -> bool:
    """Whether each call's arguments are pushed after the room is made."""
    last = next((item for item in reversed(before) if isinstance(item, Instruction)), None)
    may_be_argument = (
        last is not None and last.mnemonic.startswith("push") and not _KEPT_BY_CALLEES & {*last.arguments}
    )
    return not pushed or (all(pushed) and not may_be_argument)


def move_offsets(draft: Draft, room: Room) -> None:
    for instruction, position in room.moved:
        text = instruction.argument_text(position)
        text = text.cut(text.text.startswith("*"))
        digits = re.match(r"[1-9]\d*(?=\()", text.text)
        if digits and text.origin_at(0)[1:] == instruction.text.origin_at(0)[1:]:
            draft.replace(instruction, text.cut(0, digits.end()), str(int(digits[0]) + room.size))
        else:
            draft.prepend(instruction, text, f"{room.size}{'+' * (not text.text.lower().startswith('(%'))}")
