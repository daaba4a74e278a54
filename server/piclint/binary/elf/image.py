"""An ELF file's headers, symbols and relocation tables.

These are read with `struct`, which is some fifty times quicker than pyelftools. That is left for DWARF.
"""

from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from struct import Struct
from typing import Any, NamedTuple

from piclint.binary.elf import layout as elf
from piclint.binary.elf.extent import CorruptError, Reader
from piclint.binary.elf.packed import compact_rows
from piclint.model.source import LimitError, decode, encode
from piclint.targets import TARGETS
from piclint.targets.relocations import RelocationTable

MAX_SYMBOLS = 1_500_000
MAX_SECTIONS = 500_000
MAX_NAME_BYTES = 4096  # longer names are cut, since any number of symbols may share one
_NT_GNU_BUILD_ID = 3
_TARGETS = {(target.elf_machine, target.pointer_size): target for target in TARGETS.values()}


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int


class SectionHeader(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class SymbolEntry(NamedTuple):
    name_offset: int
    value: int
    size: int
    info: int
    other: int
    section: int  # an index, or minus one of the reserved numbers such as SHN_ABS

    @property
    def type(self) -> int:
        return self.info & 0xF

    @property
    def binding(self) -> int:
        return self.info >> 4

    @property
    def has_default_visibility(self) -> bool:
        return not self.other & 3


class RelocationEntry(NamedTuple):
    offset: int
    type: int
    symbol: int
    addend: int | None  # None where it is stored in the field itself


def string_at(table: bytes, offset: int) -> str:
    if offset > len(table):
        raise CorruptError("corrupt: a name lies outside its string table")
    end = table.find(0, offset, offset + MAX_NAME_BYTES)
    return decode(table[offset : end if end >= 0 else offset + MAX_NAME_BYTES])


def records(record: Struct, data: bytes, what: str) -> Iterator[tuple[Any, ...]]:
    if len(data) % record.size:
        raise CorruptError(f"corrupt: {what} ends in the middle of an entry")
    return record.iter_unpack(data)


class SymbolTable:
    """Entries are decoded when asked for, since most files need few of them."""

    def __init__(self, layout: elf.Layout, data: bytes, names: bytes, large_indexes: bytes = b"") -> None:
        self._layout = layout
        self._data = data
        self._names = names
        self._large_indexes = large_indexes
        self._in_order = itemgetter(*layout.symbol_fields)

    def __len__(self) -> int:
        return len(self._data) // self._layout.symbol.size

    def __getitem__(self, index: int) -> SymbolEntry:
        if index >= len(self):
            raise CorruptError(f"corrupt: a relocation names symbol {index}, and there is no such symbol")
        record = self._layout.symbol
        return self._entry(index, record.unpack_from(self._data, index * record.size))

    def __iter__(self) -> Iterator[SymbolEntry]:
        if len(self) > MAX_SYMBOLS:
            raise LimitError(f"the symbol table is over the limit of {MAX_SYMBOLS:,} symbols")
        for index, fields in enumerate(records(self._layout.symbol, self._data, "the symbol table")):
            yield self._entry(index, fields)

    def name(self, symbol: SymbolEntry) -> str:
        return string_at(self._names, symbol.name_offset)

    def may_name(self, name: str) -> bool:
        """Quick, but also true of the tail of a longer name."""
        return encode(name) + b"\0" in self._names

    def _entry(self, index: int, fields: tuple[int, ...]) -> SymbolEntry:
        symbol = SymbolEntry._make(self._in_order(fields))
        if symbol.section < elf.SHN_LORESERVE:
            return symbol
        if symbol.section == elf.SHN_XINDEX and len(self._large_indexes) >= 4 * index + 4:
            (section,) = Struct(self._layout.order + "I").unpack_from(self._large_indexes, 4 * index)
            return symbol._replace(section=section)
        return symbol._replace(section=-symbol.section)


class Image:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        layout = elf.LAYOUTS.get(reader.read(0, 6, "the ELF header"))
        if layout is None:
            raise CorruptError("corrupt: the ELF header names no known word size and byte order")
        self.layout = layout
        header: tuple[int, ...] = layout.header.unpack(reader.read(0, layout.header.size, "the ELF header"))
        self.type, self.machine, self._phoff, self._shoff, self._phentsize, self._phnum = header[:6]
        self._shentsize, self._shnum, self._shstrndx = header[6:]
        self.target = _TARGETS.get((self.machine, layout.word))
        self.relocations = self.target.relocations if self.target else RelocationTable("", fields={})

    @cached_property
    def segments(self) -> list[Segment]:
        in_order = itemgetter(*self.layout.segment_fields)
        rows = self._table(self.layout.segment, self._phoff, self._phentsize, self._phnum, "program header")
        return [Segment._make(in_order(row)) for row in rows]

    @cached_property
    def sections(self) -> list[SectionHeader]:
        def read(count: int) -> list[SectionHeader]:
            rows = self._table(self.layout.section, self._shoff, self._shentsize, count, "section header")
            return list(map(SectionHeader._make, rows))

        if not self._shoff or not (self._shnum or self._shentsize):
            return []
        count = self._shnum or read(1)[0].size  # a count too large for the header is kept here
        self.reader.require(self._shoff, count * self._shentsize, "the section header table")
        if count > MAX_SECTIONS:
            raise LimitError(f"the file is over the limit of {MAX_SECTIONS:,} sections")
        return read(count)

    def section(self, index: int) -> SectionHeader:
        if not 0 <= index < len(self.sections):
            raise CorruptError(f"corrupt: section {index} is referred to, and there is no such section")
        return self.sections[index]

    def section_name(self, section: SectionHeader) -> str:
        return string_at(self._section_names, section.name_offset) if self._section_names else ""

    def section_named(self, name: str) -> SectionHeader | None:
        if name.encode() not in self._section_names:
            return None
        return next((section for section in self.sections if self.section_name(section) == name), None)

    def contents(self, section: SectionHeader) -> bytes:
        if section.type == elf.SHT_NOBITS:
            return b""
        return self.reader.read(section.offset, section.size, "a section")

    def symbols(self, section_type: int = elf.SHT_SYMTAB) -> SymbolTable:
        """The full table, or with SHT_DYNSYM the loader's. Empty if the file has none."""
        for index, section in enumerate(self.sections):
            if section.type == section_type:
                names = self.contents(self.section(section.link))
                large = [s for s in self.sections if s.type == elf.SHT_SYMTAB_SHNDX and s.link == index]
                return SymbolTable(self.layout, self.contents(section), names, *map(self.contents, large[:1]))
        return SymbolTable(self.layout, b"", b"")

    def relocation_rows(self, data: bytes, *, with_addends: bool) -> Iterator[tuple[int, ...]]:
        """(offset, info) or (offset, info, addend). Callers sift these, and decode the few that matter."""
        record = self.layout.rela if with_addends else self.layout.rel
        return self.with_plain_info(records(record, data, "a relocation table"))

    def with_plain_info(self, rows: Iterator[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
        """64-bit MIPS stores a symbol and then four bytes of types, of which the last is applied first."""
        if (self.machine, self.layout.word) != (elf.EM_MIPS, 8):
            return rows
        if self.layout.order == ">":
            return ((at, info >> 32 << 32 | info & 0xFF, *rest) for at, info, *rest in rows)
        return ((at, (info & 0xFFFFFFFF) << 32 | info >> 56, *rest) for at, info, *rest in rows)

    def section_relocation_rows(self, table: SectionHeader) -> Iterator[tuple[int, ...]]:
        if table.type == elf.SHT_CREL:
            return compact_rows(self.contents(table), self.layout)
        return self.relocation_rows(self.contents(table), with_addends=table.type == elf.SHT_RELA)

    def relocation(self, row: tuple[int, ...]) -> RelocationEntry:
        symbol, number = divmod(row[1], 1 << self.layout.symbol_shift)
        return RelocationEntry(row[0], number, symbol, row[2] if len(row) > 2 else None)

    def number(self, data: bytes | bytearray, *, signed: bool = False) -> int:
        return int.from_bytes(data, "little" if self.layout.order == "<" else "big", signed=signed)

    @cached_property
    def build_id(self) -> bytes | None:
        places = [(s.offset, s.size) for s in self.sections if s.type == elf.SHT_NOTE] or [
            (s.offset, s.file_size) for s in self.segments if s.type == elf.PT_NOTE
        ]
        mark = Struct(self.layout.order + "I4s").pack(_NT_GNU_BUILD_ID, b"GNU")
        for offset, size in places:
            notes = self.reader.read(offset, min(size, 4096), "a note")
            if (at := notes.find(mark, 8)) >= 0:
                return notes[at + 8 :][: self.number(notes[at - 4 : at])]
        return None

    @cached_property
    def _section_names(self) -> bytes:
        if not self.sections or self._shstrndx == elf.SHN_UNDEF:
            return b""
        index = self.sections[0].link if self._shstrndx == elf.SHN_XINDEX else self._shstrndx
        return self.contents(self.section(index))

    def _table(self, record: Struct, at: int, size: int, count: int, what: str) -> Iterator[tuple[Any, ...]]:
        if count and size != record.size:
            raise CorruptError(f"corrupt: a {what} of {size} bytes, where ELF has {record.size}")
        return record.iter_unpack(self.reader.read(at, count * record.size, f"the {what} table"))
