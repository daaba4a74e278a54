"""Instructions whose effects depend on what the few before them put in the registers."""

from collections.abc import Sequence
from dataclasses import dataclass

from piclint.analysis.registers.operands import Operands
from piclint.analysis.registers.steps import Step, cell_of
from piclint.assembly.arithmetic import as_sum
from piclint.model.assembly import Argument, Immediate, Instruction, Listing, Placeholder

# Linux's exit, exit_group and sigreturn calls, by the instruction that makes them.
_LAST_CALLS = {"syscall": (60, 231, 15), "int": (1, 252, 119, 173)}
_LOOK_BACK = 16


@dataclass(eq=False)
class Idioms:
    listing: Listing
    steps: Sequence[Step]
    operands: Operands

    def never_returns(self, position: int) -> bool:
        """A trap, a system call that ends the thread, or the guard after a call that must not come back."""
        stem = self.steps[position].stem
        if stem in ("hlt", "int3"):
            return position > 0 and self.steps[position - 1].stem == "call"
        if stem in _LAST_CALLS:
            return self._call_number(position) in _LAST_CALLS[stem]
        return stem in ("ud2", "ud2a")

    def only_loads(self, position: int) -> bool:
        """`cmpxchg8b` with the new value equal to the expected one is an atomic load."""
        if self.steps[position].stem not in ("cmpxchg8b", "cmpxchg16b"):
            return False
        return self._same(position, "rax", "rbx") and self._same(position, "rdx", "rcx")

    def _call_number(self, position: int) -> int | None:
        writer = self._writer(position, "rax")
        if writer == -1:
            inputs = (slot for slot in self.operands.slots if slot.cell == "rax" and not slot.output)
            return next((slot.operand.number for slot in inputs), None)
        source = self._moved(writer)
        value = source.value if isinstance(source, Immediate) else source
        if isinstance(value, Placeholder):
            slots = self.operands.slots[value.number : value.number + 1]
            return next((slot.operand.number for slot in slots if not slot.tied), None)
        if not isinstance(source, Immediate):
            return None
        total = as_sum(source.value, self.listing.assignments)
        return None if total.terms else total.constant

    def _same(self, position: int, one: str, other: str) -> bool:
        """Whether the last write to either register copied the other."""
        writer = self._writer(position, one, other)
        return cell_of(self._moved(writer), self.operands) in (one, other)

    def _writer(self, position: int, *families: str) -> int | None:
        """The last item to write one of these on the only way here: -1 for none, and None if unsure."""
        for at in range(position - 1, max(position - _LOOK_BACK, -2), -1):
            if at < 0 or not self.steps[at].writes.isdisjoint(families):
                return at
            if self.steps[at].effects is None or self.steps[at].stem == "call":
                break
        return None

    def _moved(self, position: int | None) -> Argument | None:
        if position is None or position < 0 or self.steps[position].stem not in ("mov", "movq"):
            return None
        item = self.listing.items[position]
        return item.arguments[0] if isinstance(item, Instruction) else None
