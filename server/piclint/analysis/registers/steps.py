"""Each item's effects in terms of the statement's own registers and operands."""

from typing import NamedTuple

from piclint.analysis.registers.operands import Cell, Operands
from piclint.model.assembly import Argument, Placeholder, Register, expression_of, leaves
from piclint.targets.processor import Effects


class Step(NamedTuple):
    """What executing one item does. Equal instructions of a statement share one."""

    stem: str = ""
    effects: Effects | None = None  # None for a label, and where nothing is known
    reads: frozenset[Cell] = frozenset()
    writes: frozenset[Cell] = frozenset()
    kills: frozenset[Cell] = frozenset()  # written whole, whatever they held
    in_memory: tuple[int, ...] = ()  # the operands that it names and that may be in memory
    stores: tuple[int, ...] = ()  # the positions of the arguments that are memory, and are written
    branch: bool = False
    opaque: bool = False  # it may do anything
    needs: frozenset[Cell] = frozenset()  # those of `reads` whose values certainly bear on what it does
    moves: bool = False  # it only passes them on
    conditional: bool = False  # it may leave its destination as it was
    condition: int = 0  # as in `Operation`
    early: frozenset[Cell] = frozenset()  # what it writes before it has read its other arguments
    enters_kernel: bool = False


LABEL, OPAQUE = Step(), Step(opaque=True)


def cell_of(argument: Argument | None, operands: Operands) -> Cell | None:
    """The register that an argument is, if it is one."""
    if isinstance(argument, Register):
        return next(iter(operands.processor.families(argument.name)), None)
    if isinstance(argument, Placeholder) and argument.number < len(operands.slots):
        return None if argument.modifier in ("a", "c") else operands.slots[argument.number].cell
    return None


def operands_in(argument: Argument, operands: Operands) -> list[int]:
    found = (leaf.number for leaf in leaves(expression_of(argument)) if isinstance(leaf, Placeholder))
    return [number for number in found if number < len(operands.slots)]
