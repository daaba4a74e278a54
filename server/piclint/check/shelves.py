"""What headers add to a unit's result is mostly the same as for other units, so it is held and sent once.

Each process numbers such parts as it meets them, and a result names its own by a set of bits.
"""

import os
import zlib
from collections.abc import Hashable, Iterable, Iterator
from hashlib import blake2b
from typing import Generic, NamedTuple, TypeVar

MAX_REMEMBERED = 50_000

Part = TypeVar("Part")


class Share(NamedTuple, Generic[Part]):
    """A result's parts."""

    shelf: bytes
    bits: bytes
    # As it is sent: the shelf's new parts. After `Shelves.receive`: all that it has.
    parts: list[Part]

    def numbers(self) -> int:
        return int.from_bytes(zlib.decompress(self.bits), "little")


class Shelf(Generic[Part]):
    """The sending side, in one process."""

    def __init__(self) -> None:
        self.name = os.urandom(8)
        self._size = 0
        self._unsent: list[Part] = []
        self._numbers: dict[Hashable, int] = {}
        self._digests: dict[bytes, int] = {}

    def numbers(self, parts: Iterable[Part]) -> list[int]:
        """For parts that can be hashed. Equal ones get one number."""
        known = self._numbers
        if len(known) > MAX_REMEMBERED:  # then a part is sent once more, which does no harm
            known.clear()
        return [known.get(part) or known.setdefault(part, self._add(part)) for part in parts]

    def number(self, part: Part) -> int:
        """For any part. Those that would be sent as the same bytes get one number."""
        import pickle  # a small file's check needs none of this

        digest = blake2b(pickle.dumps(part), digest_size=16).digest()
        return self._digests.get(digest) or self._digests.setdefault(digest, self._add(part))

    def _add(self, part: Part) -> int:
        """Numbers start at 1."""
        self._unsent.append(part)
        self._size += 1
        return self._size

    def share(self, numbers: Iterable[int]) -> Share[Part]:
        bits = bytearray(self._size // 8 + 1)
        for number in numbers:
            bits[number >> 3] |= 1 << (number & 7)
        unsent, self._unsent = self._unsent, []
        return Share(self.name, zlib.compress(bits, 1), unsent)


class Shelves(Generic[Part]):
    """The receiving side. It must get a shelf's shares in the order in which they were made."""

    def __init__(self) -> None:
        self._parts: dict[bytes, list[Part]] = {}

    def receive(self, share: Share[Part]) -> Share[Part]:
        parts = self._parts.setdefault(share.shelf, [])
        parts += share.parts
        return Share(share.shelf, share.bits, parts)


class Novelty:
    """Tells which parts of each share were in none before it."""

    def __init__(self) -> None:
        self._seen: dict[bytes, int] = {}

    def parts(self, share: Share[Part]) -> Iterator[Part]:
        seen = self._seen.get(share.shelf, 0)
        new = share.numbers() & ~seen
        self._seen[share.shelf] = seen | new
        digits = f"{new:b}"[::-1]
        number = digits.find("1")
        while number >= 0:
            yield share.parts[number - 1]
            number = digits.find("1", number + 1)
