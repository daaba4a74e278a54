"""Exact measurement, from the relocations that --emit-relocs keeps.

A relocation's type does not say what the linker did with it: a call may go through the PLT or not, and
a GOT load or a TLS sequence may have been rewritten. The bytes in the field tell, but have lost the
upper bits of an overflow. So the value is computed from the symbol, and the bytes choose between the
possible targets.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from struct import Struct

from piclint.binary.elf.image import SectionHeader
from piclint.binary.elf.layout import SHN_ABS, STT_SECTION
from piclint.binary.reach.binary import RELA, Binary, reading
from piclint.binary.reach.ledger import Ledger
from piclint.binary.reach.symbols import Symbols
from piclint.model.layout import GOT_SECTIONS, NOWHERE, PLT_SECTIONS, Content, Section
from piclint.model.reach import ADDRESS_SPACE, WINDOW, WRAP, Addressing, Field
from piclint.targets.x86 import X86_64

R_PC32, R_PLT32, R_32, R_32S = 2, 4, 10, 11
DIRECT = frozenset({R_PC32, R_PLT32, 26})  # the last is GOTPC32
GOT_LOADS = frozenset({9, 41, 42, 43})  # GOTPCREL, and its relaxable forms
TLS_OFFSETS = frozenset({21, 23})  # DTPOFF32, TPOFF32
TLS_SLOTS = frozenset({19, 20, 22, 34, 44, 45, 50})  # TLSGD, TLSLD, and the forms of GOTTPOFF and TLSDESC
R_TLSGD, R_TLSLD = 19, 20
MEASURED = DIRECT | GOT_LOADS | TLS_OFFSETS | TLS_SLOTS | {R_32, R_32S}
MAYBE_INDIRECT = GOT_LOADS | {R_PLT32}
HIGH = ADDRESS_SPACE // 2  # addresses from here up count as negative
FIELD = Struct("<i")

# Fields are grouped by one integer, for speed: the target's section number, plus one of these.
RELATIVE, SIGNED, UNSIGNED, THREAD = (n << 32 for n in range(4))
ADDRESSING = {
    RELATIVE: Addressing.RELATIVE,
    SIGNED: Addressing.SIGNED,
    UNSIGNED: Addressing.UNSIGNED,
    THREAD: Addressing.THREAD,
}
ABSOLUTE = {R_32: UNSIGNED, R_32S: SIGNED}
# The bytes of immediate that follow a %rip-relative field, by opcode.
IMMEDIATE_SIZES = {0x69: 4, 0x81: 4, 0xC7: 4, 0x6B: 1, 0x80: 1, 0x83: 1, 0xC0: 1, 0xC1: 1, 0xC6: 1}
# Since this version, lld keeps a GOT load when the symbol is too far away for a direct one.
LLD_KEEPS_FAR_LOADS = 18

Table = tuple[int, int, int]  # the number, address and size of a GOT or PLT
Resolved = tuple[int, int] | None  # group and value


def signed(value: int) -> int:
    return (value + HIGH) % ADDRESS_SPACE - HIGH


class RelocationScan:
    def __init__(self, binary: Binary, symbols: Symbols, ledger: Ledger) -> None:
        self.binary = binary
        self.symbols = symbols
        self.ledger = ledger
        numbered = [(n, section) for n, section in enumerate(binary.sections) if section and section.size]
        self.gots = [(n, s.address, s.size) for n, s in numbered if s.name in GOT_SECTIONS]
        self.stubs = [(n, s.address, s.size) for n, s in numbered if s.name in PLT_SECTIONS] + self.gots
        self.slots: dict[int, int] = {}  # the section of each GOT or PLT entry seen so far, by address
        self.thread_size = binary.layout.thread_block.size
        # The types that are limited only by their distance to the GOT, even where they now bypass it.
        self.kept_loads = GOT_LOADS if _lld_version(binary) >= LLD_KEEPS_FAR_LOADS else frozenset()
        # lld drops an empty .got, and would put it before the writable data.
        writable = [(n, s.address, s.size) for n, s in numbered if s.content is Content.DATA and not s.large]
        self.spare_got = (self.gots or writable or [(0, binary.layout.sections[-1].end, 0)])[0]

    def run(self, progress: Callable[[int, int], None]) -> int:
        """Enter every field in the ledger, and return the number of relocations read."""
        tables = self.binary.relocation_tables
        done, total = 0, sum(table.size // RELA.size for table in tables)
        for table in tables:
            patched = self.binary.headers[table.info]
            source = self.binary.sections[table.info] or NOWHERE
            self.binary.require_bytes(patched)
            for chunk in self.binary.chunks(table, RELA.size):
                with reading(self.binary.name(table)):
                    for group, (values, rows) in self._group(chunk, patched).items():
                        target, addressing = self._describe(group)
                        field_at = partial(self._field, chunk, patched, group, values, rows)
                        self.ledger.add(source, target, addressing, values, field_at)
                done += len(chunk) // RELA.size
                progress(done, total)
        return done

    def _group(self, chunk: bytes, patched: SectionHeader) -> dict[int, tuple[list[int], list[int]]]:
        """The values of the fields, and their rows in the chunk. This loop sets the speed of the command."""
        groups: defaultdict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        data, read, shift = self.binary.data, FIELD.unpack_from, patched.offset - patched.address
        addresses, homes, slots = self.symbols.values, self.symbols.homes, self.slots
        (got, got_address, _), kept = self.spare_got, self.kept_loads
        for row, place, kind, symbol, addend in _rows(chunk, patched):
            group, value = homes[symbol], addresses[symbol] + addend
            # The commonest cases come first; `_resolve` would give the same answers.
            if kind == R_PC32 and group and value < HIGH:
                value -= place
            elif kind in MAYBE_INDIRECT:
                (stored,) = read(data, place + shift)
                if stored == value - place:
                    group, value = (got, got_address + addend - place) if kind in kept else (group, stored)
                elif slot := slots.get(place + stored - addend):
                    group, value = slot, stored
                elif resolved := self._resolve(place, kind, symbol, addend, shift):
                    group, value = resolved
                else:
                    continue
            elif kind in ABSOLUTE and 0 < group < SHN_ABS and 0 <= value < HIGH:
                group += ABSOLUTE[kind]
            elif kind in MEASURED and (resolved := self._resolve(place, kind, symbol, addend, shift)):
                group, value = resolved
            else:
                continue
            values, rows = groups[group]
            values.append(value)
            rows.append(row)
        return groups

    def _resolve(self, place: int, kind: int, symbol: int, addend: int, shift: int) -> Resolved:
        (stored,) = FIELD.unpack_from(self.binary.data, place + shift)
        address, home = self.symbols.values[symbol] + addend, self.symbols.homes[symbol]
        if kind in DIRECT:
            value = address - place
            if (value - stored) % WRAP and (stub := self._slot(self.stubs, place, addend, stored)):
                return stub
            # What is left of a call to __tls_get_addr has no symbol and lands nowhere.
            return (home, signed(value)) if home or (value - stored) % WRAP == 0 else None
        if kind in GOT_LOADS:
            return self._got_load(place, address, home, addend, stored)
        if kind in ABSOLUTE:
            return _absolute(kind, self.symbols.values[symbol], addend, home)
        if kind in TLS_OFFSETS:
            return self._thread_offset(address, home, stored) or (THREAD + home, address - self.thread_size)
        if kind == R_TLSGD and self.binary.data[place + shift - 4] == 0x64:
            # Rewritten to `mov %fs:0,%rax`, and an instruction that holds the offset or loads it.
            place += 8
            (stored,) = FIELD.unpack_from(self.binary.data, place + shift)
        slot = _landing(self.gots, place, addend, stored)
        return slot or self._thread_offset(address - addend, home, stored)

    def _got_load(self, place: int, address: int, home: int, addend: int, stored: int) -> Resolved:
        if (address - place - stored) % WRAP and (slot := self._slot(self.gots, place, addend, stored)):
            return slot
        if self.kept_loads:
            number, start, _ = self.spare_got
            return number, start + addend - place
        if home in (0, SHN_ABS):
            return None
        if (address - addend - stored) % WRAP == 0:  # made an immediate
            return SIGNED + home, signed(address - addend)
        return home, signed(address - place)

    def _slot(self, tables: list[Table], place: int, addend: int, stored: int) -> Resolved:
        landing = _landing(tables, place, addend, stored)
        if landing and landing[1] == stored:
            self.slots[place + stored - addend] = landing[0]
        return landing

    def _thread_offset(self, offset: int, home: int, stored: int) -> Resolved:
        """An offset from the start of the block, or from its end, which alignment may push a little out."""
        if not home:
            return None
        if (offset - stored) % WRAP == 0:
            return THREAD + home, offset
        padding = (offset - self.thread_size - stored) % WRAP
        return (THREAD + home, offset - self.thread_size - padding) if padding < 2**16 else None

    def _describe(self, group: int) -> tuple[Section, Addressing]:
        number, sections = group % WRAP, self.binary.sections
        return (sections[number] if number < len(sections) else None) or NOWHERE, ADDRESSING[group - number]

    def _field(
        self, chunk: bytes, patched: SectionHeader, group: int, values: list[int], rows: list[int], at: int
    ) -> Field:
        place, kind, symbol, addend = RELA.unpack_from(chunk, rows[at] * RELA.size)
        section, addressing = self._describe(group)
        value = values[at]
        name = None if self.symbols.type(symbol) == STT_SECTION else self.symbols.name(symbol)
        target = value
        if addressing is Addressing.RELATIVE:
            target += place + (-addend if name else self._distance_to_next_instruction(patched, place))
        relaxed = kind in GOT_LOADS and section.name not in GOT_SECTIONS and not self.kept_loads
        relocation = X86_64.relocations.name(kind)
        return Field(place, target % ADDRESS_SPACE, value, relocation, name or None, relaxed=relaxed)

    def _distance_to_next_instruction(self, patched: SectionHeader, place: int) -> int:
        """Without this, a store to a static variable would seem to touch the variable before it."""
        section = self.binary.layout.at(place)
        if section is None or section.content is not Content.CODE:
            return 0
        offset = place + patched.offset - patched.address
        opcode, modrm = self.binary.data[offset - 2], self.binary.data[offset - 1]
        return FIELD.size + (IMMEDIATE_SIZES.get(opcode, 0) if modrm & 0xC7 == 0x05 else 0)


def _rows(chunk: bytes, patched: SectionHeader) -> Iterable[tuple[int, int, int, int, int]]:
    """Row, place, type, symbol and addend. Columns are quicker to go through than records."""
    places, halves, addends = array("Q", chunk)[::3].tolist(), array("I", chunk), array("q", chunk)[2::3]
    rows = zip(range(len(places)), places, halves[2::6], halves[3::6], addends, strict=True)
    valid = range(patched.address, patched.address + patched.size - FIELD.size + 1)
    # Linkers leave relocations of discarded code at odd places.
    return rows if min(places) in valid and max(places) in valid else (row for row in rows if row[1] in valid)


def _landing(tables: list[Table], place: int, addend: int, stored: int) -> Resolved:
    """The table of the linker's own that a field points into, allowing for lost upper bits."""
    for number, start, size in tables:
        within = (place + stored - addend - start) % WRAP
        if within < size:
            return number, start + within + addend - place
    return None


