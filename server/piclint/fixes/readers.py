"""What `agreement.py` must know of each statement. A large tree has a great many, so it is kept small."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from piclint.model.findings import Proposal
from piclint.model.traced import Extent

_Packed: TypeAlias = tuple[tuple[str, bytes], ...]  # by path, each start and end in turn
_NUMBERS = "I"


class Footprint:
    """The source text that goes into a statement. Equal ones are one object, in whatever process."""

    __slots__ = ("__weakref__", "_packed")

    def __init__(self, packed: _Packed) -> None:
        self._packed = packed

    def __reduce__(self) -> tuple[object, tuple[_Packed]]:
        return _interned, (self._packed,)

    @property
    def paths(self) -> list[str]:
        return [path for path, _ in self._packed]

    def extents_in(self, path: str) -> Iterator[tuple[int, int]]:
        numbers = array(_NUMBERS, dict(self._packed)[path])
        return zip(numbers[::2], numbers[1::2], strict=True)


class Reader(NamedTuple):
    """A statement that reads some text, as it was checked in one build, whether or not it has findings."""

    key: int
    target: str
    footprint: Footprint
    proposals: tuple[Proposal, ...]


_footprints: WeakValueDictionary[_Packed, Footprint] = WeakValueDictionary()


def footprint_of(extents: Iterable[Extent]) -> Footprint:
    by_path = defaultdict(list)
    for path, start, end in sorted(set(extents)):
        by_path[path].append((start, end))
    return _interned(
        tuple((path, array(_NUMBERS, chain(*pairs)).tobytes()) for path, pairs in by_path.items())
    )


def _interned(packed: _Packed) -> Footprint:
    return _footprints.setdefault(packed, Footprint(packed))
