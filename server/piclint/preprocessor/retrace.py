"""Goes through a finished walk again, to hand over the text of a few files with the macros in force."""

from collections.abc import Iterator, Set

from piclint.preprocessor.macros import words_in
from piclint.preprocessor.parts import Definitions, Directive, Part, Text
from piclint.preprocessor.table import MacroMap, MacroTable
from piclint.preprocessor.walk import Inclusion, Walk


class Retrace:
    """An iterator over live text."""

    def __init__(self, walk: Walk, wanted: Set[Inclusion] | None = None) -> None:
        self.inclusion = walk.inclusions[0]  # that of the last text
        self.takes_everything = wanted is None  # as in the middle of a declaration
        self.weak: set[str] = set()  # by pragma
        self._visibilities: list[str] = []
        self.table = MacroTable()
        self._waiting: list[MacroMap] = [walk.initial]  # changes that nobody has needed yet
        self._steps: list[Part] = []
        self._at = 0
        self._texts = self._go_through(walk, wanted or set())

    def __iter__(self) -> Iterator[Text]:
        return self._texts

    def catch_up(self) -> MacroTable:
        """Brings the table up to the last text."""
        for macros in self._waiting:
            self.table.update(macros)
        self._waiting.clear()
        return self.table

    @property
    def visibility(self) -> str | None:
        """As pragmas have set it."""
        return self._visibilities[-1] if self._visibilities else None

    @property
    def position(self) -> tuple[list[Part], int]:
        """The steps of the present segment, and the index of the next one."""
        return self._steps, self._at

    def apply_pragma(self, text: str) -> None:
        match words_in(text):
            case ["weak", name, *_]:
                self.weak.add(name)
            case ["GCC", "visibility", "push", visibility, *_]:
                self._visibilities.append(visibility)
            case ["GCC", "visibility", "pop", *_]:
                del self._visibilities[-1:]

    def _go_through(self, walk: Walk, wanted: Set[Inclusion]) -> Iterator[Text]:
        for inclusion, segment in walk.log:
            if not segment.steps or not (self.takes_everything or inclusion in wanted):
                self._waiting.append(segment.writes)
                for directive in segment.directives:
                    self.apply_pragma(directive.text)
                continue
            self.inclusion, self._steps = inclusion, segment.steps
            for self._at, step in enumerate(segment.steps, 1):
                if isinstance(step, Text):
                    yield step
                elif isinstance(step, Definitions):
                    self._waiting.append(step.macros)
                elif isinstance(step, Directive):
                    self.apply_pragma(step.text)
