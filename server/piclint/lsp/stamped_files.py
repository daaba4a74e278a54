"""The files of an editor's session, which may change on the disk while it lasts."""

import os
from collections.abc import Callable, Mapping

from piclint.model.source import SourceFile
from piclint.project.files import DiskFiles


class StampedFiles(DiskFiles):
    """Knows which of the files that were read have changed on the disk since."""

    def __init__(self, unsaved: Mapping[str, str], is_kept: Callable[[str], bool]) -> None:
        super().__init__(unsaved)
        self._is_kept = is_kept
        self._stamps: dict[str, object] = {}
        self.missed: set[str] = set()  # the names of files that were looked for in vain

    def is_file(self, path: str) -> bool:
        if super().is_file(path):
            return True
        self.missed.add(os.path.basename(path))
        return False

    def read(self, path: str) -> SourceFile:
        if path not in self.unsaved and self._is_kept(path):
            self.stamp(path)
        return super().read(path)

    def stamp(self, path: str) -> None:
        if path not in self._stamps:
            self._stamps[path] = _stamp(path)

    def changed(self) -> list[str]:
        """Each is told once."""
        paths = [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]
        for path in paths:
            del self._stamps[path]
        return paths


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
