"""Reads a NASM file in every way that it could be built for one target, and proposes its repairs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations
from zlib import crc32

from piclint.analysis.nasm import Assembled
from piclint.check.nasm.configurations import MAX_CONFIGURATIONS, explore, macros_of
from piclint.check.nasm.directives import outline
from piclint.check.nasm.macros import Macros
from piclint.check.nasm.readings import Readings
from piclint.check.nasm.walk import Walk
from piclint.fixes.agreement import Reader, footprint_of
from piclint.fixes.nasm import Repairs
from piclint.languages.nasm.tokens import CannotFollowError, RefusedError
from piclint.model.build import Macros as Given
from piclint.model.source import encode
from piclint.model.traced import Extent

# Other assemblers and systems that make the same format, and that a check takes for granted.
_ELSEWHERE = re.compile(r"(?i)yasm|linux|bsd|android|solaris|sunos|haiku|hurd")
_OLDEST_NASM = tuple((f"__NASM_{part}__", "0") for part in ("MAJOR", "MINOR", "VERSION_ID"))
_TOO_MANY = f"it has more than {MAX_CONFIGURATIONS} configurations, and not all were read"


class EveryBuild:
    """Whatever the user or the database stated."""

    def __init__(self, readings: Readings) -> None:
        self.codes: dict[Assembled, Given] = {}
        self.doubts: list[str] = []
        self._readings = readings
        stated, sources = readings.build, readings.sources
        tests = (each for file in sources.all for each in outline(file.text).directives)
        tested = {name for each in tests if each.word.endswith("def") for name in each.argument.split()}
        self._free = replace(
            stated, configured=False, macros=tuple(m for m in stated.macros if m[0] not in tested)
        )
        self._macros = Macros(sources, self._free)
        self._turned: dict[frozenset[str], Assembled] = {}
        if explore(sources, self._macros, self._walked):
            self.doubts.append(_TOO_MANY)
        self._combine()
        self._revalue()
        self._flip(sorted(filter(_ELSEWHERE.search, tested)))

    def _walked(self, walk: Walk) -> bool:
        code = self._read(macros_of(self._free, walk))
        self._turned |= {walk.switches: code} if code else {}
        return code is not None

    def _read(self, macros: Given) -> Assembled | None:
        try:
            code = self._readings.under(macros)
        except RefusedError:
            return None
        except CannotFollowError:
            flags = " ".join(f"-D{name}={value}" for name, value in macros[-3:] if value is not None)
            self.doubts.append(f"it could not be read with {flags or 'no macros'}")
            return None
        self.codes.setdefault(code, macros)
        return code

    def _combine(self) -> None:
        """Switches that each change the instructions may change them further together."""
        texts = {
            on: [each.text.text for each in code.site.listing.instructions]
            for on, code in self._turned.items()
        }
        telling = sorted({name for on in texts for name in on if texts.get(on - {name}) != texts[on]})
        if 2 ** len(telling) > MAX_CONFIGURATIONS:
            self.doubts.append(_TOO_MANY)
            return
        for count in range(2, len(telling) + 1):
            for on in combinations(telling, count):
                self._walked(Walk(self._readings.sources, self._macros, frozenset(on)))

    def _flip(self, names: list[str]) -> None:
        for macros in list(self.codes.values()):
            for name in names:
                self._read((*macros, (name, None if dict(macros).get(name) else "1")))

    def _revalue(self) -> None:
        """A value that the build gives to an `%if`."""
        for code, macros in list(self.codes.items()):
            if any(name in code.reading.compared for name, _ in _OLDEST_NASM):
                self._read(macros + _OLDEST_NASM)
            given = [each for each in self._free.macros if each[0] in code.reading.compared]
            for name, value in given:
                self._read((*macros, (name, "1" if value == "0" else "0")))
                if value not in ("0", "1") or given[1:]:
                    self.doubts.append(f"another build may give `{name}` another value")


def repairs_for(
    readings: Readings, stated: Collection[Assembled], left_alone: Collection[object]
) -> tuple[Repairs, Reader]:
    builds = EveryBuild(readings)
    codes = list(dict.fromkeys((*stated, *builds.codes)))
    repairs = Repairs(codes, left_alone, builds.doubts, readings.sources.tree.top)
    proposals = dict.fromkeys(each for found in repairs.proposals.values() for each in found)
    return repairs, reader_of(readings, codes)._replace(proposals=tuple(proposals))


def reader_of(readings: Readings, codes: Collection[Assembled]) -> Reader:
    key = crc32(encode(readings.sources.main.path))
    return Reader(
        key, readings.build.target, footprint_of(each for code in codes for each in _extents(code)), ()
    )


def _extents(code: Assembled) -> Iterator[Extent]:
    """Of the lines that were carried out, and of the definitions that went into them."""
    for block in code.reading.runs:
        for line in block.lines:
            own = line.tokens[0].trail[0] if line.word else line.span
            yield own.file.path, own.start, own.end
    spans = {span for entry in code.reading.entries for token in entry.tokens for span in token.trail[:-1]}
    yield from ((each.file.path, each.start, each.end) for each in spans)
