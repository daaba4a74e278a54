"""Executes an x86 instruction on symbolic values."""

from piclint.analysis.registers.flow import LOAD_PC, PUSH_PC
from piclint.analysis.registers.steps import Step, cell_of
from piclint.analysis.registers.trace import after_unknown
from piclint.analysis.registers.values import (
    ALIGNED,
    CHANGED,
    DESTROYED,
    DOUBT,
    LANE_SIZES,
    RESULT,
    WHOLE,
    State,
    Sum,
    Value,
    add,
    derived,
    entry,
    exclusive_or,
    holds_lanes,
    lane_of,
    origins,
    rotate,
    single,
    toggle,
    with_lane,
)
from piclint.analysis.registers.x86.access import Access, Machine
from piclint.analysis.registers.x86.steps import STACK_STEMS
from piclint.model.assembly import Argument, Instruction
from piclint.targets.x86.effects import FLAGS, same_register
from piclint.targets.x86.registers import GENERAL, family_of
from piclint.targets.x86.widths import integer_size

_COPIES = {"mov", "movabs", "movq", "movd", "vmovq", "vmovd"}
_PUSHED_BY_PUSHA = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi")


def state_after(machine: Machine, position: int, state: State) -> State:
    step, item = machine.flow.steps[position], machine.listing.items[position]
    if step.opaque:
        return after_unknown(step, state, machine.followed, "rsp")
    if not isinstance(item, Instruction):
        return state
    idle = step.writes.isdisjoint(machine.followed) and step.writes.isdisjoint(state.cells)
    saves = step.stem in _COPIES and cell_of(item.arguments[0], machine.operands) in machine.followed
    if idle and not saves and not (step.stores and state.memory) and step.stem not in LANE_SIZES:
        return state
    execution = _Execution(machine, position, item, state.copy())
    execution.run(step)
    return execution.state


