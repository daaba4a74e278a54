"""Which registers could hold a base through a stretch of instructions."""

from collections.abc import Container, Iterator, Sequence
from enum import Flag, auto
from itertools import pairwise
from typing import NamedTuple

from piclint.analysis.nasm import Assembled
from piclint.analysis.registers.operands import Cell
from piclint.fixes.nasm.macros import is_ours
from piclint.fixes.x86.dead import dead_registers
from piclint.fixes.x86.routines import code_in
from piclint.model.assembly import Instruction, Item, Label, Memory, Register
from piclint.model.findings import Premise
from piclint.targets.x86.registers import general_families
from piclint.targets.x86.widths import is_high_byte

_ESP = Register("esp")


class StackUse(Flag):
    NONE = 0
    OFFSET = auto()  # which a push moves, and redefining `esp` corrects
    NO_OP = auto()  # `mov esp, esp`, which that would spoil
    OTHER = auto()

    @property
    def bears_push(self) -> bool:
        return self in (StackUse.NONE, StackUse.OFFSET, StackUse.NO_OP)


class Choices(NamedTuple):
    """The best come first."""

    free: dict[str, frozenset[Premise]]  # with what that rests on
    unused: list[str]  # which could be pushed before the stretch, and popped after it
    stack: StackUse = StackUse.NONE

    def shared_with(self, other: "Choices") -> "Choices":
        free = {
            each: premises | other.free[each] for each, premises in self.free.items() if each in other.free
        }
        stack = self.stack | other.stack
        return Choices(
            free, [each for each in self.unused if each in other.unused and stack.bears_push], stack
        )


class Stretches:
    """Control enters a stretch only at its start. One with a pushed register is left only at its end."""

    def __init__(self, assembled: Assembled, trusts_callers: bool) -> None:
        self.assembled = assembled
        self._items = assembled.items
        self._code = code = code_in(assembled.site)
        self._paths = code.routines.within
        self._trusts_callers = trusts_callers
        listing = assembled.site.listing
        self._entered = {
            *code.routines.calls.values(),
            *(listing.positions[each] for each in code.taken if each),
        }
        self._entered |= {
            at
            for at, item in enumerate(self._items)
            if isinstance(item, Label) and "global" in listing.attributes.get(item.name, ())
        }
        successors = enumerate(self._paths.successors)
        self._loops = [(head, at) for at, heads in successors for head in heads if 0 <= head <= at]

    def loop_heads(self, position: int) -> list[int]:
        return [head for head, end in self._loops if head <= position <= end]

    def choices(self, bounds: Sequence[int], barred: Container[int], kept: str) -> Iterator[Choices]:
        """For the stretch from the first bound to each later one, as long as any could follow.

        `kept` is the family of a register that has gone into the base, and so must not change.
        """
        first, paths = bounds[0], self._paths
        if not self._can_start(first):
            return
        word = self.assembled.site.target.pointer_size
        # On x86-64 a push would fall into the red zone.
        free, unused = self._dead(first), list(general_families(word)[::-1]) if word == 4 else []
        lost, stack = frozenset[Cell](), StackUse.NONE
        source = target = first  # the furthest that jumps into it, and that it jumps to
        for start, end in pairwise(bounds):
            for at in range(start, end):
                sources, step = paths.predecessors.get(at, [-1]), paths.steps[at]
                if at in barred or kept in lost or not self._belongs(at, first, sources):
                    return
                free = {each: premises for each, premises in free.items() if each not in lost}
                if _has_high_byte(self._items[at]):  # which cannot stand beside r8 to r15
                    free = {each: premises for each, premises in free.items() if not each[1].isdigit()}
                lost = frozenset([*free, kept]) - {""} if step.opaque or step.stem == "call" else step.writes
                stack |= self._stack_use(at, first)
                unused = [each for each in unused if each not in step.reads | step.writes] * stack.bears_push
                source = max(source, *sources)
                target = max([target, *paths.successors[at][-1:]]) if step.branch else target
            if not free and not unused:
                return
            falls_out = target < end and end in paths.successors[end - 1]
            yield (
                Choices(free, unused * falls_out, stack)
                if first <= source < end and first < end
                else Choices({}, [])
            )

    def branches(self, start: int, end: int) -> bool:
        return any(step.branch for step in self._paths.steps[start:end])

    def _can_start(self, first: int) -> bool:
        """What is put in front of an item runs only if control falls in from the item before."""
        if not 0 < first < len(self._items):
            return False
        step, successors = self._paths.steps[first - 1], self._paths.successors[first - 1]
        is_jumped_to = step.branch and "call" not in step.stem and set(successors) == {first}
        is_prefixed = step.opaque and not isinstance(self._items[first - 1], Instruction)
        return first in successors and not (is_jumped_to or is_prefixed)

    def _belongs(self, at: int, first: int, sources: Sequence[int]) -> bool:
        is_apart = at in self._entered or self._items[at].section != self._items[first].section
        return not is_apart and min(sources) >= first - (at == first) and not is_ours(self.assembled, at)

    def _dead(self, position: int) -> dict[str, frozenset[Premise]]:
        site, found = self.assembled.site, dict[str, frozenset[Premise]]()
        call = next((f.reference for f in self.assembled.faults if f.position == position), None)
        for each in dead_registers(site, position, call if self._paths.steps[position].branch else None):
            if not each.doubt and (self._trusts_callers or not each.premises):
                found.setdefault(each.family, each.premises)
        return found

    def _stack_use(self, at: int, first: int) -> StackUse:
        step, item = self._paths.steps[at], self._items[at]
        arguments = item.arguments if isinstance(item, Instruction) else ()
        if step.stem == "mov" and arguments == (_ESP, _ESP):
            return StackUse.NO_OP
        leaves = min(self._paths.successors[at], default=-1) < first
        if step.opaque or leaves or "rsp" in step.writes or _ESP in arguments:
            return StackUse.OTHER
        if any(isinstance(each, Memory) and each.base == _ESP for each in arguments):
            return StackUse.OFFSET
        return StackUse.OTHER if "rsp" in step.reads else StackUse.NONE


def _has_high_byte(item: Item) -> bool:
    return isinstance(item, Instruction) and any(map(is_high_byte, item.arguments))
