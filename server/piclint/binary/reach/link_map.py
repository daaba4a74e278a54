"""The map files of GNU ld, gold, lld and mold, which they write even when the link fails.

A map can be gigabytes long, so each question reads it again instead of keeping it.
"""

import heapq
import mmap
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from piclint.binary.elf.extent import UnsupportedError
from piclint.binary.reach.binary import foreign, release
from piclint.binary.reach.sections import content_of, has_large_twin, is_large
from piclint.model.layout import Census, Content, Layout, Occupant, Section, Span
from piclint.model.source import decode

OUTPUT, INPUT, SYMBOL = range(3)
# Linkers put a position-independent file at zero, and a fixed one at 2 MiB or above.
LOWEST_FIXED_ADDRESS = 0x10000

GNU_START = re.compile(rb"^(?:Linker script and memory map|Memory map)\r?$", re.MULTILINE)
GNU_PREAMBLE = re.compile(
    rb"^(Archive member included|As-needed library|Merging program properties|Discarded input)", re.MULTILINE
)
GNU_FORMAT = re.compile(rb"^OUTPUT\((?P<name>.*) (?P<format>\S+)\)\r?$", re.MULTILINE)
# A long section name stands on a line of its own.
GNU_LINE = re.compile(
    rb"^(?:(?P<indent> ?)(?P<name>[^\s*]\S*)(?:\r?\n)? +0x(?P<address>[0-9a-f]{1,16})"
    rb" +0x(?P<size>[0-9a-f]{1,16})(?: (?P<input>[^\r\n]*))?"
    rb"| {16}0x(?P<value>[0-9a-f]{1,16}) {16}(?P<symbol>\S[^\r\n]*))\r?$",
    re.MULTILINE,
)
LLD_START = re.compile(rb"(?:\xef\xbb\xbf)?( +)VMA +LMA +Size Align Out +In +Symbol")
LLD_LINE = re.compile(
    rb"^ *([0-9a-f]{1,16}) +[0-9a-f]{1,16} +([0-9a-f]{1,16}) +\d+ ( {16}| {8}|)(\S[^\r\n]*)", re.MULTILINE
)
MOLD_START = re.compile(rb"(?:\xef\xbb\xbf)? +VMA +Size Align Out +In +Symbol")
MOLD_LINE = re.compile(
    rb"^ *(?:0x)?([0-9a-f]{1,16}) +(\d{1,20}) +\d+ ( {16}| {8}|)(\S[^\r\n]*)", re.MULTILINE
)
LLD_INPUT = re.compile(r"(.*):\((.*)\)")
ASSIGNMENT = re.compile(rb"\S+ [-+*/&|]?= |(?:PROVIDE|HIDDEN|ASSERT|BYTE|SHORT|LONG|QUAD)\w* ?\(")
STOPPED_EARLY = (
    "the map ends before the layout, so the link stopped early; link again with -Wl,--no-relax if it said "
    '"failed to convert GOTPCREL relocation", and otherwise with -fuse-ld=lld, which carries on'
)


class Line(NamedTuple):
    level: int
    name: str
    address: int
    size: int | None  # GNU ld and mold give none for a symbol
    input: str | None = None


