"""Where the compiler may put each operand, and what the statement says of the other registers."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from piclint.analysis.symbols import Symbols
from piclint.model.statement import Operand, Statement, Variable
from piclint.model.symbols import Shape
from piclint.targets.processor import Constraint, Processor

# A register's family ("rax", "xmm1"), a group of flags, or the number of an operand whose register the
# compiler chooses.
Cell: TypeAlias = str | int

_IDENTIFIER = re.compile(r"(?<![\w.>])[A-Za-z_]\w*")
_COMPOUND_LITERAL = re.compile(r"\(\s*\([^{}]*\)\s*\{[^{}]*\}\s*\)")
_VARIABLE_INDEX = re.compile(r"\[[^\]]*[A-Za-z_][^\]]*\](?!\s*\))|\[[^\]]*[A-Za-z_][^\]]*\]\)$")


@dataclass(frozen=True, eq=False)
class Slot:
    """An operand and the places that it may take."""

    number: int
    operand: Operand
    constraint: Constraint  # for a matching input, that of its output
    output: bool
    cell: Cell | None  # None if it is never in a register
    registers: frozenset[str]  # the constraint's, less the clobbers
    tied: bool  # one register brings a value in and takes one out

    @property
    def fixed(self) -> bool:
        return isinstance(self.cell, str)

    @property
    def cells(self) -> tuple[Cell, ...]:
        if isinstance(self.cell, str):
            return (self.cell, *sorted(self.registers - {self.cell}))
        return () if self.cell is None else (self.cell,)

    @property
    def brings_value(self) -> bool:
        return self.constraint.updated or not self.output

    @property
    def in_memory(self) -> bool:
        """Whether it is in memory for certain."""
        return self.cell is None and self.constraint.memory

    @property
    def spelling(self) -> str:
        return f"%[{self.operand.name}]" if self.operand.name else f"%{self.number}"

    @property
    def source(self) -> str:
        """Its expression without spaces, for comparing."""
        return "".join(self.operand.expression.text.split())

    @property
    def names(self) -> set[str]:
        """The identifiers in its expression, members aside."""
        return set(_IDENTIFIER.findall(self.operand.expression.text))


class Operands:
    def __init__(self, statement: Statement, processor: Processor) -> None:
        self._statement = statement
        self.processor = processor
        self.clobbers = frozenset(f for name in statement.clobber_names for f in processor.named(name))
        constraints = [processor.constraint(operand.constraint.text) for operand in statement.operands]
        owners = [self._owner(number, constraint) for number, constraint in enumerate(constraints)]
        places = [self._place(owner, constraints[owner]) for owner in owners]
        count = len(statement.outputs)
        leaving = {cell for cell, _ in places[:count]} - {None}
        entering = {cell for n, (cell, _) in enumerate(places) if n >= count or constraints[n].updated}
        tied = leaving & entering
        self.slots = tuple(
            Slot(n, operand, constraints[owners[n]], n < count, *places[n], places[n][0] in tied)
            for n, operand in enumerate(statement.operands)
        )
        self.outputs = frozenset(cell for slot in self.slots if slot.output for cell in slot.cells)
        self.inputs = frozenset(c for slot in self.slots if slot.tied or not slot.output for c in slot.cells)

    def _owner(self, number: int, constraint: Constraint) -> int:
        """The operand whose place this one takes: its own, unless it matches an output."""
        for n, output in enumerate(self._statement.outputs):
            if constraint.matches is not None and constraint.matches in (n, output.name):
                return n
        return number

    def _place(self, number: int, constraint: Constraint) -> tuple[Cell | None, frozenset[str]]:
        operand, registers = self._statement.operands[number], constraint.registers
        if not registers or (constraint.constant and operand.number is not None):
            return None, frozenset()
        variable = self._statement.variables.get(operand.bare)
        if variable is not None and variable.register:
            families = self._bound_to(variable)
            return next(iter(families), None), frozenset(families)
        alone = not (constraint.memory or constraint.constant)
        if alone and len(registers) == 1 + constraint.pair:
            return min(registers), registers
        return number, registers - self.clobbers

    def _bound_to(self, variable: Variable) -> tuple[str, ...]:
        processor = self.processor
        families = processor.named(variable.register) if variable.register else ()
        if processor.has_operand_pairs and variable.size == 8 and families[0] in processor.general:
            return processor.general[processor.general.index(families[0]) :][:2]
        return families

    @property
    def bound(self) -> set[Cell]:
        """The registers that the function binds variables to."""
        variables = self._statement.variables.values()
        return {family for variable in variables if variable.register for family in self._bound_to(variable)}

    def holding(self, cell: Cell) -> Slot | None:
        """The operand in a cell: the output, if there are two."""
        return next((slot for slot in self.slots if cell in slot.cells), None)

    def is_general(self, slot: Slot) -> bool:
        return not slot.registers.isdisjoint(self.processor.general)


class Home(Enum):
    """Where a memory operand lies, which decides the registers in its address."""

    FRAME = auto()  # a local, found from the stack or frame pointer
    STATIC = auto()  # a global or static
    POINTER = auto()  # wherever a pointer or a variable index leads
    UNKNOWN = auto()


def home_of(operand: Operand, statement: Statement, symbols: Symbols) -> tuple[Home, str | None]:
    """Also gives the name of the variable, or of the pointer."""
    text = operand.expression.text
    if _COMPOUND_LITERAL.fullmatch(text):
        return Home.FRAME, None
    shape, name = symbols.meaning(operand)
    if name is None or shape not in (Shape.NAME, Shape.PART):
        through = text.lstrip("( ").startswith("*") or "->" in text or "[" in text
        return Home.POINTER if through and "&" not in text else Home.UNKNOWN, None
    variable = statement.variables.get(name)
    declared = variable or symbols.by_source_name(name)
    if shape is Shape.PART:
        within = (
            (declared and declared.array) or "&" in text or not ("*" in text or "[" in text.partition(".")[0])
        )
        if "->" in text or not within or _VARIABLE_INDEX.search(text):
            return Home.POINTER, name
    if declared is None:
        return Home.UNKNOWN, name
    return Home.FRAME if variable and variable.storage not in ("static", "extern") else Home.STATIC, name
