"""Where control goes from each item. Items are named by their position in the listing."""

import re
from abc import ABC, abstractmethod
from enum import IntEnum
from functools import cached_property

from piclint.analysis.registers.operands import Operands
from piclint.analysis.registers.paths import Paths
from piclint.analysis.registers.steps import Step
from piclint.assembly.arithmetic import as_sum
from piclint.model.assembly import (
    Argument,
    Direct,
    Immediate,
    Instruction,
    Label,
    Listing,
    Modified,
    Name,
    Placeholder,
    expression_of,
    names_in,
)

# Stems of this analysis's own, for the calls that only fetch the PC, and those that stay in the statement.
PUSH_PC, LOAD_PC, LOCAL_CALL = "push-pc", "load-pc", "local-call"
# The names of system calls that end a thread, for when the header with their numbers is missing.
LAST_CALL = re.compile(r"(NR\d*|SYS)_(exit|exit_group|(rt_)?sigreturn)\b")
_NEVER_RETURN = {"abort", "exit", "_exit", "_Exit", "__assert_fail", "__stack_chk_fail"}  # of the C library
_LOOK_BACK = 16


class Exit(IntEnum):
    END = -1  # on to the compiler's code: past the last item, or to a label of `asm goto`
    RETURN = -2
    TAIL_CALL = -3  # a jump to a symbol that is defined elsewhere
    LOST = -4  # to somewhere that cannot be followed


class Flow(Paths, ABC):
    """Also settles what each call and idiom in `steps` does, since that depends on the items around it."""

    def __init__(self, listing: Listing, steps: list[Step], operands: Operands, in_function: bool) -> None:
        self._listing = listing
        self._operands = operands
        self._in_function = in_function
        self.steps = steps
        # Code runs on in its own section, whatever other sections come between.
        self.following: list[int] = [Exit.LOST] * len(steps)
        first: dict[str, int] = {".text": Exit.END} if in_function else {}
        for position in reversed(range(len(steps))):
            section = listing.items[position].section.name
            self.following[position] = first.get(section, Exit.LOST)
            first[section] = position
        self.start = first.get(".text", Exit.LOST)
        self.successors = [self._successors(position) for position in range(len(steps))]

    @property
    def exits(self) -> set[Exit]:
        return {way_out for way_out in Exit if way_out in self.predecessors}

    @cached_property
    def returning(self) -> set[int]:
        """The items from which control can get back to the compiler's code."""
        sources = dict(self.predecessors)
        found: set[int] = set()
        pending: list[int] = [Exit.END]
        while pending:
            earlier = sources.pop(pending.pop(), [])
            found.update(earlier)
            pending += earlier
        return found

    def past_labels(self, position: int) -> int:
        """The first item from here on that takes up space."""
        while position >= 0 and isinstance(self._listing.items[position], Label):
            position = self.following[position]
        return position

    @abstractmethod
    def _successors(self, position: int) -> tuple[int, ...]: ...

    @abstractmethod
    def _moved(self, position: int) -> Argument | None:
        """The source, if an item is a plain move."""

    def _target(self, branch: Instruction, argument: Argument) -> int:
        value = argument.value if isinstance(argument, Direct) else argument
        if isinstance(value, Placeholder) and value.number >= len(self._operands.slots):
            return Exit.END
        if isinstance(value, Name):
            label = self._listing.label(value.text, branch)
            if label is not None:
                return self._listing.positions[label]
            return Exit.LOST if value.text[0] in ".0123456789" else Exit.TAIL_CALL
        return Exit.TAIL_CALL if isinstance(expression_of(argument), Modified) else Exit.LOST

    def _ends_thread(self, position: int) -> bool:
        kernel, item = self._operands.processor.kernel, self._listing.items[position]
        if self._in_function and self.steps[position].stem == "call" and isinstance(item, Instruction):
            callees = _NEVER_RETURN.intersection(names_in(item))
            return any(not self._listing.label(name, item) for name in callees)
        if not self.steps[position].enters_kernel:
            return False
        if self.call_number(position) in kernel.last_calls:
            return True
        writer = self._writer(position, kernel.number)
        source = None if writer is None or writer < 0 else self._moved(writer)
        value = source.value if isinstance(source, Immediate) else source
        slots = self._operands.slots[value.number :][:1] if isinstance(value, Placeholder) else ()
        return any(LAST_CALL.search(slot.source) for slot in slots)

    def call_number(self, position: int) -> int | None:
        """Of a system call."""
        return self.constant_in(self._operands.processor.kernel.number, position)

    def constant_in(self, family: str, position: int) -> int | None:
        """What an operand or one of the few items before this one put in a register."""
        writer = self._writer(position, family)
        if writer == -1:
            inputs = (slot for slot in self._operands.slots if slot.cell == family and not slot.output)
            return next((slot.operand.number for slot in inputs), None)
        source = None if writer is None else self._moved(writer)
        value = source.value if isinstance(source, Immediate) else source
        if isinstance(value, Placeholder):
            slots = self._operands.slots[value.number : value.number + 1]
            return next((slot.operand.number for slot in slots if not slot.tied), None)
        if not isinstance(source, Immediate):
            return None
        total = as_sum(source.value, self._listing.assignments)
        return None if total.terms else total.constant

    def _writer(self, position: int, *families: str) -> int | None:
        """The last item to write one of these on the only way here: -1 for none, and None if unsure."""
        for at in range(position - 1, max(position - _LOOK_BACK, -2), -1):
            if at < 0 or not self.steps[at].writes.isdisjoint(families):
                return at
            if self.steps[at].stem in ("", "call", LOCAL_CALL):
                break
        return None
