"""The tables behind C++ exceptions: .eh_frame, its index .eh_frame_hdr, and .gcc_except_table."""

import mmap
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import compress, repeat
from operator import add
from struct import Struct
from typing import NamedTuple

from piclint.binary.elf.image import SectionHeader
from piclint.binary.reach.binary import Binary, corrupt, reading, release
from piclint.binary.reach.estimate import farthest
from piclint.binary.reach.ledger import Ledger
from piclint.model.findings import Severity
from piclint.model.layout import NOWHERE, Content, Section
from piclint.model.reach import ADDRESS_SPACE, WRAP, Addressing, Field, Limit, Pair

OMIT = 0xFF
PCREL, DATAREL = 0x10, 0x30
FORMATS = {
    0x0: ("absptr", Struct("<Q")),
    0x2: ("udata2", Struct("<H")),
    0x3: ("udata4", Struct("<I")),
    0x4: ("udata8", Struct("<Q")),
    0xA: ("sdata2", Struct("<h")),
    0xB: ("sdata4", Struct("<i")),
    0xC: ("sdata8", Struct("<q")),
}
BASES = {PCREL: "pcrel", 0x20: "textrel", DATAREL: "datarel", 0x40: "funcrel", 0x50: "aligned"}
RECORD = Struct("<II")  # length, and the distance back to the CIE, which is 0 in a CIE
BATCH = 2**16
Numbers = Sequence[int]

HELP_FRAMES = (
    "keep all code within 2 GiB of .eh_frame, or compile with -mcmodel=large for 8-byte pointers "
    "(gcc also needs -fno-dwarf2-cfi-asm)"
)
HELP_INDEX = "keep all code within 2 GiB of .eh_frame_hdr, or move some of it to a shared library"
HELP_TYPES = "keep large data from lying between .gcc_except_table and .data, as -mcmodel=medium does"


class Encoding(NamedTuple):
    """A DW_EH_PE_* byte."""

    code: int

    @property
    def form(self) -> Struct | None:
        return FORMATS[self.code & 0xF][1] if self.code & 0xF in FORMATS else None

    @property
    def narrow(self) -> bool:
        return self.form is not None and self.form.size == 4

    @property
    def relative(self) -> bool:
        return self.code & 0x70 == PCREL

    def __str__(self) -> str:
        form = FORMATS[self.code & 0xF][0] if self.form else f"format {self.code & 0xF:#x}"
        return " ".join(filter(None, [BASES.get(self.code & 0x70), form]))


class Pointers:
    """The pointers in .eh_frame that have one purpose and one encoding."""

    def __init__(self, encoding: Encoding, form: Struct) -> None:
        self.encoding = encoding
        self.form = form
        self.offsets = array("Q")  # in the file


