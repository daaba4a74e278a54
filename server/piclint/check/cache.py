"""Keeps each job's result for the next run.

A job holds its flags, settings and rules, so those are the key. Which files are checked is decided afresh on
every run. A result stands until a file that it rests on is edited. The search for headers is shared by all
units, so a header that appears or goes away checks everything again.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from importlib import resources
from typing import NamedTuple

from piclint.check.checker import Checker
from piclint.check.inputs import Inputs, Version, WatchedFiles
from piclint.check.jobs import Job, Part, Result
from piclint.check.shelves import Share, Shelf
from piclint.check.views import View
from piclint.check.workers import Workers
from piclint.languages import NASM, language_in
from piclint.model.build import Build, Macros, SearchPath
from piclint.model.installation import cache_folder
from piclint.model.source import encode
from piclint.preprocessor.includes import Includes
from piclint.project.files import DiskFiles, write_atomically
from piclint.targets import TARGETS

KEPT_RUNS = 64
# Results from different runs share nothing. Past this much growth, one full run packs them again.
MAX_GROWTH = 3
SPARE_BYTES = 2**20
_DIGEST_BYTES = 16


class _Entry(NamedTuple):
    files: Share[str]  # those that it rests on
    result: bytes  # without its share
    share: Share[Part] | None


class _Stored(NamedTuple):
    inputs: Inputs
    paths: Shelf[str]  # numbers them, for the entries
    entries: dict[Job, _Entry]
    packed_bytes: int = 0  # its size when all the results were from one run


class _WatchedChecker(Checker):
    files: WatchedFiles

    def view(self, job: Job, build: Build, macros: Macros = ()) -> View:
        view = super().view(job, build, macros)
        inputs, opened = self.files.inputs, set(view.unit.opened())
        inputs.used |= opened
        # What a variant shows of a header's statements serves the next units too.
        if macros and any(batch.header for batch in view.unit.batches):
            inputs.common |= opened - {job.path}
        return view

    def run(self, job: Job, shelf: Shelf[Part]) -> Result:
        result = super().run(job, shelf)
        result.inputs = inputs = self.files.take()
        # A header's recording holds the failure to read one that it includes.
        inputs.common |= {path for path, version in inputs.versions.items() if not version.digest} - {
            job.path
        }
        # nasm opens files that piclint does not see, and a unit that was given up does not say what it read.
        result.repeatable = result.shared is not None and not result.errors and not _is_nasm(job)
        return result


def _is_nasm(job: Job) -> bool:
    return job.path.endswith(NASM.units + NASM.fragments) and language_in(job.path, DiskFiles()) is NASM


class CachingWorkers(Workers):
    def __init__(self, paths: Sequence[str], count: int, progress: Callable[[int, int], None]) -> None:
        super().__init__(_WatchedChecker(WatchedFiles()), count, progress)
        name = _digest(encode(repr((os.getcwd(), sorted(paths))))).hex()
        self._path = os.path.join(cache_folder("results"), name)
        self._installation = _installation()
        self._is_altered = False
        self._old = self._load() or _Stored(Inputs(), Shelf(), {})
        self._new: dict[Job, _Entry] = {}

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        entries = [self._old.entries.get(job) for job in jobs]
        fresh = super().run([job for job, entry in zip(jobs, entries, strict=True) if entry is None])
        for job, entry in zip(jobs, entries, strict=True):
            if entry is None:
                yield self._keep(*next(fresh))
            else:
                self._new[job] = entry
                result = pickle.loads(entry.result)
                result.shared = entry.share
                yield job, result

    def unmarked(self) -> set[str]:
        return {path for path, version in self._old.inputs.versions.items() if not version.marked}

    def close(self) -> None:
        super().close()
        if self._is_altered:
            with suppress(OSError):  # a cache that cannot be written costs only time
                self._save()

    def _save(self) -> None:
        payload = pickle.dumps(self._old._replace(entries=self._new))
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
        packed = stored.packed_bytes or len(payload)
        if len(payload) > packed * MAX_GROWTH + SPARE_BYTES or not stored.inputs.are_found_alike():
            return None
        edited = self._take_edited(stored.inputs.versions)
        if not stored.inputs.common.isdisjoint(edited):
            return None
        entries = stored.entries
        if edited:
            mask = _numbered(edited, stored.paths).numbers()
            entries = {job: entry for job, entry in entries.items() if not entry.files.numbers() & mask}
        return stored._replace(entries=entries, packed_bytes=packed if entries else 0)

    def _take_edited(self, versions: dict[str, Version]) -> list[str]:
        """Of the others, those that were only touched get their new times, and are not read next time."""
        edited = []
        for path, version in list(versions.items()):
            renewed = version.renewed(path)
            if renewed is None:
                edited.append(path)
                del versions[path]
            elif renewed != version:
                versions[path] = renewed
                self._is_altered = True
        return edited

    def _keep(self, job: Job, result: Result) -> tuple[Job, Result]:
        inputs, result.inputs = result.inputs, None
        if inputs is not None:  # None from a worker that was killed
            self._old.inputs.add(inputs)
            if result.repeatable:
                files = _numbered(inputs.used, self._old.paths)
                self._new[job] = _Entry(files, pickle.dumps(replace(result, shared=None)), result.shared)
                self._is_altered = True
        return job, result


def _numbered(paths: Iterable[str], shelf: Shelf[str]) -> Share[str]:
    return shelf.share(shelf.numbers(paths))._replace(parts=[])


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
