"""Notes which files a check reads or looks for, and later tells whether they are still the same."""

import os
import time
from hashlib import blake2b
from typing import NamedTuple

from piclint.model.source import InputError, LimitError, SourceFile, encode
from piclint.preprocessor.includes import canonical
from piclint.project.files import DiskFiles

# A file written again within one tick of the file system's clock keeps its times.
_CLOCK_TICK_NS = 2 * 10**9


class Version(NamedTuple):
    status: tuple[int, ...] | None  # None if it is too recent to go by
    digest: bytes | None  # None if the file could not be read

    def renewed(self, path: str) -> "Version | None":
        """With the file's present status, or None if its text has changed."""
        status = settled_status(path)
        if status is not None and status == self.status:
            return self
        try:
            return self._replace(status=status) if self.digest == _digest(DiskFiles().read(path)) else None
        except (InputError, LimitError):
            return None


class Inputs:
    def __init__(self) -> None:
        self.versions: dict[str, Version] = {}
        # Where each path that was looked for really led. None marks where a header might newly appear.
        self.sought: dict[str, str | None] = {}
        self.used: set[str] = set()  # for one job: those on which it depends, whichever job read them

    def add(self, other: "Inputs") -> None:
        self.sought |= other.sought
        for path, version in other.versions.items():
            if self.versions.setdefault(path, version).digest != version.digest:  # it changed during the run
                self.versions[path] = Version(None, None)

    def take_edited(self) -> tuple[set[str], bool]:
        """Forgets and returns those. Tells too if some were only touched, and have got their new times."""
        renewed = {path: version.renewed(path) for path, version in self.versions.items()}
        is_touched = any(version and version != self.versions[path] for path, version in renewed.items())
        self.versions = {path: version for path, version in renewed.items() if version}
        return renewed.keys() - self.versions.keys(), is_touched

    def are_found_alike(self) -> bool:
        return all(_resolved(path) == target for path, target in self.sought.items())


class WatchedFiles(DiskFiles):
    def __init__(self) -> None:
        super().__init__()
        self.inputs = Inputs()

    def is_file(self, path: str) -> bool:
        target = self.inputs.sought[path] = _resolved(path)
        return target is not None

    def read(self, path: str) -> SourceFile:
        status = settled_status(path)
        self.inputs.used.add(path)
        try:
            source = super().read(path)
        except (InputError, LimitError):
            self.inputs.versions[path] = Version(status, None)
            raise
        self.inputs.versions[path] = Version(status, _digest(source))
        return source


def settled_status(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if time.time_ns() - status.st_ctime_ns <= _CLOCK_TICK_NS:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def _digest(source: SourceFile) -> bytes:
    return blake2b(encode(source.text), digest_size=16).digest()


def _resolved(path: str) -> str | None:
    return canonical(path) if os.path.isfile(path) else None
