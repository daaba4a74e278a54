"""Paths; reading source from the disk or an editor's buffers; and writing files whole or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from piclint.model.source import Files, InputError, LimitError, SourceFile, decode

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


def read_or_empty(files: Files, path: str) -> SourceFile:
    """For a file whose text is only a help."""
    with suppress(InputError, LimitError):
        return files.read(path)
    return SourceFile(path, "")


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
        raise InputError.of(path, error) from error


def write_atomically(path: str, data: bytes) -> None:
    """Leaves the old contents or the new, whatever stops it. Raises `OSError`."""
    with staged(path, data) as commit:
        commit()


@contextmanager
def staged(path: str, data: bytes) -> Iterator[Callable[[], None]]:
    """Writes a copy beside `path`, and gives the function that renames it into place. Raises `OSError`.

    A symbolic link stays a link, and a file keeps its mode and, where that is allowed, its owner.
    """
    real = os.path.realpath(path)
    old = os.stat(real) if os.path.exists(real) else None
    if old and not stat.S_ISREG(old.st_mode):  # a rename would replace a device or FIFO
        raise OSError(errno.EINVAL, "not a regular file")
    copy = os.path.join(os.path.dirname(real), f".piclint-{os.urandom(6).hex()}")
    try:
        with open(copy, "xb") as file:
            if old:
                if sys.platform != "win32":
                    with suppress(PermissionError):
                        os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.chmod(copy, stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield lambda: os.replace(copy, real)
    finally:
        with suppress(OSError):
            os.unlink(copy)


def nearness(path: str, other: str) -> int:
    """Larger for a file in a closer folder, and within a folder for a more similar name."""
    return len(os.path.commonprefix([path, other]))  # noqa: RUF071


def shown_path(path: str) -> str:
    """Relative to the working folder for a path inside it, and absolute otherwise."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def slashed(path: str) -> str:
    """As git, baselines and `#include` write it on every system."""
    return path.replace(os.sep, "/")


def is_root(folder: str) -> bool:
    return os.path.dirname(folder) == folder


def is_within(path: str, folder: str) -> bool:
    """A folder is within itself."""
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def ancestors(folder: str) -> Iterator[str]:
    """The folder itself, and then each above it."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder
