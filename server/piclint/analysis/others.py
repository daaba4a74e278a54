"""What a unit's other statements count on, for a fix that must not disturb them."""

from typing import Protocol

from piclint.analysis.registers.operands import Cell


class Others(Protocol):
    def expected(self, is_nearby: bool) -> frozenset[Cell]:
        """The registers that they read though no operand is there: in the same function, or in the unit."""

    def use_label(self, name: str) -> bool:
        """Whether one names a label that it does not define."""


class NoOthers:
    def expected(self, is_nearby: bool) -> frozenset[Cell]:
        return frozenset()

    def use_label(self, name: str) -> bool:
        return False
