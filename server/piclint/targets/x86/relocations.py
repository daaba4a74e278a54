"""The relocation types of i386 and x86-64."""

from piclint.model.symbols import Kind, Use
from piclint.targets.relocations import Field, RelocationTable, RelocationType


def _as_branch(relocation: RelocationType, before: bytes) -> RelocationType:
    """`call` and `jmp` are E8 and E9, and the conditional jumps 0F 80 to 0F 8F."""
    if before.endswith((b"\xe8", b"\xe9")) or b"\x0f\x80" <= before <= b"\x0f\x8f":
        return relocation._replace(use=Use.CALL)
    return relocation


def _as_slot_without_base(relocation: RelocationType, before: bytes) -> RelocationType:
    """Linkers take a ModRM byte that names no register to ask for the slot's absolute address."""
    if before and before[-1] & 0xC7 == 0x05:
        return relocation._replace(kind=Kind.GOT_SLOT_ABSOLUTE)
    return relocation


def index_stride(before: bytes) -> int:
    """The 4 of `table(,%eax,4)`, from the two bytes before the field. 0 without a scaled index."""
    if len(before) != 2:
        return 0
    mode, scaled = before
    has_field = mode & 0xC7 == 0x84 or (mode & 0xC7 == 0x04 and scaled & 7 == 5)
    # With a scale of 1, the bytes could as well be an opcode and a plain address.
    return 1 << (scaled >> 6) if has_field and scaled >> 6 and scaled >> 3 & 7 != 4 else 0


I386 = RelocationTable(
    "R_386_",
    (Kind.ABSOLUTE, None, "32=1"),
    (Kind.ABSOLUTE_NARROW, None, "16=20 8=22"),
    (Kind.PC_RELATIVE, None, "PC32=2 PC16=21 PC8=23"),
    (Kind.GOT_RELATIVE, None, "GOTOFF=9"),
    (Kind.GOT_SLOT, None, "GOT32=3 GOT32X=43"),
    (Kind.GOT_BASE, None, "GOTPC=10"),
    (Kind.PLT, Use.CALL, "PLT32=4"),
    (Kind.TLS_LOCAL_EXEC, None, "TLS_LE=17 TLS_LE_32=34"),
    (Kind.TLS_INITIAL_EXEC, None, "TLS_GOTIE=16 TLS_IE_32=33"),
    (Kind.TLS_INITIAL_EXEC_ABSOLUTE, None, "TLS_IE=15"),
    (Kind.TLS_DYNAMIC, None, "TLS_GD=18 TLS_LDM=19 TLS_LDO_32=32 TLS_GOTDESC=39 TLS_DESC_CALL=40"),
    (Kind.CONSTANT, None, "NONE=0 SIZE32=38 GNU_VTINHERIT=250 GNU_VTENTRY=251"),
    (None, None, "COPY=5 GLOB_DAT=6 JUMP_SLOT=7 RELATIVE=8 IRELATIVE=42"),
    (None, None, "TLS_TPOFF=14 TLS_DTPMOD32=35 TLS_DTPOFF32=36 TLS_TPOFF32=37 TLS_DESC=41"),
    fields={1: Field(32), 20: Field(16), 22: Field(8)},
    refinements={2: _as_branch, 3: _as_slot_without_base, 43: _as_slot_without_base},
)

X86_64 = RelocationTable(
    "R_X86_64_",
    (Kind.ABSOLUTE, None, "64=1"),
    (Kind.ABSOLUTE_NARROW, None, "32=10 32S=11 16=12 8=14"),
    (Kind.PC_RELATIVE, None, "PC32=2 PC16=13 PC8=15 PC64=24"),
    (Kind.GOT_RELATIVE, None, "GOTOFF64=25"),
    (Kind.GOT_SLOT, None, "GOT32=3 GOTPCREL=9 GOT64=27 GOTPCREL64=28 GOTPLT64=30 GOTPCRELX=41"),
    (Kind.GOT_SLOT, None, "REX_GOTPCRELX=42 CODE_4_GOTPCRELX=43 CODE_5_GOTPCRELX=46 CODE_6_GOTPCRELX=49"),
    (Kind.GOT_BASE, None, "GOTPC32=26 GOTPC64=29"),
    (Kind.PLT, Use.CALL, "PLT32=4 PLTOFF64=31"),
    (Kind.TLS_LOCAL_EXEC, None, "TPOFF32=23 TPOFF64=18"),
    (Kind.TLS_INITIAL_EXEC, None, "GOTTPOFF=22 CODE_4_GOTTPOFF=44 CODE_5_GOTTPOFF=47 CODE_6_GOTTPOFF=50"),
    (Kind.TLS_DYNAMIC, None, "DTPOFF64=17 TLSGD=19 TLSLD=20 DTPOFF32=21 GOTPC32_TLSDESC=34"),
    (Kind.TLS_DYNAMIC, None, "TLSDESC_CALL=35 CODE_4_GOTPC32_TLSDESC=45"),
    (Kind.CONSTANT, None, "NONE=0 SIZE32=32 SIZE64=33 GNU_VTINHERIT=250 GNU_VTENTRY=251"),
    (None, None, "COPY=5 GLOB_DAT=6 JUMP_SLOT=7 RELATIVE=8 DTPMOD64=16 TLSDESC=36 IRELATIVE=37"),
    fields={1: Field(64), 10: Field(32)},
    refinements={2: _as_branch},
)
