"""Notes which files a check reads or looks for, and later tells whether they are still the same."""

import os
import time
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from piclint.model.source import InputError, LimitError, SourceFile, encode
from piclint.project.files import DiskFiles

# A file written again within one tick of the file system's clock keeps its times.
_CLOCK_TICK_NS = 2 * 10**9


class Version(NamedTuple):
    status: tuple[int, ...] | None  # None if it is too recent to go by
    digest: bytes | None  # None if the file could not be read

    def is_current(self, path: str) -> bool:
        if self.status is not None and self.status == _status(path):
            return True
        try:
            return self.digest == _digest(DiskFiles().read(path))
        except (InputError, LimitError):
            return False


@dataclass
class Inputs:
    versions: dict[str, Version] = field(default_factory=dict)
    # Where each path that was looked for really led. None marks where a header might newly appear.
    sought: dict[str, str | None] = field(default_factory=dict)

    def add(self, other: "Inputs") -> None:
        self.sought |= other.sought
        for path, version in other.versions.items():
            if self.versions.setdefault(path, version).digest != version.digest:  # it changed during the run
                self.versions[path] = Version(None, None)

    def are_current(self) -> bool:
        files = all(version.is_current(path) for path, version in self.versions.items())
        return files and all(_resolved(path) == target for path, target in self.sought.items())


class WatchedFiles(DiskFiles):
    def __init__(self) -> None:
        super().__init__()
        self._inputs = Inputs()

    def take(self) -> Inputs:
        """What was read and looked for since the last call."""
        inputs, self._inputs = self._inputs, Inputs()
        return inputs

    def is_file(self, path: str) -> bool:
        target = self._inputs.sought[path] = _resolved(path)
        return target is not None

    def read(self, path: str) -> SourceFile:
        status = _status(path)
        settled = status if status and time.time_ns() - status[0] > _CLOCK_TICK_NS else None
        self._inputs.versions[path] = Version(settled, None)
        source = super().read(path)
        self._inputs.versions[path] = Version(settled, _digest(source))
        return source


def _status(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def _digest(source: SourceFile) -> bytes:
    return blake2b(encode(source.text), digest_size=16).digest()


def _resolved(path: str) -> str | None:
    return os.path.realpath(path) if os.path.isfile(path) else None
