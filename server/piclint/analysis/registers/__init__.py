"""What a statement does to registers. `usage.py` is for every target, and this is x86's kind of it."""

from collections.abc import Container, Iterator
from copy import copy
from functools import cached_property, partial

from piclint.analysis.registers.flow import Exit, Flow
from piclint.analysis.registers.liveness import live_before
from piclint.analysis.registers.operands import Cell, Slot
from piclint.analysis.registers.paths import Paths
from piclint.analysis.registers.steps import cell_of
from piclint.analysis.registers.trace import Trace
from piclint.analysis.registers.usage import Selector, Touch, Usage
from piclint.analysis.registers.values import DOUBT, GOT, State, Value, entry, single, stack_distance
from piclint.analysis.registers.x86.access import Access, Machine
from piclint.analysis.registers.x86.execution import state_after
from piclint.analysis.registers.x86.flow import X86Flow
from piclint.analysis.registers.x86.steps import steps_of
from piclint.analysis.registers.x86.touches import touches_of
from piclint.model.assembly import Argument, Direct, Instruction, Item, Label
from piclint.targets.x86.effects import FLAGS
from piclint.targets.x86.registers import GENERAL, family_of
from piclint.targets.x86.widths import access_size, is_high_byte, register_size

_LEAVES_WITH_SUBLEAVES = (4, 7, 0xB, 0xD, 0xF, 0x10, 0x12, 0x14, 0x17, 0x18, 0x1D, 0x1F, 0x8000001D)
_READ_BY_CONVENTION = ("call", "int", "syscall", "sysenter", "push", "pusha", "pushad")


