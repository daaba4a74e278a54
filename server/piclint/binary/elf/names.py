"""Which symbol an address lies in. A symbol that is merely near gives no name."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from piclint.binary.elf import layout as elf
from piclint.binary.elf.image import Image, SymbolEntry, SymbolTable

# Symbols may nest, so a few of those that start earlier are tried too.
_NESTING = 16
_LONGEST_STRIDE = 8
_OBJECT_SECTION_BITS = 40


def object_address(section_index: int, offset: int) -> int:
    """Every section of an object starts at 0, so each is given addresses of its own."""
    return (section_index << _OBJECT_SECTION_BITS) + offset


def object_place(address: int) -> tuple[int, int]:
    return divmod(address, 1 << _OBJECT_SECTION_BITS)


class _Named(NamedTuple):
    start: int
    preference: int  # among symbols that start together, the highest wins
    entry: SymbolEntry


class AddressNames:
    def __init__(self, image: Image, symbols: SymbolTable, *, exports_only: bool = False) -> None:
        self._image = image
        self._symbols = symbols
        self._exports_only = exports_only
        self._is_object = image.type == elf.ET_REL
        self._named = sorted(self._place(entry) for entry in symbols if self._names_a_place(entry))
        self._starts = [named.start for named in self._named]
        self._reach = list(accumulate((named.start + named.entry.size for named in self._named), max))

    def symbol_at(self, address: int, stride: int = 0) -> str | None:
        """With the `stride` of an index, the address just before an array is that of `array[i - 1]`."""
        following = self._find(address + stride, labels_extend=False) if stride else None
        if following and self._place(following).start == address + stride:
            return self._symbols.name(following)
        # In a linked file, what follows a label may be another unit's nameless constants.
        entry = self._find(address, labels_extend=self._is_object)
        return self._symbols.name(entry) if entry else None

    def is_just_before_symbol(self, address: int) -> bool:
        """Whether a stride could change the address's name."""
        return bisect_right(self._starts, address) < bisect_right(self._starts, address + _LONGEST_STRIDE)

    def function_at(self, address: int) -> str | None:
        entry = self._find(address, labels_extend=not self._exports_only)
        if entry is None or entry.type == elf.STT_OBJECT:
            return None
        is_code = self._image.section(entry.section).flags & elf.SHF_EXECINSTR
        return self._symbols.name(entry) if is_code else None

    def is_data(self, address: int) -> bool:
        entry = self._find(address, labels_extend=False)
        return entry is not None and entry.type == elf.STT_OBJECT

    def _find(self, address: int, *, labels_extend: bool) -> SymbolEntry | None:
        """A label has no size. With `labels_extend` it reaches to the next symbol or its section's end."""
        end = bisect_right(self._starts, address)
        if not end or (address >= self._reach[end - 1] and self._named[end - 1].entry.size):
            return None
        before = self._named[max(end - _NESTING, 0) : end]
        for named in reversed(before):
            if address < named.start + named.entry.size:
                return named.entry
        if before[-1].entry.size:
            return None
        start, _, label = before[-1]
        section = self._image.section(label.section)
        base = object_address(label.section, 0) if self._is_object else section.address
        return label if address < base + section.size and (labels_extend or start == address) else None

    def _names_a_place(self, entry: SymbolEntry) -> bool:
        if entry.section <= 0 or entry.type in (elf.STT_SECTION, elf.STT_FILE):
            return False
        if entry.type == elf.STT_TLS and not self._is_object:
            return False  # its value is an offset in each thread's block
        if entry.size:
            return True
        # `$d` and its kin mark code and data on ARM and RISC-V. `.L` labels are the compiler's own.
        name = self._symbols.name(entry)
        return not self._exports_only and bool(name) and not name.startswith(("$", ".L"))

    def _place(self, entry: SymbolEntry) -> _Named:
        target = self._image.target
        start = target.function_start(entry.value) if target and entry.type == elf.STT_FUNC else entry.value
        if self._is_object:
            start = object_address(entry.section, start)
        return _Named(start, 2 * bool(entry.size) + (entry.binding != elf.STB_LOCAL), entry)
