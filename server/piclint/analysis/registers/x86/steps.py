"""Each x86 item's effects in terms of the statement's own registers and operands."""

import re
from collections.abc import Container, Iterator

from piclint.analysis.registers.operands import Cell, Operands
from piclint.analysis.registers.steps import LABEL, OPAQUE, Step, cell_of, operands_in
from piclint.assembly.arithmetic import evaluate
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
    Register,
    expression_of,
)
from piclint.targets.processor import Convention, Effects
from piclint.targets.x86.effects import FLAGS, effects_of
from piclint.targets.x86.mnemonics import is_branch, stem_of
from piclint.targets.x86.registers import GENERAL, family_of, sized_name
from piclint.targets.x86.widths import register_size

STACK_STEMS = frozenset(
    {"call", "ret", "retn", "enter", "leave"}
    | {s + t for s in ("push", "pop") for t in ("", "f", "fd", "fq", "a", "ad")}
)
_PC_THUNK = re.compile(r"_*(?:x86|i686)\.get_pc_thunk\.(\w\w)")
_KEEPS_ZERO = {"add", "sub", "or", "xor"}
_MOVES = re.compile(r"v?mov(abs|[dq]|[au]p[sd]|dq[au]\d*|s[sd])?|xchg|push|kmov[bwdq]")
_TESTS_FLAGS = re.compile(r"adc|sbb|rc[lr]|ad[co]x|f?cmov\w+|set\w+|j\w+|loop\w+")
_MAY_KEEP = re.compile(r"cmov\w+|bs[fr]|lar|lsl")
# What they keep of their destination is mostly of no interest to the code that uses them.
_FILLS_PART = re.compile(
    r"v?(mov(s[sd]|[hl]+p[sd])|cvt\w+|pinsr\w|insertps|(sqrt|rsqrt|rcp|round)s[sd]|punpck\w+|unpck\w+|palignr"
    r"|pack\w+|shufp[sd]|p?blend\w+|insert[fi]\w+|pternlog[dq]|p?gather\w+|perm2[fi]128)|pf(rcp|rsq)\w+"
)
_READ_BY_CONVENTION = ("call", "pusha", "pushad", "enter", "leave")
_SYSTEM_CALLS = ("int", "syscall")


def known_effects(instruction: Instruction, word: int, in_memory: Container[int] = ()) -> Effects | None:
    foreign_mode = instruction.modes & {"code16", "code32" if word == 8 else "code64"}
    return None if foreign_mode else effects_of(instruction, word, in_memory)


def thunk_register(call: Instruction) -> str | None:
    """The register in which one of the compilers' helpers returns the PC."""
    match call.arguments:
        case (Direct(Name(name)),) if (thunk := _PC_THUNK.fullmatch(name)) and thunk[1] in GENERAL:
            return family_of(thunk[1])
    return None


def steps_of(items: tuple[Item, ...], operands: Operands, word: int, convention: Convention) -> list[Step]:
    made: dict[tuple[str, tuple[str, ...], frozenset[str]], Step] = {}
    steps = []
    for item in items:
        if isinstance(item, Instruction) and not item.conditional:
            key = (item.text.text, item.prefixes, item.modes)
            if key not in made:
                made[key] = _step(item, operands, word, convention)
            steps.append(made[key])
        else:
            steps.append(LABEL if isinstance(item, Label) else OPAQUE)
    return steps


def _step(instruction: Instruction, operands: Operands, word: int, convention: Convention) -> Step:
    in_memory = [slot.number for slot in operands.slots if slot.in_memory]
    effects, stem = known_effects(instruction, word, in_memory), stem_of(instruction.mnemonic)
    if effects is None:
        return OPAQUE
    if stem == "call":
        effects = _call_effects(instruction, word, convention)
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
        needs=frozenset(_needs(instruction, stem, effects, operands)),
        moves=_MOVES.fullmatch(stem) is not None,
        conditional=stem.startswith("cmov"),
        enters_kernel=stem in _SYSTEM_CALLS,
    )


def _needs(instruction: Instruction, stem: str, effects: Effects, operands: Operands) -> Iterator[Cell]:
    arguments = instruction.arguments
    if stem == "cmpxchg" and cell_of(arguments[0], operands) == "rax":  # an atomic load, whatever it holds
        yield from _address_cells(arguments[1], operands)
        return
    if stem not in _READ_BY_CONVENTION:
        implicit = effects.reads[:1] if stem in _SYSTEM_CALLS else effects.reads
        unneeded = effects.writes[:1] if stem.startswith("lods") else ()
        flags = () if _TESTS_FLAGS.fullmatch(stem) else FLAGS
        yield from (family_of(name) for name in implicit if name not in (*unneeded, *flags))
    keeps_part = _MAY_KEEP.fullmatch(stem) or _FILLS_PART.fullmatch(stem) or _sets_all(stem, arguments)
    destination = cell_of(arguments[-1], operands) if arguments else None
    for position, argument in enumerate(arguments):
        cell = cell_of(argument, operands)
        is_kept = keeps_part and cell == destination and effects.writes_argument(len(arguments) - 1)
        if cell is None:
            yield from _address_cells(argument, operands) if stem != "nop" else ()
        elif effects.reads_argument(position) and not is_kept:
            yield cell


def _sets_all(stem: str, arguments: tuple[Argument, ...]) -> bool:
    """`and $0` and `or $-1` are short ways to load those."""
    source = arguments[0] if arguments else None
    value = evaluate(source.value, {}) if isinstance(source, Immediate) else None
    return (stem, value) in (("and", 0), ("or", -1), ("or", 0xFFFFFFFF))


def _call_effects(call: Instruction, word: int, convention: Convention) -> Effects:
    if thunk := thunk_register(call):
        return Effects("r", (), (sized_name(thunk, word),))
    target = call.arguments[0]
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


def _address_cells(argument: Argument, operands: Operands) -> list[Cell]:
    if isinstance(argument, Memory):
        cells = [cell_of(argument.base, operands), cell_of(argument.index, operands)]
    else:  # `%a0` is the memory that a register points at
        cells = [operands.slots[number].cell for number in operands_in(argument, operands)]
    return [cell for cell in cells if cell is not None]