class Registers(Usage):
    """Adds what the fixes for x86 ask."""

    # One instruction

    def access_size(self, instruction: Instruction, position: int) -> int | None:
        return access_size(instruction, position, self.word)

    def selector(self, position: int, family: str) -> Selector | None:
        is_subleaf = self.flow.steps[position].stem == "cpuid" and family == "rcx"
        return Selector("rax", _LEAVES_WITH_SUBLEAVES) if is_subleaf else None

    def bytes_written(self, position: int, cell: Cell) -> int | None:
        item, effects = self._listing.items[position], self.flow.steps[position].effects
        assert isinstance(item, Instruction) and effects is not None
        sizes: list[int | None] = [
            GENERAL[n].size for n in effects.writes if n in GENERAL and family_of(n) == cell
        ]
        for at, argument in enumerate(item.arguments):
            if effects.writes_argument(at) and cell_of(argument, self.operands) == cell:
                sizes.append(2 if is_high_byte(argument) else register_size(argument))
        return (
            max((size or 4) for size in sizes) if all(size and size < 4 for size in sizes) and sizes else None
        )

    def may_leave_unwritten(self, position: int) -> bool:
        """A bit scan of zero. With `rep` it is `tzcnt` or `lzcnt`, on the processors that have those."""
        item, steps = self._listing.items[position], self.flow.steps
        if steps[position].stem not in ("bsf", "bsr") or not isinstance(item, Instruction) or item.prefixes:
            return False
        is_tested = any(step.opaque or not FLAGS.isdisjoint(step.needs) for step in steps)
        is_given = all(step.writes <= FLAGS for step in steps[:position])
        return is_given and not is_tested and not any(slot.constraint.flag for slot in self.operands.slots)

    def _touches(self, position: int, item: Instruction, state: State) -> Iterator[Touch]:
        return touches_of(Access(self.machine, position, item, state))

    def follows_convention(self, call: Item) -> bool:
        """Not if it is through a pointer, and the code goes on using what a C function would destroy."""
        convention = self.processor.convention
        kept = (convention.scratch - convention.results) & self.operands.clobbers
        indirect = isinstance(call, Instruction) and not isinstance(call.arguments[0], Direct)
        return not indirect or self.unknown is not None or kept.isdisjoint(self.live_after(call))

    # Control flow

    @cached_property
    def flow(self) -> Flow:
        steps = steps_of(self._listing.items, self.operands, self.word, self.processor.convention)
        return X86Flow(self._listing, steps, self.operands, self.in_function)

    def expected(self, apart_from: Container[Item] = ()) -> frozenset[Cell]:
        """The general registers that the template reads and never writes, though no operand is there."""
        steps = (self.step_of(item) for item in self._listing.items if item not in apart_from)
        reads = frozenset().union(*(step.reads for step in steps if step.stem not in _READ_BY_CONVENTION))
        return reads.intersection(self.undeclared) - self.written

    def written_before(self, item: Item) -> frozenset[Cell]:
        """What may have been written when control gets to an item, also on an earlier turn of a loop."""
        state = self.state_before(item)
        if state is None or state.blind:
            return self.machine.followed
        return frozenset(state.cells)

    # Values

    @cached_property
    def machine(self) -> Machine:
        return Machine(self._listing, self.flow, self.operands, self.word)

    @cached_property
    def trace(self) -> Trace:
        trace = self._trace(self.machine, self._starts())
        if self._leaves_arguments(trace.end):
            self.machine.callees_pop = True
            return self._trace(self.machine, self._starts())
        return trace

    def _trace(self, machine: Machine, starts: list[tuple[int, State]]) -> Trace:
        return Trace(self.flow, partial(state_after, machine), starts)

    def _leaves_arguments(self, end: State | None) -> bool:
        """Whether the stack is in balance only if a called function pops something."""
        if self.word != 4 or end is None or all(step.stem != "call" for step in self.flow.steps):
            return False
        return (stack_distance(end["rsp"]) or 0) < 0

    def _starts(self) -> list[tuple[int, State]]:
        if self.in_function:
            return [(self.flow.start, State())]
        # Anything may be in the registers at a label that other modules cannot see.
        doubt = State(dict.fromkeys(self.machine.general - {"rsp"}, DOUBT))
        starts = []
        for position, item in enumerate(self._listing.items):
            marks = self._listing.attributes.get(item.name, ()) if isinstance(item, Label) else ()
            if "global" in marks or position not in self.flow.predecessors:
                starts.append((position, State() if "global" in marks and "hidden" not in marks else doubt))
        return starts

    def trace_sharing(self, slot: Slot, register: str) -> Trace:
        """What would happen if the compiler chose this register for an operand."""
        machine = copy(self.machine)
        machine.aliases = {slot.number: register}
        return self._trace(
            machine, [(self.flow.start, State({register: entry(slot.number)} if slot.tied else {}))]
        )

    def address(self, instruction: Instruction, argument: Argument) -> Value:
        position = self._listing.positions[instruction]
        state = self.trace.before.get(position)
        return Access(self.machine, position, instruction, state).address(argument) if state else DOUBT

    def stack_offset(self, item: Item) -> int | None:
        """How far the stack pointer has moved before an item."""
        state = self.state_before(item)
        return stack_distance(state["rsp"]) if state and not state.blind else None

    def got_register(self, item: Item) -> Cell | None:
        """A register that is known to hold the GOT's address before an item."""
        state = self.state_before(item)
        cells = state.cells.items() if state and not state.blind else ()
        holding = (cell for cell, value in cells if value == single(GOT.kind))
        return next(filter(self._is_general, holding), None)

    def _is_general(self, cell: Cell) -> bool:
        if isinstance(cell, int):
            return self.operands.is_general(self.operands.slots[cell])
        return cell in self.machine.general

    # Liveness

    @cached_property
    def _at_exits(self) -> dict[int, frozenset[Cell]]:
        convention, operands = self.processor.convention, self.operands
        everything = self.machine.followed | FLAGS
        flags = FLAGS if any(slot.constraint.flag for slot in operands.slots) else frozenset()
        kept = self.machine.general - convention.scratch
        return {
            Exit.END: (self.machine.followed - operands.clobbers) | flags,
            Exit.RETURN: everything if self.in_function else kept | convention.results,
            Exit.TAIL_CALL: everything if self.in_function else kept | convention.arguments,
            Exit.LOST: everything,
        }

    @cached_property
    def _live(self) -> list[frozenset[Cell]]:
        return live_before(self.flow, self._at_exits, self._at_exits[Exit.LOST])

    def live_before(self, item: Item) -> frozenset[Cell]:
        """The general registers, operands and flags whose values are still needed, by the compiler too."""
        return self._live[self._listing.positions[item]]

    def live_after(self, item: Item) -> frozenset[Cell]:
        successors = self.flow.successors[self._listing.positions[item]]
        return frozenset().union(*(self._live[s] if s >= 0 else self._at_exits[s] for s in successors))

    def flags_live(self, item: Item) -> bool:
        """Whether code put in front of an item must leave the flags alone."""
        return not FLAGS.isdisjoint(self.live_before(item))

    def live_along(self, paths: Paths, trusts_calls: bool) -> list[frozenset[Cell]]:
        """Before each position. Without `trusts_calls`, a function elsewhere may read any register."""
        return live_before(paths, self._at_exits, self._at_exits[Exit.LOST], trusts_calls)

    def is_left_unread(self, family: str) -> bool:
        """Whether some instruction puts a value in a register that the template has no use for."""
        live = live_before(self.flow, dict.fromkeys(Exit, frozenset()), self._at_exits[Exit.LOST])
        for position, step, _ in self.reached():
            item = self._listing.items[position]
            if family in step.writes and isinstance(item, Instruction) and item.arguments:
                after = frozenset().union(*(live[s] for s in self.flow.successors[position] if s >= 0))
                if cell_of(item.arguments[-1], self.operands) == family and after.isdisjoint(step.writes):
                    return True
        return False
