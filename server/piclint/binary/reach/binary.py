"""A linked x86-64 file, mapped into memory, since its tables may be too large to read whole."""

import mmap
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from struct import Struct
from struct import error as StructError

from piclint.binary.elf import layout as elf
from piclint.binary.elf.extent import CorruptError, Extent, Reader, UnsupportedError
from piclint.binary.elf.image import MAX_NAME_BYTES, Image, SectionHeader
from piclint.binary.reach.sections import describe
from piclint.model.layout import Content, Layout, Section
from piclint.model.source import InputError, LimitError, decode
from piclint.targets.x86 import X86_64

RELA = Struct("<QIIq")  # place, type, symbol, addend
# Few enough for the numbers made from them to stay in the processor's cache.
CHUNK_RECORDS = 2048
CHUNKS_BETWEEN_RELEASES = 256


@contextmanager
def mapped(path: str) -> Iterator[tuple[Reader, mmap.mmap]]:
    """Whatever goes wrong with the file inside the block becomes an `InputError` that names it."""
    try:
        extent = Extent.of_file(path)
        if extent.size == 0:
            raise CorruptError("the file is empty")
        with (
            Reader(extent) as reader,
            open(path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            yield reader, data
    except OSError as error:
        raise InputError.of(path, error) from error
    except (CorruptError, UnsupportedError, LimitError) as error:
        raise InputError(path, str(error)) from error


def release(data: mmap.mmap) -> None:
    """Hand back the pages read so far, so that memory does not grow with the file."""
    if sys.platform != "win32":
        data.madvise(mmap.MADV_DONTNEED)


def foreign(architecture: str) -> UnsupportedError:
    return UnsupportedError(f"is for {architecture}; `piclint reach` measures only x86-64 files")


def corrupt(cause: str) -> CorruptError:
    return CorruptError(f"corrupt: {cause}")


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns a read past the end of a table into a message."""
    try:
        yield
    except (StructError, IndexError, OverflowError) as error:
        raise corrupt(f"{what} is cut short or points outside the file") from error


class Binary:
    def __init__(self, reader: Reader, data: mmap.mmap) -> None:
        self.image = image = Image(reader)
        self.data = data
        if not isinstance(image.target, X86_64) or image.layout.order != "<":
            raise foreign(_architecture(image))
        self.headers = image.sections
        self.name = image.section_name
        # By section number; None for those that are not loaded.
        self.sections = [describe(image, header) for header in image.sections]

    def header(self, name: str) -> SectionHeader | None:
        """The section of that name, if it has bytes in this file."""
        return self._stored.get(name)

    def require_bytes(self, header: SectionHeader) -> None:
        self.image.reader.require(header.offset, header.size, self.name(header))

    def chunks(self, header: SectionHeader, record_size: int) -> Iterator[bytes]:
        """A table, a few records at a time."""
        self.require_bytes(header)
        end, step = header.offset + header.size - header.size % record_size, record_size * CHUNK_RECORDS
        for number, start in enumerate(range(header.offset, end, step), 1):
            yield self.data[start : min(start + step, end)]
            if number % CHUNKS_BETWEEN_RELEASES == 0:
                release(self.data)

    def string(self, offset: int) -> str:
        return decode(self.data[offset : offset + MAX_NAME_BYTES].partition(b"\0")[0])

    @cached_property
    def _stored(self) -> dict[str, SectionHeader]:
        return {self.name(h): h for h in reversed(self.headers) if h.size and h.type != elf.SHT_NOBITS}

    @cached_property
    def relocation_tables(self) -> list[SectionHeader]:
        """What --emit-relocs kept for the loaded sections."""

        def patches_memory(patched: SectionHeader) -> bool:
            return bool(patched.flags & elf.SHF_ALLOC) and patched.type != elf.SHT_NOBITS

        tables = [
            h for h in self.headers if h.type == elf.SHT_RELA and h.size and not h.flags & elf.SHF_ALLOC
        ]
        return [table for table in tables if patches_memory(self.image.section(table.info))]

    @cached_property
    def layout(self) -> Layout:
        sections = [section for section in self.sections if section] or [
            Section(f"segment {number}", segment.address, segment.memory_size, _content(segment.flags))
            for number, segment in enumerate(self.image.segments)
            if segment.type == elf.PT_LOAD
        ]
        return Layout(sections, fixed=self.image.type == elf.ET_EXEC)


def _content(segment_flags: int) -> Content:
    if segment_flags & elf.PF_X:
        return Content.CODE
    return Content.DATA if segment_flags & elf.PF_W else Content.CONSTANTS


def _architecture(image: Image) -> str:
    if image.machine == X86_64.elf_machine:
        return "x32" if image.layout.order == "<" else "a big-endian machine"
    from elftools.elf.enums import ENUM_E_MACHINE  # slow to import

    names = {number: name.removeprefix("EM_").lower() for name, number in ENUM_E_MACHINE.items()}
    return image.target.name if image.target else names.get(image.machine, f"machine {image.machine}")
