"""`ar` archives: static libraries, with GNU or BSD long names or thin, and the wrapper of a `.deb`."""

import os
from collections.abc import Iterator

from piclint.binary.elf.extent import CorruptError, Extent, Reader
from piclint.binary.elf.image import MAX_NAME_BYTES
from piclint.binary.elf.sift import THIN_ARCHIVE
from piclint.model.source import decode

_HEADER_BYTES = 60
_INDEXES = ("/", "/SYM64/", "__.SYMDEF", "__.SYMDEF SORTED", "__.LIBDEP")


def members(reader: Reader) -> Iterator[tuple[str, Extent | None]]:
    """Each member's name and bytes. A thin archive has no bytes, and its names are paths."""
    thin = reader.head.startswith(THIN_ARCHIVE)
    long_names = b""
    offset = len(THIN_ARCHIVE)
    while offset < reader.size:
        header = reader.read(offset, _HEADER_BYTES, "an archive member's header")
        if not header.endswith(b"`\n"):
            raise CorruptError(f"corrupt: no archive member starts at offset {offset}")
        name, size = decode(header[:16]).rstrip(), _number(decode(header[48:58]))
        start = offset + _HEADER_BYTES
        stored = not thin or name in ("//", *_INDEXES)
        offset = start + (size + size % 2 if stored else 0)
        if stored:
            reader.require(start, size, "an archive member")
        if name == "//":
            long_names = reader.read(start, size, "the archive's table of names")
            continue
        if name.startswith("#1/"):
            length = min(_number(name[3:]), size)
            name = decode(reader.read(start, min(length, MAX_NAME_BYTES), "a member's name")).rstrip("\0")
            start, size = start + length, size - length
        elif name.startswith("/") and name not in _INDEXES:
            # A thin archive adds `:offset` for each member of an archive that it holds.
            at = _number(name[1:].partition(":")[0])
            name = decode(long_names[at : at + MAX_NAME_BYTES].partition(b"\n")[0].partition(b"\0")[0])
        if name not in _INDEXES and name.removesuffix("/") not in _INDEXES:
            yield name.removesuffix("/"), reader.part(start, size, "an archive member") if stored else None


def thin_member_path(archive: str, name: str) -> str:
    if "\0" in name:
        raise CorruptError("corrupt: a member's name holds a NUL byte")
    return os.path.join(os.path.dirname(os.path.realpath(archive)), name)


def _number(text: str) -> int:
    if not (text.isascii() and text.strip(" ").isdigit()):
        raise CorruptError(f"corrupt: an archive member's header has {text.strip()!r} for a number")
    return int(text)
