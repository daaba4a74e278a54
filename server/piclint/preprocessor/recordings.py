"""A header's whole effect, which recurs wherever the macros that it read are the same again."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress, count
from operator import is_not

from piclint.preprocessor.macros import Macro
from piclint.preprocessor.scan import ScannedFile

KEPT_RECORDINGS = 24  # of one header
# Merged writes apply faster, but no longer share memory with other recordings.
USES_BEFORE_MERGING = 4


@dataclass(slots=True, eq=False)
class Recording:
    names: tuple[str, ...]
    macros: tuple[Macro | None, ...]
    writes: list[Mapping[str, Macro]]
    files: list[ScannedFile]
    events: list[object]
    uses: int = 0
    # The macro that differed last time, as the header saw it. It is the likeliest to differ again.
    suspect: str = ""
    suspect_macro: Macro | None = None

    def applies(self, macros: dict[str, Macro]) -> bool:
        position = next(compress(count(), map(is_not, map(macros.get, self.names), self.macros)), None)
        if position is not None:
            self.suspect, self.suspect_macro = self.names[position], self.macros[position]
        return position is None

    def count_use(self) -> None:
        self.uses += 1
        if self.uses == USES_BEFORE_MERGING and len(self.writes) > 1:
            merged: dict[str, Macro] = {}
            for macros in self.writes:
                merged.update(macros)
            self.writes = [merged]


def find_recording(recordings: list[Recording], macros: dict[str, Macro]) -> Recording | None:
    """The list is kept with the last one used in front."""
    for position, recording in enumerate(recordings):
        if macros.get(recording.suspect) is recording.suspect_macro and recording.applies(macros):
            recordings.insert(0, recordings.pop(position))
            return recording
    return None
