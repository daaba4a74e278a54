"""Edits to the way in which an x86 instruction reaches a symbol."""

import re
from typing import NamedTuple

from piclint.model.assembly import (
    Argument,
    Direct,
    Immediate,
    Instruction,
    Memory,
    Name,
    Placeholder,
    Register,
    leaves,
)
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.statement import Operand
from piclint.model.symbols import Kind, Use
from piclint.model.traced import Spelling, Traced
from piclint.rewrites.editing.draft import Draft
from piclint.rewrites.editing.source import CannotEdit
from piclint.rewrites.editing.variables import declared_type
from piclint.rewrites.x86.room import registers_of
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import GENERAL, family_of, sized_name
from piclint.targets.x86.spellings import RIP, has_register
from piclint.targets.x86.widths import integer_size, register_size

_TAKES_REGISTER = {
    "mov",
    "movq",
    "movabs",
    "push",
    "add",
    "adc",
    "sub",
    "sbb",
    "cmp",
    "and",
    "or",
    "xor",
    "test",
}
_WIDE_TYPE = re.compile(r"\*|\b(long|s?size_t|ptrdiff_t|u?intptr_t|u?int64_t|[us]64|\w+_reg)\b")
LOOK_AHEAD = 200  # items
_HIGH_BYTES = tuple(map(Register, ("ah", "bh", "ch", "dh")))
_SLOTS = (Kind.GOT_SLOT, Kind.GOT_SLOT_ABSOLUTE)


def instruction_of(reference: Reference) -> Instruction:
    if not isinstance(reference.item, Instruction):
        raise CannotEdit("it is data, which no instruction computes")
    if reference.item.modes & {"code16", "code32", "code64"}:
        raise CannotEdit("the code may run in another processor mode")
    return reference.item


def is_intel(reference: Reference) -> bool:
    return "intel" in reference.item.modes


def argument_of(reference: Reference) -> Traced:
    """Without the `*` of an indirect branch, or Intel's `dword ptr`."""
    text = instruction_of(reference).argument_text(reference.field.position)
    around = re.match(r"(?:\*|\w+\s+ptr\b)?\s*(.*?)\s*(?:\{.*)?$", text.text, re.IGNORECASE | re.DOTALL)
    assert around is not None  # every part of the pattern may be empty
    return text.cut(*around.span(1))


def indexes_of(reference: Reference) -> list[Register | Placeholder]:
    """The registers that are added to the symbol's address, and do not merely lead to it."""
    memory = reference.field.argument
    if not isinstance(memory, Memory):
        return []
    anchored = reference.field.pc_relative or (reference.modifier is not None and memory.segment is None)
    return [register for register in (None if anchored else memory.base, memory.index) if register]


def reads_slot(reference: Reference) -> bool:
    """Whether the instruction takes the symbol's address from its GOT slot, as one should."""
    instruction = instruction_of(reference)
    if reference.relocation.kind not in _SLOTS or reference.addend or reference.field.position:
        return False
    size = integer_size(instruction)
    word = 4 if reference.relocation.name.startswith("R_386") else 8
    return stem_of(instruction.mnemonic) in ("mov", "movq", "push", "call", "jmp") and size in (None, word)


def has_plain_offset(reference: Reference) -> bool:
    """Whether its offset is a number that no macro gives, so that it is the same in every build."""
    argument = argument_of(reference)
    is_sum = re.search(r"[-+]", argument.text.replace("rip +", "").replace("rip+", "")) is not None
    return reference.addend is not None and not (is_sum and argument.origin.spelling is Spelling.MADE)


def register_text(reference: Reference, family: str, size: int) -> str:
    return ("" if is_intel(reference) else "%%") + sized_name(family, size)


def line(reference: Reference, mnemonic: str, source: str, destination: str) -> str:
    """An instruction in the reference's syntax. `mnemonic` has AT&T's suffix."""
    if is_intel(reference):
        return f"{mnemonic[:3]} {destination}, {source}"
    return f"{mnemonic} {source}, {destination}"


def memory_text(reference: Reference, displacement: str, *registers: str) -> str:
    if is_intel(reference):
        return f"[{' + '.join(filter(None, (*registers, displacement)))}]".replace("+ -", "- ")
    return f"{displacement}({','.join(registers)})"


