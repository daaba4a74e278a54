"""What the layout of a tree that was never configured suggests: targets by folder, and include folders."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from piclint.project.discovery import repository_top
from piclint.targets import TARGETS
from piclint.targets.foreign import is_foreign_word

MAX_INCLUDE_FOLDER_DEPTH = 4
MAX_FOLDERS_SEARCHED = 5_000

_INCLUDE_FOLDER = re.compile(r"inc|includes?|uapi|internal|generic")


class Tree:
    def __init__(self, given: str) -> None:
        """`given` is the folder that the user named, or that of the file they named."""
        here = os.getcwd()
        inside = here != "/" and (given + "/").startswith(here + "/")
        self.top = repository_top(given) or (here if inside else given)

    def targets_for(self, folder: str) -> tuple[str, ...] | None:
        """The targets that a folder's name allows: () for another machine's, None if it says nothing."""
        allowed = None
        names = folder.removeprefix(self.top).lower().replace("-", "_").split("/")
        for before, name in zip(["", *names], names, strict=False):
            own = tuple(target.name for target in TARGETS.values() if name in target.words)
            # The innermost name is the most exact: `x86/x86_64`, `arm/aarch64`.
            if own:
                allowed = own
            elif is_foreign_word(name, before) and not (allowed and name in ("neon", "thumb")):
                allowed = ()
        return allowed

    def include_folders(self, target: str) -> tuple[str, ...]:
        """A target's own first, since they override generic ones."""
        ranked = [(self.targets_for(folder), folder) for folder in self._include_folders]
        own = [folder for allowed, folder in ranked if allowed and target in allowed]
        return (*own, *(folder for allowed, folder in ranked if allowed is None))

    @cached_property
    def _include_folders(self) -> list[str]:
        return [folder for folder in self._folders() if _holds_headers(folder)]

    def _folders(self) -> Iterator[str]:
        """Shallow ones first."""
        queue = [(self.top, 0)]
        for folder, depth in queue:
            yield folder
            if (
                depth < MAX_INCLUDE_FOLDER_DEPTH
                and len(queue) < MAX_FOLDERS_SEARCHED
                and os.access(folder, os.R_OK)
            ):
                inner = (
                    e.path for e in os.scandir(folder) if e.is_dir(follow_symlinks=False) and e.name[0] != "."
                )
                queue += [(path, depth + 1) for path in sorted(inner)]


def _holds_headers(folder: str) -> bool:
    parent, name = os.path.split(folder)
    return bool(_INCLUDE_FOLDER.fullmatch(name)) or os.path.basename(parent) == "arch"
