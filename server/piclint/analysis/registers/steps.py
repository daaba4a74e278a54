"""Each item's effects in terms of the statement's own registers and operands."""

import re
from typing import NamedTuple

from piclint.analysis.registers.operands import Cell, Operands
from piclint.model.assembly import (
    Argument,
    Direct,
    Immediate,
    Instruction,
    Item,
    Label,
    Memory,
    Name,
    Number,
    Placeholder,
    Register,
    expression_of,
    leaves,
)
from piclint.targets.x86.effects import FLAGS, Effects, effects_of
from piclint.targets.x86.mnemonics import is_branch, stem_of
from piclint.targets.x86.registers import CONVENTIONS, GENERAL, family_of, sized_name
from piclint.targets.x86.widths import register_size

STACK_STEMS = frozenset(
    {"call", "ret", "retn", "enter", "leave"}
    | {s + t for s in ("push", "pop") for t in ("", "f", "fd", "fq", "a", "ad")}
)
_PC_THUNK = re.compile(r"_*(?:x86|i686)\.get_pc_thunk\.(\w\w)")
_KEEPS_ZERO = {"add", "sub", "or", "xor"}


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


LABEL, OPAQUE = Step(), Step(opaque=True)


def known_effects(instruction: Instruction, word: int) -> Effects | None:
    foreign_mode = instruction.modes & {"code16", "code32" if word == 8 else "code64"}
    return None if foreign_mode else effects_of(instruction, word)


def cell_of(argument: Argument | None, operands: Operands) -> Cell | None:
    """The register that an argument is, if it is one."""
    if isinstance(argument, Register):
        return family_of(argument.name)
    if isinstance(argument, Placeholder) and argument.number < len(operands.slots):
        return None if argument.modifier == "a" else operands.slots[argument.number].cell
    return None


def thunk_register(call: Instruction) -> str | None:
    """The register in which one of the compilers' helpers returns the PC."""
    match call.arguments:
        case (Direct(Name(name)),) if (thunk := _PC_THUNK.fullmatch(name)) and thunk[1] in GENERAL:
            return family_of(thunk[1])
    return None


def steps_of(items: tuple[Item, ...], operands: Operands, word: int) -> list[Step]:
    made: dict[tuple[str, tuple[str, ...], frozenset[str]], Step] = {}
    steps = []
    for item in items:
        if isinstance(item, Instruction) and not item.conditional:
            key = (item.text.text, item.prefixes, item.modes)
            if key not in made:
                made[key] = _step(item, operands, word)
            steps.append(made[key])
        else:
            steps.append(LABEL if isinstance(item, Label) else OPAQUE)
    return steps


def _step(instruction: Instruction, operands: Operands, word: int) -> Step:
    effects, stem = known_effects(instruction, word), stem_of(instruction.mnemonic)
    if effects is None:
        return OPAQUE
    if stem == "call":
        effects = _call_effects(instruction, word)
    reads: set[Cell] = {family_of(name) for name in effects.reads}
    writes: set[Cell] = {family_of(name) for name in effects.writes}
    partial: set[Cell] = {family_of(n) for n in effects.writes if n in GENERAL and GENERAL[n].size < 4}
    named: list[int] = []
    stores = []
    for position, argument in enumerate(instruction.arguments):
        cell = cell_of(argument, operands)
        written = effects.writes_argument(position)
        if not isinstance(argument, Register):
            named += operands_in(argument, operands)
        if cell is None:
            reads.update(_address_cells(argument, operands))
            stores += [position] * (written and not _stores_what_was_there(stem, instruction))
            continue
        if effects.reads_argument(position):
            reads.add(cell)
        if written:
            writes.add(cell)
            if (register_size(argument) or 4) < 4:
                partial.add(cell)
    if stem in STACK_STEMS:
        reads.add("rsp")
        writes.add("rsp")
    return Step(
        stem,
        effects,
        frozenset(reads),
        frozenset(writes),
        frozenset(writes - partial),
        tuple(n for n in named if operands.slots[n].constraint.memory),
        tuple(stores),
        is_branch(instruction.mnemonic),
    )


def _call_effects(call: Instruction, word: int) -> Effects:
    if thunk := thunk_register(call):
        return Effects("r", (), (sized_name(thunk, word),))
    convention, target = CONVENTIONS[word], call.arguments[0]
    modifier = getattr(expression_of(target), "modifier", None)
    # A TLS descriptor's resolver, and the kernel's entry at %gs:16, keep every register but the result.
    if isinstance(target, Memory) and (modifier == "tlscall" or (target.segment == "gs" and word == 4)):
        return Effects(
            "r", ("eax", "ebx", "ecx", "edx", "esi", "edi", "ebp"), (sized_name("rax", word), *FLAGS)
        )
    through_plt = ("ebx",) if word == 4 and modifier == "plt" else ()
    scratch = (sized_name(family, word) for family in sorted(convention.scratch))
    return Effects("r", (*convention.arguments, *through_plt), (*scratch, *FLAGS))


def _stores_what_was_there(stem: str, instruction: Instruction) -> bool:
    """`lock; addl $0, -4(%rsp)` is only a barrier."""
    return stem in _KEEPS_ZERO and instruction.arguments[0] == Immediate(Number(0))


def operands_in(argument: Argument, operands: Operands) -> list[int]:
    found = (leaf.number for leaf in leaves(expression_of(argument)) if isinstance(leaf, Placeholder))
    return [number for number in found if number < len(operands.slots)]


def _address_cells(argument: Argument, operands: Operands) -> list[Cell]:
    if isinstance(argument, Memory):
        cells = [cell_of(argument.base, operands), cell_of(argument.index, operands)]
    else:  # `%a0` is the memory that a register points at
        cells = [operands.slots[number].cell for number in operands_in(argument, operands)]
    return [cell for cell in cells if cell is not None]
