"""Lets an x86 memory argument count from a register, in place of its symbol."""

import re
from typing import NamedTuple

from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.meaning import has_other_labels, has_plain_offset
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.x86.addressing import memory_text, set_mnemonic, suit_any_address, widen_destination
from piclint.fixes.x86.indexes import widen_index
from piclint.fixes.x86.shapes import argument_of, indexes_of, instruction_of, is_intel
from piclint.model.assembly import Memory, Name, Placeholder, Register, leaves
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.traced import Spelling, Traced
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import GENERAL
from piclint.targets.x86.widths import register_size


class Base(NamedTuple):
    """A register for a memory argument to count from."""

    register: str
    name: str | None = None  # the symbol, if `register` holds its name; see `Draft.replace`
    modifier: str = ""  # with one, the symbol stays, and the register holds the GOT's address
    is_scratch: bool = False  # it may be changed
    is_offset: bool = False  # it holds a thread-local's offset, and the rest of the argument stays


class _Edit(NamedTuple):
    """To an argument's text."""

    start: int
    end: int
    text: str


def rebase(draft: Draft, reference: Reference, base: Base) -> None:
    """Let a memory argument count from a register that holds the symbol's address."""
    instruction, argument = instruction_of(reference), argument_of(reference)
    memory = reference.field.argument
    assert isinstance(memory, Memory)
    indexes = [r for r in (memory.base, memory.index) if r] if base.is_offset else indexes_of(reference)
    if len(indexes) > 1 and (is_intel(reference) or not base.is_scratch):
        raise CannotEdit("the address has both a base and an index, and no room for a third register")
    suit_any_address(draft, reference)
    for index in indexes:
        _check_index_width(draft, reference, index)
    kept = reference.symbol.name + base.modifier if base.modifier else ""
    if kept and has_other_labels(draft.site, reference):
        raise CannotEdit("the symbol is part of a larger expression")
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
        first = _displacement_edit(reference, base, kept)
        second = _register_edit(draft, reference, base, indexes)
        joined = _Edit(first.start, second.end, first.text + second.text)
        for start, end, new in [joined] if first.end == second.start else [first, second]:
            if start == end and new:
                draft.append(instruction, argument.cut(start - 1, start), new)
            elif start < end:
                draft.replace(instruction, argument.cut(start, end), new, name)


def add_offset(draft: Draft, reference: Reference, base: Base) -> None:
    """`mov $symbol+OFFSET, %reg` becomes `lea OFFSET(base), %reg`, with the offset as it was spelt."""
    instruction, argument = instruction_of(reference), argument_of(reference)
    step = draft.registers.step_of(instruction)
    start, end = _symbol_in(reference, argument)
    is_copy = stem_of(instruction.mnemonic) in ("mov", "movq") and not (step.stores or step.in_memory)
    if not is_copy or argument.text[:start] != "$" or not argument.text[end:].lstrip().startswith(("+", "-")):
        raise CannotEdit("its offset is not a plain number")
    word = draft.registers.word
    if register_size(instruction.arguments[-1]) == 4 < word or (instruction.mnemonic == "movl" and word == 8):
        widen_destination(draft, reference, "leaq")
    else:
        set_mnemonic(draft, instruction, "lea" + {4: "l", 8: "q"}[word])
    zero = "0" * _needs_zero(argument.text[end:].lstrip())
    draft.replace(instruction, argument.cut(0, end + argument.text.startswith("+", end)), zero)
    draft.append(instruction, argument, f"({base.register})")


def _registers_start(reference: Reference) -> int:
    """Where the parentheses of an AT&T address open, or would."""
    memory, text = reference.field.argument, argument_of(reference).text
    return text.rfind("(") if isinstance(memory, Memory) and memory.has_register else len(text)


