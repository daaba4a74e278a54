"""From the way an x86 instruction spells a symbol to the relocation that the assembler makes."""

from collections.abc import Collection, Iterator

from piclint.model.assembly import (
    Argument,
    Direct,
    Immediate,
    Instruction,
    Memory,
    Placeholder,
    Register,
)
from piclint.model.references import Field
from piclint.model.symbols import Kind, Use
from piclint.targets.x86.mnemonics import is_branch, stem_of
from piclint.targets.x86.widths import integer_size

RIP = Register("rip")

I386_MODIFIERS = {
    "got": ("R_386_GOT32X", Kind.GOT_SLOT),
    "gotoff": ("R_386_GOTOFF", Kind.GOT_RELATIVE),
    "plt": ("R_386_PLT32", Kind.PLT),
    "size": ("R_386_SIZE32", Kind.CONSTANT),
    "ntpoff": ("R_386_TLS_LE", Kind.TLS_LOCAL_EXEC),
    "tpoff": ("R_386_TLS_LE_32", Kind.TLS_LOCAL_EXEC),
    "indntpoff": ("R_386_TLS_IE", Kind.TLS_INITIAL_EXEC_ABSOLUTE),
    "gotntpoff": ("R_386_TLS_GOTIE", Kind.TLS_INITIAL_EXEC),
    "gottpoff": ("R_386_TLS_IE_32", Kind.TLS_INITIAL_EXEC),
    "tlsgd": ("R_386_TLS_GD", Kind.TLS_DYNAMIC),
    "tlsldm": ("R_386_TLS_LDM", Kind.TLS_DYNAMIC),
    "dtpoff": ("R_386_TLS_LDO_32", Kind.TLS_DYNAMIC),
    "tlsdesc": ("R_386_TLS_GOTDESC", Kind.TLS_DYNAMIC),
    "tlscall": ("R_386_TLS_DESC_CALL", Kind.TLS_DYNAMIC),
}
X86_64_MODIFIERS = {
    "gotpcrel": ("R_X86_64_GOTPCREL", Kind.GOT_SLOT),
    "gotpcrel_norelax": ("R_X86_64_GOTPCREL", Kind.GOT_SLOT),
    "got": ("R_X86_64_GOT64", Kind.GOT_SLOT),
    "gotplt": ("R_X86_64_GOTPLT64", Kind.GOT_SLOT),
    "gotoff": ("R_X86_64_GOTOFF64", Kind.GOT_RELATIVE),
    "plt": ("R_X86_64_PLT32", Kind.PLT),
    "pltoff": ("R_X86_64_PLTOFF64", Kind.PLT),
    "size": ("R_X86_64_SIZE32", Kind.CONSTANT),
    "tpoff": ("R_X86_64_TPOFF32", Kind.TLS_LOCAL_EXEC),
    "gottpoff": ("R_X86_64_GOTTPOFF", Kind.TLS_INITIAL_EXEC),
    "tlsgd": ("R_X86_64_TLSGD", Kind.TLS_DYNAMIC),
    "tlsld": ("R_X86_64_TLSLD", Kind.TLS_DYNAMIC),
    "dtpoff": ("R_X86_64_DTPOFF32", Kind.TLS_DYNAMIC),
    "tlsdesc": ("R_X86_64_GOTPC32_TLSDESC", Kind.TLS_DYNAMIC),
    "tlscall": ("R_X86_64_TLSDESC_CALL", Kind.TLS_DYNAMIC),
}


def fields(instruction: Instruction, immediates: Collection[int]) -> Iterator[Field]:
    stem = stem_of(instruction.mnemonic)
    bits = 64 if stem == "movabs" else 32
    for position, written in enumerate(instruction.arguments):
        argument = _as_printed(written, instruction, immediates)
        if isinstance(argument, Direct):
            yield Field(instruction, argument.value, Use.CALL, 32, True, argument, position)
        elif isinstance(argument, Immediate):
            yield Field(instruction, argument.value, Use.ADDRESS, bits, False, argument, position)
        elif isinstance(argument, Memory) and argument.displacement is not None:
            use = Use.ADDRESS if stem == "lea" else Use.ACCESS
            yield Field(
                instruction, argument.displacement, use, bits, argument.base == RIP, argument, position
            )


def _as_printed(argument: Argument, instruction: Instruction, immediates: Collection[int]) -> Argument:
    """What a constant operand becomes: `%0` is `$symbol`, and `%c0` the bare symbol."""
    if not isinstance(argument, Placeholder) or argument.number not in immediates:
        return argument
    if argument.modifier == "a":  # the compiler picks an addressing mode that suits the build
        return argument
    if is_branch(instruction.mnemonic):
        return Direct(argument)
    return Memory(argument) if argument.modifier in ("c", "cc", "p", "P", "l") else Immediate(argument)


def i386_relocation(field: Field, modifier: str | None) -> tuple[str, Kind] | None:
    if modifier == "got" and isinstance(field.argument, Memory) and not field.argument.has_register:
        return "R_386_GOT32X", Kind.GOT_SLOT_ABSOLUTE
    if modifier is not None:
        return I386_MODIFIERS.get(modifier)
    if field.pc_relative:
        return f"R_386_PC{field.bits}", Kind.PC_RELATIVE
    return f"R_386_{field.bits}", Kind.ABSOLUTE if field.bits == 32 else Kind.ABSOLUTE_NARROW


def x86_64_relocation(field: Field, modifier: str | None) -> tuple[str, Kind] | None:
    if modifier is not None:
        return X86_64_MODIFIERS.get(modifier)
    if field.use is Use.CALL:  # the assembler adds @PLT by itself
        return X86_64_MODIFIERS["plt"]
    if field.pc_relative:
        return f"R_X86_64_PC{field.bits}", Kind.PC_RELATIVE
    if field.bits == 64:
        return "R_X86_64_64", Kind.ABSOLUTE
    unsigned = not isinstance(field.item, Instruction) or (
        isinstance(field.argument, Immediate) and integer_size(field.item) == 4
    )
    return f"R_X86_64_{field.bits}{'' if unsigned else 'S'}", Kind.ABSOLUTE_NARROW
