"""Reads and writes an instruction's arguments in a state."""

from collections.abc import Hashable
from dataclasses import dataclass

from piclint.analysis.registers.flow import Flow
from piclint.analysis.registers.operands import Cell, Operands
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.registers.values import (
    CHANGED,
    CODE,
    CONTENT,
    DOUBT,
    GOT,
    MAX_SAVED,
    PLACE,
    RESULT,
    State,
    Sum,
    Value,
    add,
    derived,
    entry,
    origins,
    single,
)
from piclint.analysis.registers.x86.flow import GOT_NAMES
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
from piclint.targets.x86.registers import general_families
from piclint.targets.x86.spellings import RIP
from piclint.targets.x86.widths import integer_size, is_high_byte, register_size

_NO_INDEX = (None, Register("eiz"), Register("riz"))


class Machine:
    """What stays the same while one statement runs.

    A trace may set `aliases` and `callees_pop`, to try out what the text does not say.
    """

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

    def code_address(self, position: int) -> Sum:
        landing = self.flow.past_labels(position)
        return single(CODE, landing if landing >= 0 else len(self.listing.items))


@dataclass(eq=False)
class Access:
    """One instruction's view of a state. Writes change the state, so they need a copy of their own."""

    machine: Machine
    position: int
    instruction: Instruction
    state: State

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
        kept = value.size if size >= self.machine.word else min(value.size, size)
        return Sum(value.terms, value.constant, kept)

    def _read(self, argument: Argument, size: int | None = None) -> Value:
        cell = self._cell(argument)
        if isinstance(argument, Immediate):
            return self._expression(argument.value)
        if is_high_byte(argument):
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
        mnemonic, is_source = self.instruction.mnemonic, argument is self.instruction.arguments[0]
        return mnemonic.startswith("xchg") or (mnemonic.startswith("mov") and is_source)

    def _is_memory(self, operand: Placeholder) -> bool:
        slots = self.machine.operands.slots
        return operand.modifier == "a" or (operand.number < len(slots) and slots[operand.number].in_memory)

    def _write(self, argument: Argument, value: Value, size: int | None = None) -> None:
        cell, size = self._cell(argument), size or self._size(argument)
        if cell is None:
            self._store(self.address(argument), self._narrowed(value, size))
        elif is_high_byte(argument):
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
