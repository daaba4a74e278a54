"""Keeps results for the next run: that of each job, and the survey as a whole.

A job holds its flags, settings and rules, so those are the key. A result stands until a file that it rests on
is edited. The search for headers is shared by all units, so one that comes or goes checks everything again.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from importlib import resources
from typing import Any

from piclint.check.checker import Checker
from piclint.check.inputs import Inputs, WatchedFiles
from piclint.check.jobs import Job, Result
from piclint.check.workers import Work, Workers
from piclint.model.build import SearchPath
from piclint.model.installation import cache_folder
from piclint.model.source import encode
from piclint.preprocessor.includes import Includes
from piclint.project.files import DiskFiles, write_atomically
from piclint.targets import TARGETS

KEPT_RUNS = 64
_DIGEST_BYTES = 16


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
        result.inputs.used |= library.asked_for
        return result


class CachingWorkers(Workers):
    def __init__(self, paths: Sequence[str], count: int, progress: Callable[[int, int], None]) -> None:
        self._files = WatchedFiles()
        super().__init__(_WatchedChecker(self._files), count, progress)
        name = _digest(encode(repr((os.getcwd(), sorted(paths))))).hex()
        self._path = os.path.join(cache_folder("results"), name)
        self._installation = _installation()
        self._is_altered = self._is_surveyed = False
        self._old = self._load() or _Stored()
        self._new = _Stored(self._old.inputs)

    def remembered(
        self, key: object, work: Callable[[], tuple[Work, bool]], renew: Callable[[Work], bool]
    ) -> Work:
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
            with suppress(OSError):  # a cache that cannot be written costs only time
                self._save()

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

    def _save(self) -> None:
        payload = pickle.dumps(self._new)
        folder = os.path.dirname(self._path)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        write_atomically(self._path, _digest(self._installation + payload) + payload)
        for stale in sorted(os.scandir(folder), key=os.path.getmtime)[:-KEPT_RUNS]:
            os.unlink(stale)

    def _load(self) -> _Stored | None:
        try:
            with open(self._path, "rb") as file:
                digest, payload = file.read(_DIGEST_BYTES), file.read()
        except OSError:
            return None
        # One comparison turns away both a damaged file and that of another version.
        if digest != _digest(self._installation + payload):
            return None
        stored: _Stored = pickle.loads(payload)
        if not stored.inputs.are_found_alike():
            return None
        edited, self._is_altered = stored.inputs.take_edited()
        if edited:
            stored.results = {
                job: entry for job, entry in stored.results.items() if edited.isdisjoint(entry[0])
            }
            stored.whole = None
        return stored


def _installation() -> bytes:
    """Stands for piclint's own code, which may change under one version number, and the system's headers."""
    packages = [str(resources.files(package)) for package in ("piclint", "piclint_grammars")]
    files = []
    for folder, inner, names in (entry for package in packages for entry in os.walk(package)):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        files += [(name, os.stat(os.path.join(folder, name)).st_mtime_ns) for name in sorted(names)]
    headers = [Includes(DiskFiles(), SearchPath(), target).system_folders for target in TARGETS.values()]
    return encode(repr((sys.version, files, headers)))


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()