def _displacement_edit(reference: Reference, base: Base, kept: str) -> _Edit:
    argument, opening = argument_of(reference), _registers_start(reference)
    start, end = _symbol_in(reference, argument)
    if kept:
        return _Edit(start, end, kept)
    if argument.text[:start].rstrip().endswith(":") and not base.is_offset:
        start = 0
    before, after = argument.text[:start].rstrip(), argument.text[end:opening].lstrip()
    if after.startswith("+"):
        return _Edit(start, opening - len(after[1:].lstrip()), "")
    if before.endswith("+"):
        return _Edit(len(before) - 1, end, "")
    return _Edit(start, end, "0" * _needs_zero(after))


def _needs_zero(rest: str) -> bool:
    """In the symbol's place. Without it, the `-` of `table - 8 | 4` would bind to the 8 alone."""
    return rest.startswith(")") or (rest.startswith("-") and re.search(r"[|&^!>]", rest) is not None)


def _register_edit(
    draft: Draft, reference: Reference, base: Base, indexes: list[Register | Placeholder]
) -> _Edit:
    argument, opening, memory = argument_of(reference), _registers_start(reference), reference.field.argument
    assert isinstance(memory, Memory)
    length = len(argument.text)
    if opening == length:
        return _Edit(length, length, f"({base.register})")
    if indexes == [memory.base] and memory.index is None:
        return _Edit(length - 1, length, f",{base.register})")
    end = argument.text.find(",", opening) if memory.index else length - 1
    if len(indexes) > 1 and _add_parameter(draft, reference, argument.cut(opening, end + 1), base.register):
        return _Edit(opening, opening, "")
    if len(indexes) > 1:
        old = draft.text_of(argument.cut(opening + 1, end).stripped())
        draft.insert_before(reference.item, f"lea ({old},{base.register}), {base.register}")
    return _Edit(opening, end, f"({base.register}")


def _add_parameter(draft: Draft, reference: Reference, text: Traced, register: str) -> bool:
    """Where a macro's body has `("base", ...`, the new base is the sum of that and the register."""
    first, inner, last = (text.origin_at(at) for at in (0, 1, len(text.text) - 1))
    mnemonic = reference.item.text.origin_at(0)
    if not (first[1:] == last[1:] == mnemonic[1:] != inner[1:] and first.spelling is Spelling.STRING):
        return False
    between = Span(first.span.file, first.span.end, last.span.start)
    draft.change(
        mnemonic.span._replace(end=mnemonic.span.start),
        f"lea ({between.text},{register}), {register}; ",
        mnemonic,
    )
    draft.change(between, register, first)
    return True


def _symbol_in(reference: Reference, argument: Traced) -> tuple[int, int]:
    """Where the symbol and its modifier stand in the argument."""
    modifier = f"@{reference.modifier}" if reference.modifier else ""
    names = [each.text for each in leaves(reference.field.value) if isinstance(each, Name)]
    for leaf in leaves(reference.field.value) if names.count(reference.symbol.name) < 2 else ():
        is_symbol = leaf.text == reference.symbol.name if isinstance(leaf, Name) else reference.operand
        spelt = re.escape(reference.item.text.text[leaf.start : leaf.end])
        if is_symbol and (match := re.search(rf"(?<![\w.]){spelt}(?i:{modifier})(?![\w.@])", argument.text)):
            return match.span()
    raise CannotEdit("the symbol is part of a larger expression")


def _check_index_width(draft: Draft, reference: Reference, index: Register | Placeholder) -> None:
    """On x86-64 the registers of an address must all have the same width."""
    if draft.site.target.pointer_size == 4 or register_size(index) == 8:
        return
    if isinstance(index, Register) and index.name not in GENERAL:  # a vector of indexes
        return
    if (
        not isinstance(index, Placeholder)
        or index.modifier
        or index.number >= len(draft.site.statement.operands)
    ):
        raise CannotEdit("its index is a 32-bit register, and the address needs 64 bits")
    widen_index(draft, reference, index.number)
