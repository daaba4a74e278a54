"""Decompression as a stream, so that memory does not grow with the input."""

import sys
from io import BufferedIOBase
from typing import IO

from piclint.elf.extent import UnsupportedError


def zstd_stream(file: IO[bytes]) -> BufferedIOBase:
    if sys.version_info >= (3, 14):
        from compression.zstd import ZstdFile
    else:
        from backports.zstd import ZstdFile
    return ZstdFile(file)


def decompressed(file: IO[bytes], method: str) -> BufferedIOBase | IO[bytes]:
    """`method` is as a file's suffix or an RPM header spells it. Only the module in use is imported."""
    match method:
        case "":
            return file
        case "gz" | "gzip":
            from gzip import GzipFile

            return GzipFile(fileobj=file)
        case "xz" | "lzma":
            from lzma import LZMAFile

            return LZMAFile(file)
        case "bz2" | "bzip2":
            from bz2 import BZ2File

            return BZ2File(file)
        case "zst" | "zstd":
            return zstd_stream(file)
    raise UnsupportedError(f"the compression `{method}` is not read")
