"""From a relocation to the place in NASM source where its symbol is spelt."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from piclint.elf.objects import ObjectFile, Reference
from piclint.elf.origin import Origins
from piclint.model.source import Place, SourceFile
from piclint.model.symbols import Use
from piclint.preprocessor.includes import canonical

_WORD = re.compile(r"(?<![\w%])[A-Za-z_.?][\w.?$#@~]*")
_DATA = re.compile(r"(?:^|[\s:])d[wdq]\s", re.IGNORECASE)
_SECTION = re.compile(r"\s*\[?(?:section|segment)\s+([^\s\]]+)", re.IGNORECASE)


class Spot(NamedTuple):
    place: Place
    symbol: str
    line: str  # without its comment
    is_data: bool


class _DataLine(NamedTuple):
    source: SourceFile
    number: int
    section: str


class Places:
    def __init__(self, origins: Origins, sources: list[SourceFile]) -> None:
        """The unit's own file comes first."""
        self._origins = origins
        self._sources = {source.path: source for source in sources}
        self._main = sources[0]
        self._seen: dict[tuple[str, str], int] = {}
        self._labels: set[str] = set()

    def of(self, file: ObjectFile, reference: Reference) -> Spot:
        self._labels = self._labels or {file.symbols.name(entry) for entry in file.symbols}
        name, description = file.referent(reference)
        symbol = name or description
        place = self._origins.at(reference.address, in_object=True).place
        source = self._sources.get(canonical(place.path)) if place else None
        if place and place.line and source:
            return self._in_line(source, place.line, symbol, is_exact=reference.symbol.name == symbol)
        if found := self._data_line(symbol, reference.relocation.section.name):
            return self._in_line(found.source, found.number, symbol, is_exact=True)
        return Spot(Place(self._main.path), symbol, "", reference.relocation.use is Use.DATA)

    def _in_line(self, source: SourceFile, number: int, symbol: str, is_exact: bool) -> Spot:
        line = source.line(number).partition(";")[0]
        data = _DATA.search(line)
        words = [w for w in _WORD.finditer(line, data.end() if data else 0) if line[w.end() :][:1] != ":"]
        found = next((word for word in words if _spells(word[0], symbol)), None)
        if found is None and not is_exact:  # a label is known by its offset, which `table - 4` shifts
            found = next((word for word in words if word[0] in self._labels), None)
            symbol = found[0] if found else symbol
        start, end = found.span() if found else (len(line) - len(line.lstrip()), len(line.rstrip()))
        return Spot(Place(source.path, number, start + 1, number, end + 1), symbol, line, data is not None)

    def _data_line(self, symbol: str, section: str) -> _DataLine | None:
        """NASM's line table covers only code. Data that names one symbol several times is taken in order."""
        lines = [line for word in _spellings(symbol) for line in self._data_lines.get(word, [])]
        lines = [line for line in lines if line.section == section] or lines
        turn = self._seen[symbol, section] = self._seen.get((symbol, section), -1) + 1
        return lines[min(turn, len(lines) - 1)] if lines else None

    @cached_property
    def _data_lines(self) -> dict[str, list[_DataLine]]:
        found: dict[str, list[_DataLine]] = {}
        for source in self._sources.values():
            for word, line in _named_in_data(source):
                found.setdefault(word, []).append(line)
        return found


def _named_in_data(source: SourceFile) -> Iterator[tuple[str, _DataLine]]:
    section = ".text"
    for number in range(1, len(source.line_starts) + 1):
        line = source.line(number).partition(";")[0]
        if switch := _SECTION.match(line):
            section = switch[1]
        elif data := _DATA.search(line):
            yield from (
                (word, _DataLine(source, number, section)) for word in _WORD.findall(line, data.end())
            )


def _spellings(symbol: str) -> list[str]:
    """A local label `.loop` is `function.loop` in the object."""
    return [symbol, *(symbol[dot.start() :] for dot in re.finditer(r"(?<=.)\.", symbol))]


def _spells(word: str, symbol: str) -> bool:
    """Macros often add a project's prefix to a name."""
    return word in _spellings(symbol) or (len(word) > 3 and symbol.endswith(f"_{word}"))
