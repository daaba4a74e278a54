"""Keeps each job's result for the next run.

A job holds its flags, settings and rules, so those are the key. Which files are checked is decided afresh on
every run. Headers are read once for many units, so they count as inputs of all: editing a unit checks that
unit again, and editing or adding a header checks everything.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import piclint
import piclint_grammars
from piclint.engine.checker import Checker
from piclint.engine.inputs import Inputs, Version, WatchedFiles
from piclint.engine.jobs import Job, Part, Result
from piclint.engine.shelves import Share, Shelf
from piclint.engine.workers import Workers
from piclint.languages import NASM, is_fragment, language_in
from piclint.model.build import SearchPath
from piclint.model.installation import cache_folder
from piclint.model.source import encode
from piclint.preprocessor.includes import Includes
from piclint.project.files import DiskFiles, write_atomically
from piclint.targets import TARGETS

KEPT_RUNS = 64
_DIGEST_BYTES = 16


class _Entry(NamedTuple):
    own: Version | None  # of the job's file; None if that is among the shared inputs
    result: bytes  # without its share
    share: Share[Part] | None


class _WatchedChecker(Checker):
    files: WatchedFiles

    def run(self, job: Job, shelf: Shelf[Part]) -> Result:
        result = super().run(job, shelf)
        result.inputs = self.files.take()
        # nasm opens files that piclint does not see.
        result.repeatable = not result.errors and not _is_nasm(job)
        return result


def _is_nasm(job: Job) -> bool:
    return job.path.endswith(NASM.units + NASM.fragments) and language_in(job.path, DiskFiles()) is NASM


class CachingWorkers(Workers):
    def __init__(self, paths: Sequence[str], count: int, progress: Callable[[int, int], None]) -> None:
        super().__init__(_WatchedChecker(WatchedFiles()), count, progress)
        name = _digest(encode(repr((os.getcwd(), sorted(paths))))).hex()
        self._path = Path(cache_folder("results"), name)
        self._installation = _installation()
        self._shared, self._old = self._load()
        self._new: dict[Job, _Entry] = {}

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        known = {job: entry for job in jobs if (entry := self._current_entry(job))}
        fresh = super().run([job for job in jobs if job not in known])
        for job in jobs:
            if job in known:
                self._new[job] = known[job]
                result = pickle.loads(known[job].result)
                result.shared = known[job].share
                yield job, result
            else:
                yield self._keep(*next(fresh))

    def close(self) -> None:
        super().close()
        self._save()

    def _save(self) -> None:
        """A cache that cannot be written costs only time, so that is no error."""
        if all(self._old.get(job) is entry for job, entry in self._new.items()):
            return
        payload = pickle.dumps((self._shared, self._new))
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(str(self._path), _digest(self._installation + payload) + payload)
            for stale in sorted(self._path.parent.iterdir(), key=os.path.getmtime)[:-KEPT_RUNS]:
                stale.unlink()

    def _load(self) -> tuple[Inputs, dict[Job, _Entry]]:
        with suppress(OSError):
            stored = self._path.read_bytes()
            # One comparison turns away both a damaged file and that of another version.
            if stored[:_DIGEST_BYTES] == _digest(self._installation + stored[_DIGEST_BYTES:]):
                shared, entries = pickle.loads(stored[_DIGEST_BYTES:])
                if shared.are_current():
                    return shared, entries
        return Inputs(), {}

    def _current_entry(self, job: Job) -> _Entry | None:
        entry = self._old.get(job)
        return entry if entry and (entry.own is None or entry.own.is_current(job.path)) else None

    def _keep(self, job: Job, result: Result) -> tuple[Job, Result]:
        inputs, result.inputs = result.inputs, None
        if inputs is not None:  # None from a worker that was killed
            # A unit is forgotten after its job, so another that includes it reads it again.
            own = None if is_fragment(job.path) else inputs.versions.pop(job.path, None)
            self._shared.add(inputs)
            if result.repeatable and (own or job.path in self._shared.versions):
                self._new[job] = _Entry(own, pickle.dumps(replace(result, shared=None)), result.shared)
        return job, result


def _installation() -> bytes:
    """Stands for piclint's own code, which may change under one version number, and the system's headers."""
    packages = [Path(package.__file__ or "").parent for package in (piclint, piclint_grammars)]
    files = []
    for folder, inner, names in (entry for package in packages for entry in os.walk(package)):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        files += [(name, os.stat(os.path.join(folder, name)).st_mtime_ns) for name in sorted(names)]
    headers = [Includes(DiskFiles(), SearchPath(), target).system_folders for target in TARGETS.values()]
    return encode(repr((piclint.__version__, sys.version, files, headers)))


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()
