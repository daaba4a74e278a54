"""What a unit's other statements count on, for the rules and fixes that must not disturb them."""

from enum import Enum, auto
from typing import NamedTuple, Protocol

from piclint.analysis.registers.operands import Cell


class Passing(NamedTuple):
    """A register that may go from one statement to another."""

    family: str
    inward: bool  # whether one of them writes the register, rather than needs it with no operand there
    is_nearby: bool  # only those of the same function count


class Bridge(Enum):
    """What may lead from one statement to another, unknown to the compiler."""

    JUMP = auto()
    BLOCK = auto()  # such as `.rept`
    PREFIX = auto()  # such as `lock`, at the end of one


class Others(Protocol):
    def expected(self, is_nearby: bool) -> frozenset[Cell]:
        """The registers that they read though no operand is there: in the same function, or in the unit."""

    def destroyed(self, is_nearby: bool) -> frozenset[Cell]:
        """Those that they change with no clobber. A function that may be inlined with this one is nearby."""

    def use_label(self, name: str) -> bool:
        """Whether one names a label that it does not define."""

    def passes(self, passing: Passing) -> bool: ...

    def declare(self, family: str) -> bool:
        """Whether one in this function, or in an inline function that it calls, has the clobber."""

    def fail(self, path: str) -> bool:
        """Whether one in that file, and in no inline function, does not build for the target."""

    def restore(self, family: str) -> bool:
        """Whether this is in a run of statements, from one that pushes a register to one that pops it."""

    def switch(self, stack: str) -> bool:
        """Whether one of the same function ends on another stack, or returns to the caller by itself."""

    def interlace(self, by: Bridge) -> bool:
        """Whether that spans statements which may share a function with this one."""


class NoOthers:
    def expected(self, is_nearby: bool) -> frozenset[Cell]:
        return frozenset()

    def destroyed(self, is_nearby: bool) -> frozenset[Cell]:
        return frozenset()

    def use_label(self, name: str) -> bool:
        return False

    def passes(self, passing: Passing) -> bool:
        return False

    def declare(self, family: str) -> bool:
        return False

    def fail(self, path: str) -> bool:
        return False

    def restore(self, family: str) -> bool:
        return False

    def switch(self, stack: str) -> bool:
        return False

    def interlace(self, by: Bridge) -> bool:
        return False
