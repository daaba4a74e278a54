"""Source text from the disk, or from an editor's unsaved buffers."""

import os
import stat
from collections.abc import Mapping

from piclint.model.source import InputError, LimitError, SourceFile, decode

MAX_FILE_BYTES = 64 * 2**20


class DiskFiles:
    def __init__(self, unsaved: Mapping[str, str] | None = None) -> None:
        self.unsaved = unsaved if unsaved is not None else {}

    def is_file(self, path: str) -> bool:
        return path in self.unsaved or os.path.isfile(path)

    def read(self, path: str) -> SourceFile:
        if path in self.unsaved:
            return SourceFile(path, self.unsaved[path])
        text = decode(read_bytes(path))
        # Anything else would be read as a file without asm, and called clean.
        if "\0" in text[:1024]:
            raise InputError(path, "holds NUL bytes, so it is binary or UTF-16; save it as UTF-8")
        return SourceFile(path, text)


def read_bytes(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # opening a FIFO would wait for ever
            raise InputError(path, "not a regular file")
        if status.st_size > limit:
            raise LimitError(f"the file is over the size limit of {limit >> 20} MiB")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


def nearness(path: str, other: str) -> int:
    """Larger for a file in a closer folder, and within a folder for a more similar name."""
    return len(os.path.commonprefix([path, other]))  # noqa: RUF071
