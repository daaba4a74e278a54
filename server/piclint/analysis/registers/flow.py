"""Where control goes from each item. Items are named by their position in the listing."""

from dataclasses import replace
from enum import IntEnum
from functools import cached_property

from piclint.analysis.registers.operands import Operands
from piclint.analysis.registers.steps import OPAQUE, Step, cell_of, thunk_register
from piclint.assembly.arithmetic import as_sum
from piclint.model.assembly import (
    Argument,
    Direct,
    Immediate,
    Instruction,
    Label,
    Listing,
    Memory,
    Modified,
    Name,
    Placeholder,
    Register,
    expression_of,
    names_in,
)
from piclint.targets.x86.effects import Effects

GOT_NAMES = ("_GLOBAL_OFFSET_TABLE_", "__GLOBAL_OFFSET_TABLE_")
# Stems of this analysis's own, for the calls that only fetch the PC.
PUSH_PC, LOAD_PC, LOCAL_CALL = "push-pc", "load-pc", "local-call"
_STACK = frozenset({"rsp"})
_TOP_OF_STACK = (Memory(None, Register("esp")), Memory(None, Register("rsp")))

# Linux's exit, exit_group and sigreturn calls, by the instruction that makes them.
_LAST_CALLS = {"syscall": (60, 231, 15), "int": (1, 252, 119, 173)}
_LOOK_BACK = 16


class Exit(IntEnum):
    END = -1  # on to the compiler's code: past the last item, or to a label of `asm goto`
    RETURN = -2
    TAIL_CALL = -3  # a jump to a symbol that is defined elsewhere
    LOST = -4  # to somewhere that cannot be followed


class Flow:
    """Also settles what each call and idiom in `steps` does, since that depends on the items around it."""

    def __init__(self, listing: Listing, steps: list[Step], operands: Operands, in_function: bool) -> None:
        self._listing = listing
        self._operands = operands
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

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        """By item or exit, the items from which control comes to it."""
        sources: dict[int, list[int]] = {}
        for position, successors in enumerate(self.successors):
            for successor in successors:
                sources.setdefault(successor, []).append(position)
        return sources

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

    def _successors(self, position: int) -> tuple[int, ...]:
        step, following = self.steps[position], self.following[position]
        if step.stem in ("ret", "retn"):
            return (Exit.RETURN,)
        if self._never_returns(position):
            return ()
        if self._only_loads(position):
            self.steps[position] = step._replace(stores=())
        item = self._listing.items[position]
        if not step.branch or not isinstance(item, Instruction):
            return (following,)
        target = self._target(item)
        if step.stem == "call":
            return self._call(position, item, target)
        return (target,) if step.stem == "jmp" else (following, target)

    def _target(self, branch: Instruction) -> int:
        argument = branch.arguments[0]
        value = argument.value if isinstance(argument, Direct) else argument
        if isinstance(value, Placeholder) and value.number >= len(self._operands.slots):
            return Exit.END
        if isinstance(value, Name):
            label = self._listing.label(value.text, branch)
            if label is not None:
                return self._listing.positions[label]
            return Exit.LOST if value.text[0] in ".0123456789" else Exit.TAIL_CALL
        return Exit.TAIL_CALL if isinstance(expression_of(argument), Modified) else Exit.LOST

    def _call(self, position: int, call: Instruction, target: int) -> tuple[int, ...]:
        following = self.following[position]
        landing = self.past_labels(target)
        if target >= 0 and (landing == self.past_labels(following) or self._stem(landing) == "pop"):
            self.steps[position] = Step(PUSH_PC, Effects("r"), _STACK, _STACK)
            return (target,)
        loaded = thunk_register(call) or self._thunk_at(landing) or self._given_the_got(following)
        if loaded is not None:
            written = _STACK | {loaded}
            self.steps[position] = Step(LOAD_PC, Effects("r"), _STACK, written, written)
        elif target >= 0:  # a routine of the statement's own follows no convention
            self.steps[position] = OPAQUE._replace(stem=LOCAL_CALL)
        return (following,)

    def _stem(self, position: int) -> str:
        return self.steps[position].stem if position >= 0 else ""

    def _instruction(self, position: int, stem: str) -> Instruction | None:
        item = self._listing.items[position] if self._stem(position) == stem else None
        return item if isinstance(item, Instruction) else None

    def _thunk_at(self, position: int) -> str | int | None:
        """`mov (%esp), %reg; ret`."""
        move = self._instruction(position, "mov")
        if move is None or self._stem(self.past_labels(self.following[position])) != "ret":
            return None
        source, destination = move.arguments
        on_top = isinstance(source, Memory) and replace(source, size=None) in _TOP_OF_STACK
        return cell_of(destination, self._operands) if on_top else None

    def _given_the_got(self, position: int) -> str | int | None:
        """Whatever is called just before `add $_GLOBAL_OFFSET_TABLE_, %reg` is meant to fetch the PC."""
        add = self._instruction(self.past_labels(position), "add")
        return cell_of(add.arguments[1], self._operands) if add and names_got(add) else None

    # Instructions whose effects depend on what the few before them put in the registers

    def _never_returns(self, position: int) -> bool:
        """A trap, a system call that ends the thread, or the guard after a call that must not come back."""
        stem = self.steps[position].stem
        if stem in ("hlt", "int3"):
            return position > 0 and self.steps[position - 1].stem == "call"
        if stem in _LAST_CALLS:
            return self._call_number(position) in _LAST_CALLS[stem]
        return stem in ("ud2", "ud2a")

    def _only_loads(self, position: int) -> bool:
        """`cmpxchg8b` with the new value equal to the expected one is an atomic load."""
        if self.steps[position].stem not in ("cmpxchg8b", "cmpxchg16b"):
            return False
        return self._same(position, "rax", "rbx") and self._same(position, "rdx", "rcx")

    def _call_number(self, position: int) -> int | None:
        writer = self._writer(position, "rax")
        if writer == -1:
            inputs = (slot for slot in self._operands.slots if slot.cell == "rax" and not slot.output)
            return next((slot.operand.number for slot in inputs), None)
        source = self._moved(writer)
        value = source.value if isinstance(source, Immediate) else source
        if isinstance(value, Placeholder):
            slots = self._operands.slots[value.number : value.number + 1]
            return next((slot.operand.number for slot in slots if not slot.tied), None)
        if not isinstance(source, Immediate):
            return None
        total = as_sum(source.value, self._listing.assignments)
        return None if total.terms else total.constant

    def _same(self, position: int, one: str, other: str) -> bool:
        """Whether the last write to either register copied the other."""
        writer = self._writer(position, one, other)
        return cell_of(self._moved(writer), self._operands) in (one, other)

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
        item = self._listing.items[position]
        return item.arguments[0] if isinstance(item, Instruction) else None


def names_got(instruction: Instruction) -> bool:
    return any(name in GOT_NAMES for name in names_in(instruction))
