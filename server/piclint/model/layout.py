"""The address space of a linked file, and what takes it up."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

GOT_SECTIONS = (".got", ".got.plt")
PLT_SECTIONS = (".plt", ".plt.got", ".plt.sec", ".iplt")


class Content(StrEnum):
    CODE = "code"
    CONSTANTS = "constants"
    DATA = "data"
    THREAD = "thread-local"
    OTHER = "other"  # read by the loader, the unwinder or a GPU driver, and not addressed by code


@dataclass(frozen=True)
class Section:
    name: str
    address: int
    size: int
    content: Content
    large: bool = False  # reached with 64-bit addresses, so it may lie anywhere

    @property
    def end(self) -> int:
        return self.address + self.size


# The target of a field whose symbol lies in no section.
NOWHERE = Section("(fixed address)", 0, 0, Content.OTHER)


class Span(NamedTuple):
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    def overlap(self, address: int, size: int) -> int:
        return max(min(self.end, address + size) - max(self.start, address), 0)


class Stretch(NamedTuple):
    """The part of a span that a section takes, or the empty space before that section."""

    section: Section
    address: int
    size: int
    empty: bool = False


class Layout:
    def __init__(self, sections: Iterable[Section], fixed: bool) -> None:
        loaded = sorted((s for s in sections if s.size), key=lambda section: section.address)
        # Thread-local sections are templates, whose addresses the next sections use again.
        self.sections = [s for s in loaded if s.content is not Content.THREAD]
        self.thread_sections = [s for s in loaded if s.content is Content.THREAD]
        self.fixed = fixed  # not position-independent, so code may hold absolute addresses
        self._starts = [section.address for section in self.sections]

    def named(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def at(self, address: int) -> Section | None:
        index = bisect_right(self._starts, address) - 1
        return self.sections[index] if index >= 0 and address < self.sections[index].end else None

    def stretches(self, span: Span) -> Iterator[Stretch]:
        reached = 0
        for section in self.sections:
            if size := span.overlap(reached, section.address - reached):
                yield Stretch(section, max(reached, span.start), size, empty=True)
            if size := span.overlap(section.address, section.size):
                yield Stretch(section, max(section.address, span.start), size)
            reached = max(reached, section.end)

    @property
    def thread_block(self) -> Span:
        sections = self.thread_sections
        return Span(sections[0].address, max(s.end for s in sections)) if sections else Span(0, 0)


class Occupant(NamedTuple):
    """A symbol, or what one input file gave to a section."""

    name: str
    section: Section
    address: int
    size: int
    input: str | None = None  # the file that defines a symbol


@dataclass
class Census:
    """Who takes up a span. The lists hold the largest first."""

    symbols: list[Occupant] = field(default_factory=list)
    inputs: list[Occupant] = field(default_factory=list)
    # How many variables there are of each size, among those that the medium model could move.
    variable_sizes: Counter[int] = field(default_factory=Counter)
