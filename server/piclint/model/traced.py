"""Text whose every character knows where it was spelt, and through which macros it came.

Templates are cut and glued many times, yet few characters are ever asked about. So each operation only
wraps its input, and an origin is worked out when a finding needs it.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from piclint.model.source import Span

# A run of a file's characters, by path and offsets. Unlike a `Span`, it holds no text.
Extent = tuple[str, int, int]


class Expansion(NamedTuple):
    """One use of a preprocessor or assembler macro."""

    macro: str
    use: Span  # the name and its arguments, or the name alone if they were spelt apart
    definition: Span | None
    inside: str | None  # the macro whose body holds this use


class Spelling(Enum):
    """How the text stands in its file, which decides how it may be edited."""

    PLAIN = auto()
    STRING = auto()
    RAW_STRING = auto()
    STRINGIFIED = auto()  # tokens that `#` turned into a string
    MADE = auto()  # pasted together or computed: the span only points near it


class Origin(NamedTuple):
    span: Span
    spelling: Spelling = Spelling.PLAIN
    expansions: tuple[Expansion, ...] = ()  # innermost first
    inside: str | None = None  # the macro whose body spells it; None at the point of use

    @property
    def outermost(self) -> Span:
        """Where the reader of the function sees it: the outermost macro use, or the text itself."""
        return self.expansions[-1].use if self.expansions else self.span

    @property
    def spans(self) -> list[Span]:
        """Where it is spelt, and each use of a macro that it came through."""
        return [self.span, *(expansion.use for expansion in self.expansions)]


class Traced(ABC):
    __slots__ = ("_whole_origin", "text")
    text: str
    _whole_origin: Origin  # not set until it is first asked for

    @abstractmethod
    def origin_at(self, index: int) -> Origin: ...

    @property
    def origin(self) -> Origin:
        """The origin of the whole. Text that was glued from several places takes its most telling part."""
        if not hasattr(self, "_whole_origin"):
            self._whole_origin = self._find_origin()
        return self._whole_origin

    def _find_origin(self) -> Origin:
        first = self.origin_at(0)
        last = self.origin_at(max(len(self.text) - 1, 0))
        together = first.span.file is last.span.file and first.span.start <= last.span.start
        if together and first[1:] == last[1:]:
            return first._replace(span=first.span._replace(end=last.span.end))
        runs = self._runs()
        return next((run for run in runs if run.inside is None), runs[-1])._replace(spelling=Spelling.MADE)

    def _runs(self) -> list[Origin]:
        runs = [self.origin_at(0)]
        for index in range(1, len(self.text)):
            origin, run = self.origin_at(index), runs[-1]
            if origin.span.file is run.span.file and run.span.start <= origin.span.start <= run.span.end:
                runs[-1] = run._replace(span=run.span._replace(end=origin.span.end))
            else:
                runs.append(origin)
        return runs

    def sources(self) -> Iterator[Extent]:
        """Where the text is spelt, once for each time that it is read. Subclasses know a quick way."""
        yield from ((run.span.file.path, run.span.start, run.span.end) for run in self._runs())

    def extent_in(self, whole: "Traced", index: int) -> tuple[int, int] | None:
        """The characters of `whole` that one of this text's was cut from, or stands in for."""
        return (index, index + 1) if self is whole else None

    def cut(self, start: int, end: int | None = None) -> "Traced":
        return _Cut(self, start, self.text[start:end])

    def overlaid(self, text: str) -> "Traced":
        """Other text of the same length in the same place, such as this with its comments blanked."""
        return _Cut(self, 0, text)

    def stripped(self) -> "Traced":
        text = self.text.lstrip()
        return _Cut(self, len(self.text) - len(text), text.rstrip())


class Spelt(Traced):
    """Text that stands in its file character for character."""

    __slots__ = ("_origin",)

    def __init__(self, origin: Origin) -> None:
        self.text = origin.span.text
        self._origin = origin

    def sources(self) -> Iterator[Extent]:
        file, start, end = self._origin.span
        yield file.path, start, end

    def origin_at(self, index: int) -> Origin:
        file, start, end = self._origin.span
        return self._origin._replace(span=Span(file, start + index, min(start + index + 1, end)))


