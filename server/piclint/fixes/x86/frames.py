"""i386: makes room on the stack for part of a routine, and corrects the offsets that this moves."""

import re
from itertools import takewhile
from typing import NamedTuple

from piclint.analysis.registers.flow import LOCAL_CALL
from piclint.analysis.registers.steps import Step
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing.draft import Draft
from piclint.fixes.x86.dead import Routine
from piclint.model.assembly import Immediate, Instruction, Item, Listing, Memory, Register, registers_in

WORD = 4
ALIGNMENT = 16  # that a call and SSE instructions may count on

_ESP, _EBP = Register("esp"), Register("ebp")
_KEPT_BY_CALLEES = {Register(name) for name in ("ebx", "esi", "edi", "ebp")}


class Room(NamedTuple):
    """On the stack, from one point of a routine until its exits."""

    size: int
    depth: int  # of the stack at that point, in bytes from the routine's entry
    depths: dict[int, int]  # before each position in between, not counting the room
    exits: list[Instruction]  # the room must be gone before these
    moved: list[tuple[Instruction, int]]  # the arguments that address the older part of the stack
    has_calls: bool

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
    if (
        not (is_balanced and is_closed)
        or moved is None
        or not _keeps_arguments(before, [depths[each] - depth for each in calls])
    ):
        return None
    if calls and not (
        all(_leaves_level(routine, listing.positions[each], depth) for each in exits)
        and all(_keeps_to_arguments(routine, each, depths[each] - depth) for each in calls)
    ):
        return None
    has_frame = any(
        _EBP in item.arguments[-1:] and _uses_stack(item)
        for item in before
        if isinstance(item, Instruction) and not item.mnemonic.startswith("p")
    )
    if has_frame and any(_allocates(item) for item in inside.values()):
        return None  # its locals would be found from %ebp, where the room now is
    is_aligned = bool(calls) or any("xmm" in item.text.text and _uses_stack(item) for item in inside.values())
    return Room(ALIGNMENT if is_aligned else WORD, depth, depths, exits, moved, bool(calls))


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
    callee = routine.code.routine_at(entry).items if entry >= 0 else []
    for item in (each for each in callee if isinstance(each, Instruction)):
        places = (each for each in item.arguments if isinstance(each, Memory) and each.base == _ESP)
        offsets = [evaluate(m.displacement, listing.assignments) if m.displacement else 0 for m in places]
        goes_on = listing.positions[item] in routine.code.routines.calls
        if goes_on or _ESP in item.arguments[:-1] or any(each is None or each > pushed for each in offsets):
            return False
    return True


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
        r"(push|pop)\s+%e\w\w", item.text.text
    ):
        return WORD if step.stem.startswith("push") else -WORD
    source = item.arguments[0] if item.arguments else None
    value = evaluate(source.value, listing.assignments) if isinstance(source, Immediate) else None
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
                offset = evaluate(argument.displacement, listing.assignments) if argument.displacement else 0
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
