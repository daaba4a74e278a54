"""Finds the file that an `#include` names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path

from piclint.model.build import SearchPath
from piclint.model.source import Files
from piclint.targets.base import Target

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".H")
FRAGMENT_SUFFIXES = (*HEADER_SUFFIXES, ".inc", ".inl", ".ipp", ".tcc", ".def")

# The C library and the compiler supply these, and none of them configures a project.
_STANDARD = re.compile(
    r"[a-z_]+|(sys|bits|arpa|net|netinet)/.*|(std\w+|\w*intrin|arm_\w+|assert|complex|cpuid|ctype|dirent|dlfcn|elf"
    r"|endian|errno|fcntl|features|fenv|float|getopt|inttypes|limits|link|locale|malloc|math|poll|pthread|sched"
    r"|setjmp|signal|strings?|threads|time|ucontext|unistd|w?ctype|wchar)\.h"
)


def is_standard_header(name: str) -> bool:
    return _STANDARD.fullmatch(name) is not None


@cache
def _compiler_folders() -> list[str]:
    return sorted(glob("/usr/lib*/gcc*/*/*/include"))


@cache
def _installed_folders(triplet: str, root: str) -> tuple[str, ...]:
    """The system's headers for a target, as far as they are installed. None are needed."""
    machine = f"{triplet.partition('-')[0]}-"
    compilers = [folder for folder in _compiler_folders() if Path(folder).parts[-3].startswith(machine)][-1:]
    multiarch = triplet.replace("i686", "i386")
    libraries = ["/usr/local/include", f"/usr/{triplet}/include", f"/usr/include/{multiarch}", "/usr/include"]
    return tuple(
        folder for folder in compilers + [root + each for each in libraries] if os.path.isdir(folder)
    )


class Includes:
    def __init__(self, files: Files, search: SearchPath, target: Target) -> None:
        self._files = files
        self._search = search
        standard = _installed_folders(target.triplet, search.root) if search.standard else ()
        self._system = search.system + standard + search.after
        # A standard folder keeps its place, whatever -I says.
        self._user = tuple(folder for folder in search.user if folder not in standard)
        self.system_folders = tuple(os.path.join(os.path.realpath(folder), "") for folder in self._system)
        self._found: dict[tuple[str, bool, str], str | None] = {}
        self._probed: dict[tuple[str, str], str | None] = {}

    def find(self, name: str, quoted: bool, includer: str, after_includer: bool = False) -> str | None:
        folder = os.path.dirname(includer)
        key = name, quoted, folder
        if key not in self._found:
            self._found[key] = next(self._candidates(name, quoted, folder), None)
        # A guess must not lead `sys/termios.h`, which includes <termios.h>, back to itself.
        if after_includer or (self._found[key] == includer and not quoted):
            found = list(dict.fromkeys(self._candidates(name, False, folder)))
            return next(iter(found[found.index(includer) + 1 :] if includer in found else found), None)
        return self._found[key]

    def _candidates(self, name: str, quoted: bool, folder: str) -> Iterator[str]:
        search = self._search
        guessing = search.tree is not None and not (folder + os.sep).startswith(self.system_folders)
        stated = (*[folder] * search.looks_beside, *search.quoted, *self._user) if quoted else self._user
        for folders in (stated, self._guessed(name, quoted, folder) if guessing else (), self._system):
            yield from filter(None, (self._probe(candidate, name) for candidate in folders))

    def _guessed(self, name: str, quoted: bool, folder: str) -> Iterator[str]:
        """Where a tree's own build would probably look: upwards, then in its include folders."""
        tree = os.path.join(self._search.tree or os.sep, "")
        # A bare name such as config.h could be anybody's, so it is not looked for outside the tree.
        while folder != os.path.dirname(folder) and ("/" in name or (folder + os.sep).startswith(tree)):
            if quoted or not is_standard_header(name):
                yield folder
            yield os.path.join(folder, "include")
            folder = os.path.dirname(folder)
        if "/" in name or "config" not in name:
            yield from self._search.guessed

    def _probe(self, folder: str, name: str) -> str | None:
        if (folder, name) not in self._probed:
            path = os.path.join(folder, name)
            self._probed[folder, name] = canonical(path) if self._files.is_file(path) else None
        return self._probed[folder, name]


def canonical(path: str) -> str:
    """One spelling for a file that is reached through `..` or linked folders, or in another case."""
    folder, name = os.path.split(path)
    return _as_stored(_real_folder(folder), name)


def _as_stored(folder: str, name: str) -> str:
    """macOS and Windows find a file by its name in any case."""
    path = os.path.join(folder, name)
    if name != name.swapcase() and os.path.lexists(os.path.join(folder, name.swapcase())):
        with suppress(OSError):
            alike = [each for each in os.listdir(folder) if each.lower() == name.lower()]
            return os.path.join(folder, alike[0]) if len(alike) == 1 and os.path.lexists(path) else path
    return path


def forget_links() -> None:
    _real_folder.cache_clear()


@cache
def _real_folder(folder: str) -> str:
    parent, name = os.path.split(os.path.realpath(folder))
    return _as_stored(_real_folder(parent), name) if name else parent