def _absolute(kind: int, address: int, addend: int, home: int) -> Resolved:
    value = signed(address + addend)
    if kind == R_32:
        group, fits = UNSIGNED, 0 <= value < WRAP
    else:
        group, fits = SIGNED, -WINDOW <= value < WINDOW
    # A constant does not move as the file grows, and `table-16(,%rax,8)` moves away from its limit.
    if fits and (home in (0, SHN_ABS) or value < 0 <= signed(address)):
        return None
    return group + home, value


def _lld_version(binary: Binary) -> int:
    comment = binary.header(".comment")
    text = binary.data[comment.offset : comment.offset + min(comment.size, 2**20)] if comment else b""
    version = re.search(rb"Linker: [^\0]{0,80}LLD (\d{1,4})", text)
    return int(version[1]) if version else 0


def scan_plt(binary: Binary, ledger: Ledger) -> None:
    """Each PLT entry jumps through the GOT. The linker writes those fields, and keeps no relocation."""
    gots = [section for section in binary.layout.sections if section.name in GOT_SECTIONS]
    tables = [(n, got.address, got.size) for n, got in enumerate(gots)]
    for header in filter(None, map(binary.header, PLT_SECTIONS)):
        binary.require_bytes(header)
        source = binary.layout.named(binary.name(header)) or NOWHERE
        code = binary.data[header.offset : header.offset + header.size]
        for jump in re.finditer(rb"(?s)\xff\x25(....)", code):
            place = header.address + jump.start(1)
            if slot := _landing(tables, place, -FIELD.size, FIELD.unpack(jump[1])[0]):
                number, value = slot
                ledger.add_one(source, gots[number], Field(place, place + FIELD.size + value, value))
