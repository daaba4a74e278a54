"""A patch that `git apply`, `patch -p1` and quilt accept."""

import os
from collections.abc import Iterator, Mapping
from difflib import diff_bytes, unified_diff
from io import BytesIO
from pathlib import Path

from piclint.model.source import encode


def patch(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[bytes]:
    """Paths count from the working folder, or from the nearest folder above it that holds them all."""
    files = {os.path.realpath(path): path for path in new}  # git patches no symbolic link
    top = os.path.commonpath([os.getcwd(), *files])
    for real, path in sorted(files.items()):
        names = (_header_name(f"{side}/{Path(real).relative_to(top).as_posix()}") for side in "ab")
        versions = (BytesIO(encode(texts[path])).readlines() for texts in (old, new))
        for line in diff_bytes(unified_diff, next(versions), next(versions), next(names), next(names)):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _header_name(name: str) -> bytes:
    """As git writes it."""
    data = os.fsencode(name)
    awkward = {byte for byte in data if byte < 32 or byte in b'"\\\x7f'}
    if awkward:
        return b'"%s"' % b"".join(b"\\%03o" % byte if byte in awkward else bytes([byte]) for byte in data)
    return data + b"\t" * (b" " in data)