class LinkMap:
    def __init__(self, data: mmap.mmap, progress: Callable[[int, int], None]) -> None:
        self.data = data
        self.progress = progress
        self.output: str | None = None  # only GNU ld names it
        self._lines = self._choose_reader()
        self.lists_statics = bool(LLD_START.match(data) or MOLD_START.match(data))
        self.unloaded_sizes: dict[str, int] = {}
        self._sections: dict[tuple[str, int], Section] = {}
        self._read_sections()
        sections = list(self._sections.values())
        lowest = min((section.address for section in sections), default=0)
        self.layout = Layout(sections, fixed=lowest >= LOWEST_FIXED_ADDRESS)
        if not self.layout.sections:
            raise UnsupportedError(STOPPED_EARLY)

    def occupants(self) -> Iterator[Occupant]:
        """The symbols, and the inputs, which have no `input` of their own."""
        section, owner, symbols = None, None, list[Line]()
        for line in self._lines():
            if line.level == SYMBOL:
                symbols.append(line)
                continue
            if section and owner and symbols:
                yield from _sized(symbols, section, owner)
            owner, symbols = None, []
            if line.level == OUTPUT:
                section = self._sections.get((line.name, line.address))
            elif section and line.size and line.input:
                owner = Occupant(line.input, section, line.address, line.size)
                yield owner
        if section and owner:
            yield from _sized(symbols, section, owner)

    def census(self, span: Span, thread: bool, count: int) -> Census:
        census = Census()
        totals: Counter[str] = Counter()
        largest_parts: dict[str, Occupant] = {}

        def symbols_inside() -> Iterator[Occupant]:
            for occupant in self.occupants():
                if (occupant.section.content is Content.THREAD) != thread:
                    continue
                if not (thread or span.overlap(occupant.address, occupant.size)):
                    continue
                if occupant.input is None:
                    totals[occupant.name] += occupant.size
                    if occupant.size > largest_parts.setdefault(occupant.name, occupant).size:
                        largest_parts[occupant.name] = occupant
                else:
                    census.variable_sizes[occupant.size] += has_large_twin(occupant.section.name)
                    yield occupant

        census.symbols = heapq.nlargest(count, symbols_inside(), key=lambda symbol: symbol.size)
        census.inputs = [largest_parts[name]._replace(size=size) for name, size in totals.most_common(count)]
        return census

    def _read_sections(self) -> None:
        key = None
        for line in self._lines():
            if line.level == OUTPUT:
                key, content = None, content_of(line.name)
                if line.address or (content is Content.CODE and not self._sections):
                    key = line.name, line.address
                    self._sections[key] = Section(*key, line.size or 0, content, is_large(line.name))
                else:
                    self.unloaded_sizes[line.name] = line.size or 0
            elif line.level == INPUT and key and line.name.startswith(".text"):
                # A script may give code a section of any name.
                section = self._sections[key]
                if section.content is Content.DATA:
                    self._sections[key] = replace(section, content=Content.CODE)

    def _choose_reader(self) -> Callable[[], Iterator[Line]]:
        if heading := LLD_START.match(self.data):
            if len(heading[1]) < 13:  # the columns are as wide as an address
                raise foreign("a 32-bit machine")
            return lambda: self._column_lines(LLD_LINE, 16)
        if MOLD_START.match(self.data):
            return self._mold_lines
        # A map is text; without this test, a large file of another kind would be searched to its end.
        start = None if b"\0" in self.data[:4096] else GNU_START.search(self.data)
        if start is None and GNU_PREAMBLE.search(self.data, 0, 4096):
            raise UnsupportedError(STOPPED_EARLY)
        if start is None:
            raise UnsupportedError("neither an ELF file nor a map written by GNU ld, gold, lld or mold")
        output = GNU_FORMAT.match(self.data, self.data.rfind(b"\nOUTPUT(") + 1)
        if output:
            self.output, form = decode(output["name"]), decode(output["format"])
            if form.startswith("elf") and not form.startswith("elf64-x86-64"):
                raise foreign(form)
        return lambda: self._gnu_lines(start.end())

    def _gnu_lines(self, start: int) -> Iterator[Line]:
        for match in self._matches(GNU_LINE, start):
            indent, name, address, size, origin, value, symbol = match.groups()
            if name:
                level = INPUT if indent else OUTPUT
                yield Line(level, decode(name), int(address, 16), int(size, 16), decode(origin or b""))
            elif not ASSIGNMENT.match(symbol):
                yield Line(SYMBOL, decode(symbol), int(value, 16), None)

    def _mold_lines(self) -> Iterator[Line]:
        """It gives every symbol the size 0, and lists the file's headers as sections."""
        lines = (each for each in self._column_lines(MOLD_LINE, 10) if each.name not in ("EHDR", "PHDR"))
        return (each._replace(size=None) if each.level == SYMBOL else each for each in lines)

    def _column_lines(self, pattern: re.Pattern[bytes], size_base: int) -> Iterator[Line]:
        for match in self._matches(pattern, 0):
            address, size, indent, text = match.groups()
            level, name, origin = len(indent) // 8, decode(text), None
            if level == INPUT and (parts := LLD_INPUT.fullmatch(name)):
                origin, name = parts.groups()
            elif ASSIGNMENT.match(text):
                continue
            yield Line(level, name, int(address, 16), int(size, size_base), origin)

    def _matches(self, pattern: re.Pattern[bytes], start: int) -> Iterator[re.Match[bytes]]:
        for number, match in enumerate(pattern.finditer(self.data, start), 1):
            yield match
            if number % 2**16 == 0:
                self.progress(match.end(), len(self.data))
                release(self.data)


def _sized(symbols: Iterable[Line], section: Section, owner: Occupant) -> Iterator[Occupant]:
    """One symbol for each address. Where the map gives no size, a symbol runs up to the next."""
    ordered = sorted(symbols, key=lambda line: (line.address, -(line.size or 0)))
    distinct = [next(aliases) for _, aliases in groupby(ordered, key=lambda line: line.address)]
    ends = [*(line.address for line in distinct[1:]), owner.address + owner.size]
    for line, end in zip(distinct, ends, strict=False):
        size = end - line.address if line.size is None else line.size
        if size > 0:
            yield Occupant(line.name, section, line.address, size, owner.name)