class Unwinding:
    """Reads the tables, and enters in the ledger those fields that no kept relocation describes."""

    def __init__(self, binary: Binary, ledger: Ledger) -> None:
        self.binary = binary
        self.layout = binary.layout
        self.ledger = ledger
        self.relocated = {binary.name(binary.headers[table.info]) for table in binary.relocation_tables}
        self.pointers: dict[tuple[str, int], Pointers] = {}
        self.functions = array("Q")  # the address of each function that has a frame description
        self.type_encodings: set[Encoding] = set()
        self.estimates: list[Pair] = []

    def limits(self) -> Iterator[Limit]:
        frames = self.binary.header(".eh_frame")
        if frames is None:
            return
        self.binary.require_bytes(frames)
        with reading(".eh_frame"):
            self._walk(frames)
            for (purpose, _), pointers in self.pointers.items():
                self._follow(frames, purpose, pointers)
        if self.functions:
            encodings = _listed({pointers.encoding for pointers in self.pointers.values()})
            yield self._limit(".eh_frame", f"{len(self.functions):,} frames; {encodings}", HELP_FRAMES)
            with reading(".eh_frame_hdr"):
                yield self._index(frames)
        if tables := self.layout.named(".gcc_except_table"):
            yield self._exception_tables(tables)

    def _walk(self, frames: SectionHeader) -> None:
        data, offset, end = self.binary.data, frames.offset, frames.offset + frames.size
        cies: dict[int, tuple[Pointers, Pointers | None]] = {}
        while offset + RECORD.size <= end:
            length, back = RECORD.unpack_from(data, offset)
            if length == 0:  # the terminator
                break
            if offset + 4 + length > end or (back and offset + 4 - back not in cies):
                raise corrupt(f"bad record at .eh_frame+{offset - frames.offset:#x}")
            if back:
                code, tables = cies[offset + 4 - back]
                code.offsets.append(offset + RECORD.size)
                if tables:  # after the function's address and size, and the length of what follows
                    tables.offsets.append(_skip_leb(data, offset + RECORD.size + 2 * code.form.size))
            else:
                cies[offset] = self._read_cie(offset)
            if offset >> 26 != (offset := offset + 4 + length) >> 26:
                release(data)

    def _read_cie(self, offset: int) -> tuple[Pointers, Pointers | None]:
        """Where the frames that share this header keep their function and their exception table."""
        data = self.binary.data
        letters = self.binary.string(offset + RECORD.size + 1)
        offset += RECORD.size + 1 + len(letters) + 1
        for _ in ("code alignment", "data alignment", "return register", "length of what follows"):
            offset = _skip_leb(data, offset)
        found: dict[str, Pointers] = {}
        for letter in letters[1:] if letters.startswith("z") else "":
            if letter in "RLP":
                code = data[offset]
                offset += 1
                if code != OMIT:
                    found[letter] = self._pointers(letter, code)
                if code != OMIT and letter == "P":  # the personality routine
                    found[letter].offsets.append(offset)
                    offset += found[letter].form.size
        return found.get("R") or self._pointers("R", 0), found.get("L")

    def _pointers(self, purpose: str, code: int) -> Pointers:
        encoding = Encoding(code)
        if encoding.form is None:
            raise corrupt(f".eh_frame has the unknown pointer encoding {code:#x}")
        return self.pointers.setdefault((purpose, code), Pointers(encoding, encoding.form))

    def _follow(self, frames: SectionHeader, purpose: str, pointers: Pointers) -> None:
        data, shift = self.binary.data, frames.address - frames.offset
        read, relative = pointers.form.unpack_from, pointers.encoding.relative
        for start in range(0, len(pointers.offsets), BATCH):
            offsets = pointers.offsets[start : start + BATCH]
            stored = [read(data, offset)[0] for offset in offsets]
            places = [offset + shift for offset in compress(offsets, stored)]  # zero points nowhere
            origins = places if relative else repeat(0)
            targets = [target % ADDRESS_SPACE for target in map(add, filter(None, stored), origins)]
            if pointers.encoding.narrow:
                targets = self._unwrapped(targets, code=purpose == "R")
            if pointers.encoding.narrow and ".eh_frame" not in self.relocated:
                addressing = Addressing.RELATIVE if relative else Addressing.UNSIGNED
                values = [t - p for p, t in zip(places, targets, strict=True)] if relative else targets
                self._enter(frames, addressing, places, targets, values)
            if purpose == "R":
                self.functions.extend(targets)
            elif purpose == "L":
                self._read_type_encodings(targets)
            release(data)

    def _unwrapped(self, targets: list[int], code: bool) -> list[int]:
        """Restore the upper bits that a linker cut off, where that makes an address land in a section."""
        sections = self.layout.sections
        if not sections or sections[-1].end - sections[0].address < WRAP // 2:
            return targets
        homes = [section for section in sections if (section.content is Content.CODE) == code]

        def unwrap(target: int) -> int:
            found = [
                s.address + (target - s.address) % WRAP for s in homes if (target - s.address) % WRAP < s.size
            ]
            return target if target in found or not found else found[0]

        return [unwrap(target) for target in targets]

    def _enter(
        self, table: SectionHeader, addressing: Addressing, places: Numbers, targets: Numbers, values: Numbers
    ) -> None:
        def field_at(rows: Numbers, position: int) -> Field:
            return Field(places[rows[position]], targets[rows[position]], values[rows[position]])

        source = self.layout.named(self.binary.name(table)) or NOWHERE
        for section, rows in self._rows_by_section(targets).items():
            own = values if len(rows) == len(values) else [values[row] for row in rows]
            self.ledger.add(source, section, addressing, own, partial(field_at, rows))

    def _rows_by_section(self, targets: Numbers) -> Mapping[Section, Numbers]:
        only = self.layout.at(min(targets, default=0))
        if only and targets and max(targets) < only.end:
            return {only: range(len(targets))}
        rows: defaultdict[Section, list[int]] = defaultdict(list)
        for row, target in enumerate(targets):
            if section := self.layout.at(target):  # the frames of discarded functions point into none
                rows[section].append(row)
        return rows

    def _read_type_encodings(self, addresses: list[int]) -> None:
        header = self.binary.header(".gcc_except_table")
        for address in addresses:
            if header and 0 <= address - header.address < header.size:
                offset = header.offset + address - header.address
                # The encoding of the type table follows that of the landing pads' base, and the base.
                base = self.binary.data[offset]
                form = None if base == OMIT else Encoding(base).form
                code = self.binary.data[offset + 1 + (form.size if form else 0)]
                if code != OMIT:
                    self.type_encodings.add(Encoding(code))

    def _index(self, frames: SectionHeader) -> Limit:
        name = ".eh_frame_hdr"
        header = self.binary.header(name)
        if header is None:
            if self.layout.named(".dynamic") is None:
                return Limit(name, "missing, as is usual in a static program", section=name)
            detail = "missing, so `throw` and backtraces cannot find this file's frames"
            return _fault(detail, Severity.WARNING, "link with -Wl,--eh-frame-hdr")
        self.binary.require_bytes(header)
        pointer, counter, entry = map(
            Encoding, self.binary.data[header.offset : header.offset + 4][1:].ljust(3)
        )
        if pointer.narrow and pointer.relative:
            place = header.address + 4
            source, target = (self.layout.named(self.binary.name(h)) or NOWHERE for h in (header, frames))
            self.ledger.add_one(source, target, Field(place, frames.address, frames.address - place))
        if not (pointer.form and counter.form and entry.form) or OMIT in (counter.code, entry.code):
            detail = (
                "the search table is missing, so unwinders scan all of .eh_frame for each frame, or give up"
            )
            return _fault(
                detail, Severity.WARNING, "look for the linker's warning about an input's .eh_frame"
            )
        (count,) = counter.form.unpack_from(self.binary.data, header.offset + 4 + pointer.form.size)
        start = 4 + pointer.form.size + counter.form.size
        if start + count * 2 * entry.form.size > header.size:
            detail = f"truncated: the section is too short for its {count:,} entries"
            return _fault(detail, Severity.ERROR, "link again: the file is damaged")
        if not entry.narrow:
            detail = (
                f"an {entry.form.size}-byte table ({entry}), on which libgcc and libunwind are reported to "
                "crash or fall back to a linear search"
            )
            return _fault(detail, Severity.WARNING, HELP_INDEX)
        return self._narrow_index(header, entry, header.offset + start, count)

    def _narrow_index(self, header: SectionHeader, entry: Encoding, offset: int, count: int) -> Limit:
        """The table holds each function's distance from the start of the section."""
        for start in range(0, len(self.functions), BATCH):
            targets = self.functions[start : start + BATCH]
            values = [target - header.address for target in targets]
            self._enter(header, Addressing.RELATIVE, [header.address] * len(targets), targets, values)
        name = self.binary.name(header)
        limit = self._limit(name, f"a 4-byte table ({entry}) of {count:,} entries", HELP_INDEX)
        if limit.headroom is not None and limit.headroom < 0:
            detail = f"truncated: a 4-byte table ({entry}) cannot reach all the code, so `throw` there aborts"
            return Limit(name, detail, limit.headroom, section=name, help=HELP_INDEX, from_pairs=True)
        listed = array("i", self.binary.data[offset : offset + count * 8])[::2]
        if entry.code & 0x70 == DATAREL and sum(listed) + count * header.address != sum(self.functions):
            absent = set(self.functions).difference(value + header.address for value in listed)
            if lost := sum((self.layout.at(at) or NOWHERE).content is Content.CODE for at in absent):
                detail = f"truncated: the table leaves out {lost:,} of the functions, so `throw` there aborts"
                return _fault(detail, Severity.ERROR, HELP_INDEX)
        return limit

    def _exception_tables(self, tables: Section) -> Limit:
        # A `catch` names its type through a pointer, which compilers put in .data.
        data = self.layout.named(".data")
        if data and tables.name not in self.relocated and any(e.narrow for e in self.type_encodings):
            self.estimates.append(farthest(tables, data))
        detail = f"types are {_listed(self.type_encodings)}" if self.type_encodings else "no type tables"
        return self._limit(tables.name, detail, HELP_TYPES)

    def _limit(self, name: str, detail: str, help: str) -> Limit:
        return limit_of_pairs(name, detail, help, self.ledger.pairs + self.estimates)


def limit_of_pairs(name: str, detail: str, help: str, pairs: list[Pair]) -> Limit:
    """The limit that the tightest field in the section `name` sets."""
    pair = min((p for p in pairs if p.source.name == name), key=lambda pair: pair.headroom, default=None)
    if pair is None:
        return Limit(name, detail, section=name)
    return Limit(name, detail, pair.headroom, pair.addressing.capacity, pair.exact, name, None, help, True)


def _fault(detail: str, severity: Severity, help: str) -> Limit:
    return Limit(".eh_frame_hdr", detail, section=".eh_frame_hdr", severity=severity, help=help)


def _listed(encodings: set[Encoding]) -> str:
    return ", ".join(sorted(set(map(str, encodings))))


def _skip_leb(data: mmap.mmap, offset: int) -> int:
    while data[offset] & 0x80:
        offset += 1
    return offset + 1
