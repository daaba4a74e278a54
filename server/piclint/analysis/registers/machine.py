"""Executes one instruction on symbolic values."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache

from piclint.analysis.registers.flow import GOT_NAMES, LOAD_PC, LOCAL_CALL, PUSH_PC, Flow
from piclint.analysis.registers.operands import Cell, Operands
from piclint.analysis.registers.steps import STACK_STEMS, Step, cell_of
from piclint.analysis.registers.values import (
    ALIGNED,
    CHANGED,
    CODE,
    CONTENT,
    DESTROYED,
    DOUBT,
    ENTRY,
    GOT,
    PLACE,
    RESULT,
    WHOLE,
    Sum,
    Value,
    add,
    derived,
    exclusive_or,
    origins,
    rotate,
    single,
    toggle,
)
from piclint.assembly.arithmetic import as_sum
from piclint.model.assembly import (
    Argument,
    Binary,
    Expression,
    Immediate,
    Instruction,
    Listing,
    Memory,
    Modified,
    Name,
    Number,
    Placeholder,
    Register,
    Unary,
)
from piclint.targets.x86.effects import FLAGS, same_register
from piclint.targets.x86.registers import GENERAL, family_of, general_families
from piclint.targets.x86.spellings import RIP
from piclint.targets.x86.widths import integer_size, register_size

MAX_SAVED = 64
_COPIES = {"mov", "movabs", "movq", "movd", "vmovq", "vmovd"}
_PUSHED_BY_PUSHA = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi")
_NO_INDEX = (None, Register("eiz"), Register("riz"))
_HIGH_BYTES = {Register(name) for name in ("ah", "bh", "ch", "dh")}


@cache
def entry(cell: Cell) -> Sum:
    return single(ENTRY, cell)


@dataclass
class State:
    """What holds at one point. Once it is recorded for an item, it is never changed."""

    cells: dict[Cell, Value] = field(default_factory=dict)  # those that were written
    # By address. A store through some other pointer is taken not to hit what the statement saved.
    memory: dict[Sum, Value] = field(default_factory=dict)
    mislaid: frozenset[Cell] = frozenset()  # their first values were stored at addresses that are not known
    blind: bool = False  # something that was not understood has run

    def __getitem__(self, cell: Cell) -> Value:
        return self.cells.get(cell) or entry(cell)

    def copy(self) -> "State":
        return State(dict(self.cells), self.memory, self.mislaid, self.blind)


class Machine:
    def __init__(self, listing: Listing, flow: Flow, operands: Operands, word: int) -> None:
        self.listing = listing
        self.flow = flow
        self.operands = operands
        self.word = word
        self.general = frozenset({*general_families(word), "rsp"})
        # Vector registers and flags are left out, so that most of a long SIMD routine costs nothing.
        self.followed = self.general | operands.inputs | operands.outputs
        self.aliases: dict[Cell, Cell] = {}
        self.callees_pop = False  # their arguments, as with stdcall

    def after(self, position: int, state: State) -> State:
        step, item = self.flow.steps[position], self.listing.items[position]
        if step.opaque:
            return self._after_unknown(step, state)
        idle = step.writes.isdisjoint(self.followed) and step.writes.isdisjoint(state.cells)
        saves = step.stem in _COPIES and self._copies_register(item)
        if (idle and not saves and not (step.stores and state.memory)) or not isinstance(item, Instruction):
            return state
        execution = Execution(self, position, item, state.copy())
        execution.run(step)
        return execution.state

    def _copies_register(self, item: object) -> bool:
        return isinstance(item, Instruction) and cell_of(item.arguments[0], self.operands) in self.followed

    def _after_unknown(self, step: Step, state: State) -> State:
        """Unknown code may put back whatever was saved, or whatever earlier unknown code could have saved."""
        if step.stem == LOCAL_CALL:
            return State(dict.fromkeys(self.followed - {"rsp"}, DOUBT) | {"rsp": state["rsp"]}, blind=True)
        kept = [*state.cells.values(), *state.memory.values()]
        cells = {
            cell: DOUBT if value != entry(cell) and (state.blind or entry(cell) in kept) else value
            for cell, value in state.cells.items()
        }
        return State(cells | {"rsp": state["rsp"]}, state.memory, state.mislaid, blind=True)

    def code_address(self, position: int) -> Sum:
        landing = self.flow.past_labels(position)
        return single(CODE, landing if landing >= 0 else len(self.listing.items))


@dataclass
class Execution:
    """One instruction at work on a state of its own."""

    machine: Machine
    position: int
    instruction: Instruction
    state: State

    def run(self, step: Step) -> None:
        if step.stem in STACK_STEMS or step.stem in (PUSH_PC, LOAD_PC):
            self._use_stack(step)
        elif step.stem in ("xchg", "xadd"):
            first, second = self.instruction.arguments
            one, other = self._read(first), self._read(second)
            self._write(first, other)
            self._write(second, one if step.stem == "xchg" else add(other, one))
        elif (result := self._result(step.stem)) is not None:
            self._write(self.instruction.arguments[-1], result)
        else:
            self._scramble(step)

    def address(self, argument: Argument) -> Value:
        if isinstance(argument, Placeholder):
            return self._leaf(argument)
        if not isinstance(argument, Memory):
            return CHANGED
        address = self._expression(argument.displacement, absolute=argument.base == RIP)
        if argument.segment in ("fs", "gs"):
            address = add(address, single(PLACE, argument.segment))
        if argument.base is not None and argument.base != RIP:
            address = add(self._register(argument.base), address)
        # The scale is not known, so an index moves the address by some amount.
        return address if argument.index in _NO_INDEX else add(address, CHANGED)

    def _result(self, stem: str) -> Value | None:
        """What goes to the last argument, for the instructions that can save or restore a register."""
        arguments = self.instruction.arguments
        if stem in _COPIES:
            return self._read(arguments[0])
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
                restores = step.stem.startswith("cmov") and self._is_own(
                    argument, self.instruction.arguments[0]
                )
                self._write(argument, DOUBT if restores else single(RESULT, (self.position, position)))
        for name in step.effects.writes:
            if name not in FLAGS:
                size = GENERAL[name].size if name in GENERAL else WHOLE
                self._set(family_of(name), single(DESTROYED, (self.position, name)), size)

    def _is_own(self, register: Argument, source: Argument) -> bool:
        cell = self._cell(register)
        return cell is not None and entry(cell).equals(self._read(source))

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

    def _cell(self, argument: Argument) -> Cell | None:
        return cell_of(argument, self.machine.operands)

    def _get(self, cell: Cell) -> Value:
        return self.state[self.machine.aliases.get(cell, cell)]

    def _register(self, argument: Register | Placeholder) -> Value:
        cell = self._cell(argument)
        return CHANGED if cell is None else self._get(cell)

    def _size(self, argument: Argument) -> int:
        if self.instruction.mnemonic.endswith("movd"):
            return register_size(argument) or 4
        return register_size(argument) or integer_size(self.instruction) or self.machine.word

    def _narrowed(self, value: Value, size: int) -> Value:
        if not isinstance(value, Sum):
            return value
        return Sum(
            value.terms, value.constant, value.size if size >= self.machine.word else min(value.size, size)
        )

    def _read(self, argument: Argument, size: int | None = None) -> Value:
        cell = self._cell(argument)
        if isinstance(argument, Immediate):
            return self._expression(argument.value)
        if _is_high_byte(argument):
            return DOUBT if self.instruction.mnemonic.startswith("xchg") else CHANGED
        if cell is not None:
            value = self._get(cell)
            if self.state.blind and value == entry(cell) and cell != "rsp" and self._is_copy_from(argument):
                return DOUBT  # unknown code may have saved something there
        elif isinstance(argument, Placeholder) and not self._is_memory(argument):
            value = self._leaf(argument)
        else:
            value = self._load(self.address(argument))
        return self._narrowed(value, size or self._size(argument))

    def _is_copy_from(self, argument: Argument) -> bool:
        mnemonic = self.instruction.mnemonic
        return mnemonic.startswith("xchg") or (
            mnemonic.startswith("mov") and argument is self.instruction.arguments[0]
        )

    def _is_memory(self, operand: Placeholder) -> bool:
        slots = self.machine.operands.slots
        return operand.modifier == "a" or (operand.number < len(slots) and slots[operand.number].in_memory)

    def _write(self, argument: Argument, value: Value, size: int | None = None) -> None:
        cell, size = self._cell(argument), size or self._size(argument)
        if cell is None:
            self._store(self.address(argument), self._narrowed(value, size))
        elif _is_high_byte(argument):
            self._set(cell, value if value is DOUBT else single(RESULT, (self.position, "high")), 2)
        else:
            self._set(cell, value, size)

    def _set(self, cell: Cell, value: Value, size: int) -> None:
        old, value = self._get(cell), self._narrowed(value, size)
        if size < 4 and isinstance(value, Sum) and isinstance(old, Sum):
            whole, spoilt = (old.upper, old.size) if old.upper else (old, 0)
            restored = value.equals(whole) and value.size >= max(size, spoilt)
            value = whole if restored else value._replace(size=max(value.size, spoilt), upper=whole)
        elif size < 4 and old is DOUBT:
            value = DOUBT
        cell = self.machine.aliases.get(cell, cell)
        if cell in self.machine.followed or origins(value) & self.machine.followed:
            self.state.cells[cell] = value
        else:
            self.state.cells.pop(cell, None)

    def _load(self, address: Value) -> Value:
        state = self.state
        if isinstance(address, Sum) and (key := Sum(*address[:2])) in state.memory:
            return state.memory[key]
        cell = self._cell(self.instruction.arguments[-1]) if self.instruction.arguments else None
        lost = not isinstance(address, Sum) or state.blind
        on_stack = address is DOUBT or "rsp" in origins(address)
        if cell in state.mislaid or (lost and (on_stack or self._was_stored(cell))):
            return DOUBT
        return derived(CONTENT, Sum(*address[:2]), address) if isinstance(address, Sum) else CHANGED

    def _was_stored(self, cell: Cell | None) -> bool:
        if cell is None:
            return False
        return any(entry(cell).equals(v) for at, v in self.state.memory.items() if "rsp" not in origins(at))

    def _store(self, address: Value, value: Value) -> None:
        state = self.state
        worth_keeping = isinstance(value, Sum) and not all(a.kind in (RESULT, CONTENT) for a in value.atoms)
        if not isinstance(address, Sum) or len(state.memory) >= MAX_SAVED:
            state.mislaid |= origins(value)
        elif (key := Sum(*address[:2])) in state.memory or worth_keeping or value is DOUBT:
            state.memory = state.memory | {key: value}

    def _expression(self, expression: Expression | None, absolute: bool = False) -> Value:
        if expression is None:
            return Sum()
        total = as_sum(expression, self.machine.listing.assignments)
        if total.constant is None or total.modifier:
            return single(PLACE, _without_offsets(expression))
        value: Value = Sum(constant=_signed(total.constant, self.machine.word))
        for term in total.terms:
            value = add(value, self._leaf(term.leaf), term.sign)
        # The assembler makes the GOT's name relative to this instruction, unless a label is taken from it.
        if isinstance(value, Sum) and GOT in value.atoms and not absolute:
            anchored = sum(times for atom, times in value.terms if atom.kind == CODE) < 0
            return value if anchored else add(value, self.machine.code_address(self.position), -1)
        return value

    def _leaf(self, leaf: Name | Placeholder) -> Value:
        machine = self.machine
        if isinstance(leaf, Placeholder):
            slot = machine.operands.slots[leaf.number] if leaf.number < len(machine.operands.slots) else None
            if slot and slot.cell is not None:
                return self._get(slot.cell)
            if slot and slot.operand.number is not None and not slot.in_memory:
                return Sum(constant=slot.operand.number)
            return single(PLACE, slot.source if slot else leaf.number)  # two operands may be one variable
        if leaf.text in GOT_NAMES:
            return single(GOT.kind)
        if leaf.text == ".":
            return machine.code_address(self.position)
        label = machine.listing.label(leaf.text, self.instruction)
        return machine.code_address(machine.listing.positions[label]) if label else single(PLACE, leaf.text)


def _is_high_byte(argument: Argument) -> bool:
    return argument.modifier == "h" if isinstance(argument, Placeholder) else argument in _HIGH_BYTES


def _without_offsets(expression: Expression) -> Hashable:
    """The same for an expression wherever in an instruction it is written."""
    if isinstance(expression, Binary):
        return expression.operator, _without_offsets(expression.left), _without_offsets(expression.right)
    if isinstance(expression, Modified | Unary):
        return expression[0], _without_offsets(expression.value)
    return expression.value if isinstance(expression, Number) else str(expression[0])


def _signed(number: int, word: int) -> int:
    half = 1 << word * 8 - 1
    return (number + half) % (2 * half) - half
