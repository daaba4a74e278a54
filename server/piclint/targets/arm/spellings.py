"""From the way an ARM or Thumb instruction spells a symbol to the relocation that the assembler makes."""

import re

from piclint.model.assembly import Instruction, Register
from piclint.model.references import Field
from piclint.model.symbols import Use
from piclint.targets.load_store import Place, names_place

CONDITION = "eq|ne|c[sc]|h[si]|l[oste]|mi|pl|v[sc]|g[et]|al"

_IF = f"(?:{CONDITION})"
_WIDTH = r"(?:\.\w+)?"
# The mnemonic, the use, and the relocations in ARM and in Thumb. The first match counts.
_PLACES = (
    (r"b\.n", Use.CALL, "THM_JUMP11", "THM_JUMP11"),
    (rf"b{_IF}\.n", Use.CALL, "THM_JUMP8", "THM_JUMP8"),
    (r"cbn?z", Use.CALL, "THM_JUMP6", "THM_JUMP6"),
    (rf"b{_WIDTH}", Use.CALL, "JUMP24", "THM_JUMP24"),
    (rf"b{_IF}{_WIDTH}", Use.CALL, "JUMP24", "THM_JUMP19"),
    (rf"blx?{_WIDTH}", Use.CALL, "CALL", "THM_CALL"),
    (rf"blx?{_IF}{_WIDTH}", Use.CALL, "JUMP24", "THM_CALL"),
    (rf"adr{_IF}?l?{_IF}?{_WIDTH}", Use.ADDRESS, "ALU_PC_G0", "THM_ALU_PREL_11_0"),
    (rf"((ldr|str){_IF}?b?{_IF}?|pl[di]){_WIDTH}", Use.ACCESS, "LDR_PC_G0", "THM_PC12"),
    (rf"(ldr|str){_IF}?(s?[bh]|d){_IF}?{_WIDTH}", Use.ACCESS, "LDRS_PC_G0", "THM_PC12"),
    (rf"(v(ldr|str)|f(ld|st)[sd]){_IF}?{_WIDTH}", Use.ACCESS, "LDC_PC_G0", "THM_PC8"),
)
_MODIFIERS = {
    **{"got": "GOT_BREL", "gotoff": "GOTOFF32", "got_prel": "GOT_PREL", "plt": "PLT32", "none": "NONE"},
    **{"target1": "TARGET1", "target2": "TARGET2", "prel31": "PREL31"},
    **{"tpoff": "TLS_LE32", "gottpoff": "TLS_IE32", "tlsgd": "TLS_GD32", "tlsldm": "TLS_LDM32"},
    **{"tlsldo": "TLS_LDO32", "tlsdesc": "TLS_GOTDESC", "tlscall": "TLS_CALL"},
    **{"lower0_7": "THM_ALU_ABS_G0_NC", "lower8_15": "THM_ALU_ABS_G1_NC"},
    **{"upper0_7": "THM_ALU_ABS_G2_NC", "upper8_15": "THM_ALU_ABS_G3"},
    **{f"pc_{group}": f"ALU_PC_{group.upper()}" for group in ("g0", "g0_nc", "g1", "g1_nc", "g2")},
}
_HALVES = {"lower16": "MOVW_{}_NC", "upper16": "MOVT_{}"}


def place(instruction: Instruction) -> Place | None:
    found = _place(instruction.mnemonic, "thumb" in instruction.modes)
    if found is None or not names_place(instruction):
        return None
    return None if found.may_be_register and isinstance(instruction.arguments[0], Register) else found


def _place(mnemonic: str, thumb: bool) -> Place | None:
    for pattern, use, *relocations in _PLACES:
        if re.fullmatch(pattern, mnemonic):
            name = relocations[thumb]
            settled = name in ("THM_JUMP11", "THM_JUMP6")
            return Place(use, name, settled_in_section=settled, may_be_register=mnemonic.startswith("blx"))
    return None


def relocation_name(field: Field, modifier: str | None) -> str | None:
    if modifier is None:
        return "REL32" if field.pc_relative else f"ABS{min(field.bits, 32)}"
    if modifier in _HALVES:
        prefix = "THM_" if "thumb" in field.item.modes else ""
        return prefix + _HALVES[modifier].format("PREL" if field.pc_relative else "ABS")
    return _MODIFIERS.get(modifier)
