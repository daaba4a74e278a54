"""Relocation tables that hold differences in LEB128: Android's and CREL. Both give a plain table's rows."""

from collections.abc import Iterator

from piclint.binary.elf.extent import CorruptError
from piclint.binary.elf.layout import Layout

_ANDROID_MAGIC = b"APS2"
_SAME_INFO, _SAME_STEP, _SAME_ADDEND, _HAS_ADDENDS = 1, 2, 4, 8
_NEW_SYMBOL, _NEW_TYPE, _NEW_ADDEND = 1, 2, 4
_MAX_BITS = 70


class _Numbers:
    def __init__(self, data: bytes) -> None:
        self._bytes = iter(data)

    def next(self, *, signed: bool = True) -> int:
        value = shift = 0
        for byte in self._bytes:
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value
            if shift >= _MAX_BITS:
                break
        raise CorruptError("corrupt: a packed relocation table breaks off")


def android_rows(data: bytes, layout: Layout, most: int, *, with_addends: bool) -> Iterator[tuple[int, ...]]:
    """A group of any size may take no bytes, so the caller says how many rows the file has room for."""
    if not data.startswith(_ANDROID_MAGIC):
        raise CorruptError("corrupt: Android's packed relocations do not start with APS2")
    numbers, mask = _Numbers(data[len(_ANDROID_MAGIC) :]), _mask(layout)
    left, offset, addend = numbers.next(), numbers.next(), 0
    while left:
        size, flags = numbers.next(), numbers.next()
        if not 0 <= size <= left <= most:
            raise CorruptError("corrupt: a packed relocation table has an impossible count")
        left -= size
        step = numbers.next() if flags & _SAME_STEP else 0
        info = numbers.next() if flags & _SAME_INFO else 0
        if not flags & _HAS_ADDENDS:
            addend = 0
        elif flags & _SAME_ADDEND:
            addend += numbers.next()
        for _ in range(size):
            offset += step if flags & _SAME_STEP else numbers.next()
            info = info if flags & _SAME_INFO else numbers.next()
            addend += numbers.next() if flags & (_HAS_ADDENDS | _SAME_ADDEND) == _HAS_ADDENDS else 0
            row = offset & mask, info & mask
            yield (*row, _signed(addend, mask)) if with_addends else row


def compact_rows(data: bytes, layout: Layout) -> Iterator[tuple[int, ...]]:
    numbers, mask = _Numbers(data), _mask(layout)
    header = numbers.next(signed=False)
    count, with_addends, scale = header >> 3, header & _NEW_ADDEND, header & 3
    offset = symbol = number = addend = 0
    for _ in range(count):
        step, flags = divmod(numbers.next(signed=False), 8 if with_addends else 4)
        offset += step
        symbol += numbers.next() if flags & _NEW_SYMBOL else 0
        number += numbers.next() if flags & _NEW_TYPE else 0
        addend += numbers.next() if flags & _NEW_ADDEND else 0
        info = symbol << layout.symbol_shift | number % (1 << layout.symbol_shift)
        row = offset << scale & mask, info & mask
        yield (*row, _signed(addend, mask)) if with_addends else row


def _mask(layout: Layout) -> int:
    return (1 << 8 * layout.word) - 1


def _signed(value: int, mask: int) -> int:
    half = (mask + 1) // 2
    return (value + half & mask) - half
