"""Keeps results for the next run: that of each job, and the survey as a whole.

A job holds its flags, settings and rules, so those are the key. A result stands until a file that it rests on
is edited. The search for headers is shared by all units, so one that comes or goes checks everything again.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from piclint.check.checker import Checker
from piclint.check.inputs import Inputs, WatchedFiles
from piclint.check.jobs import Job, Result
from piclint.check.store import Store
from piclint.check.workers import Work, Workers


@dataclass
class _Stored:
    inputs: Inputs = field(default_factory=Inputs)
    results: dict[Job, tuple[set[str], Result]] = field(default_factory=dict)  # each with the files it read
    whole: tuple[object, Any] | None = None  # with its key


class _WatchedChecker(Checker):
    files: WatchedFiles

    def run(self, job: Job) -> Result:
        outer, library = self.files.inputs, self.library
        self.files.inputs, library.asked_for = Inputs(), set()
        result = super().run(job)
        result.inputs, self.files.inputs = self.files.inputs, outer
        result.inputs.used |= library.asked_for | result.lookups.files
        return result


class CachingWorkers(Workers):
    store: Store

    def __init__(self, paths: Sequence[str], count: int, progress: Callable[[int, int], None]) -> None:
        self._files = WatchedFiles()
        super().__init__(_WatchedChecker(self._files), count, progress)
        self.store = Store()
        self._key = os.getcwd(), sorted(paths)
        self._is_altered = self._is_surveyed = False
        self._old = self._load() or _Stored()
        self._new = _Stored(self._old.inputs)

    def remembered(
        self, key: object, work: Callable[[], tuple[Work, bool]], renew: Callable[[Work], bool]
    ) -> Work:
        self._drop_relinked()
        if self._old.whole and self._old.whole[0] == key and renew(self._old.whole[1]):
            self._new = self._old
            known: Work = self._old.whole[1]
        else:
            self._files.inputs = Inputs()  # the settings that were read so far are in the key
            known, is_repeatable = work()
            self._new.inputs.add(self._files.inputs)
            self._new.whole = (key, known) if is_repeatable else None
            self._is_altered = True
        self._is_surveyed = True
        return known

    def close(self) -> None:
        super().close()
        if self._is_altered and self._is_surveyed:
            self.store.save("results", self._key, self._new)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        entries = [self._old.results.get(job) for job in jobs]
        fresh = super().run([job for job, entry in zip(jobs, entries, strict=True) if entry is None])
        for job, entry in zip(jobs, entries, strict=True):
            if entry is None:
                _, result = next(fresh)
                inputs, result.inputs = result.inputs or Inputs(), None  # none from a worker that was killed
                self._new.inputs.add(inputs)
                entry = inputs.used, result
                self._is_altered |= result.repeatable
            if entry[1].repeatable:
                self._new.results[job] = entry
            yield job, entry[1]

    def _drop_relinked(self) -> None:
        """A definition may have come or gone in a file that no job read."""
        old, linker = self._old, self.checker.linker
        stale = [
            job for job, (_, result) in old.results.items() if linker and not linker.holds(result.lookups)
        ]
        for job in stale:
            del old.results[job]
            old.whole = None

    def _load(self) -> _Stored | None:
        stored: _Stored | None = self.store.load("results", self._key)
        if stored is None or not stored.inputs.are_found_alike():
            return None
        edited, self._is_altered = stored.inputs.take_edited()
        if edited:
            stored.results = {
                job: entry for job, entry in stored.results.items() if edited.isdisjoint(entry[0])
            }
            stored.whole = None
        return stored
