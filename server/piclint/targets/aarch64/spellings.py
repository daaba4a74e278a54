"""From the way an AArch64 instruction spells a symbol to the relocation that the assembler makes."""

import re

from piclint.model.assembly import Instruction, Literal, Memory, Placeholder, Register
from piclint.model.references import Field
from piclint.model.symbols import Use
from piclint.targets.load_store import Place, names_place

_CONDITIONAL_BRANCH = re.compile(r"bc?\.\w+|b(eq|ne|c[sc]|h[si]|l[oste]|mi|pl|v[sc]|g[et])|cbn?z")
_LOADS = ("ldr", "ldrsw", "prfm")
_PLACES = {
    "b": Place(Use.CALL, "JUMP26"),
    "bl": Place(Use.CALL, "CALL26"),
    "adr": Place(Use.ADDRESS, "ADR_PREL_LO21"),
    "adrp": Place(Use.ADDRESS, "ADR_PREL_PG_HI21"),
    **dict.fromkeys(["tbz", "tbnz"], Place(Use.CALL, "TSTBR14")),
    **dict.fromkeys(_LOADS, Place(Use.ACCESS, "LD_PREL_LO19")),
}

_MODIFIERS = {
    "lo12": "ADD_ABS_LO12_NC",
    "pg_hi21": "ADR_PREL_PG_HI21",
    "pg_hi21_nc": "ADR_PREL_PG_HI21_NC",
    "got": "ADR_GOT_PAGE",
    "got_lo12": "LD64_GOT_LO12_NC",
    "gotpage_lo15": "LD64_GOTPAGE_LO15",
    "gotoff_lo15": "LD64_GOTOFF_LO15",
    "gotpcrel": "GOTPCREL32",
    "plt": "PLT32",
    "gottprel": "TLSIE_ADR_GOTTPREL_PAGE21",
    "gottprel_lo12": "TLSIE_LD64_GOTTPREL_LO12_NC",
    "tlsgd": "TLSGD_ADR_PAGE21",
    "tlsgd_lo12": "TLSGD_ADD_LO12_NC",
    "tlsldm": "TLSLD_ADR_PAGE21",
    "tlsldm_lo12_nc": "TLSLD_ADD_LO12_NC",
    "tlsdesc": "TLSDESC_ADR_PAGE21",
    "tlsdesc_lo12": "TLSDESC_ADD_LO12",
    "tprel": "TLSLE_ADD_TPREL_LO12",
    **{f"tprel_{part}": f"TLSLE_ADD_TPREL_{part.upper()}" for part in ("hi12", "lo12", "lo12_nc")},
    **{f"dtprel_{part}": f"TLSLD_ADD_DTPREL_{part.upper()}" for part in ("hi12", "lo12", "lo12_nc")},
    **{f"abs_g{group}_s": f"MOVW_SABS_G{group}" for group in range(3)},
    # Sixteen bits at a time, for `movz` and `movk`. The highest group has no `_nc` form.
    **{
        f"{modifier}_g{group}{unchecked}": f"{relocation}_G{group}{unchecked.upper()}"
        for modifier, relocation, checked, highest in (
            ("abs", "MOVW_UABS", 0, 3),
            ("prel", "MOVW_PREL", 0, 3),
            ("gotoff", "MOVW_GOTOFF", 0, 3),
            ("tprel", "TLSLE_MOVW_TPREL", 0, 2),
            ("dtprel", "TLSLD_MOVW_DTPREL", 0, 2),
            ("gottprel", "TLSIE_MOVW_GOTTPREL", 1, 1),
            ("tlsgd", "TLSGD_MOVW", 1, 1),
            ("tlsdesc_off", "TLSDESC_OFF", 1, 1),
        )
        for unchecked, groups in (("", range(checked, highest + 1)), ("_nc", range(highest)))
        for group in groups
    },
}
# What the modifiers of `adrp` make in `adr` and a literal `ldr`, which need no second instruction.
_NEAR = {
    "got": "GOT_LD_PREL19",
    "gottprel": "TLSIE_LD_GOTTPREL_PREL19",
    "tlsgd": "TLSGD_ADR_PREL21",
    "tlsldm": "TLSLD_ADR_PREL21",
    "tlsdesc": "TLSDESC_ADR_PREL21",
}
_REGISTER_BITS = {"b": 8, "h": 16, "w": 32, "s": 32, "q": 128}


def place(instruction: Instruction) -> Place | None:
    if not names_place(instruction):
        return None
    if _CONDITIONAL_BRANCH.fullmatch(instruction.mnemonic):
        return Place(Use.CALL, "CONDBR19")
    return _PLACES.get(instruction.mnemonic)


def relocation_name(field: Field, modifier: str | None) -> str | None:
    item = field.item
    if modifier is None:
        literal = isinstance(item, Instruction) and isinstance(field.argument, Literal)
        bits = access_bits(item) if literal and isinstance(item, Instruction) else field.bits
        return f"{'PREL' if field.pc_relative else 'ABS'}{min(max(bits, 16), 64)}"
    if isinstance(item, Instruction) and item.mnemonic != "adrp" and modifier in _NEAR:
        return _NEAR[modifier]
    name = _MODIFIERS.get(modifier)
    if not isinstance(item, Instruction) or not isinstance(field.argument, Memory) or name is None:
        return name
    if modifier == "tlsdesc_lo12":
        return "TLSDESC_LD64_LO12"
    scaled = modifier.endswith(("lo12", "prel_lo12_nc")) and not modifier.startswith("tls")
    return name.replace("ADD_", f"LDST{access_bits(item)}_") if scaled else name


def access_bits(instruction: Instruction) -> int:
    """The width of a load or store. An operand with no modifier is printed as an x register."""
    by_mnemonic = {"b": 8, "h": 16, "w": 32}.get(instruction.mnemonic[-1])
    first = instruction.arguments[0]
    letter = first.name[0] if isinstance(first, Register) else ""
    letter = first.modifier if isinstance(first, Placeholder) else letter
    return by_mnemonic or _REGISTER_BITS.get(letter, 64)
