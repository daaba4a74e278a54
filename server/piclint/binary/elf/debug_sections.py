"""A file's DWARF: what it tells, and its sections' bytes, decompressed and, in an object, relocated."""

import zlib
from io import BytesIO
from typing import NamedTuple

from piclint.binary.elf import layout as elf
from piclint.binary.elf.compression import decompressed
from piclint.binary.elf.extent import CorruptError
from piclint.binary.elf.image import Image, SectionHeader
from piclint.binary.elf.names import object_place
from piclint.model.source import LimitError, Place
from piclint.targets.relocations import Field, Operation

MAX_DEBUG_BYTES = 384 * 2**20
# Without `.debug_`. The first entry of a unit can point into any of these, and its line table too.
NEEDED = ("info", "abbrev", "aranges", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists")
_ELFCOMPRESS_ZSTD = 2
_GNU_HEADER_BYTES = 12  # "ZLIB", then the size


class Unit(NamedTuple):
    path: str | None
    producer: str  # the compiler and, from gcc, its flags
    is_assembly: bool


class Origin(NamedTuple):
    place: Place | None
    unit: Unit | None


def has_line_table(image: Image) -> bool:
    found = image.section_named(".debug_line") or image.section_named(".zdebug_line")
    return found is not None and found.type != elf.SHT_NOBITS


class DebugSections:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.data: dict[str, bytes] = {}
        self._bases = _lay_out(image) if image.type == elf.ET_REL else {}
        self._room = MAX_DEBUG_BYTES
        tables = {s.info: s for s in image.sections if s.type in elf.RELOCATION_SECTIONS and self._bases}
        self._symbols = image.symbols() if tables else None
        # Type units have sections of the same name, each in a group. The plain one is wanted.
        for index, section in sorted(
            enumerate(image.sections), key=lambda pair: pair[1].flags & elf.SHF_GROUP
        ):
            prefix, _, name = image.section_name(section).partition("debug_")
            if prefix in (".", ".z") and name in NEEDED and name not in self.data:
                data = self._unpack(section, gnu_style=prefix == ".z")
                self.data[name] = self._relocate(data, tables[index]) if index in tables else data

    def address(self, address: int) -> int:
        """Where the DWARF that was read here puts an address of the file."""
        if self.image.type != elf.ET_REL:
            return address
        section, offset = object_place(address)
        return self._bases.get(section, 0) + offset

    def _unpack(self, section: SectionHeader, *, gnu_style: bool) -> bytes:
        data = self.image.contents(section)
        if gnu_style:
            return zlib.decompressobj().decompress(
                data[_GNU_HEADER_BYTES:], self._take(int.from_bytes(data[4:_GNU_HEADER_BYTES]))
            )
        if not section.flags & elf.SHF_COMPRESSED:
            self._take(len(data))
            return data
        header = self.image.layout.compression
        method, size = header.unpack_from(data)
        if method == _ELFCOMPRESS_ZSTD:
            return decompressed(BytesIO(data[header.size :]), "zstd").read(self._take(size))
        return zlib.decompressobj().decompress(data[header.size :], self._take(size))

    def _take(self, size: int) -> int:
        self._room -= size
        if self._room < 0:
            raise LimitError(f"it is over the limit of {MAX_DEBUG_BYTES >> 20} MiB")
        return max(size, 1)  # to zlib, 0 means no limit

    def _relocate(self, original: bytes, table: SectionHeader) -> bytes:
        assert self._symbols is not None
        data = bytearray(original)
        for entry in map(self.image.relocation, self.image.section_relocation_rows(table)):
            if field := self.image.relocations.fields.get(entry.type):
                symbol = self._symbols[entry.symbol]
                value = self._bases.get(symbol.section, 0) + symbol.value + (entry.addend or 0)
                if entry.addend is None:
                    field = field._replace(operation=Operation.ADD)
                self._patch(data, entry.offset, field, value)
        return bytes(data)

    def _patch(self, data: bytearray, at: int, field: Field, value: int) -> None:
        if at >= len(data):
            raise CorruptError("a relocation lies outside its section")
        if field.bits is None:
            size = next(count for count in range(1, len(data) - at + 1) if data[at + count - 1] < 0x80)
            old = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at : at + size]))
            new = _combine(old, field.operation, value)
            data[at : at + size] = (
                new >> 7 * place & 0x7F | (place < size - 1) << 7 for place in range(size)
            )
            return
        size, mask = (field.bits + 7) // 8, (1 << field.bits) - 1
        old = self.image.number(data[at : at + size])
        new = old & ~mask | _combine(old, field.operation, value) & mask
        data[at : at + size] = new.to_bytes(size, "little" if self.image.layout.order == "<" else "big")


def _combine(old: int, operation: Operation, value: int) -> int:
    if operation is Operation.SET:
        return value
    return old + value if operation is Operation.ADD else old - value


def _lay_out(image: Image) -> dict[int, int]:
    """Addresses for an object's sections, as a link would give them, so that their lines do not mix."""
    bases = {}
    address = 0x1000
    for index, section in enumerate(image.sections):
        if section.flags & elf.SHF_ALLOC and section.type != elf.SHT_NOBITS:
            bases[index] = address
            address += section.size + 1
    return bases
