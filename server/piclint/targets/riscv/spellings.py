"""From the way a RISC-V instruction spells a symbol to the relocation that the assembler makes."""

import re

from piclint.model.assembly import Instruction
from piclint.model.references import Field
from piclint.model.symbols import Use
from piclint.targets.load_store import Place, names_place

LOAD = re.compile(r"l[bhw]u?|ld|fl[hwdq]")
STORE = re.compile(r"s[bhwd]|fs[hwdq]")
_BRANCH = re.compile(r"(c\.)?b(eq|ne|[lg][te])[zu]?")
_PLACES = {
    **dict.fromkeys(["call", "tail"], Place(Use.CALL, "CALL_PLT")),
    **dict.fromkeys(["j", "jal", "c.j", "c.jal"], Place(Use.CALL, "JAL")),
    "jump": Place(Use.CALL, "CALL_PLT", position=0),
    "lla": Place(Use.ADDRESS, "PCREL_HI20"),
    "lga": Place(Use.ADDRESS, "GOT_HI20"),
    "la.tls.ie": Place(Use.ADDRESS, "TLS_GOT_HI20"),
    "la.tls.gd": Place(Use.ADDRESS, "TLS_GD_HI20"),
}
MODIFIERS = {
    **{"hi": "HI20", "lo": "LO12_I", "pcrel_hi": "PCREL_HI20", "pcrel_lo": "PCREL_LO12_I"},
    **{"got_pcrel_hi": "GOT_HI20", "gotpcrel": "GOT32_PCREL", "plt": "CALL_PLT"},
    **{"tprel_hi": "TPREL_HI20", "tprel_lo": "TPREL_LO12_I", "tprel_add": "TPREL_ADD"},
    **{"tls_ie_pcrel_hi": "TLS_GOT_HI20", "tls_gd_pcrel_hi": "TLS_GD_HI20", "tlsdesc_hi": "TLSDESC_HI20"},
    # These name the label of their `auipc`, as %pcrel_lo does, and mean as little to the judge.
    **dict.fromkeys(["tlsdesc_load_lo", "tlsdesc_add_lo", "tlsdesc_call"], "PCREL_LO12_I"),
}


def place(instruction: Instruction) -> Place | None:
    mnemonic = instruction.mnemonic
    if LOAD.fullmatch(mnemonic) or STORE.fullmatch(mnemonic):
        return Place(Use.ACCESS, "PCREL_HI20", position=1) if names_place(instruction, 1) else None
    if not names_place(instruction):
        return None
    if mnemonic == "la":
        return _PLACES["lga" if "pic" in instruction.modes else "lla"]
    return Place(Use.CALL, "BRANCH") if _BRANCH.fullmatch(mnemonic) else _PLACES.get(mnemonic)


def relocation_name(field: Field, modifier: str | None) -> str | None:
    if modifier is None:  # the linker works out a distance from a pair of relocations
        return f"ADD{field.bits}" if field.pc_relative else str(max(field.bits, 32))
    name = MODIFIERS.get(modifier)
    stores = isinstance(field.item, Instruction) and STORE.fullmatch(field.item.mnemonic)
    return name.replace("LO12_I", "LO12_S") if name and stores else name
