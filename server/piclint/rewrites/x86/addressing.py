"""Edits to the way in which an x86 instruction reaches a symbol."""

import re

from piclint.model.assembly import Direct, Immediate, Instruction, Memory, Placeholder, Register
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.statement import Operand
from piclint.model.symbols import Kind, Use
from piclint.model.traced import Spelling, Traced
from piclint.rewrites.editing.draft import Draft
from piclint.rewrites.editing.source import CannotEdit, code_of
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import GENERAL, sized_name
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
    set_mnemonic(draft, instruction, mnemonic)
    if isinstance(destination, Register):
        draft.replace(instruction, text, register_text(reference, GENERAL[destination.name].family, 8))
    else:
        start, end = draft.extent(text)
        draft.replace(instruction, text, draft.site.statement.template.text[start:end].replace("%k", "%q"))


def check_address_width(draft: Draft, reference: Reference) -> None:
    """`leal` on x86-64 would cut the address short."""
    instruction = instruction_of(reference)
    is_lea = stem_of(instruction.mnemonic) == "lea"
    if is_lea and integer_size(instruction) not in (None, draft.site.target.pointer_size):
        widen_destination(draft, reference, "leaq")


def rebase(draft: Draft, reference: Reference, register: str, name: str | None = None) -> None:
    """Let a memory argument count from a register that holds the symbol's address."""
    instruction, argument = instruction_of(reference), argument_of(reference)
    memory, indexes = reference.field.argument, indexes_of(reference)
    assert isinstance(memory, Memory)
    if len(indexes) > 1:
        raise CannotEdit("the address has both a base and an index, and no room for a third register")
    if memory.segment and not reference.relocation.kind.is_tls:
        raise CannotEdit("it has a segment prefix, so the symbol may be only an offset")
    check_address_width(draft, reference)
    if not indexes and has_plain_offset(reference):
        draft.replace(
            instruction, argument, memory_text(reference, str(reference.addend or ""), register), name
        )
        return
    for index in indexes:
        _check_index_width(draft, index)
    start, end = _symbol_in(draft, reference, argument)
    if is_intel(reference):
        if "[" not in argument.text[:start] or reference.modifier or reference.field.pc_relative:
            raise CannotEdit("the symbol stands outside the brackets")
        draft.replace(instruction, argument.cut(start, end), register, name)
    else:
        _rebase_att(draft, reference, register, name)


def _rebase_att(draft: Draft, reference: Reference, register: str, name: str | None) -> None:
    instruction, argument = instruction_of(reference), argument_of(reference)
    memory, text = reference.field.argument, argument.text
    assert isinstance(memory, Memory)
    start, end = _symbol_in(draft, reference, argument)
    opening = text.rfind("(") if memory.base or memory.index else len(text)
    start = 0 if memory.segment and text[:start].rstrip().endswith(":") else start
    before, after = text[:start].rstrip(), text[end:opening].lstrip()
    if after.startswith("+"):
        end = opening - len(after[1:].lstrip())
    elif before.endswith("+"):
        start = len(before) - 1
    is_needed = before.endswith("(") and after.startswith(")")
    edits = [(start, end, "0" if is_needed else "")]
    if opening == len(text):
        edits.append((opening, opening, f"({register})"))
    elif memory.base is None:
        edits.append((opening, opening + 1, f"({register}"))
    elif memory.base in indexes_of(reference):
        edits.append((len(text) - 1, len(text), f",{register})"))
    else:
        base_end = re.compile(r"[,)]").search(text, opening)
        edits.append((opening, base_end.start() if base_end else opening, f"({register}"))
    if edits[0][1] == edits[1][0]:
        edits = [(start, edits[1][1], edits[0][2] + edits[1][2])]
    for first, last, new in edits:
        if first == last and new:
            draft.append(instruction, argument.cut(first - 1, first), new)
        else:
            draft.replace(instruction, argument.cut(first, last), new, name)


def _symbol_in(draft: Draft, reference: Reference, argument: Traced) -> tuple[int, int]:
    """Where the symbol and its modifier stand in the argument."""
    modifier = f"@{reference.modifier}" if reference.modifier else ""
    pattern = rf"(?<![\w.]){re.escape(reference.text.text)}(?i:{modifier})(?![\w.@])"
    match = re.search(pattern, argument.text)
    if match is None or (reference.text.text != reference.symbol.name and reference.operand is None):
        raise CannotEdit("the symbol is part of a larger expression")
    return match.span()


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
    if cast := re.fullmatch(r"\(([\w\s*]+)\)\s*(\w+|\([^()]*\))", text):
        return "__PTRDIFF_TYPE__" in cast[1] or _WIDE_TYPE.search(cast[1]) is not None
    function = draft.site.statement.function
    variable = function.variables.get(text) if function else None
    if variable is None:
        return False
    file, start, _ = variable.declaration
    specifiers = re.split(r"[,;(){}]", code_of(file)[max(start - 80, 0) : start])[-1]
    return _WIDE_TYPE.search(specifiers) is not None


def is_immediate(reference: Reference) -> bool:
    """Whether the instruction wants the address itself: as a constant, a branch's target or a GOT slot."""
    return isinstance(reference.field.argument, Immediate | Direct) or reads_slot(reference)


def is_written(draft: Draft, reference: Reference) -> bool:
    if reference.field.use is not Use.ACCESS:
        return False
    registers, instruction = draft.site.registers, instruction_of(reference)
    effects = registers.effects(instruction) if registers else None
    if effects is None:
        return reference.field.position == len(instruction.arguments) - 1
    return effects.writes_argument(reference.field.position)
