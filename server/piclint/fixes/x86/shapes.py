"""How an x86 instruction reaches a symbol, and whether a rewrite can work with that."""

import re
from itertools import pairwise

from piclint.analysis.registers.steps import cell_of
from piclint.analysis.registers.values import GOT, entry, single
from piclint.analysis.registers.x86.steps import known_effects
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.syntaxes import is_for_intel
from piclint.fixes.x86.narrowing import CUT_SHORT, is_cut_short, may_fill_half
from piclint.model.assembly import Direct, Immediate, Instruction, Memory, Placeholder, Register
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Use
from piclint.model.traced import Traced
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.spellings import RIP
from piclint.targets.x86.widths import integer_size, is_high_byte

_TO_LANES = re.compile(r"broadcast|^v?(mov(s[sd]|[lh]p)|insertps|p(add|sub|unpck|x?or|and|cmp|movzx))")
_SLOTS = (Kind.GOT_SLOT, Kind.GOT_SLOT_ABSOLUTE)


def instruction_of(reference: Reference) -> Instruction:
    if not isinstance(reference.item, Instruction):
        raise CannotEdit("it is data, which no instruction computes")
    if reference.item.modes & {"code16", "code32", "code64"}:
        raise CannotEdit("the code may run in another processor mode")
    return reference.item


def is_intel(reference: Reference) -> bool:
    return "intel" in reference.item.modes


def takes_att_operands(draft: Draft, reference: Reference) -> bool:
    """Operands are printed in the syntax of the unit."""
    return not (is_intel(reference) or is_for_intel(draft.site))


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
    if reference.kind not in _SLOTS or reference.addend or reference.field.position:
        return False
    size = integer_size(instruction)
    word = 4 if reference.relocation.name.startswith("R_386") else 8
    return stem_of(instruction.mnemonic) in ("mov", "movq", "push", "call", "jmp") and size in (None, word)


def is_immediate(reference: Reference) -> bool:
    """Whether the instruction wants the address itself: as a constant, a branch's target or a GOT slot."""
    return isinstance(reference.field.argument, Immediate | Direct) or reads_slot(reference)


def is_written(draft: Draft, reference: Reference) -> bool:
    if reference.field.use is not Use.ACCESS:
        return False
    instruction = instruction_of(reference)
    effects = known_effects(instruction, draft.registers.word)
    if effects is None:
        return reference.field.position == len(instruction.arguments) - 1
    return effects.writes_argument(reference.field.position)


def suits_any_width(reference: Reference) -> bool:
    """Whether an operand can take its place with nothing in the text depending on the width of a pointer."""
    if reference.field.use is not Use.ACCESS or _has_high_byte(reference):
        return False
    return not (indexes_of(reference) or reads_slot(reference))


def _has_high_byte(reference: Reference) -> bool:
    return any(map(is_high_byte, instruction_of(reference).arguments))


def check_plain(draft: Draft, reference: Reference) -> None:
    """Raises `CannotEdit` unless the reference stands for the symbol's address or what lies there."""
    kind, memory = reference.kind, reference.field.argument
    _check_intent(draft, reference)
    if is_cut_short(draft.site, reference) or may_fill_half(draft.site, reference):
        draft.doubt(CUT_SHORT)
    if kind is Kind.GOT_RELATIVE and not isinstance(memory, Memory):
        raise CannotEdit("the template works with the symbol's distance from the GOT")
    if (
        kind is Kind.GOT_RELATIVE
        and isinstance(memory, Memory)
        and not _has_plain_base(draft, reference, memory)
    ):
        draft.doubt("the base register may hold more than the GOT's address, and the repair replaces it")
    is_relative = reference.field.pc_relative and reference.field.use is not Use.CALL
    if is_relative and not (isinstance(memory, Memory) and memory.base == RIP):
        raise CannotEdit("the template works with the symbol's distance from a label")
    has_segment = isinstance(memory, Memory) and (memory.segment or has_segment_in_front(reference))
    if has_segment and not (kind.is_tls or reference.symbol.thread_local):
        raise CannotEdit("it has a segment prefix, so the symbol may be only an offset")


def _has_plain_base(draft: Draft, reference: Reference, memory: Memory) -> bool:
    """Whether it holds the GOT's address, or was left to hold that by a statement that never fetches it."""
    registers = draft.registers
    state, base = registers.state_before(reference.item), cell_of(memory.base, registers.operands)
    if base is None or state is None or state.blind:
        return not memory.has_register
    if state[base] == single(GOT.kind):
        return True
    is_handed_over = base in registers.operands.inputs or (memory.index is not None and base != "rbx")
    return state[base] == entry(base) and not is_handed_over and not registers.got_register(reference.item)


def has_segment_in_front(reference: Reference) -> bool:
    """As in `fs movl`, where it stays when the operand is replaced."""
    return not {"fs", "gs"}.isdisjoint(instruction_of(reference).prefixes)


def _check_intent(draft: Draft, reference: Reference) -> None:
    """To copy, test or subtract part of an address makes sense too, and on x32 four bytes are all of it."""
    instruction, word = instruction_of(reference), draft.site.target.pointer_size
    stem = stem_of(instruction.mnemonic)
    if reference.kind not in _SLOTS:
        return
    is_source = reference.field.position == 0
    only_looks = stem in ("cmp", "test") or (
        is_source and stem.startswith(("mov", "sub", "and", "or", "xor"))
    )
    # Only C shows that the variable's address is of no interest.
    may_want_it = (is_source and not draft.site.statement.function) or _is_address_taken(draft, reference)
    is_narrow = (integer_size(instruction) or word) < word or stem.startswith(("movz", "movs"))
    if _TO_LANES.search(instruction.mnemonic):
        draft.doubt("the code may mean to put the address in the GOT slot into a vector")
    elif is_narrow and (only_looks or may_want_it):
        draft.doubt("the code may mean the address in the GOT slot, and only read too little of it")


def _is_address_taken(draft: Draft, reference: Reference) -> bool:
    """By the function's own C."""
    function, symbol = draft.site.statement.function, reference.symbol
    pairs = pairwise(function.body.words if function else ())
    return any(word == symbol.shown_name and (before == "&" or symbol.array) for before, word in pairs)


def check_high_byte(draft: Draft, reference: Reference) -> None:
    """For a strategy that brings a new register into the instruction."""
    if _has_high_byte(reference) and draft.site.target.pointer_size == 8:
        draft.doubt("an instruction with a high byte such as `%ah` cannot use `%r8` to `%r15`")
