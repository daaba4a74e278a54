"""The files inside `.deb`, `.rpm`, Alpine and zip packages.

Members are streamed. Those that are wanted go to scratch files with names of our own, so no path that a
package chooses is ever written to.
"""

import io
import os
import stat
import tarfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from tempfile import mkstemp
from typing import IO, Any, NamedTuple, cast

from piclint.binary.elf import archives
from piclint.binary.elf.compression import MAX_ZSTD_MEMORY, decompressed
from piclint.binary.elf.extent import CorruptError, Extent, Reader, UnsupportedError
from piclint.binary.elf.rpm import ListedFile, listed_files
from piclint.binary.elf.sift import ALPINE_3, DEB, GZIP, HEAD_BYTES, RPM
from piclint.model.source import LimitError, decode

MAX_UNPACKED_BYTES = 4 * 2**30
MAX_MEMBERS = 500_000
MAX_HEADER_BYTES = 32 * 2**20  # a member's header, an RPM's header, a zip file's directory
_TOO_LARGE = f"the package unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GiB"
_TOO_MANY = f"the package is over the limit of {MAX_MEMBERS:,} members"
_CHUNK_BYTES = 2**20
_CPIO_HEADER_BYTES = 110
_INDEXED_CPIO = b"07070X"


class _Member(NamedTuple):
    name: str
    size: int
    read: Callable[[int], bytes]
    same_as: str | None = None  # for a hard link


class _ScratchFile(os.PathLike[str]):
    """Lasts while an extent refers to it, and at most until `cleanup` closes."""

    def __init__(self, cleanup: ExitStack) -> None:
        descriptor, self._path = mkstemp(prefix="piclint-")
        os.close(descriptor)
        cleanup.callback(weakref.finalize(self, os.unlink, self._path))

    def __fspath__(self) -> str:
        return self._path


class Unpacker:
    """Unpacks one package, and those inside it, within one allowance."""

    def __init__(self, wanted: Callable[[str, bytes], bool], cleanup: ExitStack) -> None:
        """`wanted` is given each member's name and first bytes."""
        self._wanted = wanted
        self._cleanup = cleanup
        self._bytes = 0
        self._members = 0

    def unpack(self, reader: Reader) -> Iterator[tuple[str, Extent]]:
        walks = {DEB: _deb, RPM: _rpm, GZIP: _alpine, ALPINE_3: _alpine}
        walk = next((walk for magic, walk in walks.items() if reader.head.startswith(magic)), _zip)
        kept: dict[str, Extent] = {}
        with _as_corruption():
            for member in walk(reader):
                self._charge(member.size)
                extent = kept.get(_plain(member.same_as)) if member.same_as else self._keep(member)
                if extent is not None:
                    kept[_plain(member.name)] = extent
                    yield _plain(member.name), extent

    def _charge(self, size: int) -> None:
        self._bytes += max(size, 0)
        self._members += 1
        if self._bytes > MAX_UNPACKED_BYTES:
            raise LimitError(_TOO_LARGE)
        if self._members > MAX_MEMBERS:
            raise LimitError(_TOO_MANY)

    def _keep(self, member: _Member) -> Extent | None:
        head = member.read(min(member.size, HEAD_BYTES))
        if not head or not self._wanted(_plain(member.name), head):
            return None
        scratch = _ScratchFile(self._cleanup)
        with open(scratch, "wb") as file:
            file.write(head)
            file.writelines(_chunks(member.read, member.size - len(head)))
        return Extent(scratch, 0, member.size)


def _plain(name: str) -> str:
    return name.removeprefix("./").lstrip("/")


def _chunks(read: Callable[[int], bytes], size: int) -> Iterator[bytes]:
    while size > 0:
        chunk = read(min(size, _CHUNK_BYTES))
        if not chunk:
            raise CorruptError("truncated: the package ends inside one of its files")
        size -= len(chunk)
        yield chunk