class StandIn(Traced):
    """Text that takes the place of other text, as `%` does of `%%`."""

    __slots__ = ("_replaced",)

    def __init__(self, text: str, replaced: Traced) -> None:
        self.text = text
        self._replaced = replaced

    def origin_at(self, index: int) -> Origin:
        return self._replaced.origin

    def sources(self) -> Iterator[Extent]:
        return self._replaced.sources()

    def extent_in(self, whole: Traced, index: int) -> tuple[int, int] | None:
        if self is whole:
            return index, index + 1
        first = self._replaced.extent_in(whole, 0)
        last = self._replaced.extent_in(whole, len(self._replaced.text) - 1)
        return first and last and (first[0], last[1])


class Joined(Traced):
    """Several texts end to end. At least one must be given, though it may be empty."""

    __slots__ = ("_parts", "_starts")

    def __init__(self, parts: Sequence[Traced]) -> None:
        self._parts = [part for part in parts if part.text] or parts[:1]
        self.text = "".join([part.text for part in self._parts])
        self._starts: list[int] = []

    def origin_at(self, index: int) -> Origin:
        part, offset = self._part_at(index)
        return part.origin_at(offset)

    def sources(self) -> Iterator[Extent]:
        for part in self._parts:
            yield from part.sources()

    def extent_in(self, whole: Traced, index: int) -> tuple[int, int] | None:
        if self is whole:
            return index, index + 1
        part, offset = self._part_at(index)
        return part.extent_in(whole, offset)

    def _part_at(self, index: int) -> tuple[Traced, int]:
        if not self._starts:
            self._starts = [0, *accumulate(len(part.text) for part in self._parts[:-1])]
        number = bisect_right(self._starts, index) - 1
        return self._parts[number], index - self._starts[number]


class Expanded(Traced):
    """Text that an assembler macro produced: its body, or an argument on its way through."""

    __slots__ = ("_definition", "_from_body", "_macro", "_source", "_use")

    def __init__(self, source: Traced, macro: str, use: Traced, definition: Traced, from_body: bool) -> None:
        self.text = source.text
        self._source = source
        self._macro = macro
        self._use = use
        self._definition = definition
        self._from_body = from_body

    def origin_at(self, index: int) -> Origin:
        origin = self._source.origin_at(index)
        use = self._use.origin_at(0)
        name = use.span._replace(end=use.span.start + len(self._macro))
        expansion = Expansion(self._macro, name, self._definition.origin.span, use.inside)
        own = tuple(earlier for earlier in origin.expansions if earlier not in use.expansions)
        inside = (origin.inside or self._macro) if self._from_body else origin.inside
        return origin._replace(expansions=(*own, expansion, *use.expansions), inside=inside)

    def extent_in(self, whole: Traced, index: int) -> tuple[int, int] | None:
        return self._source.extent_in(whole, index)


class _Cut(Traced):
    __slots__ = ("_offset", "_whole")
    _whole: Traced
    _offset: int

    def __init__(self, whole: Traced, offset: int, text: str) -> None:
        self.text = text
        if type(whole) is _Cut:  # far quicker than isinstance on an abstract class
            offset += whole._offset
            whole = whole._whole
        self._whole = whole
        self._offset = offset

    def origin_at(self, index: int) -> Origin:
        return self._whole.origin_at(min(self._offset + index, max(len(self._whole.text) - 1, 0)))

    def sources(self) -> Iterator[Extent]:
        if type(self._whole) is not Spelt:
            return super().sources()
        first, last = self.origin_at(0).span, self.origin_at(max(len(self.text) - 1, 0)).span
        return iter([(first.file.path, first.start, last.end)])

    def extent_in(self, whole: Traced, index: int) -> tuple[int, int] | None:
        if isinstance(whole, _Cut) and whole._whole is self._whole:
            at = self._offset + index - whole._offset
            return at, at + 1
        return self._whole.extent_in(whole, self._offset + index)
