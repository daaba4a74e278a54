"""A unit is read as a row of segments: each is the part of one file that lies between two includes.

A header's segments are recorded, and one is replayed wherever the macros that it read are the same again.
Since a segment holds nothing of the headers that it includes, the order of a unit's includes seldom matters.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from piclint.model.unit import Batch, Trail
from piclint.preprocessor.arms import Blocked, Untaken
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.scan import Directive, Part, ScannedFile, Text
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

    batch: Batch | None
    macros: frozenset[str]  # those that went into its statements
    trail: Trail | None
    # The branches that matter only if asm uses a macro that they define, and all such macros.
    dormant: tuple[Untaken | Blocked, ...]
    waking: frozenset[str]


class Segment:
    __slots__ = (
        "directives",
        "events",
        "files",
        "following",
        "includes",
        "premises",
        "rest",
        "shared",
        "steps",
        "summary",
        "writes",
    )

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

    @property
    def weight(self) -> int:
        """Roughly, in bytes."""
        return 1500 + 16 * len(self.premises.names) + 400 * len(self.events)


class Header:
    """A file as it is included under some guesses, in one environment."""

    __slots__ = ("_later", "file", "guard", "guesses", "path", "recordings")

    def __init__(self, path: str, guesses: frozenset[str]) -> None:
        self.path = path
        self.guesses = guesses
        self.file: ScannedFile | None = None  # until it is first entered
        self.guard = ""  # the table entry that makes it empty
        self.recordings: list[Segment] = []  # of its first segment, the last one used in front
        self._later: dict[object, list[Segment]] = {}

    def recordings_at(self, cursor: Cursor) -> list[Segment]:
        return self._later.setdefault(cursor.identity, [])

    def drop_recordings(self) -> None:
        """In place, since a walk may be in the middle of this header."""
        for recordings in (self.recordings, *self._later.values()):
            recordings.clear()

    def forget(self) -> None:
        self.drop_recordings()
        self._later = {}
        self.file, self.guard = None, ""