@contextmanager
def _as_corruption() -> Iterator[None]:
    """Each container and compression library has exceptions of its own, and leaks others on bad input."""
    try:
        yield
    except (CorruptError, LimitError, UnsupportedError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        if "too much memory" in str(error):  # zstd has no exception of its own for this
            raise LimitError(f"zstd would need over the limit of {MAX_ZSTD_MEMORY >> 20} MiB") from error
        raise CorruptError(f"truncated or corrupt package: {str(error) or type(error).__name__}") from error


class _ExtentFile(io.RawIOBase):
    """Part of a reader's extent, as the file object that the libraries want."""

    def __init__(self, reader: Reader, extent: Extent) -> None:
        self._reader = reader
        self._start = extent.start - reader.extent.start
        self._size = extent.size
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max((0, self._position, self._size)[whence] + offset, 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(self._size - self._position, 0)
        size = _bounded(left if size < 0 else min(size, left))
        data = self._reader.read(self._start + self._position, size, "the package")
        self._position += size
        return data


class _Guarded:
    """A decompressed stream that refuses the huge reads by which a forged header would fill memory."""

    def __init__(self, file: IO[bytes], method: str) -> None:
        self._stream = decompressed(file, method)
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if self._position > 2 * MAX_UNPACKED_BYTES:  # headers alone can go on for ever
            raise LimitError(_TOO_LARGE)
        data = self._stream.read(_bounded(max(size, 0)))
        self._position += len(data)
        return data

    def seek(self, position: int) -> int:
        if position < self._position:
            raise CorruptError("corrupt: a member of the package has a negative size")
        for _ in _chunks(self.read, position - self._position):
            pass
        return position

    def finish(self) -> None:
        """Read past the padding to the checksum, without which damage would go unseen."""
        self.read(_CHUNK_BYTES)


def _bounded(size: int) -> int:
    if size > MAX_HEADER_BYTES:
        raise LimitError(f"a header in the package is over the limit of {MAX_HEADER_BYTES >> 20} MiB")
    return size


def _open(reader: Reader, extent: Extent) -> IO[bytes]:
    return cast(IO[bytes], _ExtentFile(reader, extent))


def _deb(reader: Reader) -> Iterator[_Member]:
    """The control files come under `DEBIAN/`, as in the folder that a package is built from."""
    has_data = False
    for name, extent in archives.members(reader):
        part, is_tar, suffix = name.partition(".tar")
        if extent and is_tar and part in ("control", "data"):
            has_data |= part == "data"
            for member in _tar(_Guarded(_open(reader, extent), suffix.removeprefix("."))):
                yield member if part == "data" else member._replace(name="DEBIAN/" + _plain(member.name))
    if not has_data:
        raise CorruptError("truncated or corrupt package: it has no data.tar")


def _alpine(reader: Reader) -> Iterator[_Member]:
    """The signature, the control files and the data are compressed one by one, and make one tar file."""
    if reader.head.startswith(ALPINE_3):
        raise UnsupportedError("the package format of apk-tools 3 is not read")
    return _tar(_Guarded(_open(reader, reader.extent), "gz"))


def _tar(stream: _Guarded) -> Iterator[_Member]:
    with tarfile.TarFile(fileobj=cast(IO[bytes], stream)) as tar:
        while info := tar.next():
            cast(Any, tar).members.clear()  # or every header stays in memory
            # The stream stands at the member's data, and tarfile skips what is left unread.
            read = stream.read if info.isreg() else io.BytesIO().read
            if info.issparse():
                raise UnsupportedError(f"`{info.name}` is stored as a sparse file, which is not read")
            yield _Member(info.name, info.size, read, info.linkname if info.islnk() else None)
        # tarfile takes a damaged header for the end, which is properly nothing but zeros.
        if stream.read(tarfile.BLOCKSIZE).strip(b"\0"):
            raise CorruptError("corrupt package: a member's header is damaged")
    stream.finish()


def _rpm(reader: Reader) -> Iterator[_Member]:
    # It imports bz2, which a Python may be built without.
    from rpmfile.headers import get_headers  # type: ignore[import-untyped]

    # rpmfile's own reader of the payload would hold all of it in memory.
    front = reader.part(0, min(reader.size, MAX_HEADER_BYTES), "the package")
    (first, start), headers = get_headers(_open(reader, front))
    payload = _open(reader, reader.part(start, reader.size - start, "the package"))
    is_plain = reader.read(start, 4, "the package") == b"0707"
    method = "" if is_plain else decode(headers.get("archive_compression", b"gzip"))
    listed = cache(lambda: listed_files(headers, reader.read(first, start - first, "the package")))
    return _cpio(_Guarded(payload, method), listed)


def _cpio_entry(stream: _Guarded, listed: Callable[[], list[ListedFile]]) -> ListedFile:
    """A magic number, then fields of eight hexadecimal digits: thirteen, or in RPM 6 just an index."""
    header = stream.read(len(_INDEXED_CPIO))
    if header == _INDEXED_CPIO:
        return listed()[int(stream.read(10)[:8], 16)]  # with two bytes of padding
    header += stream.read(_CPIO_HEADER_BYTES - len(header))
    if len(header) < _CPIO_HEADER_BYTES or not header.startswith((b"070701", b"070702")):
        raise CorruptError("truncated or corrupt package: its payload breaks off")
    mode, size, name_size = (int(header[6 + 8 * field :][:8], 16) for field in (1, 6, 11))
    name = decode(stream.read(name_size + -(_CPIO_HEADER_BYTES + name_size) % 4)).rstrip("\0")
    return ListedFile(name, mode, size)


def _cpio(stream: _Guarded, listed: Callable[[], list[ListedFile]]) -> Iterator[_Member]:
    while True:
        name, mode, size = _cpio_entry(stream, listed)
        if name == "TRAILER!!!":
            stream.finish()
            return
        end = stream.tell() + size + -size % 4
        yield _Member(name, size, stream.read if stat.S_ISREG(mode) else io.BytesIO().read)
        stream.seek(end)


def _zip(reader: Reader) -> Iterator[_Member]:
    with zipfile.ZipFile(_open(reader, reader.extent)) as package:
        if len(package.infolist()) > MAX_MEMBERS:
            raise LimitError(_TOO_MANY)
        for info in package.infolist():
            # zipfile puts no bound on the memory that its other methods take.
            if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UnsupportedError(f"`{info.filename}` is encrypted, or compressed by other than deflate")
            with package.open(info) as file:
                yield _Member(info.filename, info.file_size, file.read)
