"""The symbol table, as compact columns: there may be tens of millions of symbols."""

import heapq
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from piclint.binary.elf.layout import SHT_DYNSYM, SHT_SYMTAB, STT_FILE, STT_SECTION, STT_TLS
from piclint.binary.reach.binary import Binary
from piclint.binary.reach.sections import has_large_twin
from piclint.model.layout import Census, Content, Occupant, Section, Span

ENTRY_SIZE = 24
TYPE_MASK = 0xF


class Symbols:
    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self.values, self.sizes = array("Q"), array("Q")
        self.homes = array("H")  # section numbers
        self.infos = bytearray()
        tables = [h for kind in (SHT_SYMTAB, SHT_DYNSYM) for h in binary.headers if h.type == kind]
        self.complete = any(table.type == SHT_SYMTAB for table in tables)
        if not tables:
            return
        self._table = tables[0]
        self._strings = binary.image.section(self._table.link).offset
        for chunk in binary.chunks(self._table, ENTRY_SIZE):
            words = array("Q", chunk)
            self.values += words[1::3]
            self.sizes += words[2::3]
            self.homes += array("H", chunk)[3::12]
            self.infos += chunk[4::ENTRY_SIZE]

    def name(self, index: int) -> str:
        entry = self._table.offset + index * ENTRY_SIZE
        offset = int.from_bytes(self.binary.data[entry : entry + 4], "little")
        return self.binary.string(self._strings + offset).partition("@")[0]

    def type(self, index: int) -> int:
        return self.infos[index] & TYPE_MASK

    def section(self, index: int) -> Section | None:
        home, sections = self.homes[index], self.binary.sections
        return sections[home] if home < len(sections) else None

    def names_at(self, addresses: Iterable[int]) -> dict[int, str]:
        """The symbol that each address lies in, or failing that a label at the address."""
        wanted = [*sorted(set(addresses)), 2**66]
        found: dict[int, int] = {}
        for index, (value, size) in enumerate(zip(self.values, self.sizes, strict=True)):
            position = bisect_left(wanted, value)
            while wanted[position] < value + (size or 1) and self._has_address(index):
                if size or wanted[position] not in found:
                    found[wanted[position]] = index
                position += 1
        return {address: self.name(index) for address, index in found.items()}

    def census(self, span: Span, thread: bool, count: int) -> Census:
        """The largest symbols in a span, or in the thread-local block."""
        sections = enumerate(self.binary.sections)
        homes = {n: s for n, s in sections if s and (s.content is Content.THREAD) == thread}
        start, end = (0, 2**64) if thread else span
        rows = zip(self.values, self.sizes, self.homes, strict=True)
        inside = array(
            "Q",
            (
                n
                for n, (at, size, home) in enumerate(rows)
                if start - size < at < end and size and home in homes
            ),
        )
        # Aliases share an address, and take the space once.
        largest = heapq.nlargest(count * 4, inside, key=self.sizes.__getitem__)
        distinct = list({self.values[n]: n for n in reversed(largest)}.values())
        distinct.sort(key=lambda n: (-self.sizes[n], self.values[n]))
        movable = {n for n, section in homes.items() if has_large_twin(section.name)}
        return Census(
            symbols=[
                Occupant(self.name(n), homes[self.homes[n]], self.values[n], self.sizes[n], self._file(n))
                for n in distinct[:count]
            ],
            variable_sizes=Counter(self.sizes[n] for n in inside if self.homes[n] in movable),
        )

    def _has_address(self, index: int) -> bool:
        return self.type(index) not in (STT_SECTION, STT_FILE, STT_TLS) and self.section(index) is not None

    def _file(self, index: int) -> str | None:
        """A file's local symbols follow its STT_FILE symbol. Nothing tells where a global one came from."""
        is_local = self.infos[index] <= TYPE_MASK
        # lld lists hidden symbols after the last file's own.
        is_hidden = self.binary.data[self._table.offset + index * ENTRY_SIZE + 5] != 0
        file = self.infos.rfind(STT_FILE, 0, index) if is_local and not is_hidden else -1
        return (self.name(file) or None) if file >= 0 else None