def set_mnemonic(draft: Draft, instruction: Instruction, mnemonic: str) -> None:
    start = instruction.text.text.lower().index(instruction.mnemonic)
    old = instruction.text.cut(start, start + len(instruction.mnemonic))
    mnemonic = mnemonic[:3] if "intel" in instruction.modes else mnemonic
    if mnemonic != instruction.mnemonic:
        draft.replace(instruction, old, mnemonic.upper() if old.text.isupper() else mnemonic)


def use_address(draft: Draft, reference: Reference, register: str, name: str | None = None) -> None:
    """Where the instruction has the address as a constant, let it take a register that holds that value."""
    instruction = instruction_of(reference)
    stem, word = stem_of(instruction.mnemonic), draft.site.target.pointer_size
    argument = argument_of(reference)
    if stem in ("call", "jmp"):
        star = "*" * (isinstance(reference.field.argument, Direct) and not is_intel(reference))
        draft.replace(instruction, argument, star + register, name)
        return
    if stem not in _TAKES_REGISTER:
        raise CannotEdit(f"`{instruction.mnemonic}` cannot take its target or value from a register")
    if stem == "movabs":
        set_mnemonic(draft, instruction, "movq")
    elif integer_size(instruction) not in (None, word):
        widen_destination(draft, reference, "movq")
    draft.replace(instruction, argument, register, name)


def widen_destination(draft: Draft, reference: Reference, mnemonic: str) -> None:
    """Where a `mov` or `lea` puts an address into half of a 64-bit register, let it fill the whole."""
    instruction = instruction_of(reference)
    destination, text = instruction.arguments[-1], instruction.argument_text(len(instruction.arguments) - 1)
    is_copy = stem_of(instruction.mnemonic) in ("mov", "lea") and register_size(destination) == 4
    if not is_copy or draft.site.target.pointer_size == 4:
        raise CannotEdit("the code keeps the address in fewer bits than a pointer has")
    if _is_used_by_half(draft, instruction, destination):
        draft.doubt("the code goes on to use only 32 bits of the address")
    set_mnemonic(draft, instruction, mnemonic)
    if isinstance(destination, Register):
        draft.replace(instruction, text, register_text(reference, GENERAL[destination.name].family, 8))
    else:
        draft.replace(instruction, text, draft.text_of(text).replace("%k", "%q"))


def _is_used_by_half(draft: Draft, load: Instruction, destination: Argument) -> bool:
    """Whether the instructions that follow read a register's 32-bit form before they fill it anew."""
    listing, steps = draft.site.listing, registers_of(draft).flow.steps
    cell, start = _cell(destination), listing.positions[load] + 1
    for item, step in zip(
        listing.items[start : start + LOOK_AHEAD], steps[start : start + LOOK_AHEAD], strict=True
    ):
        if isinstance(item, Instruction) and (cell in step.reads or step.opaque):
            named = [
                *item.arguments,
                *(r for a in item.arguments if isinstance(a, Memory) for r in (a.base, a.index) if r),
            ]
            if any(_cell(each) == cell and register_size(each) == 4 for each in named):
                return True
        if cell in step.kills and cell not in step.reads:
            break
    return False


def suit_any_address(draft: Draft, reference: Reference) -> None:
    """`leal` on x86-64 would cut the address short, and `movabs` takes none but a constant."""
    instruction = instruction_of(reference)
    stem = stem_of(instruction.mnemonic)
    if stem == "lea" and integer_size(instruction) not in (None, draft.site.target.pointer_size):
        widen_destination(draft, reference, "leaq")
    elif stem == "movabs":
        set_mnemonic(draft, instruction, instruction.mnemonic.replace("abs", ""))


class Base(NamedTuple):
    """A register for a memory argument to count from."""

    register: str
    name: str | None = None  # the symbol, if `register` holds its name; see `Draft.replace`
    modifier: str = ""  # with one, the symbol stays, and the register holds the GOT's address
    is_scratch: bool = False  # it may be changed
    is_offset: bool = False  # it holds a thread-local's offset, and the rest of the argument stays


