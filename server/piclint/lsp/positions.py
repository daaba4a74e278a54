"""Between the checker's characters and the client's code units. Only CR and LF end a line."""

from dataclasses import dataclass

from lsprotocol import types

from piclint.model.source import SourceFile

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@dataclass(frozen=True)
class Positions:
    encoding: str = "utf-16"

    def position(self, file: SourceFile, line: int, column: int) -> types.Position:
        """From a line and column that start at 1."""
        return types.Position(line - 1, self._units(self._mark(file, line) + file.line(line)[: column - 1]))

    def range(self, file: SourceFile, start: int, end: int) -> types.Range:
        return types.Range(
            self.position(file, *file.position(start)), self.position(file, *file.position(end))
        )

    def offset(self, file: SourceFile, position: types.Position) -> int:
        """A position past the end of its line, or of the file, means that end."""
        line = position.line + 1
        if line > len(file.line_starts):
            return len(file.text)
        mark = self._mark(file, line)
        codec, width = _CODECS[self.encoding]
        before = (mark + file.line(line)).encode(codec, "replace")[: position.character * width]
        return file.line_starts[line - 1] - len(mark) + len(before.decode(codec, "ignore"))

    def _units(self, text: str) -> int:
        codec, width = _CODECS[self.encoding]
        return len(text.encode(codec, "replace")) // width

    @staticmethod
    def _mark(file: SourceFile, line: int) -> str:
        """The byte order mark, which counts for a client that sends it as text."""
        return file.text[: file.line_starts[0]] if line == 1 else ""
