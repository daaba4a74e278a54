"""A linked file as the loader sees it: by its segments, so section headers are not needed."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, takewhile

from piclint.binary.elf import layout as elf
from piclint.binary.elf.extent import CorruptError
from piclint.binary.elf.image import Image, RelocationEntry, SymbolEntry, SymbolTable, records, string_at
from piclint.binary.elf.packed import android_rows, compact_rows
from piclint.model.source import LimitError

RELR_TYPE = -1  # RELR entries carry no type: they are all RELATIVE
MAX_LOADED_SEGMENTS = 256
_MAX_DYNAMIC_BYTES = 2**20


class LinkedFile:
    def __init__(self, image: Image) -> None:
        self.image = image
        self._loads = [segment for segment in image.segments if segment.type == elf.PT_LOAD]
        if not self._loads:
            raise CorruptError("corrupt: a linked file with nothing to load")
        if len(self._loads) > MAX_LOADED_SEGMENTS:
            raise LimitError(f"the file is over the limit of {MAX_LOADED_SEGMENTS} loaded segments")
        for segment in self._loads:
            image.reader.require(segment.offset, segment.file_size, "a loaded segment")
        self.tags = self._read_tags()

    def text_relocations(self) -> Iterator[RelocationEntry]:
        """The dynamic relocations that lie in a segment which is not writable."""
        spans = [range(s.address, s.address + s.memory_size) for s in self._loads if not s.flags & elf.PF_W]
        if not spans:
            return
        top = max(span.stop for span in spans)  # writable data usually lies above, so this settles most
        for row in chain(self._rows(), self._packed_rows()):
            if row[0] < top and any(row[0] in span for span in spans):
                entry = self.image.relocation(row)
                if entry.type:  # type 0 is padding on every machine
                    yield entry
        for address in self._relr_addresses(below=top):
            if any(address in span for span in spans):
                yield RelocationEntry(address, RELR_TYPE, 0, None)

    def symbol(self, index: int) -> tuple[str, SymbolEntry]:
        size = self.image.layout.symbol.size
        data = self._read(self._tag(elf.DT_SYMTAB) + index * size, size, "a dynamic symbol")
        entry = SymbolTable(self.image.layout, data, b"")[0]
        return string_at(self._names, entry.name_offset), entry

    def addend(self, entry: RelocationEntry) -> int:
        if entry.addend is not None:
            return entry.addend
        return self.image.number(self._read(entry.offset, self.image.layout.word, "a relocated field"))

    def code_before(self, entry: RelocationEntry) -> bytes:
        """The two bytes before the field, or none if it is not inside code."""
        for segment in self._loads:
            if segment.flags & elf.PF_X and 2 <= entry.offset - segment.address < segment.file_size:
                return self._read(entry.offset - 2, 2, "a relocated field")
        return b""

    @cached_property
    def _names(self) -> bytes:
        return self._table(elf.DT_STRTAB, elf.DT_STRSZ, "the dynamic string table")

    def _read_tags(self) -> dict[int, int]:
        record = self.image.layout.dynamic
        for segment in self.image.segments:
            if segment.type == elf.PT_DYNAMIC:
                self.image.reader.require(segment.offset, segment.file_size, "the dynamic section")
                size = min(segment.file_size, _MAX_DYNAMIC_BYTES) // record.size * record.size
                rows = record.iter_unpack(self.image.reader.read(segment.offset, size, "the dynamic section"))
                return dict(takewhile(lambda row: row[0] != elf.DT_NULL, rows))
        return {}

    def _rows(self) -> Iterator[tuple[int, ...]]:
        tables = [
            (elf.DT_REL, elf.DT_RELSZ, False),
            (elf.DT_RELA, elf.DT_RELASZ, True),
            (elf.DT_JMPREL, elf.DT_PLTRELSZ, self.tags.get(elf.DT_PLTREL) == elf.DT_RELA),
        ]
        if self.tags.get(elf.DT_PLTREL) == elf.DT_CREL:
            tables.pop()
        seen: list[range] = []
        for address_tag, size_tag, with_addends in tables:
            # Some linkers count the PLT's relocations in the main table too.
            if address_tag in self.tags and not any(self.tags[address_tag] in span for span in seen):
                data = self._table(address_tag, size_tag, "a relocation table")
                seen.append(range(self.tags[address_tag], self.tags[address_tag] + len(data)))
                yield from self.image.relocation_rows(data, with_addends=with_addends)

    def _packed_rows(self) -> Iterator[tuple[int, ...]]:
        layout = self.image.layout
        most = self.image.reader.size // layout.word
        for address_tag, size_tag in (
            (elf.DT_ANDROID_REL, elf.DT_ANDROID_RELSZ),
            (elf.DT_ANDROID_RELA, elf.DT_ANDROID_RELASZ),
        ):
            if data := self._table(address_tag, size_tag, "a relocation table"):
                rows = android_rows(data, layout, most, with_addends=address_tag == elf.DT_ANDROID_RELA)
                yield from self.image.with_plain_info(rows)
        for tag in (elf.DT_CREL, *[elf.DT_JMPREL] * (self.tags.get(elf.DT_PLTREL) == elf.DT_CREL)):
            if tag in self.tags:
                yield from compact_rows(self._rest_of_segment(self.tags[tag]), layout)

    def _rest_of_segment(self, address: int) -> bytes:
        """No tag gives the size of a CREL table."""
        ends = (s.address + s.file_size for s in self._loads if 0 <= address - s.address < s.file_size)
        return self._read(address, next(ends, address + 1) - address, "a relocation table")

    def _relr_addresses(self, below: int) -> Iterator[int]:
        """An even entry is an address. An odd one is a bitmap of the words that follow."""
        layout = self.image.layout
        for address_tag, size_tag in (
            (elf.DT_RELR, elf.DT_RELRSZ),
            (elf.DT_ANDROID_RELR, elf.DT_ANDROID_RELRSZ),
        ):
            following = 0
            data = self._table(address_tag, size_tag, "the RELR table")
            for (entry,) in records(layout.address, data, "the RELR table"):
                if entry & 1:
                    bits = range(1, entry.bit_length() if following < below else 0)
                    yield from (following + (bit - 1) * layout.word for bit in bits if entry >> bit & 1)
                    following += (8 * layout.word - 1) * layout.word
                else:
                    yield entry
                    following = entry + layout.word

    def _table(self, address_tag: int, size_tag: int, what: str) -> bytes:
        if address_tag not in self.tags or not self._tag(size_tag):
            return b""
        return self._read(self.tags[address_tag], self.tags[size_tag], what)

    def _tag(self, tag: int) -> int:
        if tag not in self.tags:
            raise CorruptError(f"corrupt: the dynamic section lacks tag {tag}, which its other tags need")
        return self.tags[tag]

    def _read(self, address: int, size: int, what: str) -> bytes:
        for segment in self._loads:
            if segment.address <= address <= segment.address + segment.file_size - size:
                return self.image.reader.read(segment.offset + address - segment.address, size, what)
        raise CorruptError(f"corrupt: {what} lies outside the loaded segments")