def rebase(draft: Draft, reference: Reference, base: Base) -> None:
    """Let a memory argument count from a register that holds the symbol's address."""
    instruction, argument = instruction_of(reference), argument_of(reference)
    memory = reference.field.argument
    assert isinstance(memory, Memory)
    indexes = [r for r in (memory.base, memory.index) if r] if base.is_offset else indexes_of(reference)
    if len(indexes) > 1 and (is_intel(reference) or not base.is_scratch):
        raise CannotEdit("the address has both a base and an index, and no room for a third register")
    if memory.segment and not (reference.relocation.kind.is_tls or reference.symbol.thread_local):
        raise CannotEdit("it has a segment prefix, so the symbol may be only an offset")
    suit_any_address(draft, reference)
    for index in indexes:
        _check_index_width(draft, index)
    kept = reference.symbol.name + base.modifier if base.modifier else ""
    name = reference.symbol.name if kept else base.name
    if not indexes and has_plain_offset(reference) and not base.is_offset:
        offset = f"{reference.addend:{'+' * bool(kept)}}" if reference.addend else ""
        draft.replace(instruction, argument, memory_text(reference, kept + offset, base.register), name)
    elif is_intel(reference):
        start, end = _symbol_in(reference, argument)
        if "[" not in argument.text[:start] or reference.field.pc_relative:
            raise CannotEdit("the symbol stands outside the brackets")
        new = " + ".join(filter(None, (base.register, kept)))
        draft.replace(instruction, argument.cut(start, end), new, name)
    else:
        first, second = (
            _displacement_edit(reference, base, kept),
            _register_edit(draft, reference, base, indexes),
        )
        for start, end, new in (
            [(first[0], second[1], first[2] + second[2])] if first[1] == second[0] else [first, second]
        ):
            if start == end:
                draft.append(instruction, argument.cut(start - 1, start), new)
            else:
                draft.replace(instruction, argument.cut(start, end), new, name)


def _registers_start(reference: Reference) -> int:
    """Where the parentheses of an AT&T address open, or would."""
    memory, text = reference.field.argument, argument_of(reference).text
    return text.rfind("(") if isinstance(memory, Memory) and has_register(memory) else len(text)


def _displacement_edit(reference: Reference, base: Base, kept: str) -> tuple[int, int, str]:
    argument, opening = argument_of(reference), _registers_start(reference)
    start, end = _symbol_in(reference, argument)
    if kept:
        return start, end, kept
    if argument.text[:start].rstrip().endswith(":") and not base.is_offset:
        start = 0
    before, after = argument.text[:start].rstrip(), argument.text[end:opening].lstrip()
    if after.startswith("+"):
        return start, opening - len(after[1:].lstrip()), ""
    if before.endswith("+"):
        return len(before) - 1, end, ""
    return start, end, "0" * after.startswith(")")


def _register_edit(
    draft: Draft, reference: Reference, base: Base, indexes: list[Register | Placeholder]
) -> tuple[int, int, str]:
    argument, opening, memory = argument_of(reference), _registers_start(reference), reference.field.argument
    assert isinstance(memory, Memory)
    length = len(argument.text)
    if opening == length:
        return length, length, f"({base.register})"
    if indexes == [memory.base] and memory.index is None:
        return length - 1, length, f",{base.register})"
    end = argument.text.find(",", opening) if memory.index else length - 1
    if len(indexes) > 1:
        old = draft.text_of(argument.cut(opening + 1, end).stripped())
        draft.insert_before(reference.item, f"lea ({old},{base.register}), {base.register}")
    return opening, end, f"({base.register}"


def _symbol_in(reference: Reference, argument: Traced) -> tuple[int, int]:
    """Where the symbol and its modifier stand in the argument."""
    modifier = f"@{reference.modifier}" if reference.modifier else ""
    for leaf in leaves(reference.field.value):
        is_symbol = leaf.text == reference.symbol.name if isinstance(leaf, Name) else reference.operand
        spelt = re.escape(reference.item.text.text[leaf.start : leaf.end])
        if is_symbol and (match := re.search(rf"(?<![\w.]){spelt}(?i:{modifier})(?![\w.@])", argument.text)):
            return match.span()
    raise CannotEdit("the symbol is part of a larger expression")