class _Execution(Access):
    def run(self, step: Step) -> None:
        if step.stem in STACK_STEMS or step.stem in (PUSH_PC, LOAD_PC):
            self._use_stack(step)
        elif step.stem in ("xchg", "xadd"):
            first, second = self.instruction.arguments
            one, other = self._read(first), self._read(second)
            self._write(first, other)
            self._write(second, one if step.stem == "xchg" else add(other, one))
        elif step.stem in LANE_SIZES and (offset := self._lane_offset(step.stem)) is not None:
            self._move_lane(step.stem, offset)
        elif (result := self._result(step.stem)) is not None:
            self._write(self.instruction.arguments[-1], result)
        else:
            self._scramble(step)

    def _result(self, stem: str) -> Value | None:
        """What goes to the last argument, for the instructions that can save or restore a register."""
        arguments = self.instruction.arguments
        if stem in _COPIES:
            return self._copied(arguments[0])
        if stem == "lea":
            return self.address(arguments[0])
        if stem in ("add", "sub"):
            return add(self._read(arguments[1]), self._amount(), 1 if stem == "add" else -1)
        if stem in ("inc", "dec"):
            return add(self._read(arguments[0]), Sum(constant=1), 1 if stem == "inc" else -1)
        if stem in ("and", "or") and same_register(*arguments):  # only a test
            return self._read(arguments[0])
        if stem in ("neg", "not", "bswap", "rol", "ror", "xor", "and", "or"):
            value = self._read(arguments[-1])
            return self._bitwise(stem, value) if isinstance(value, Sum) else DOUBT if value is DOUBT else None
        return None

    def _copied(self, source: Argument) -> Value:
        cell = self._cell(source)
        if cell is None or not holds_lanes(self.state.cells.get(cell)):
            return self._read(source)
        return self._narrowed(lane_of(self._get(cell), 0, self.machine.word), self._size(source))

    def _lane_offset(self, stem: str) -> int | None:
        arguments = self.instruction.arguments
        lane = self._read(arguments[0]) if len(arguments) > 2 else None
        return lane.constant * LANE_SIZES[stem] % 16 if isinstance(lane, Sum) and not lane.terms else None

    def _move_lane(self, stem: str, offset: int) -> None:
        arguments, size, word = self.instruction.arguments, LANE_SIZES[stem], self.machine.word
        if "extr" in stem:
            self._write(arguments[2], lane_of(self._vector(arguments[1]), offset, word), size)
        elif (cell := self._cell(arguments[-1])) is not None:
            value = self._read(arguments[1], size)
            self.state.cells[cell] = with_lane(self._vector(arguments[2]), offset, size, value, word)

    def _vector(self, argument: Argument) -> Value:
        cell = self._cell(argument)
        unwritten = DOUBT if self.state.blind else CHANGED  # unknown code may have saved something there
        return unwritten if cell is None else self.state.cells.get(cell, unwritten)

    def _amount(self) -> Value:
        """The first argument of a sum. It keeps the sum whole even if it is only partly known itself."""
        argument = self.instruction.arguments[0]
        value = self._read(argument)
        if isinstance(value, Sum) and value.size < min(self._size(argument), self.machine.word):
            cell = self._cell(argument)
            return derived("widened", value if cell is None else self._get(cell), value)
        return value

    def _bitwise(self, stem: str, value: Sum) -> Value | None:
        arguments = self.instruction.arguments
        if stem == "neg":
            return add(Sum(), value, -1)
        if stem in ("not", "bswap"):
            return toggle(value, stem)
        other = self._amount() if len(arguments) > 1 else Sum(constant=1)
        if not isinstance(other, Sum):
            return None
        if stem == "xor":
            return exclusive_or(value, other)
        if other.terms:
            return None
        if stem in ("rol", "ror"):
            return rotate(value, other.constant * (1 if stem == "rol" else -1), self._size(arguments[-1]))
        if stem == "or":
            return None if other.constant else value
        return derived(ALIGNED, value, value) if self._cell(arguments[1]) == "rsp" else None

    def _scramble(self, step: Step) -> None:
        """Give whatever the instruction writes a new value."""
        assert step.effects is not None
        for position, argument in enumerate(self.instruction.arguments):
            if step.effects.writes_argument(position):
                # A conditional move may be what puts a register back.
                restores = step.stem.startswith("cmov") and self._takes_first_value(argument)
                self._write(argument, DOUBT if restores else single(RESULT, (self.position, position)))
        for name in step.effects.writes:
            if name not in FLAGS:
                size = GENERAL[name].size if name in GENERAL else WHOLE
                self._set(family_of(name), single(DESTROYED, (self.position, name)), size)

    def _takes_first_value(self, register: Argument) -> bool:
        cell = self._cell(register)
        return cell is not None and entry(cell).equals(self._read(self.instruction.arguments[0]))

    def _use_stack(self, step: Step) -> None:
        machine, arguments = self.machine, self.instruction.arguments
        size = 2 if integer_size(self.instruction) == 2 else machine.word
        if step.stem == PUSH_PC:
            self._push(machine.code_address(machine.flow.following[self.position]), size)
        elif step.stem == LOAD_PC:
            for cell in step.writes - {"rsp"}:
                self._set(cell, machine.code_address(machine.flow.following[self.position]), WHOLE)
        elif step.stem.startswith("pusha"):
            for value in [self._get(cell) for cell in _PUSHED_BY_PUSHA]:
                self._push(value, size)
        elif step.stem.startswith("push"):
            self._push(self._read(arguments[0], size) if arguments else CHANGED, size)
        elif step.stem.startswith("pop") or step.stem == "leave":
            self._pop_into(step.stem, size)
        elif step.stem == "enter":
            self._push(self._get("rbp"), size)
            self._set("rbp", self._get("rsp"), WHOLE)
            self._set("rsp", add(self._get("rsp"), self._read(arguments[0]), -1), WHOLE)
        else:
            self._scramble(step)
            if step.stem == "call" and machine.callees_pop:
                self._set("rsp", DOUBT, WHOLE)

    def _pop_into(self, stem: str, size: int) -> None:
        if stem == "leave":
            self._set("rsp", self._get("rbp"), WHOLE)
            self._set("rbp", self._pop(size), size)
        elif stem.startswith("popa"):
            for cell in reversed(_PUSHED_BY_PUSHA):
                value = self._pop(size)
                self._set(cell, self._get(cell) if cell == "rsp" else value, size)
        else:
            value = self._pop(size)
            for argument in self.instruction.arguments:
                self._write(argument, value, size)

    def _push(self, value: Value, size: int) -> None:
        self.state.cells["rsp"] = top = add(self.state["rsp"], Sum(constant=-size))
        self._store(top, self._narrowed(value, size))

    def _pop(self, size: int) -> Value:
        top = self.state["rsp"]
        self.state.cells["rsp"] = add(top, Sum(constant=size))
        # After a switch of contexts, another stack holds what this same code pushed there earlier.
        if isinstance(top, Sum) and "rsp" not in origins(top) and Sum(*top[:2]) not in self.state.memory:
            return DOUBT
        return self._narrowed(self._load(top), size)
