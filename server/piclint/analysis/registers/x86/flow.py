"""Where control goes from each x86 instruction."""

from dataclasses import replace

from piclint.analysis.registers.flow import LOAD_PC, LOCAL_CALL, PUSH_PC, Exit, Flow
from piclint.analysis.registers.steps import OPAQUE, Step, cell_of
from piclint.analysis.registers.x86.steps import thunk_register
from piclint.model.assembly import Argument, Instruction, Memory, Register, names_in
from piclint.targets.processor import Effects

GOT_NAMES = ("_GLOBAL_OFFSET_TABLE_", "__GLOBAL_OFFSET_TABLE_")
_STACK = frozenset({"rsp"})
TOP_OF_STACK = (Memory(None, Register("esp")), Memory(None, Register("rsp")))


class X86Flow(Flow):
    def _successors(self, position: int) -> tuple[int, ...]:
        step, following = self.steps[position], self.following[position]
        if step.stem in ("ret", "retn"):
            return (Exit.RETURN,)
        if self._never_returns(position):
            return ()
        if self._only_loads(position):
            self._make_load(position)
        item = self._listing.items[position]
        if not step.branch or not isinstance(item, Instruction):
            return (following,)
        target = self._target(item, item.arguments[0])
        if step.stem == "call":
            return self._call(position, item, target)
        return (target,) if step.stem == "jmp" else (following, target)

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
        on_top = isinstance(source, Memory) and replace(source, size=None) in TOP_OF_STACK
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
        return stem in ("ud2", "ud2a") or self._ends_thread(position)

    def _only_loads(self, position: int) -> bool:
        """`cmpxchg8b` with the new value equal to the expected one is an atomic load."""
        if self.steps[position].stem not in ("cmpxchg8b", "cmpxchg16b"):
            return False
        return self._same(position, "rax", "rbx") and self._same(position, "rdx", "rcx")

    def _make_load(self, position: int) -> None:
        """What the registers hold does not matter then."""
        copies = (self._writer(position, *pair) for pair in (("rax", "rbx"), ("rdx", "rcx")))
        for at in (position, *(each for each in copies if each is not None)):
            self.steps[at] = self.steps[at]._replace(stores=(), needs=self.steps[at].needs - {"rax", "rdx"})

    def _same(self, position: int, one: str, other: str) -> bool:
        """Whether the last write to either register copied the other."""
        writer = self._writer(position, one, other)
        return cell_of(self._moved(writer), self._operands) in (one, other)

    def _moved(self, position: int | None) -> Argument | None:
        if position is None or position < 0 or self.steps[position].stem not in ("mov", "movq"):
            return None
        item = self._listing.items[position]
        return item.arguments[0] if isinstance(item, Instruction) else None


def names_got(instruction: Instruction) -> bool:
    return any(name in GOT_NAMES for name in names_in(instruction))