def _check_index_width(draft: Draft, index: Register | Placeholder) -> None:
    """On x86-64 the registers of an address must all have the same width."""
    if draft.site.target.pointer_size == 4 or register_size(index) == 8:
        return
    operands = draft.site.statement.operands
    if isinstance(index, Register) and index.name not in GENERAL:  # a vector of indexes
        return
    if not isinstance(index, Placeholder) or index.modifier or index.number >= len(operands):
        raise CannotEdit("its index is a 32-bit register, and the address needs 64 bits")
    operand = operands[index.number]
    if _is_wide(draft, operand):
        return
    uses = [
        a for each in draft.site.listing.instructions for a in each.arguments if isinstance(a, Placeholder)
    ]
    if operand in draft.site.statement.outputs or any(
        a.number == index.number and not a.modifier for a in uses
    ):
        draft.doubt(f"`%{index.number}` must be as wide as a pointer, and its type is not known")
        return
    first, last = (
        operand.expression.origin_at(0),
        operand.expression.origin_at(len(operand.expression.text) - 1),
    )
    simple = operand.expression.text[1:-1].strip().isidentifier() and first.inside is None
    cast = "(__PTRDIFF_TYPE__)" + "(" * (not simple)
    draft.change(Span(first.span.file, first.span.end, first.span.end), cast, first, harmless=True)
    if not simple:
        draft.change(Span(last.span.file, last.span.start, last.span.start), ")", last, harmless=True)


def _is_wide(draft: Draft, operand: Operand) -> bool:
    text = operand.expression.text[1:-1].strip()
    if re.fullmatch(r"\d\w*[lL][uU]?", text):
        return True
    if cast := re.fullmatch(r"\(([\w\s*]+)\)\s*(\w+|\([^()]*\))", text):
        return "__PTRDIFF_TYPE__" in cast[1] or _WIDE_TYPE.search(cast[1]) is not None
    return _WIDE_TYPE.search(declared_type(draft.site, text)) is not None


def is_immediate(reference: Reference) -> bool:
    """Whether the instruction wants the address itself: as a constant, a branch's target or a GOT slot."""
    return isinstance(reference.field.argument, Immediate | Direct) or reads_slot(reference)


def is_written(draft: Draft, reference: Reference) -> bool:
    if reference.field.use is not Use.ACCESS:
        return False
    instruction = instruction_of(reference)
    effects = registers_of(draft).effects(instruction)
    if effects is None:
        return reference.field.position == len(instruction.arguments) - 1
    return effects.writes_argument(reference.field.position)


def check_plain(draft: Draft, reference: Reference) -> None:
    """Raises `CannotEdit` unless the reference stands for the symbol's address or what lies there."""
    kind, memory = reference.relocation.kind, reference.field.argument
    _check_intent(draft, reference)
    if kind is Kind.GOT_RELATIVE and not isinstance(memory, Memory):
        raise CannotEdit("the template works with the symbol's distance from the GOT")
    is_relative = reference.field.pc_relative and reference.field.use is not Use.CALL
    if is_relative and not (isinstance(memory, Memory) and memory.base == RIP):
        raise CannotEdit("the template works with the symbol's distance from a label")
    if isinstance(memory, Memory) and memory.segment and not (kind.is_tls or reference.symbol.thread_local):
        raise CannotEdit("it has a segment prefix, so the symbol may be only an offset")


def suits_any_width(reference: Reference) -> bool:
    """Whether an operand can take its place with nothing in the text depending on the width of a pointer."""
    return reference.field.use is Use.ACCESS and not (indexes_of(reference) or reads_slot(reference))


def _check_intent(draft: Draft, reference: Reference) -> None:
    """Too narrow a load from a GOT slot may have been meant for the value, or for the address."""
    instruction = instruction_of(reference)
    if reference.relocation.kind not in _SLOTS or reads_slot(reference) or reference.field.position:
        return
    loaded = _cell(instruction.arguments[-1])
    listing = draft.site.listing
    later = listing.items[listing.positions[instruction] + 1 :][:LOOK_AHEAD]
    places = (
        a for each in later if isinstance(each, Instruction) for a in each.arguments if isinstance(a, Memory)
    )
    if (
        stem_of(instruction.mnemonic) == "mov"
        and loaded is not None
        and any(_cell(p.base) == loaded for p in places)
    ):
        draft.doubt("the result is used as an address, so the load may only be too narrow")


def _cell(argument: object) -> str | int | None:
    if isinstance(argument, Register):
        return family_of(argument.name)
    return argument.number if isinstance(argument, Placeholder) else None


def check_high_byte(draft: Draft, reference: Reference) -> None:
    """For a strategy that brings a new register into the instruction."""
    arguments = instruction_of(reference).arguments
    is_high = any(a in _HIGH_BYTES or (isinstance(a, Placeholder) and a.modifier == "h") for a in arguments)
    if is_high and draft.site.target.pointer_size == 8:
        draft.doubt("an instruction with a high byte such as `%ah` cannot use `%r8` to `%r15`")
