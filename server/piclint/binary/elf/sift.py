"""Walks a folder and picks the files worth opening properly. This loop is the whole cost of a clean tree."""

import os
from collections.abc import Callable, Iterator
from struct import error as StructError

from piclint.binary.elf import layout as elf

ARCHIVE, THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
DEB, RPM, ZIP = ARCHIVE + b"debian-binary", b"\xed\xab\xee\xdb", b"PK"
BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
GZIP, ALPINE_3 = b"\x1f\x8b", b"ADB"
_MACH_O = (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe")
_UNIVERSAL = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
_OLDEST_JAVA = 45  # a class has the same magic, and its version where a universal file has a count
_COFF_MACHINES = (b"\x64\x86", b"\x64\xaa", b"\x4c\x01", b"\xc4\x01")
# In a folder or a package, zip files with other names are mostly documents, and are passed over.
_CERTAIN_SUFFIXES = (".deb", ".udeb", ".ddeb", ".rpm", ".whl")
PACKAGE_SUFFIXES = (*_CERTAIN_SUFFIXES, ".apk", ".apks", ".aab", ".aar", ".jar", ".zip")
HEAD_BYTES = 1024  # holds the program headers of any ordinary file
_MAX_DYNAMIC_BYTES = 2**16
_OBJECT_MAGICS = (ARCHIVE, THIN_ARCHIVE)
_OTHER_MAGICS = (GZIP, ALPINE_3, *_MACH_O, *_UNIVERSAL, b"MZ", *_COFF_MACHINES)
_MAGICS = frozenset(magic[:2] for magic in (elf.MAGIC, ARCHIVE, RPM, ZIP, *BITCODE, *_OTHER_MAGICS))


def other_format(name: str, head: bytes) -> str | None:
    """The name of the object format, if it is Apple's or Windows's."""
    if head.startswith(_MACH_O) or (head.startswith(_UNIVERSAL) and int.from_bytes(head[4:8]) < _OLDEST_JAVA):
        return "Mach-O"
    if head.startswith(b"MZ") and head.startswith(b"PE\0\0", int.from_bytes(head[60:64], "little")):
        return "PE"
    return "COFF" if head.startswith(_COFF_MACHINES) and name.endswith((".o", ".obj")) else None


def is_alpine_package(name: str, head: bytes) -> bool:
    return head.startswith((GZIP, ALPINE_3)) and name.endswith(".apk")


def is_candidate(name: str, head: bytes, linked_only: bool) -> bool:
    """Whether a file met in a folder or a package is of a kind that is checked."""
    if head.startswith(elf.MAGIC) or other_format(name, head) or is_alpine_package(name, head):
        return True
    if head.startswith((DEB, RPM, ZIP)):
        return name.endswith(PACKAGE_SUFFIXES) and not name.endswith(".src.rpm")
    if linked_only:
        return False
    return head.startswith(_OBJECT_MAGICS) or (head.startswith(BITCODE) and name.endswith((".o", ".lo")))


_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)  # a file object would double the time of a sweep


class Sieve:
    """With `linked_only`, the loader's own flag is trusted, and sound files without it are just counted."""

    def __init__(self, linked_only: bool, complain: Callable[[str, OSError], None]) -> None:
        self.clean = 0
        self._linked_only = linked_only
        self._complain = complain

    def walk(self, root: str) -> Iterator[str]:
        """Symbolic links are not followed, so each library is met once, by its real name."""
        folders = [root]
        while folders:
            folder = folders.pop()
            try:
                yield from sorted(self._sift_folder(folder, folders))
            except OSError as error:
                self._complain(folder, error)

    def _sift_folder(self, folder: str, pending: list[str]) -> list[str]:
        picked, below = [], []
        for entry in os.scandir(folder):
            if entry.is_file(follow_symlinks=False):
                try:
                    picked += [entry.path] * self._sift_file(entry)
                except OSError as error:
                    self._complain(entry.path, error)
            elif entry.is_dir(follow_symlinks=False):
                below.append(entry.path)
        pending += sorted(below, reverse=True)
        return picked

    def _sift_file(self, entry: os.DirEntry[str]) -> bool:
        name, descriptor = entry.name, os.open(entry.path, _READING)
        try:
            head = os.read(descriptor, HEAD_BYTES)
            if head[:2] not in _MAGICS:
                return name.endswith(_CERTAIN_SUFFIXES)  # a broken package must not pass unseen
            if self._linked_only and (layout := elf.LAYOUTS.get(head[:6])):
                return self._needs_reading(descriptor, head, layout)
            return is_candidate(name, head, self._linked_only)
        finally:
            os.close(descriptor)

    def _needs_reading(self, descriptor: int, head: bytes, layout: elf.Layout) -> bool:
        """Anything odd is left to the full reader, which can say what is wrong with it."""
        try:
            kind, _, phoff, shoff, phentsize, phnum, shentsize, shnum, _ = layout.header.unpack_from(head)
            if kind == elf.ET_REL:
                return False
            if kind not in (elf.ET_EXEC, elf.ET_DYN) or phentsize != layout.segment.size or not phnum:
                return True
            segments = [layout.segment.unpack_from(head, phoff + n * phentsize) for n in range(phnum)]
            _, _, offset, _, length, _ = layout.segment_fields
            end = max(shoff + shnum * shentsize, *(row[offset] + row[length] for row in segments))
            if end > os.lseek(descriptor, 0, os.SEEK_END):
                return True
            for row in segments:
                if row[0] == elf.PT_DYNAMIC and _is_suspect(descriptor, row[offset], row[length], layout):
                    return True
        except (StructError, OverflowError):
            return True
        self.clean += 1
        return False


def _is_suspect(descriptor: int, offset: int, size: int, layout: elf.Layout) -> bool:
    if not 0 < size <= _MAX_DYNAMIC_BYTES:
        return True
    os.lseek(descriptor, offset, os.SEEK_SET)
    rows = list(layout.dynamic.iter_unpack(os.read(descriptor, size)))
    tags = dict(rows)
    return (elf.DT_STRTAB not in tags or elf.DT_TEXTREL in tags) or any(
        tag == elf.DT_FLAGS and value & elf.DF_TEXTREL for tag, value in rows
    )
