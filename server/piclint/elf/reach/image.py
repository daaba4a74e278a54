"""An x86-64 ELF file in memory: its headers, and its sections as plain bytes.

pyelftools builds an object for every record, which is a hundred times too slow for the tables read here.
"""

import mmap
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from struct import Struct
from struct import error as StructError
from typing import NamedTuple

from elftools.elf.constants import P_FLAGS, SH_FLAGS, SHN_INDICES
from elftools.elf.enums import ENUM_E_MACHINE, ENUM_RELOC_TYPE_x64

from piclint.elf.reach.names import content_of, is_large
from piclint.model.layout import Content, Layout, Section
from piclint.model.source import InputError, decode

Buffer = bytes | mmap.mmap

MAGIC = b"\x7fELF"
EM_X86_64 = 62
ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
PT_LOAD, PT_INTERP = 1, 3
SHT_SYMTAB, SHT_RELA, SHT_NOBITS, SHT_DYNSYM = 2, 4, 8, 11
SHF_X86_64_LARGE = 0x10000000
LONGEST_NAME = 4096

FILE_HEADER = Struct("<16xH14xQQ8xH2xHH")
SECTION_HEADER = Struct("<IIQQQQII16x")
PROGRAM_HEADER = Struct("<II8xQ16xQ8x")
RELA = Struct("<QIIq")  # place, type, symbol, addend
RELOCATION_NAMES = {number: name for name, number in ENUM_RELOC_TYPE_x64.items() if isinstance(number, int)}


class Header(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int

    @property
    def loaded(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_ALLOC)


@contextmanager
def mapped(path: str) -> Iterator[mmap.mmap]:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # opening a FIFO would wait for ever
            raise InputError(path, "not a regular file")
        if status.st_size == 0:
            raise InputError(path, "the file is empty")
        with open(path, "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    with data:
        yield data


def release(data: Buffer) -> None:
    """Hand back the pages read so far, so that memory does not grow with the file."""
    if sys.platform != "win32" and isinstance(data, mmap.mmap):
        data.madvise(mmap.MADV_DONTNEED)


def foreign(path: str, architecture: str) -> InputError:
    return InputError(path, f"is for {architecture}; `piclint reach` measures only x86-64 files")


class Image:
    def __init__(self, data: Buffer, path: str) -> None:
        self.data = data
        self.path = path
        with self.reading("the ELF header"):
            self.type, self._segments_at, table, self._segment_count, count, names = FILE_HEADER.unpack_from(
                data
            )
        self._require_x86_64()
        with self.reading("the section table"):
            self.headers = self._read_headers(table, count, names) if table else []
        # By section number; None for those that are not loaded.
        self.sections = [_section(header) if header.loaded else None for header in self.headers]

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Turns a read past the end of a table into a message."""
        try:
            yield
        except (StructError, IndexError, OverflowError) as error:
            raise self.corrupt(f"{what} is cut short or points outside the file") from error

    def corrupt(self, cause: str) -> InputError:
        return InputError(self.path, f"corrupt ELF file: {cause}")

    def header(self, name: str) -> Header | None:
        """The section of that name, if it has bytes in this file."""
        return next((h for h in self.headers if h.name == name and h.size and h.type != SHT_NOBITS), None)

    def require_bytes(self, header: Header) -> None:
        if header.offset + header.size > len(self.data):
            raise self.corrupt(f"{header.name} runs past the end of the file")

    def chunks(self, header: Header, record_size: int, records: int = 2**16) -> Iterator[bytes]:
        """A table, a few records at a time."""
        self.require_bytes(header)
        end = header.offset + header.size - header.size % record_size
        for start in range(header.offset, end, record_size * records):
            yield self.data[start : min(start + record_size * records, end)]
            if end - header.offset > record_size * records:
                release(self.data)

    def string(self, offset: int) -> str:
        end = self.data.find(b"\0", offset, offset + LONGEST_NAME)
        return decode(self.data[offset : end if end >= 0 else offset + LONGEST_NAME])

    @cached_property
    def relocation_tables(self) -> list[Header]:
        """The static relocations of loaded sections: an object's own, or those kept by --emit-relocs."""
        tables = [h for h in self.headers if h.type == SHT_RELA and h.size and not h.loaded]
        with self.reading("a relocation section"):
            patched = [(table, self.headers[table.info]) for table in tables]
        return [table for table, section in patched if section.loaded and section.type != SHT_NOBITS]

    @cached_property
    def segments(self) -> list[tuple[int, int, int, int]]:
        """Type, flags, address and size in memory."""
        offsets = (self._segments_at + n * PROGRAM_HEADER.size for n in range(self._segment_count))
        with self.reading("the program header table"):
            return [PROGRAM_HEADER.unpack_from(self.data, offset) for offset in offsets]

    @cached_property
    def layout(self) -> Layout:
        sections = [section for section in self.sections if section] or self._segments_as_sections()
        return Layout(sections, fixed=self.type == ET_EXEC)

    def _segments_as_sections(self) -> list[Section]:
        contents = {P_FLAGS.PF_X: Content.CODE, P_FLAGS.PF_W: Content.DATA, 0: Content.CONSTANTS}
        return [
            Section(f"segment {n}", address, size, next(c for f, c in contents.items() if flags & f == f))
            for n, (kind, flags, address, size) in enumerate(self.segments)
            if kind == PT_LOAD
        ]

    def _require_x86_64(self) -> None:
        wide, little_endian = self.data[4] == 2, self.data[5] != 2
        machine = int.from_bytes(self.data[18:20], "little" if little_endian else "big")
        if machine != EM_X86_64:
            names = {number: name.removeprefix("EM_") for name, number in ENUM_E_MACHINE.items()}
            name = "i386" if machine == 3 else names.get(machine, f"machine {machine}").lower()
            raise foreign(self.path, name)
        if not (wide and little_endian):
            raise foreign(self.path, "x32" if little_endian else "a big-endian machine")

    def _read_headers(self, table: int, count: int, names: int) -> list[Header]:
        # Numbers too large for the file header stand in section 0.
        first = Header(*SECTION_HEADER.unpack_from(self.data, table))
        count = count or first.size
        names = first.link if names == SHN_INDICES.SHN_XINDEX else names
        if table + count * SECTION_HEADER.size > len(self.data):
            raise self.corrupt("the section table runs past the end of the file")
        rows = list(SECTION_HEADER.iter_unpack(self.data[table : table + count * SECTION_HEADER.size]))
        strings = Header(*rows[names]).offset
        return [Header(self.string(strings + name), *rest) for name, *rest in rows]


def _section(header: Header) -> Section:
    if header.flags & SH_FLAGS.SHF_TLS:
        content = Content.THREAD
    elif header.flags & SH_FLAGS.SHF_EXECINSTR:
        content = Content.CODE
    elif content_of(header.name) is Content.OTHER:
        content = Content.OTHER
    else:
        content = Content.DATA if header.flags & SH_FLAGS.SHF_WRITE else Content.CONSTANTS
    large = bool(header.flags & SHF_X86_64_LARGE) or is_large(header.name)
    return Section(header.name, header.address, header.size, content, large)
