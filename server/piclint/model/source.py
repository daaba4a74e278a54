"""Source files, and places in them."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

BOM = "\ufeff"
_CHUNK = 8192  # characters
_LINE_END = re.compile(r"\r\n?|\n")


def decode(data: bytes) -> str:
    """Decode so that `encode` gives back every byte, whatever the file's real encoding is."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True)
class Place:
    """A range as users count it: from 1, in characters, with an exclusive end.

    A line table gives no columns, and a stripped file not even a line.
    """

    path: str
    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None

    @property
    def order(self) -> tuple[str, int, int]:
        return self.path, self.line or 0, self.column or 0


class SourceFile:
    """A file's text exactly as saved, byte order mark and line ends included."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._chunk_bytes = [0]  # the byte at which each chunk starts, as far as they have been needed

    @cached_property
    def line_starts(self) -> Sequence[int]:
        starts = array("I", [self.text.startswith(BOM)])  # a list would take ten times the memory
        starts.extend(end.end() for end in _LINE_END.finditer(self.text))
        return starts

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of a character offset."""
        line = max(bisect_right(self.line_starts, offset), 1)
        return line, max(offset - self.line_starts[line - 1], 0) + 1

    def line(self, number: int) -> str:
        """One line without its ending; empty if the file has no such line."""
        starts = self.line_starts
        if not 1 <= number <= len(starts):
            return ""
        end = starts[number] if number < len(starts) else len(self.text)
        return self.text[starts[number - 1] : end].rstrip("\r\n")

    def byte_offset(self, offset: int) -> int:
        if self.text.isascii():
            return offset
        chunk, known = offset // _CHUNK, self._chunk_bytes
        for at in range((len(known) - 1) * _CHUNK, chunk * _CHUNK, _CHUNK):
            known.append(known[-1] + len(encode(self.text[at : at + _CHUNK])))
        return known[chunk] + len(encode(self.text[chunk * _CHUNK : offset]))


class Span(NamedTuple):
    """A run of characters in a file, by offset."""

    file: SourceFile
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return Place(self.file.path, *self.file.position(self.start), *self.file.position(self.end))


class InputError(Exception):
    """An input that cannot be opened or is corrupt. The command reports it and exits with 2."""

    def __init__(self, path: str, message: str) -> None:
        super().__init__(path, message)
        self.path = path
        self.message = message

    @classmethod
    def of(cls, path: str, error: OSError) -> "InputError":
        return cls(path, error.strerror or str(error))

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class LimitError(Exception):
    """Input past a stated limit. The message names the limit; the input is listed as unchecked."""


class Files(Protocol):
    """The one way in for source text, so that an unsaved buffer is like any file. Paths are absolute."""

    @property
    def unsaved(self) -> Mapping[str, str]:
        """The texts that stand in for what is on the disk."""
        ...

    def is_file(self, path: str) -> bool: ...

    def read(self, path: str) -> SourceFile:
        """Raises `InputError` or `LimitError`."""
        ...


Read = Callable[[str], SourceFile]  # `Files.read`, or a cache of it
