"""A header's asm asks every unit about the same names. Where only headers mention one, the answer is kept.

It serves another unit that has the same segments to declare the name, with the same macros, and no others
that might.
"""

from collections import defaultdict
from collections.abc import Set
from functools import cached_property
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from piclint.languages.c.found import Found
from piclint.languages.c.lookup import Lookup
from piclint.preprocessor.fusions import plain_segments
from piclint.preprocessor.macros import UNDEFINED
from piclint.preprocessor.pragmas import WEAK
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import Segment
from piclint.preprocessor.table import Premises, Reads
from piclint.preprocessor.walk import Walk

KEPT_NAMES = 500
KEPT_ANSWERS = 24  # for one name
MAX_CLEARED = 5_000


class _Answer(NamedTuple):
    segments: list[Segment]  # those that declare the name
    premises: list[Premises]  # of each
    found: Found


class _Name(NamedTuple):
    triggers: Set[str]
    cleared: set[int]  # the files that are known not to mention one, by serial number
    # These mention one, but under any of their premises they declare nothing of that name.
    quiet: WeakKeyDictionary[Segment, list[Premises]]
    answers: list[_Answer]


Recollected: TypeAlias = dict[tuple[str, str, bool], _Name]  # by target, name and `#pragma weak`


class Recollections:
    """For one C unit."""

    def __init__(self, walk: Walk, recollected: Recollected) -> None:
        self._walk = walk
        self._macros = walk.table.macros  # those at the unit's end
        self._recollected = recollected

    def find(self, word: str) -> Found | None:
        name = self._recollected.get(self._key(word))
        if name is None or (segments := self._segments(name)) is None:
            return None
        telling = [segment for segment in segments if not self._is_quiet(segment, name)]
        for answer in name.answers:
            if answer.segments == telling and all(map(self._hold, telling, answer.premises)):
                return answer.found
        return None

    def look_up(self, word: str) -> Found:
        lookup = Lookup(self._walk, frozenset([word]), cxx=False)
        found, key = lookup.run(), self._key(word)
        name = self._recollected.pop(key, None)
        if name is None or not lookup.triggers <= name.triggers:
            name = _Name(lookup.triggers | (name.triggers if name else set()), set(), WeakKeyDictionary(), [])
        self._recollected[key] = name
        if len(self._recollected) > KEPT_NAMES:
            del self._recollected[next(iter(self._recollected))]
        answer, is_lasting = _Answer([], [], found), True
        for segment in (segments := self._segments(name)) or ():
            premises = self._lasting_premises(segment, lookup.reads.get(segment, {}))
            if premises is None:
                is_lasting = False
            elif segment in lookup.declaring:
                answer.segments.append(segment)
                answer.premises.append(premises)
            elif not self._is_quiet(segment, name):
                name.quiet[segment] = [premises, *name.quiet.get(segment, ())][:KEPT_ANSWERS]
        if segments is not None and is_lasting:
            name.answers[:] = [answer, *name.answers][:KEPT_ANSWERS]
        return found

    def _key(self, word: str) -> tuple[str, str, bool]:
        return self._walk.build.target, word, WEAK + word in self._macros

    def _is_quiet(self, segment: Segment, name: _Name) -> bool:
        return any(self._hold(segment, premises) for premises in name.quiet.get(segment, ()))

    def _lasting_premises(self, segment: Segment, reads: Reads) -> Premises | None:
        """The macros that were read in a segment, as they are at the unit's end. None if one has changed."""
        # One that the segment defines for itself and takes away again is the same in every unit.
        own = {written.get(name) for name in segment.undefined for written in segment.writes} - {UNDEFINED}
        reads = {name: macro for name, macro in reads.items() if macro is None or macro not in own}
        if any(macro is not None and macro is not self._macros.get(name) for name, macro in reads.items()):
            return None
        premises = Premises({name: self._macros.get(name) for name in reads})
        return premises if self._hold(segment, premises) else None

    def _hold(self, segment: Segment, premises: Premises) -> bool:
        """At that segment: they do at the unit's end, and no `#undef` lies between."""
        if not premises.hold(self._macros):
            return False
        undone = self._last_undefined.keys() & premises.names
        return not undone or max(map(self._last_undefined.__getitem__, undone)) < self._row.index(segment)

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
        return segments if all(segment.shared for segment in segments) else None

    @cached_property
    def _files(self) -> dict[int, ScannedFile]:
        walk = self._walk
        return {file.serial: file for file in (*walk.files, *walk.library.learn_flags(walk.build.macros))}

    @cached_property
    def _serials(self) -> set[int]:
        return set(self._files)

    @cached_property
    def _row(self) -> list[Segment]:
        return plain_segments(self._walk.log)

    @cached_property
    def _last_undefined(self) -> dict[str, int]:
        """For each macro, the position in the row of its last `#undef`."""
        return {name: at for at, segment in enumerate(self._row) for name in segment.undefined}

    @cached_property
    def _by_file(self) -> dict[ScannedFile, list[Segment]]:
        segments = defaultdict(list)
        for segment in self._row:
            for file in segment.files:
                segments[file].append(segment)
        return segments
