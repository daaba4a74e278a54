"""piclint's own readings of a NASM file, for one target."""

from collections.abc import Callable

from piclint.analysis.nasm import Assembled
from piclint.check.nasm.configurations import output_format
from piclint.check.nasm.sources import Sources
from piclint.languages.nasm.reader import Inputs, read_nasm
from piclint.languages.nasm.tokens import CannotFollowError
from piclint.model.build import Build, Macros
from piclint.model.symbols import Linkage


class Readings:
    def __init__(self, sources: Sources, build: Build, linkage: Callable[[str], Linkage]) -> None:
        self.sources = sources
        self.build = build
        self._linkage = linkage
        self._made: dict[object, Assembled | CannotFollowError] = {}
        self._distinct: dict[object, Assembled] = {}

    def under(self, macros: Macros) -> Assembled:
        """Macros that change nothing give the same object. Raises `CannotFollowError`."""
        key = frozenset(each for each in dict(macros).items() if each[1] is not None)
        if key not in self._made:
            try:
                self._made[key] = self._read(macros)
            except CannotFollowError as error:
                self._made[key] = error
        made = self._made[key]
        if isinstance(made, CannotFollowError):
            raise made
        return made

    def _read(self, macros: Macros) -> Assembled:
        sources = self.sources
        reading = read_nasm(
            Inputs(sources.main, sources.by_name, sources.forced, output_format(self.build, sources), macros)
        )
        content = tuple((tuple(e.tokens), e.line, e.section, e.is_relative) for e in reading.entries)
        marks = frozenset(reading.listing.attributes.items())
        key = content, marks, tuple(map(repr, reading.constants.values()))
        return self._distinct.setdefault(key, Assembled(reading, self.build, self._linkage))
