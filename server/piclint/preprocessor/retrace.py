"""Goes through a finished walk again, to hand over the text of a few of its files.

The walk's log has every change to the macros in order, so no condition is decided and no file is opened.
"""

from collections.abc import Iterator, Mapping, Set

from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import Text
from piclint.preprocessor.pragmas import VISIBILITY, pragma_entries
from piclint.preprocessor.replay import HeaderReader
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import Segment
from piclint.preprocessor.table import MacroTable


class Retrace:
    def __init__(self, log: list[Segment], wanted: Set[ScannedFile]) -> None:
        self.table = MacroTable()
        self.guesses: frozenset[str] = frozenset()  # these two are a walk's, and mean nothing here
        self.every_branch_matters = False
        self._visibilities: list[str] = []
        self.segment = log[0]  # the one that is being read
        self._log = log
        self._wanted = wanted
        self._waiting: list[Mapping[str, Macro]] = []  # writes that no text has needed yet

    def texts(self, reader: HeaderReader) -> Iterator[Text]:
        """As `ReplayingWalk.own_texts`, but of the headers only the segments that hold a wanted file."""
        for segment in self._log:
            if segment.shared:
                self._pass_through(segment, reader)
            else:
                yield from self._texts(segment)

    def _pass_through(self, segment: Segment, reader: HeaderReader) -> None:
        is_wanted = not self._wanted.isdisjoint(segment.files)
        if segment.parts and (is_wanted or VISIBILITY in segment.writes[0]):
            for part in segment.parts:
                self._pass_through(part, reader)
        elif is_wanted:
            reader.read(self._texts(segment))
        else:
            self._waiting += segment.writes

    def _texts(self, segment: Segment) -> Iterator[Text]:
        self.segment = segment
        for step in segment.steps:
            if not isinstance(step, Text):
                self._waiting.append(step)
                continue
            if step.file in self._wanted or self.table.is_watched:
                self._catch_up()
            yield step

    def apply_pragma(self, text: str, path: str) -> None:
        """For `_Pragma`, which the walk did not see."""
        self._catch_up()
        self._waiting.append(pragma_entries(text, path, self.table))
        self._catch_up()

    def visibility(self) -> str | None:
        """As pragmas have set it."""
        self._catch_up()
        return self._visibilities[-1] if self._visibilities else None

    def _catch_up(self) -> None:
        for macros in self._waiting:
            self.table.update(macros)
            if pushed := macros.get(VISIBILITY):
                self._visibilities = (
                    [*self._visibilities, pushed.text] if pushed.text else self._visibilities[:-1]
                )
        self._waiting.clear()
