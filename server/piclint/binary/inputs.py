"""From the paths that the user gave to the ELF files inside them."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from piclint.binary import debian
from piclint.binary.elf import archives, sift
from piclint.binary.elf.extent import CorruptError, Extent, Reader, UnsupportedError
from piclint.binary.elf.layout import MAGIC
from piclint.binary.elf.objects import LTO_ONLY
from piclint.binary.elf.packages import Unpacker
from piclint.binary.report import Binary, BinaryReport
from piclint.model.source import InputError, LimitError

MAX_NESTING = 3


class Inputs:
    def __init__(
        self,
        report: BinaryReport,
        take: Callable[[Binary], None],
        linked_only: bool,
        cleanup: ExitStack,
        as_lintian: bool = False,
    ) -> None:
        """`cleanup` removes what was unpacked."""
        self._cleanup = cleanup
        self._as_lintian = as_lintian
        self._report = report
        self._take = take
        self._linked_only = linked_only
        self._seen: set[str] = set()

    def visit(self, paths: Sequence[str], progress: Callable[[int, int], None]) -> None:
        sieve = sift.Sieve(self._linked_only, self._complain)
        found = [
            (path, given)
            for given in dict.fromkeys(map(os.path.abspath, paths))
            for path in (sieve.walk(given) if os.path.isdir(given) else [given])
        ]
        self._report.linked += sieve.clean
        for done, (path, given) in enumerate(found):
            progress(done, len(found))
            self._visit_path(path, given)

    def _complain(self, path: str, error: OSError) -> None:
        self._report.errors.append(InputError.of(path, error))

    def _visit_path(self, path: str, given: str) -> None:
        real = os.path.realpath(path)
        if real in self._seen:
            return
        self._seen.add(real)
        binary = Binary(path, None, Extent(path, 0, 0), given=given)
        with self._report.guard(binary):
            if not path.endswith(".changes"):
                self._visit(binary._replace(extent=Extent.of_file(path)))
                return
            packages = debian.uploaded_packages(path)
            if packages is None:
                raise CorruptError("corrupt: a .changes file without a Files field")
            for package in packages:
                self._visit_path(package, package)

    def _visit(self, binary: Binary, unpacker: Unpacker | None = None, depth: int = 0) -> None:
        with Reader(binary.extent) as reader:
            name = binary.installed or binary.path
            head = reader.read(0, min(reader.size, sift.HEAD_BYTES), "the file")
            if head.startswith(MAGIC):
                self._take(binary)
            elif other := sift.other_format(name, head):
                self._report.skip(binary, f"it is a {other} file, and only ELF files are read")
            elif self._as_lintian and head.startswith(sift.ZIP) and name != binary.given:
                return  # lintian does not look into a jar
            elif head.startswith((sift.DEB, sift.RPM, sift.ZIP)) or sift.is_alpine_package(name, head):
                self._visit_package(binary, reader, unpacker, depth)
            elif not head.startswith((sift.ARCHIVE, sift.THIN_ARCHIVE, *sift.BITCODE)):
                raise CorruptError(
                    "not an ELF file, an archive or a package" if head else "the file is empty"
                )
            elif self._linked_only:
                return
            elif head.startswith(sift.BITCODE):
                raise UnsupportedError(LTO_ONLY)
            else:
                self._visit_archive(binary._replace(archive=binary.extent), reader)

    def _visit_archive(self, archive: Binary, reader: Reader) -> None:
        foreign, formats = [], set()
        for name, stored in archives.members(reader):
            if stored is None and archive.member:
                raise UnsupportedError("a thin archive in a package has none of its members")
            member = archive.inner(name, archive.extent)
            with self._report.guard(member):
                extent = stored or Extent.of_file(archives.thin_member_path(archive.path, name))
                with Reader(extent) as inner:
                    head = inner.head
                    if head.startswith(MAGIC):
                        self._take(member._replace(extent=extent))
                    elif head.startswith(sift.BITCODE):
                        raise UnsupportedError(LTO_ONLY)
                    elif stored is None and head.startswith(sift.ARCHIVE):
                        self._visit_nested_archive(member._replace(extent=extent), inner)
                    elif other := sift.other_format(name, head):
                        formats.add(other)
                    else:
                        foreign.append(name)
        for other in sorted(formats):
            self._report.skip(archive, f"it holds {other} objects, and only ELF files are read")
        if foreign:
            others = f" and {len(foreign) - 1:,} more" if foreign[1:] else ""
            raise UnsupportedError(f"the archive holds what is not ELF: {foreign[0]}{others}")

    def _visit_nested_archive(self, archive: Binary, reader: Reader) -> None:
        """A thin archive names an ordinary one once for each member of that."""
        real = os.path.realpath(archive.extent.file)
        if real not in self._seen:
            self._seen.add(real)
            self._visit_archive(archive, reader)

    def _visit_package(self, binary: Binary, reader: Reader, unpacker: Unpacker | None, depth: int) -> None:
        if depth >= MAX_NESTING:
            raise LimitError(f"packages are nested past the limit of {MAX_NESTING}")
        unpacker = unpacker or Unpacker(self._is_wanted, self._cleanup)
        file_name = os.path.basename(binary.member or binary.path)
        package = debian.Package(file_name, is_udeb=file_name.endswith(".udeb"))
        for name, extent in unpacker.unpack(reader):
            member = binary.inner(name, extent)._replace(package=package, installed=name)
            with self._report.guard(member):
                if debian.is_paperwork(name):
                    with Reader(extent) as text:
                        package.keep(name, text.read(0, min(text.size, debian.MAX_TEXT_BYTES), name))
                else:
                    self._visit(member, unpacker, depth + 1)

    def _is_wanted(self, name: str, head: bytes) -> bool:
        return debian.is_paperwork(name) or sift.is_candidate(name, head, self._linked_only)
