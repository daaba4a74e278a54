"""compile_commands.json."""

import json
import os
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from piclint.languages import is_fragment
from piclint.model.build import Build
from piclint.model.remembering import Remembering
from piclint.model.source import BOM, InputError, LimitError, decode, encode
from piclint.preprocessor.includes import canonical
from piclint.project.command_words import split, with_responses, without_precompiled
from piclint.project.files import ancestors, nearness, read_bytes
from piclint.project.flags import build_from

FILE_NAME = "compile_commands.json"
MAX_DATABASE_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Command:
    """How the build compiles one file."""

    path: str
    folder: str
    written: str | list[str]
    database: str
    precompiled: Mapping[str, str]  # the header that each `.gch` or `.pch` file of the build is made from

    @cached_property
    def words(self) -> list[str]:
        """The command line, with response files read. Raises `InputError`."""
        try:
            words = split(self.written, self.folder) if isinstance(self.written, str) else self.written
            return without_precompiled(with_responses(words, self.folder), self.folder, self.precompiled)
        except (ValueError, LimitError) as error:
            message = f"the command for {self.path} cannot be read: {error}"
            raise InputError(self.database, message) from error

    @cached_property
    def build(self) -> Build:
        """Raises `UnsupportedBuildError` or `InputError`."""
        return build_from(self.words, self.folder, self.path)


class Database:
    def __init__(self, path: str) -> None:
        """Raises `InputError`."""
        self.path = path
        self.commands: dict[str, list[Command]] = {}
        self._precompiled: dict[str, str] = {}
        self._ending_in = Remembering(self._paths_ending_in)
        try:
            entries = json.loads(decode(read_bytes(path, MAX_DATABASE_BYTES)).removeprefix(BOM))
        except (ValueError, RecursionError, LimitError) as error:
            raise InputError(path, f"not a compile database: {error}") from error
        if not isinstance(entries, list):
            raise InputError(path, "not a compile database: it must be a list of entries")
        for number, entry in enumerate(entries, 1):
            self._add(entry if isinstance(entry, dict) else {}, number)
        for commands in self.commands.values():
            if commands[1:]:  # Bear records both clang and the `clang -cc1` that it runs
                commands[:] = [each for each in commands if each.written[1:2] != ["-cc1"]] or commands

    def _paths_ending_in(self, suffix: str) -> list[str]:
        return sorted(path for path in self.commands if path.endswith(suffix))

    def _add(self, entry: dict[str, Any], number: int) -> None:
        folder, file, output = entry.get("directory"), entry.get("file"), entry.get("output")
        written = entry.get("arguments") or entry.get("command")
        if not _are_words([folder, file, *(written if isinstance(written, list) else [written])]):
            raise InputError(
                self.path, f"entry {number} needs `directory`, `file`, and `command` or `arguments`"
            )
        folder = os.path.join(os.path.dirname(self.path), str(folder))
        path = canonical(os.path.join(folder, str(file)))
        command = Command(path, folder, written or "", self.path, self._precompiled)
        self.commands.setdefault(path, []).append(command)
        # CMake compiles an empty source file instead, and forces the header on that too.
        if isinstance(output, str) and output.endswith((".gch", ".pch")) and is_fragment(path):
            self._precompiled[os.path.normpath(os.path.join(folder, output))] = path

    def nearest(self, path: str) -> Command | None:
        """For a file that the build does not compile: the command of its closest neighbour."""
        others = self._ending_in(os.path.splitext(path)[1].replace(".h", ".c")) or self._ending_in("")
        at = bisect_left(others, path)
        closest = max(others[max(at - 1, 0) : at + 1], key=partial(nearness, path), default=None)
        return self.commands[closest][0] if closest else None


def _are_words(values: list[Any]) -> bool:
    """Whether each is text that a path or an argument can hold. JSON can spell more."""
    try:
        return b"\0" not in encode("".join(values))
    except (TypeError, UnicodeError):
        return False


def database_at(given: str) -> str:
    """The file that `-p` means."""
    path = os.path.abspath(given)
    return os.path.join(path, FILE_NAME) if os.path.isdir(path) else path


def find_database(folder: str) -> str | None:
    """The nearest database upwards, or in a `build` folder on the way."""
    candidates = (os.path.join(each, sub, FILE_NAME) for each in ancestors(folder) for sub in ("", "build"))
    return next(filter(os.path.isfile, candidates), None)
