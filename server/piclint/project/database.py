"""compile_commands.json."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from piclint.model.source import InputError, LimitError, decode
from piclint.preprocessor.includes import canonical
from piclint.project.files import nearness, read_bytes

FILE_NAME = "compile_commands.json"
MAX_DATABASE_BYTES = 2**30
MAX_RESPONSE_DEPTH = 8


@dataclass(frozen=True, eq=False)
class Command:
    """How the build compiles one file."""

    path: str
    folder: str
    written: str | list[str]
    database: str

    @cached_property
    def words(self) -> list[str]:
        """The command line, with response files read. Raises `InputError`."""
        try:
            words = _split(self.written) if isinstance(self.written, str) else self.written
            return list(self._expanded(words, 0))
        except ValueError as error:
            raise InputError(
                self.database, f"the command for {self.path} cannot be split: {error}"
            ) from error

    def _expanded(self, words: list[str], depth: int) -> Iterator[str]:
        for word in words:
            response = os.path.join(self.folder, word[1:]) if word.startswith("@") else None
            # As for gcc, a response file that does not exist is an ordinary word.
            if response and os.path.isfile(response):
                if depth == MAX_RESPONSE_DEPTH:
                    raise ValueError(f"response files nest past the limit of {MAX_RESPONSE_DEPTH}")
                yield from self._expanded(_split(decode(read_bytes(response, MAX_DATABASE_BYTES))), depth + 1)
            else:
                yield word


def _split(command: str) -> list[str]:
    # shlex takes a millisecond for a long command, and most have nothing for it to do.
    return shlex.split(command) if any(mark in command for mark in "\"'\\") else command.split()


class Database:
    def __init__(self, path: str) -> None:
        """Raises `InputError`."""
        self.path = path
        self.commands: dict[str, list[Command]] = {}
        try:
            entries = json.loads(decode(read_bytes(path, MAX_DATABASE_BYTES)).removeprefix("\ufeff"))
        except (ValueError, RecursionError, LimitError) as error:
            raise InputError(path, f"not a compile database: {error}") from error
        if not isinstance(entries, list):
            raise InputError(path, "not a compile database: it must be a list of entries")
        for number, entry in enumerate(entries, 1):
            command = self._command(entry, number)
            self.commands.setdefault(command.path, []).append(command)

    def _command(self, entry: Any, number: int) -> Command:
        fields = entry if isinstance(entry, dict) else {}
        folder, file = fields.get("directory"), fields.get("file")
        written = fields.get("arguments") or fields.get("command")
        words = written if isinstance(written, list) else [written]
        if not all(isinstance(value, str) and "\0" not in value for value in (folder, file, *words)):
            raise InputError(
                self.path, f"entry {number} needs `directory`, `file`, and `command` or `arguments`"
            )
        folder = os.path.join(os.path.dirname(self.path), str(folder))
        return Command(canonical(os.path.join(folder, str(file))), folder, written or "", self.path)

    def nearest(self, path: str) -> Command | None:
        """For a file that the build does not compile: the command of its closest neighbour."""
        suffix = os.path.splitext(path)[1].replace(".h", ".c")

        def closeness(other: str) -> tuple[bool, int]:
            return other.endswith(suffix), nearness(path, other)

        return self.commands[max(self.commands, key=closeness)][0] if self.commands else None


def database_at(given: str) -> str:
    """The file that `-p` means."""
    path = os.path.abspath(given)
    return os.path.join(path, FILE_NAME) if os.path.isdir(path) else path


def find_database(folder: str) -> str | None:
    """The nearest database upwards, or in a `build` folder on the way."""
    while True:
        for candidate in (os.path.join(folder, FILE_NAME), os.path.join(folder, "build", FILE_NAME)):
            if os.path.isfile(candidate):
                return candidate
        if folder == (parent := os.path.dirname(folder)):
            return None
        folder = parent
