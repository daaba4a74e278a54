"""What registers and saved memory hold at one point of a statement."""

from dataclasses import dataclass, field

from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.values import ENTRY, Sum, Value, single


def entry(cell: Cell) -> Sum:
    return single(ENTRY, cell)


def stack_distance(pointer: Value) -> int | None:
    """How far a value is from the first stack pointer, if that is known: -4 after one push on i386."""
    return pointer.constant if isinstance(pointer, Sum) and pointer.terms == entry("rsp").terms else None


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
