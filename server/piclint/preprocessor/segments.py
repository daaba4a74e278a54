"""A unit is read as a row of segments: each is the part of one file that lies between two includes.

A header's segments are recorded, and one is replayed wherever the macros that it read are the same again.
Since a segment holds nothing of the headers that it includes, the order of a unit's includes seldom matters.
"""

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple, TypeAlias

from piclint.model.unit import Batch, Trail
from piclint.preprocessor.arms import Blocked, Untaken
from piclint.preprocessor.macros import UNDEFINED, Macro
from piclint.preprocessor.parts import Directive, Part, Text
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.table import Premises

KEPT_RECORDINGS = 24  # of one segment

# Live text, or a change to the macro table.
Step: TypeAlias = Text | Mapping[str, Macro]
_NOTHING_READ = Premises({})


class Cursor(NamedTuple):
    """Where to go on in a file, and then where once these parts are done."""

    parts: list[Part]
    start: int
    guesses: frozenset[str]  # the guessed macros on which reaching these parts depended
    outer: "Cursor | None" = None

    @property
    def identity(self) -> tuple[object, ...]:
        return id(self.parts), self.start, self.guesses, self.outer and self.outer.identity


class Summary(NamedTuple):
    """A segment's events by kind."""

    batches: Sequence[Batch] = ()
    macros: Set[str] = frozenset()  # those that went into its statements
    trails: Sequence[Trail] = ()
    # The branches that matter only if asm uses a macro that they define.
    dormant: Sequence[Untaken | Blocked] = ()


class Segment:
    def __init__(self, file: ScannedFile, shared: bool) -> None:
        self.files = [file]  # and those that were read as part of its text
        self.shared = shared  # it is a header's, and not the unit's own
        self.steps: list[Step] = []
        self.writes: list[Mapping[str, Macro]] = []  # the steps that are not text
        # `Unchecked`, `Branch` (taken), `Untaken` and `Blocked` values, and whatever the reader adds.
        self.events: list[object] = []
        self.summary: Summary | None = None  # once it is asked for
        self.premises = _NOTHING_READ
        # The headers that come next, the directives that name them, and what is left of the file.
        self.includes: list[Header] = []
        self.directives: list[Directive] = []
        self.rest: Cursor | None = None
        self.following: list[Segment] = []  # the recordings that start at `rest`
        # For a fusion: the segments that it stands for, and the library's revision when they were all sound.
        self.parts: list[Segment] = []
        self.revision = 0
        self.entered = 0  # how many includes they carry out

    @cached_property
    def undefined(self) -> list[str]:
        return [name for macros in self.writes for name, macro in macros.items() if macro is UNDEFINED]

    @property
    def weight(self) -> int:
        """Roughly, in bytes."""
        merged = len(self.writes[0]) if self.parts else 0
        return 1500 + 16 * len(self.premises.names) + 400 * len(self.events) + 50 * (merged + len(self.parts))


class Header:
    """A file as it is included under some guesses, in one environment."""

    __slots__ = ("_later", "file", "fusions", "guard", "guesses", "path", "recordings", "sightings")

    def __init__(self, path: str, guesses: frozenset[str]) -> None:
        self.path = path
        self.guesses = guesses
        self.file: ScannedFile | None = None  # until it is first entered
        self.guard = ""  # the table entry that makes it empty
        self.recordings: list[Segment] = []  # of its first segment, the last one used in front
        self.fusions: list[Segment] = []
        self.sightings: dict[int, int] = {}  # how often it came to a row of segments, by the row's hash
        self._later: dict[object, list[Segment]] = {}

    def recordings_at(self, cursor: Cursor) -> list[Segment]:
        return self._later.setdefault(cursor.identity, [])

    def drop_recordings(self) -> None:
        """In place, since a walk may be in the middle of this header."""
        for recordings in (self.recordings, self.fusions, *self._later.values()):
            recordings.clear()

    def forget(self) -> None:
        self.drop_recordings()
        self._later = {}
        self.file, self.guard = None, ""


def find_recording(recordings: list[Segment], macros: dict[str, Macro]) -> Segment | None:
    """The list is kept with the last one used in front."""
    for segment in recordings:
        if segment.premises.hold(macros):
            if segment is not recordings[0]:
                recordings.remove(segment)
                recordings.insert(0, segment)
            return segment
    return None
