"""The files that an RPM's header lists. RPM 6 keeps their names and sizes nowhere else."""

import stat
from collections.abc import Mapping
from struct import Struct
from typing import Any, NamedTuple

from piclint.model.source import decode

_GHOST = 0x40  # listed, and not in the payload
_LONG_FILE_SIZES = 5008
_ENTRY = Struct(">IIII")  # tag, type, offset, count


class ListedFile(NamedTuple):
    name: str
    mode: int
    size: int  # in the payload


def listed_files(headers: Mapping[str, Any], raw: bytes) -> list[ListedFile]:
    """`headers` are what rpmfile made of the main header, and `raw` its bytes."""

    def column(tag: str) -> list[Any]:
        value = headers.get(tag, [])
        return list(value) if isinstance(value, list | tuple) else [value]

    folders, sizes = column("dirnames"), _long_sizes(raw) or column("filesizes")
    places = zip(column("dirindexes"), column("basenames"), strict=True)
    names = [decode(folders[folder] + base) for folder, base in places]
    modes = [mode & 0xFFFF for mode in column("filemodes")]
    inodes, flags = column("fileinodes"), column("fileflags")
    # Of several hard links, only the last comes with the data.
    last = {inode: index for index, inode in enumerate(inodes) if not flags[index] & _GHOST}

    def has_data(index: int) -> bool:
        return stat.S_ISLNK(modes[index]) or (stat.S_ISREG(modes[index]) and last.get(inodes[index]) == index)

    return [ListedFile(name, modes[at], sizes[at] if has_data(at) else 0) for at, name in enumerate(names)]


def _long_sizes(raw: bytes) -> list[int]:
    """rpmfile reads no 64-bit numbers."""
    store = _ENTRY.size * (1 + _ENTRY.unpack_from(raw)[2])
    for tag, _, offset, count in _ENTRY.iter_unpack(raw[_ENTRY.size : store]):
        if tag == _LONG_FILE_SIZES:
            return [size for (size,) in Struct(">Q").iter_unpack(raw[store + offset :][: 8 * count])]
    return []
