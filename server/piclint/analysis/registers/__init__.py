"""What an x86 statement does to registers, flags and the stack. docs/registers.md gives the limits."""

from collections.abc import Container, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property

from piclint.analysis.registers.access import Access, Machine
from piclint.analysis.registers.demand import Demand, demand_of, is_near
from piclint.analysis.registers.execution import Trace
from piclint.analysis.registers.flow import Exit, Flow
from piclint.analysis.registers.liveness import live_before
from piclint.analysis.registers.operands import Cell, Home, Operands, Slot, home_of
from piclint.analysis.registers.routines import Paths
from piclint.analysis.registers.steps import Step, cell_of, steps_of
from piclint.analysis.registers.values import DOUBT, GOT, State, Value, entry, single, stack_distance
from piclint.analysis.symbols import Symbols
from piclint.model.assembly import Argument, Instruction, Item, Label, Listing
from piclint.model.build import Build
from piclint.model.statement import Statement
from piclint.targets.x86.effects import FLAGS
from piclint.targets.x86.registers import CONVENTIONS, general_families, sized_name
from piclint.targets.x86.widths import access_size

_READ_BY_CONVENTION = ("call", "int", "syscall", "sysenter", "push", "pusha", "pushad")


@dataclass(eq=False)
class Registers:
    """Each part is worked out when it is first asked for.

    `in_function` is False where the calling convention rules, and not an operand list.
    """

    _statement: Statement
    _listing: Listing
    _build: Build
    _symbols: Symbols
    word: int
    in_function: bool

    @cached_property
    def operands(self) -> Operands:
        return Operands(self._statement, self.word)

    # One instruction

    def access_size(self, instruction: Instruction, position: int) -> int | None:
        return access_size(instruction, position, self.word)

    def name(self, cell: Cell) -> str:
        """For a message: `%ebx` or `%1`."""
        if isinstance(cell, int):
            return self.operands.slots[cell].spelling
        return "%" + (sized_name(cell, self.word) if cell in self.machine.general else cell)

    # Control flow

    @cached_property
    def flow(self) -> Flow:
        steps = steps_of(self._listing.items, self.operands, self.word)
        return Flow(self._listing, steps, self.operands, self.in_function)

    def step_of(self, item: Item) -> Step:
        return self.flow.steps[self._listing.positions[item]]

    def reached(self) -> Iterator[tuple[int, Step, State]]:
        """The position, effects and preceding state of each item that can run, in the listing's order."""
        before = self.trace.before
        return ((at, step, before[at]) for at, step in enumerate(self.flow.steps) if at in before)

    @cached_property
    def unknown(self) -> Item | None:
        """The first item that can run and whose effects are not known."""
        return next((self._listing.items[at] for at, step, _ in self.reached() if step.opaque), None)

    @cached_property
    def written(self) -> frozenset[Cell]:
        """All that a known instruction writes, whether or not it is restored."""
        return frozenset().union(*{step.writes for step in self.flow.steps})

    @cached_property
    def named_in_memory(self) -> frozenset[int]:
        """The operands that may be in memory, and that the template uses."""
        return frozenset(number for step in self.flow.steps for number in step.in_memory)

    def expected(self, apart_from: Container[Item] = ()) -> frozenset[Cell]:
        """The general registers that the template reads and never writes, though no operand is there."""
        steps = (self.step_of(item) for item in self._listing.items if item not in apart_from)
        reads = frozenset().union(*(step.reads for step in steps if step.stem not in _READ_BY_CONVENTION))
        return reads.intersection(self.undeclared) - self.written

    @cached_property
    def undeclared(self) -> list[str]:
        """The general registers that the compiler takes to be its own."""
        declared = self.operands.inputs | self.operands.outputs | self.operands.clobbers
        return [family for family in general_families(self.word) if family not in declared]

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
        trace = Trace(self.machine, self._starts())
        if self._leaves_arguments(trace.end):
            self.machine.callees_pop = True
            return Trace(self.machine, self._starts())
        return trace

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
        return Trace(machine, [(self.flow.start, State({register: entry(slot.number)} if slot.tied else {}))])

    def state_before(self, item: Item) -> State | None:
        """None for an item that no known path reaches."""
        return self.trace.before.get(self._listing.positions[item])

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
        convention, operands = CONVENTIONS[self.word], self.operands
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

    # Operands

    def home(self, slot: Slot) -> tuple[Home, str | None]:
        return home_of(slot.operand, self._statement, self._symbols)

    def is_near(self, name: str) -> bool:
        """Whether the compiler finds a global or static without a GOT slot of its own."""
        return is_near(name, self._statement, self._symbols, self._build)

    @cached_property
    def demand(self) -> Demand:
        """Of i386's registers."""
        return demand_of(self._statement, self.operands, self._symbols, self._build)
