"""Edits to an x86 instruction that takes a symbol's address."""

from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.x86.narrowing import WRAPS, may_wrap
from piclint.fixes.x86.shapes import argument_of, instruction_of, is_intel
from piclint.model.assembly import Direct, Instruction, Register
from piclint.model.references import Reference
from piclint.targets.x86.mnemonics import stem_of
from piclint.targets.x86.registers import GENERAL, sized_name
from piclint.targets.x86.widths import integer_size, register_size

_TAKES_REGISTER = {"mov", "movq", "movabs", "push", "add", "adc", "sub", "sbb", "cmp", "test"}
_TAKES_REGISTER |= {"and", "or", "xor"}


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
    if may_wrap(reference):
        draft.doubt(WRAPS)
    set_mnemonic(draft, instruction, mnemonic)
    if isinstance(destination, Register):
        draft.replace(instruction, text, register_text(reference, GENERAL[destination.name].family, 8))
    else:
        draft.replace(instruction, text, draft.text_of(text).replace("%k", "%q"))


def suit_any_address(draft: Draft, reference: Reference) -> None:
    """`leal` on x86-64 would cut the address short, and `movabs` takes none but a constant."""
    instruction = instruction_of(reference)
    stem = stem_of(instruction.mnemonic)
    if stem == "lea" and integer_size(instruction) not in (None, draft.site.target.pointer_size):
        widen_destination(draft, reference, "leaq")
    elif stem == "movabs":
        set_mnemonic(draft, instruction, instruction.mnemonic.replace("abs", ""))
