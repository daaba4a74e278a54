"""How many general registers a statement takes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from piclint.analysis.registers.operands import Home, Operands, home_of
from piclint.analysis.symbols import Symbols
from piclint.model.build import Build, Link
from piclint.model.statement import Statement
from piclint.model.symbols import Binding, Symbol
from piclint.platforms.elf.judge import binds_locally

# Of i386, whose fixes have to count them.
ALLOCATABLE = 7
WITH_FRAME_POINTER = 6  # as at -O0


class Demand(NamedTuple):
    """A 64-bit value in "r" takes one more than is counted here, since types are not known."""

    least: int  # however well the compiler does
    most: int  # when it shares nothing that it need not, as at -O0
    for_pic: int  # how many of `least` only serve to reach globals
    got_base: bool  # whether one of them holds the GOT's address, which any further static can share
    in_frame: int  # how many locals are memory operands, which `least` takes to need no register


def demand_of(statement: Statement, operands: Operands, symbols: Symbols, build: Build) -> Demand:
    general = [slot for slot in operands.slots if operands.is_general(slot)]
    needy = [slot for slot in general if not (slot.constraint.memory or slot.constraint.constant)]
    clobbered = len(operands.clobbers.intersection(operands.processor.general))
    # An input and an output without `&` can share a register, and equal inputs can too.
    throughout = {c for s in needy if s.output and (s.tied or s.constraint.early) for c in s.cells}
    leaving = {cell for slot in needy if slot.output for cell in slot.cells} - throughout
    entering = [slot for slot in needy if not slot.output and slot.cell not in throughout]
    fixed = {cell for slot in entering if slot.fixed for cell in slot.cells}
    held = {slot.operand.expression.text for slot in needy if not slot.output and slot.fixed}
    held |= {s.operand.expression.text for s in needy if s.tied and not s.constraint.early}
    chosen = [slot.operand.expression.text for slot in entering if not slot.fixed]
    addresses = _addresses(statement, operands, symbols, build)
    pointers = addresses.pointers - {text.strip("() ") for text in (*held, *chosen)}
    free = {None} if operands.processor.reaches_near_data else set()
    base = clobbered + len(throughout)
    plain = len(fixed) + len(set(chosen) - held) + len(pointers)
    least = base + max(plain + len(addresses.globals - free), len(leaving))
    named = fixed | {cell for cell in leaving if isinstance(cell, str)}  # which cannot share with each other
    shared = max(len(fixed) + len(chosen) + addresses.inputs, len(leaving), len(named))
    most = base + shared + addresses.outputs
    for_pic = least - base - max(plain, len(leaving))
    return Demand(least, max(least, most), for_pic, None in addresses.globals, len(addresses.in_frame))


def reached_from_got_base(symbol: Symbol, build: Build) -> bool:
    """Whether the compiler writes `symbol@GOTOFF`, and needs no further register for its address."""
    seen_by_compiler = symbol.binding is Binding.LOCAL or build.link is Link.PIE
    return seen_by_compiler and binds_locally(symbol, build)


def is_near(name: str, statement: Statement, symbols: Symbols, build: Build) -> bool:
    variable = statement.variables.get(name)
    if variable and variable.storage == "static":
        return True
    symbol = symbols.by_source_name(name)
    return symbol is not None and reached_from_got_base(symbol, build)


@dataclass
class _Addresses:
    """The registers in the addresses of memory operands."""

    pointers: set[str] = field(default_factory=set)
    globals: set[str | None] = field(default_factory=set)  # None for all that the GOT's address reaches
    in_frame: set[str] = field(default_factory=set)
    inputs: int = 0  # counted without sharing
    outputs: int = 0


def _addresses(statement: Statement, operands: Operands, symbols: Symbols, build: Build) -> _Addresses:
    found = _Addresses()
    for slot in (slot for slot in operands.slots if slot.in_memory):
        home, name = home_of(slot.operand, statement, symbols)
        needed = 0 if home is Home.FRAME else 1
        if home is Home.FRAME:
            found.in_frame.add(slot.operand.bare)
        elif home is Home.POINTER:
            variable = statement.variables.get(name or "")
            if name and variable and not variable.array:  # otherwise it may be in the frame
                found.pointers.add(name)
            needed += len(slot.names) > 1 and "[" in slot.operand.expression.text
        elif home is Home.STATIC and name:
            key = None if is_near(name, statement, symbols, build) else name
            shared = key is None and None in found.globals
            found.globals.update([key] * build.needs_pic)
            needed = int(build.needs_pic and not shared)
        if slot.output:
            found.outputs += needed
        else:
            found.inputs += needed
    return found
