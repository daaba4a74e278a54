"""What the layout of a tree that was never configured suggests: targets by folder, and include folders."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from piclint.project.files import ancestors, is_root, is_within
from piclint.targets import TARGETS
from piclint.targets.foreign import is_foreign_word

MAX_INCLUDE_FOLDER_DEPTH = 4
MAX_FOLDERS_SEARCHED = 5_000

_PROJECT_MARKERS = (".git", "COPYING", "COPYING.LIB", "LICENSE", "LICENSE.md", "LICENSE.txt")
_SCRIPTS = ("configure", "configure.ac")  # a machine's folder may have its own
_SYSTEM_SUFFIX = re.compile(r"_(linux|\w*bsd|solaris|darwin|windows|win32|unknown|pc|elf)")
_SHORT_FOR_OTHER_SYSTEMS = ("win", "w32", "nt", "dos", "msdos", "mac")  # if a folder for Unix lies beside
_OF_ANOTHER_SYSTEM = re.compile(  # how a folder's name starts
    r"(mingw(32|64)?|cygwin|win(32|64))_"
    r"|(apple|ios|mac(osx?)?|osx|darwin|win(dows)?)_(x86|i[3-6]86|amd64|x64|arm|aarch64)"
    r"|(?!.*64)(\w+_)?(rv32[a-z]*|riscv32)$"
)
_FILE_OF_ANOTHER_SYSTEM = re.compile(
    r"(^|[-_])(win(32|64)|mingw(32|64)?|darwin|macosx?|osx)\.\w+$"
    r"|^(?!.*(unix|linux|elf|sysv))(.*[-_])?win(32|64)[a-z]?[-_].*\.(s|n?asm)$"
    r"|^(?!.*elf).*[-_](macho|x?coff|pe)[-_.](.*\.)?(s|n?asm)$"
)
_FILE_FOR_X86_64 = re.compile(r"^(?!.*(32|386)).*(?<![a-z\d])(x86[-_]64|amd64|x64)(?![a-z\d]).*\.s$")
_START_UP_FILE = re.compile(r"(crt[01]|startup)([-_].*)?\.\w+")
_UNIX_FOLDERS = frozenset(["unix", "linux", "posix"])
_INCLUDE_FOLDER = re.compile(r"inc|includes?|headers|u?api|internal|generic")


class Tree:
    def __init__(self, given: str) -> None:
        """`given` is the folder that the user named, or that of the file they named."""
        self.given = given
        here = os.getcwd()
        inside = not is_root(here) and is_within(given, here)
        self.top = next(filter(_is_top, ancestors(given)), here if inside else given)
        self._targets: dict[str, tuple[str, ...] | None] = {self.top: _targets_of_top(self.top)}

    @property
    def is_marked(self) -> bool:
        """Whether the top shows itself to be a project's."""
        return _is_top(self.top)

    def targets_for(self, folder: str) -> tuple[str, ...] | None:
        """The targets that a folder's name allows: () for another machine's, None if it says nothing."""
        if folder not in self._targets:
            parent = os.path.dirname(folder)
            self._targets[folder] = _narrowed(self.targets_for(parent), folder) if parent != folder else None
        return self._targets[folder]

    def include_folders(self, target: str) -> tuple[str, ...]:
        """A target's own first, since they override generic ones."""
        ranked = [(self.targets_for(folder), folder) for folder in self._include_folders]
        own = [folder for allowed, folder in ranked if allowed and target in allowed]
        return (*own, *(folder for allowed, folder in ranked if allowed is None))

    @cached_property
    def _include_folders(self) -> list[str]:
        return [folder for folder in self.folders() if _holds_headers(folder)]

    def folders(self) -> Iterator[str]:
        """Shallow ones first."""
        queue = [(self.top, 0)]
        for folder, depth in queue:
            yield folder
            has_room = depth < MAX_INCLUDE_FOLDER_DEPTH and len(queue) < MAX_FOLDERS_SEARCHED
            if has_room and os.access(folder, os.R_OK):
                inner = (entry for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False))
                queue += sorted((entry.path, depth + 1) for entry in inner if entry.name[0] != ".")


def is_for_another_system(path: str) -> bool:
    """By the last word of the file's name, or any word of an assembly file's."""
    return _FILE_OF_ANOTHER_SYSTEM.search(os.path.basename(path).lower()) is not None


def is_start_up(path: str) -> bool:
    return _START_UP_FILE.fullmatch(os.path.basename(path).lower()) is not None


def other_width(path: str) -> str | None:
    """The width of x86 that an assembly file's name rules out. Much code assembles for both by chance."""
    return "i386" if _FILE_FOR_X86_64.search(os.path.basename(path).lower()) else None


def _holds_headers(folder: str) -> bool:
    parent, name = os.path.split(folder)
    return bool(_INCLUDE_FOLDER.fullmatch(name)) or os.path.basename(parent) == "arch"


def _is_top(folder: str) -> bool:
    is_marked = _holds(folder, _PROJECT_MARKERS) or (_holds(folder, _SCRIPTS) and not _named_for(folder))
    return is_marked and not is_root(folder)


def _holds(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def _targets_of_top(top: str) -> tuple[str, ...] | None:
    """A project may be called anything, and no name makes piclint pass over all that it was given."""
    return None if _holds(top, _PROJECT_MARKERS) else _named_for(top) or None


def _named_for(folder: str) -> tuple[str, ...]:
    return _targets_named(_words_of(folder)[0])


def _words_of(folder: str) -> list[str]:
    """What may be a machine, and then the systems."""
    return _SYSTEM_SUFFIX.split(os.path.basename(folder).lower().replace("-", "_"))


def _narrowed(allowed: tuple[str, ...] | None, folder: str) -> tuple[str, ...] | None:
    """The innermost name is the most exact: `x86/x86_64`, `arm/aarch64`."""
    parent = os.path.dirname(folder)
    machine, *systems = _words_of(folder)
    if any(is_foreign_word(system, "") for system in systems) or _OF_ANOTHER_SYSTEM.match(machine):
        return ()
    if own := _targets_named(machine):
        if machine == "arm" and not any("aarch64" in _named_for(name) for name in os.listdir(parent)):
            own += ("aarch64",)  # the folder may serve both widths
        return tuple(name for name in own if name in (allowed or ())) or own
    # A word such as `alpha` or `power` names a machine when a folder beside it does, and none above it.
    is_ambiguous = allowed is None and is_foreign_word(machine, "arch")
    if is_foreign_word(machine, "") or (is_ambiguous and any(map(_targets_named, os.listdir(parent)))):
        return ()
    if machine in _SHORT_FOR_OTHER_SYSTEMS and not _UNIX_FOLDERS.isdisjoint(os.listdir(parent)):
        return ()
    return allowed


def _targets_named(word: str) -> tuple[str, ...]:
    return tuple(target.name for target in TARGETS.values() if word in target.words)
