"""From the way an x86 instruction spells a symbol to the relocation that the assembler makes."""

from collections.abc import Collection, Iterator

from piclint.model.assembly import Argument, Direct, Immediate, Instruction, Memory, Placeholder, Register
from piclint.model.references import Field
from piclint.model.symbols import Kind, Use
from piclint.targets.x86.mnemonics import is_branch, stem_of
from piclint.targets.x86.relocations import I386, X86_64
from piclint.targets.x86.widths import integer_size

RIP = Register("rip")

I386_MODIFIERS = {
    **{"got": "GOT32X", "gotoff": "GOTOFF", "plt": "PLT32", "size": "SIZE32"},
    **{"ntpoff": "TLS_LE", "tpoff": "TLS_LE_32"},
    **{"indntpoff": "TLS_IE", "gotntpoff": "TLS_GOTIE", "gottpoff": "TLS_IE_32"},
    **{"tlsgd": "TLS_GD", "tlsldm": "TLS_LDM", "dtpoff": "TLS_LDO_32"},
    **{"tlsdesc": "TLS_GOTDESC", "tlscall": "TLS_DESC_CALL"},
}
X86_64_MODIFIERS = {
    **{"gotpcrel": "GOTPCREL", "gotpcrel_norelax": "GOTPCREL", "got": "GOT64", "gotplt": "GOTPLT64"},
    **{"gotoff": "GOTOFF64", "plt": "PLT32", "pltoff": "PLTOFF64", "size": "SIZE32"},
    **{"tpoff": "TPOFF32", "gottpoff": "GOTTPOFF"},
    **{"tlsgd": "TLSGD", "tlsld": "TLSLD", "dtpoff": "DTPOFF32"},
    **{"tlsdesc": "GOTPC32_TLSDESC", "tlscall": "TLSDESC_CALL"},
}


def fields(instruction: Instruction, immediates: Collection[int], mode: int) -> Iterator[Field]:
    stem = stem_of(instruction.mnemonic)
    bits = 64 if stem == "movabs" else 32
    for position, written in enumerate(instruction.arguments):
        argument = _as_printed(written, instruction, immediates, mode)
        if isinstance(argument, Direct):
            yield Field(instruction, argument.value, Use.CALL, 32, True, argument, position)
        elif isinstance(argument, Immediate):
            yield Field(instruction, argument.value, Use.ADDRESS, bits, False, argument, position)
        elif isinstance(argument, Memory) and argument.displacement is not None:
            use = Use.ADDRESS if stem == "lea" else Use.ACCESS
            yield Field(
                instruction, argument.displacement, use, bits, argument.base == RIP, argument, position
            )


def _as_printed(
    argument: Argument, instruction: Instruction, immediates: Collection[int], mode: int
) -> Argument:
    """What a constant operand becomes: `%0` is `$symbol`, and `%c0` the bare symbol."""
    if not isinstance(argument, Placeholder) or argument.number not in immediates:
        return argument
    if is_branch(instruction.mnemonic):
        return argument if argument.modifier == "a" else Direct(argument)
    if argument.modifier == "a":
        return Memory(argument, RIP if mode == 64 else None)
    return Memory(argument) if argument.modifier in ("c", "cc", "p", "P", "l") else Immediate(argument)


def i386_relocation(field: Field, modifier: str | None) -> tuple[str, Kind] | None:
    if modifier == "got" and isinstance(field.argument, Memory) and not field.argument.has_register:
        return "R_386_GOT32X", Kind.GOT_SLOT_ABSOLUTE
    if modifier is not None:
        return I386.named(I386_MODIFIERS.get(modifier))
    if field.pc_relative:
        return f"R_386_PC{field.bits}", Kind.PC_RELATIVE
    return f"R_386_{field.bits}", Kind.ABSOLUTE if field.bits == 32 else Kind.ABSOLUTE_NARROW


def x86_64_relocation(field: Field, modifier: str | None) -> tuple[str, Kind] | None:
    if modifier is not None:
        return X86_64.named(X86_64_MODIFIERS.get(modifier))
    if field.use is Use.CALL:  # the assembler adds @PLT by itself
        return X86_64.named("PLT32")
    if field.pc_relative:
        return f"R_X86_64_PC{field.bits}", Kind.PC_RELATIVE
    if field.bits == 64:
        return "R_X86_64_64", Kind.ABSOLUTE
    is_immediate = isinstance(field.argument, Immediate)
    unsigned = not isinstance(field.item, Instruction) or (is_immediate and integer_size(field.item) == 4)
    return f"R_X86_64_{field.bits}{'' if unsigned else 'S'}", Kind.ABSOLUTE_NARROW
