"""Finds the separate file that holds a stripped file's symbols and DWARF."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress

from piclint.binary.elf import layout as elf
from piclint.binary.elf.extent import CorruptError, Extent, Reader
from piclint.binary.elf.image import Image, string_at
from piclint.model.source import LimitError

SYSTEM_FOLDER = "/usr/lib/debug"
_CHUNK_BYTES = 2**20


def is_debug_file(image: Image) -> bool:
    """A separate debug file keeps the headers of the file it describes, but nothing that is loaded."""
    if any(s.flags & elf.SHF_ALLOC and s.type not in (elf.SHT_NOTE, elf.SHT_NOBITS) for s in image.sections):
        return False
    if image.type == elf.ET_REL:  # dwz gives its file this type
        return image.build_id is not None
    return any(section.type == elf.SHT_NOBITS for section in image.sections)


class DebugFiles:
    def __init__(self, folders: Sequence[str]) -> None:
        # A folder may be like /usr/lib/debug, or hold an unpacked debug package.
        self._folders = [*folders, *(folder + SYSTEM_FOLDER for folder in folders), SYSTEM_FOLDER]
        self._given: defaultdict[bytes | str, list[Extent]] = defaultdict(list)

    def add(self, name: str, image: Image) -> None:
        """Remember a debug file that was among the inputs."""
        self._given[os.path.basename(name)].append(image.reader.extent)
        if image.build_id:
            self._given[image.build_id].append(image.reader.extent)

    def find(self, image: Image, path: str | None, stack: ExitStack) -> Image | None:
        """The debug file of `image`, which is at `path` unless it is in a package. `stack` closes it."""
        section = image.section_named(".gnu_debuglink")
        link = image.contents(section) if section else b""
        name = os.path.basename(string_at(link, 0))
        places = self._by_build_id(image.build_id) + (self._by_name(name, path) if name else [])
        for candidate in _open_each(places, stack):
            with suppress(OSError, CorruptError, LimitError):
                # Another build's debug file would give wrong lines with full confidence.
                if image.build_id and candidate.build_id:
                    matches = image.build_id == candidate.build_id
                else:
                    matches = bool(link) and _checksum(candidate.reader) == image.number(link[-4:])
                if matches and candidate.symbols():
                    return candidate
        return None

    def find_shared(self, debug: Image, stack: ExitStack) -> Image | None:
        """The file of common strings that dwz made, by the path and build ID that `debug` records."""
        section = debug.section_named(".gnu_debugaltlink")
        if section is None:
            return None
        name, _, build_id = debug.contents(section).partition(b"\0")
        path = os.fsdecode(name)
        places = self._by_build_id(build_id)
        places += [folder + path.removeprefix(SYSTEM_FOLDER) for folder in self._folders]
        places.append(os.path.join(os.path.dirname(debug.reader.extent.file), path))
        return next((found for found in _open_each(places, stack) if found.build_id == build_id), None)

    def _by_build_id(self, build_id: bytes | None) -> list[Extent | str]:
        if not build_id:
            return []
        name = f".build-id/{build_id[:1].hex()}/{build_id[1:].hex()}.debug"
        return [*self._given.get(build_id, []), *(os.path.join(folder, name) for folder in self._folders)]

    def _by_name(self, name: str, path: str | None) -> list[Extent | str]:
        folders = list(self._folders)
        if path is not None:
            home = os.path.dirname(os.path.realpath(path))
            folders += [home, os.path.join(home, ".debug"), *(folder + home for folder in self._folders)]
        return [*self._given.get(name, []), *(os.path.join(folder, name) for folder in folders)]


def _open_each(places: list[Extent | str], stack: ExitStack) -> Iterator[Image]:
    for place in places:
        with suppress(OSError, CorruptError, LimitError):
            extent = Extent.of_file(place) if isinstance(place, str) else place
            image = Image(stack.enter_context(Reader(extent)))
            if image.sections:
                yield image


def _checksum(reader: Reader) -> int:
    checksum = 0
    for offset in range(0, reader.size, _CHUNK_BYTES):
        checksum = zlib.crc32(reader.read(offset, min(_CHUNK_BYTES, reader.size - offset), "it"), checksum)
    return checksum
