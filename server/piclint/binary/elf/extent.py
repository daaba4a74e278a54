"""Runs of bytes in files, read with every bound checked."""

import os
import stat
from io import FileIO
from typing import NamedTuple, Self

from piclint.model.source import LimitError

MAX_TABLE_BYTES = 256 * 2**20
# Most objects fit, and are then read with one system call.
_HEAD_BYTES = 32 * 2**10


class CorruptError(Exception):
    """Bytes that contradict their own format. The message says how."""


class UnsupportedError(Exception):
    """A sound file in a form that piclint does not read. It is listed as unchecked."""


class Extent(NamedTuple):
    """A whole file, or a member of an archive."""

    file: str | os.PathLike[str]
    start: int
    size: int

    @classmethod
    def of_file(cls, path: str) -> Self:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # opening a FIFO would wait for ever
            raise CorruptError("not a regular file")
        return cls(path, 0, status.st_size)


class Reader:
    """An open extent. Offsets count from the extent's start."""

    def __init__(self, extent: Extent) -> None:
        self.extent = extent
        self.size = extent.size
        self._file = FileIO(extent.file)
        try:
            self.head = self._read(0, min(self.size, _HEAD_BYTES))
        except OSError:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def require(self, offset: int, size: int, what: str) -> None:
        if size and offset + size > self.size:
            raise CorruptError(f"truncated or corrupt: the file ends before {what} does")

    def read(self, offset: int, size: int, what: str) -> bytes:
        if offset + size <= len(self.head) or not size:
            return self.head[offset : offset + size]
        self.require(offset, size, what)
        if size > MAX_TABLE_BYTES:
            raise LimitError(f"{what} is over the limit of {MAX_TABLE_BYTES >> 20} MiB")
        data = self._read(offset, size)
        if len(data) < size:
            raise CorruptError("the file shrank while it was being read")
        return data

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(self.extent.start + offset)
        return self._file.read(size)

    def part(self, offset: int, size: int, what: str) -> Extent:
        self.require(offset, size, what)
        return Extent(self.extent.file, self.extent.start + offset, size)
