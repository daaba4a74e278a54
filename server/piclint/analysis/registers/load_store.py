"""Follows a statement on a machine whose target describes each instruction as an `Operation`."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial

from piclint.analysis.registers.flow import LOCAL_CALL, Exit, Flow
from piclint.analysis.registers.operands import Cell, Operands, Slot
from piclint.analysis.registers.steps import LABEL, OPAQUE, Step, cell_of
from piclint.analysis.registers.trace import Trace, after_unknown
from piclint.analysis.registers.usage import Touch, Usage
from piclint.analysis.registers.values import (
    CHANGED,
    CONTENT,
    DOUBT,
    MAX_SAVED,
    PLACE,
    RESULT,
    State,
    Sum,
    Value,
    add,
    derived,
    entry,
    merge,
    origins,
    rotate,
    single,
)
from piclint.assembly.arithmetic import as_sum
from piclint.model.assembly import (
    Argument,
    Direct,
    Immediate,
    Instruction,
    Item,
    Label,
    Listing,
    Memory,
    Modified,
    Name,
    Placeholder,
    Register,
    expression_of,
    leaves,
)
from piclint.targets import TARGETS
from piclint.targets.operations import Control, Holder, LoadStoreProcessor, Operation, Transfer


class LoadStoreUsage(Usage):
    processor: LoadStoreProcessor

    @cached_property
    def _operations(self) -> list[Operation | None]:
        made: dict[str, Operation | None] = {}  # macros repeat their instructions
        for each in self._listing.instructions:
            if each.text.text not in made:
                made[each.text.text] = self.processor.operation(each) if self._is_known(each) else None
        items = self._listing.items
        return [
            made[i.text.text] if isinstance(i, Instruction) and not i.conditional else None for i in items
        ]

    def _is_known(self, instruction: Instruction) -> bool:
        """An assembler macro may be named like anything, and an alias may stand for any register."""
        return TARGETS[self._build.target].knows(instruction) and not self._listing.register_aliases

    @cached_property
    def flow(self) -> Flow:
        steps = list(map(self._step, self._listing.items, self._operations))
        number = self.processor.kernel.number
        if number not in self.operands.inputs and not any(number in step.writes for step in steps):
            steps = [OPAQUE if step.enters_kernel else step for step in steps]  # it is not Linux's
        return _Flow(self._listing, steps, self.operands, self._operations)

    def _cells(self, holders: Iterable[Holder]) -> frozenset[Cell]:
        return frozenset(cell for holder in holders if (cell := _cell(holder, self.operands)) is not None)

    def _step(self, item: Item, operation: Operation | None) -> Step:
        if operation is None or not isinstance(item, Instruction):
            return LABEL if isinstance(item, Label) else OPAQUE
        needs, writes, slots = (
            self._cells(operation.reads),
            self._cells(operation.writes),
            self.operands.slots,
        )
        keeps = operation.merges or operation.conditional
        named = (each for each in operation.reads if isinstance(each, int) and each < len(slots))
        return Step(
            "call" if operation.control is Control.CALL else item.mnemonic,
            reads=needs | writes if keeps else needs,
            writes=writes,
            kills=frozenset() if keeps else writes,
            in_memory=tuple(number for number in named if slots[number].constraint.memory),
            needs=needs,
            moves=operation.is_copy or bool(operation.transfer and operation.transfer.stores),
            conditional=operation.conditional,
            condition=operation.condition,
            early=self._cells(operation.early),
            enters_kernel=operation.control is Control.SYSTEM,
        )

    @cached_property
    def trace(self) -> Trace:
        return Trace(self.flow, partial(self._state_after, {}), [(self.flow.start, State())])

    def trace_sharing(self, slot: Slot, register: str) -> Trace:
        start = State({register: entry(slot.number)} if slot.tied else {})
        return Trace(
            self.flow, partial(self._state_after, {slot.number: register}), [(self.flow.start, start)]
        )

    def _state_after(self, aliases: dict[Cell, Cell], position: int, state: State) -> State:
        step, operation = self.flow.steps[position], self._operations[position]
        if step.opaque:
            followed = self.written.union(self.processor.general, self.operands.outputs)
            return after_unknown(step, state, followed, self.processor.stack_pointer)
        if operation is None:
            return state
        return _Execution(self._listing, self.operands, aliases, state).run(position, step, operation)

    def _touches(self, position: int, item: Instruction, state: State) -> Iterator[Touch]:
        operation = self._operations[position]
        transfer = operation.transfer if operation else None
        if transfer is None:
            return
        value = expression_of(transfer.address)
        if isinstance(value, Modified) and "got" in value.modifier:
            return
        slots = (self.operands.slots[number] for number in self.flow.steps[position].in_memory)
        address = _Execution(self._listing, self.operands, {}, state).address(transfer.address)
        symbols = tuple(leaf.text for leaf in leaves(value) if isinstance(leaf, Name))
        touch = Touch(position, True, address, next((s for s in slots if s.in_memory), None), symbols)
        yield from [touch] * transfer.stores + [touch._replace(stores=False)] * transfer.loads


def _cell(holder: Holder, operands: Operands) -> Cell | None:
    if isinstance(holder, str):
        return holder
    return operands.slots[holder].cell if holder < len(operands.slots) else None


class _Flow(Flow):
    def __init__(
        self, listing: Listing, steps: list[Step], operands: Operands, operations: list[Operation | None]
    ) -> None:
        self._operations = operations
        super().__init__(listing, steps, operands, True)

    def _successors(self, position: int) -> tuple[int, ...]:
        operation, item = self._operations[position], self._listing.items[position]
        following = self.following[position]
        if operation is None or not isinstance(item, Instruction):
            return (following,)
        onward = (following,) * operation.conditional
        if operation.control is Control.TRAP or self._ends_thread(position):
            return onward
        if operation.control is Control.RETURN:
            return (*onward, Exit.RETURN)
        target = self._target(item, operation.goal) if operation.goal else Exit.LOST
        if operation.control is Control.JUMP:
            return (*onward, target)
        if operation.control is Control.CALL and target >= 0:
            return self._local_call(position, operation, target)
        return (following,)

    def _local_call(self, position: int, call: Operation, target: int) -> tuple[int, ...]:
        """One to the next instruction only fetches the PC. Any other follows no convention."""
        following, link = self.following[position], frozenset(call.writes[:1])
        if self.past_labels(target) == self.past_labels(following):
            self.steps[position] = Step("link", writes=link, kills=link)
        else:
            self.steps[position] = OPAQUE._replace(stem=LOCAL_CALL)
        return (following,)

    def _moved(self, position: int) -> Argument | None:
        operation = self._operations[position]
        return (
            operation.terms[0][1] if operation and operation.is_copy and not operation.conditional else None
        )


class _Execution:
    """One instruction's view of the state before it."""

    def __init__(self, listing: Listing, operands: Operands, aliases: dict[Cell, Cell], state: State) -> None:
        self._listing = listing
        self._operands = operands
        self._aliases = aliases
        self._state = state

    def run(self, position: int, step: Step, operation: Operation) -> State:
        before, after = self._state, self._state.copy()
        results: dict[Cell | None, Value] = {cell: single(RESULT, (position, cell)) for cell in step.writes}
        if operation.terms and operation.writes:
            total: Value = Sum()
            for sign, term in operation.terms:
                total = add(self._value(term), total) if sign > 0 else add(total, self._value(term), -1)
            if operation.rotation:
                word = self._operands.processor.word
                total = rotate(total, -operation.rotation, word) if isinstance(total, Sum) else CHANGED
            results[_cell(operation.writes[-1], self._operands)] = total
        if operation.transfer:
            results |= self._transfer(operation.transfer, after)
        for cell in step.writes:
            place, value = self._aliases.get(cell, cell), results[cell]
            if operation.conditional:  # it may be what puts a register back, on the path that changed it
                value = DOUBT if value == entry(cell) != before[place] else merge(before[place], value)
            after.cells[place] = value
        return after

    def address(self, argument: Argument) -> Value:
        if not isinstance(argument, Memory):
            return self._value(argument)
        offset = self._value(Immediate(argument.displacement)) if argument.displacement else Sum()
        address = add(self._value(argument.base), offset) if argument.base else offset
        if argument.index is None:
            return address
        index = self._value(argument.index)
        is_constant = isinstance(index, Sum) and not index.terms
        return add(address, index if is_constant else CHANGED)  # a register may be scaled

    def _get(self, cell: Cell) -> Value:
        return self._state[self._aliases.get(cell, cell)]

    def _value(self, argument: Argument) -> Value:
        if (cell := cell_of(argument, self._operands)) is not None:
            return self._get(cell)
        if isinstance(argument, Register):  # the one that reads as zero
            return Sum()
        if not isinstance(argument, Immediate | Direct | Placeholder):
            return CHANGED
        total = as_sum(
            argument if isinstance(argument, Placeholder) else argument.value, self._listing.assignments
        )
        if total.constant is None or total.modifier:
            return CHANGED
        value: Value = Sum(constant=total.constant)
        for term in total.terms:
            value = add(value, self._leaf(term.leaf), term.sign)
        return value

    def _leaf(self, leaf: Name | Placeholder) -> Value:
        if isinstance(leaf, Name) or leaf.number >= len(self._operands.slots):
            return single(PLACE, leaf[0])
        slot = self._operands.slots[leaf.number]
        if slot.cell is not None:
            return self._get(slot.cell)
        number = None if slot.in_memory else slot.operand.number
        return single(PLACE, slot.source) if number is None else Sum(constant=number)

    def _transfer(self, transfer: Transfer, after: State) -> dict[Cell | None, Value]:
        """Stores to `after`, and returns what the registers get."""
        address, results = self.address(transfer.address), dict[Cell | None, Value]()
        for holder, size in transfer.whole:
            cell = _cell(holder, self._operands)
            if transfer.loads:
                results[cell] = self._load(address, cell)
            else:
                _store(after, address, CHANGED if cell is None else self._get(cell))
            address = add(address, Sum(constant=size))
        if transfer.stores and not transfer.whole:
            _store(after, address, CHANGED)
        if transfer.advance and isinstance(transfer.address, Memory) and (base := transfer.address.base):
            results[cell_of(base, self._operands)] = add(self._value(base), self._value(transfer.advance))
        return results

    def _load(self, address: Value, cell: Cell | None) -> Value:
        state = self._state
        if isinstance(address, Sum) and address in state.memory:
            return state.memory[address]
        is_lost = not isinstance(address, Sum) or state.blind
        is_saved = cell is not None and entry(cell) in state.memory.values()
        on_stack = address is DOUBT or self._operands.processor.stack_pointer in origins(address)
        if cell in state.mislaid or (is_lost and (is_saved or on_stack)):
            return DOUBT
        return derived(CONTENT, address, address) if isinstance(address, Sum) else CHANGED


def _store(state: State, address: Value, value: Value) -> None:
    if not isinstance(address, Sum) or len(state.memory) >= MAX_SAVED:
        state.mislaid |= origins(value)
    elif address in state.memory or origins(value) or value is DOUBT:
        state.memory = state.memory | {address: value}
