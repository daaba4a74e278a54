"""Limits on the size of one thing: the thread-local block, the string table and DWARF sections."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from struct import Struct

from piclint.binary.elf.image import SectionHeader
from piclint.binary.elf.layout import SHF_COMPRESSED, SHT_NOBITS
from piclint.binary.reach.binary import Binary, reading, release
from piclint.model.layout import Layout
from piclint.model.reach import WINDOW, WRAP, Addressing, Limit, Pair, is_near, size_text

COMPRESSION_HEADER = Struct("<I4xQ8x")  # method and full size
UNIT_LENGTH = Struct("<IQ")
DWARF64 = 0xFFFFFFFF
# The sections that others point into with offsets as wide as the DWARF format.
DWARF_TARGETS = re.compile(
    r"\.debug_(abbrev|addr|frame|info|line(_str)?|loc(lists)?|macinfo|macro|ranges|rnglists|str(_offsets)?)"
)

HELP_THREAD = "allocate the largest thread-local variables at run time, and keep only a pointer per thread"
HELP_STRINGS = "drop local symbols with -Wl,--discard-all, or move code to a shared library"
HELP_DWARF = (
    "compile with -gsplit-dwarf, which leaves most of it out of the link, or with -gdwarf64, which makes it "
    "larger and needs recent tools"
)


def thread_limit(layout: Layout, pairs: list[Pair], exact: bool) -> Iterator[Limit]:
    size = layout.thread_block.size
    if not size:
        return
    name, section = "TLS", layout.thread_sections[-1].name
    detail = f"{size_text(size)} for each thread"
    measured = [pair.headroom for pair in pairs if pair.addressing is Addressing.THREAD]
    if not exact:
        yield Limit(name, detail, WINDOW - size, exact=False, section=section, help=HELP_THREAD)
    elif measured:
        yield Limit(name, detail, min(measured), section=section, help=HELP_THREAD, from_pairs=True)
    else:
        yield Limit(name, f"{detail}, reached through 64-bit offsets", section=section)


def string_limit(size: int) -> Limit:
    detail = f"{size_text(size)} of names; a symbol holds a 32-bit offset"
    return Limit(".strtab", detail, WRAP - size, WRAP, section=".strtab", help=HELP_STRINGS)


def dwarf_limit(sizes: dict[str, int], widths: set[int]) -> Iterator[Limit]:
    """`widths` holds 32, 64, both, or nothing if the format is not known."""
    targets = sorted(filter(DWARF_TARGETS.fullmatch, sizes))
    if not targets:
        return
    name = max(targets, key=sizes.__getitem__)
    largest = f"the largest section is {name}, {size_text(sizes[name])}"
    if widths == {64}:
        yield Limit("DWARF", f"64-bit; {largest}", section=name)
        return
    # With both formats, all is well as long as the 32-bit parts come first.
    form = {0: "taken to be 32-bit", 1: "32-bit", 2: "both 32-bit and 64-bit"}[len(widths)]
    yield Limit(
        "DWARF", f"{form}; {largest}", WRAP - sizes[name], WRAP, widths == {32}, name, help=HELP_DWARF
    )


def file_limits(binary: Binary) -> Iterator[Limit]:
    if strings := binary.header(".strtab"):
        binary.require_bytes(strings)
        yield string_limit(strings.size)
    with reading("the debug information"):
        debug = [
            h for h in binary.headers if DWARF_TARGETS.fullmatch(binary.name(h)) and h.type != SHT_NOBITS
        ]
        sizes = {binary.name(header): _full_size(binary, header) for header in debug}
        units = binary.header(".debug_info")
        widths = _unit_widths(binary, units) if units else iter([])
        # Visiting every unit reads much of the file, and matters only near the limit.
        near = is_near(WRAP - max(sizes.values(), default=0), WRAP)
        yield from dwarf_limit(sizes, set(islice(widths, None if near else 1)))


def _full_size(binary: Binary, header: SectionHeader) -> int:
    binary.require_bytes(header)
    if header.flags & SHF_COMPRESSED:
        return int(COMPRESSION_HEADER.unpack_from(binary.data, header.offset)[1])
    return header.size


def _unit_widths(binary: Binary, units: SectionHeader) -> Iterator[int]:
    if units.flags & SHF_COMPRESSED:
        start = units.offset + COMPRESSION_HEADER.size
        with suppress(zlib.error):  # zstd, which the standard library cannot read
            first = zlib.decompressobj().decompress(binary.data[start : start + 4096], 4)
            yield 64 if int.from_bytes(first, "little") == DWARF64 else 32
        return
    offset = units.offset
    while offset + UNIT_LENGTH.size <= units.offset + units.size:
        short, long = UNIT_LENGTH.unpack_from(binary.data, offset)
        if short == 0:
            return
        yield 64 if short == DWARF64 else 32
        length = UNIT_LENGTH.size + long if short == DWARF64 else 4 + short
        if offset >> 26 != (offset := offset + length) >> 26:
            release(binary.data)
