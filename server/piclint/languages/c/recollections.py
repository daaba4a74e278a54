"""A header's asm asks every unit about the same names. Where only headers mention one, the answer is kept.

It serves another unit that has the same segments to declare the name, with the same macros, and no others
that might.
"""

from collections import defaultdict
from collections.abc import Set
from functools import cached_property
from typing import NamedTuple, TypeAlias
from weakref import WeakSet

from piclint.languages.c.found import Found
from piclint.languages.c.lookup import Lookup
from piclint.preprocessor.fusions import plain_segments
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import Segment
from piclint.preprocessor.table import Premises
from piclint.preprocessor.walk import Walk

KEPT_NAMES = 500
KEPT_ANSWERS = 24  # for one name
MAX_CLEARED = 5_000


class _Answer(NamedTuple):
    segments: list[Segment]  # those that declare the name
    premises: Premises
    found: Found


class _Name(NamedTuple):
    triggers: Set[str]
    cleared: set[int]  # the files that are known not to mention one, by serial number
    quiet: WeakSet[Segment]  # these mention one, but declare nothing of that name
    answers: list[_Answer]


Recollected: TypeAlias = dict[tuple[str, str], _Name]  # by target and name


class Recollections:
    """For one C unit."""

    def __init__(self, walk: Walk, recollected: Recollected) -> None:
        self._walk = walk
        self._recollected = recollected

    def find(self, word: str) -> Found | None:
        name = self._recollected.get((self._walk.build.target, word))
        if name is None or (segments := self._segments(name)) is None:
            return None
        telling = [segment for segment in segments if segment not in name.quiet]
        for answer in name.answers:
            if answer.segments == telling and answer.premises.hold(self._walk.table.macros):
                return answer.found
        return None

    def look_up(self, word: str) -> Found:
        lookup = Lookup(self._walk, frozenset([word]), cxx=False)
        found, key = lookup.run(), (self._walk.build.target, word)
        name = self._recollected.pop(key, None)
        if name is None or not lookup.triggers <= name.triggers:
            name = _Name(lookup.triggers | (name.triggers if name else set()), set(), WeakSet(), [])
        self._recollected[key] = name
        if len(self._recollected) > KEPT_NAMES:
            del self._recollected[next(iter(self._recollected))]
        if (premises := lookup.lasting_premises()) and (segments := self._segments(name)) is not None:
            name.quiet.update(set(segments) - lookup.declaring)
            telling = [segment for segment in segments if segment in lookup.declaring]
            name.answers[:] = [_Answer(telling, premises, found), *name.answers[: KEPT_ANSWERS - 1]]
        return found

    def _segments(self, name: _Name) -> list[Segment] | None:
        """Those that mention a name. None if more than headers bears on it."""
        if len(name.cleared) > MAX_CLEARED:
            name.cleared.clear()
        segments: list[Segment] = []
        for serial in sorted(self._serials - name.cleared):
            file = self._files[serial]
            if file.may_set_visibility:
                return None
            if file.words.isdisjoint(name.triggers):
                name.cleared.add(serial)
            elif not file.included:
                return None
            else:
                segments += self._by_file[file]
        return segments

    @cached_property
    def _files(self) -> dict[int, ScannedFile]:
        walk = self._walk
        return {file.serial: file for file in (*walk.files, *walk.library.learn_flags(walk.build.macros))}

    @cached_property
    def _serials(self) -> set[int]:
        return set(self._files)

    @cached_property
    def _by_file(self) -> dict[ScannedFile, list[Segment]]:
        segments = defaultdict(list)
        for segment in plain_segments(self._walk.log):
            for file in segment.files:
                segments[file].append(segment)
        return segments
