"""From a relocation to the place in NASM source where its symbol is spelt."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from piclint.binary.elf.objects import ObjectFile, Reference
from piclint.binary.elf.origin import Origins
from piclint.check.nasm.listing import Row
from piclint.model.findings import MACRO_USE, Related
from piclint.model.source import Place, SourceFile
from piclint.model.symbols import Use
from piclint.preprocessor.includes import canonical

MAX_USES_SHOWN = 3

_WORD = re.compile(r"(?<![\w%])[A-Za-z_.?][\w.?$#@~]*+(?!:)")
_DATA = re.compile(r"(?:^|[\s:])d[wdq]\s", re.IGNORECASE)
_INCLUDE = re.compile(r"\s*%include", re.IGNORECASE)


class Spot(NamedTuple):
    place: Place
    symbol: str
    code: str  # what was assembled
    is_data: bool
    related: tuple[Related, ...] = ()


class _Line(NamedTuple):
    source: SourceFile
    number: int

    @property
    def text(self) -> str:
        return self.source.line(self.number).partition(";")[0]

    @property
    def words(self) -> list[re.Match[str]]:
        data = _DATA.search(self.text)
        return list(_WORD.finditer(self.text, data.end() if data else 0))

    def place(self, word: re.Match[str] | None = None) -> Place:
        text = self.text
        start, end = word.span() if word else (len(text) - len(text.lstrip()), len(text.rstrip()))
        return Place(self.source.path, self.number, start + 1, self.number, end + 1)


class Places:
    def __init__(self, origins: Origins, sources: list[SourceFile], rows: Mapping[int, list[Row]]) -> None:
        """The unit's own file comes first."""
        self._origins = origins
        self._sources = {source.path: source for source in sources}
        self._main = sources[0]
        self._rows = rows
        self._labels: set[str] = set()

    def of(self, file: ObjectFile, reference: Reference) -> Spot:
        self._labels = self._labels or {file.symbols.name(entry) for entry in file.symbols}
        name, description = file.referent(reference)
        symbol, tabled = name or description, self._tabled(reference)
        row = self._row(reference, tabled)
        lines = list(dict.fromkeys(self._lines(row, tabled)))
        code = row.frames[0].text.partition(";")[0] if row else tabled.text if tabled else ""
        is_data = reference.relocation.use is Use.DATA or _DATA.search(code) is not None
        if not lines:
            return Spot(Place(self._main.path), symbol, code, is_data)
        words = [(line, word) for line in lines for word in line.words]
        found = next((each for each in words if _spells(each[1][0], symbol)), None)
        if found is None and symbol != reference.symbol.name:  # known by its offset, which `table - 4` shifts
            found = next((each for each in words if each[1][0] in self._labels), None)
            symbol = found[1][0] if found else symbol
        line, word = found or (lines[-1], None)
        uses = lines[lines.index(line) + 1 :][-MAX_USES_SHOWN:]
        related = tuple(Related(use.place(), f"{MACRO_USE} used here") for use in uses)
        return Spot(line.place(word), symbol, code, is_data, related)

    def _tabled(self, reference: Reference) -> _Line | None:
        place = self._origins.at(reference.address, in_object=True).place
        source = self._sources.get(canonical(place.path)) if place else None
        return _Line(source, place.line) if place and place.line and source else None

    def _row(self, reference: Reference, tabled: _Line | None) -> Row | None:
        """Offsets recur in each section, so the line table or the section's name must decide."""

        def likeness(row: Row) -> tuple[bool, bool]:
            same_line = (
                bool(_DATA.search(row.frames[0].text))
                if tabled is None
                else row.frames[0].number == tabled.number
            )
            return same_line, row.section == reference.relocation.section.name

        rows = self._rows.get(reference.entry.offset, [])
        if not rows and tabled is None:  # `times` is listed once
            earlier = (at for at in self._rows if at < reference.entry.offset)
            repeated = (
                at
                for at in sorted(earlier, reverse=True)
                if "times" in self._rows[at][0].frames[0].text.lower()
            )
            rows = self._rows.get(next(repeated, -1), [])
        return max(rows, key=likeness, default=None)

    def _lines(self, row: Row | None, tabled: _Line | None) -> Iterator[_Line]:
        """The innermost first."""
        yield from [tabled] if tabled else []
        for frame in row.frames if row else ():
            if _INCLUDE.match(frame.text):
                return
            lines = [_Line(source, frame.number) for source in self._sources.values()]
            same = (line for line in lines if line.source.line(line.number).strip() == frame.text)
            if line := next(same, None):
                yield line


def _spells(word: str, symbol: str) -> bool:
    """A local label `.loop` is `function.loop` in the object, and macros often add a project's prefix."""
    is_ending = symbol.endswith(word) and (word[0] == "." or symbol.endswith(f"_{word}"))
    return word == symbol or (is_ending and len(word) > 2)
