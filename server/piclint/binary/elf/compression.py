"""Decompression as a stream, so that memory does not grow with the input."""

import sys
from functools import partial
from gzip import GzipFile
from io import BufferedIOBase, BufferedReader, RawIOBase
from typing import IO, Any

from piclint.binary.elf.extent import UnsupportedError
from piclint.model.source import LimitError

MAX_XZ_MEMORY = 256 * 2**20  # `xz -9` needs 65 MiB
MAX_ZSTD_MEMORY = 128 * 2**20  # the library's own default
_CHUNK_BYTES = 2**16


class _Xz(RawIOBase):
    """`lzma.LZMAFile` takes no memory limit, and a stream may ask for 4 GiB."""

    def __init__(self, file: IO[bytes]) -> None:
        import lzma  # a Python may be built without it

        self._file = file
        self._start = partial(lzma.LZMADecompressor, memlimit=MAX_XZ_MEMORY)
        self._error = lzma.LZMAError
        self._decoder = self._start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._decoder.eof:  # another stream may follow, after padding
                packed = (self._decoder.unused_data + self._file.read(_CHUNK_BYTES)).lstrip(b"\0")
                if not packed:
                    return 0
                self._decoder = self._start()
            elif self._decoder.needs_input and not (packed := self._file.read(_CHUNK_BYTES)):
                raise EOFError("the compressed data ends early")
            data = self._decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _decompress(self, packed: bytes, size: int) -> bytes:
        try:
            return self._decoder.decompress(packed, size)
        except self._error as error:
            if "limit" in str(error):
                raise LimitError(f"xz would need over the limit of {MAX_XZ_MEMORY >> 20} MiB") from error
            raise


def _zstd_file(file: IO[bytes]) -> BufferedIOBase:
    # Imported here, since the editor's bundle holds only pure Python.
    if sys.version_info >= (3, 14):
        from compression.zstd import ZstdFile
    else:
        from backports.zstd import ZstdFile
    return ZstdFile(file)


def decompressed(file: IO[bytes], method: str) -> BufferedIOBase | IO[bytes]:
    """`method` is as a file's suffix or an RPM header spells it."""
    match method:
        case "":
            return file
        case "gz" | "gzip":
            return GzipFile(fileobj=file)
        case "xz" | "lzma":
            return BufferedReader(_Xz(file))
        case "bz2" | "bzip2":
            from bz2 import BZ2File  # a Python may be built without it

            return BZ2File(file)
        case "zst" | "zstd":
            return _zstd_file(file)
    raise UnsupportedError(f"the compression `{method}` is not read")
