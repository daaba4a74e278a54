"""The records and numbers of the ELF format."""

from struct import Struct
from typing import NamedTuple

MAGIC = b"\x7fELF"
ET_REL, ET_EXEC, ET_DYN, ET_CORE = 1, 2, 3, 4
EM_MIPS = 8
PT_LOAD, PT_DYNAMIC, PT_NOTE = 1, 2, 4
PF_X, PF_W = 1, 2
SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM, SHT_SYMTAB_SHNDX = 2, 4, 7, 8, 9, 11, 18
SHT_CREL = 0x40000014
RELOCATION_SECTIONS = (SHT_REL, SHT_RELA, SHT_CREL)
SHF_GROUP = 0x200
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_COMPRESSED, SHF_EXCLUDE = 1, 2, 4, 0x400, 0x800, 1 << 31
SHN_UNDEF, SHN_LORESERVE, SHN_ABS, SHN_XINDEX = 0, 0xFF00, 0xFFF1, 0xFFFF
STB_LOCAL, STB_WEAK = 0, 2
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION, STT_FILE, STT_TLS, STT_GNU_IFUNC = 0, 1, 2, 3, 4, 6, 10
DT_NULL, DT_PLTRELSZ, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ, DT_STRSZ = 0, 2, 5, 6, 7, 8, 10
DT_SONAME, DT_REL, DT_RELSZ, DT_PLTREL, DT_TEXTREL, DT_JMPREL, DT_FLAGS = 14, 17, 18, 20, 22, 23, 30
DT_RELRSZ, DT_RELR, DT_ANDROID_RELR, DT_ANDROID_RELRSZ = 35, 36, 0x6FFFE000, 0x6FFFE001
DT_ANDROID_REL, DT_ANDROID_RELSZ, DT_ANDROID_RELA, DT_ANDROID_RELASZ = range(0x6000000F, 0x60000013)
DT_FLAGS_1, DT_CREL = 0x6FFFFFFB, 0x40000026
DF_TEXTREL, DF_1_PIE = 4, 0x08000000


class Layout(NamedTuple):
    """The records of one word size and byte order. Fields that nothing reads are skipped."""

    order: str  # as `struct` spells it
    word: int
    header: Struct  # type, machine, phoff, shoff, phentsize, phnum, shentsize, shnum, shstrndx
    segment: Struct  # see `segment_fields`
    segment_fields: tuple[int, ...]  # where type, flags, offset, address, file size and memory size are
    section: Struct
    symbol: Struct
    symbol_fields: tuple[int, ...]  # where name, value, size, info, other and section are
    rel: Struct
    rela: Struct
    dynamic: Struct
    address: Struct
    compression: Struct  # type, size
    symbol_shift: int  # of r_info


def _layout(order: str, word: int) -> Layout:
    def record(narrow: str, wide: str) -> Struct:
        return Struct(order + (wide if word == 8 else narrow))

    return Layout(
        order,
        word,
        header=record("16xHH8xII6xHHHHH", "16xHH12xQQ6xHHHHH"),
        segment=record("III4xIII4x", "IIQQ8xQQ8x"),
        segment_fields=(0, 1, 2, 3, 4, 5) if word == 8 else (0, 5, 1, 2, 3, 4),
        section=record("IIIIIIII8x", "IIQQQQII16x"),
        symbol=record("IIIBBH", "IBBHQQ"),
        symbol_fields=(0, 4, 5, 1, 2, 3) if word == 8 else (0, 1, 2, 3, 4, 5),
        rel=record("II", "QQ"),
        rela=record("IIi", "QQq"),
        dynamic=record("II", "QQ"),
        address=record("I", "Q"),
        compression=record("II4x", "I4xQ8x"),
        symbol_shift=32 if word == 8 else 8,
    )


# By the first six bytes of the file.
LAYOUTS = {
    MAGIC + bytes([size, encoding]): _layout(order, 4 * size)
    for size in (1, 2)
    for encoding, order in ((1, "<"), (2, ">"))
}


def marks_text_relocations(tags: dict[int, int]) -> bool:
    return DT_TEXTREL in tags or bool(tags.get(DT_FLAGS, 0) & DF_TEXTREL)
