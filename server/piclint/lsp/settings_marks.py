"""What is wrong with a `piclint.toml`, and where in it."""

import os
import re
from typing import NamedTuple

from piclint.model.source import BOM, InputError, SourceFile
from piclint.project.files import DiskFiles, read_or_empty
from piclint.project.settings_file import SettingsFile


class Slip(NamedTuple):
    message: str
    file: SourceFile  # as it is saved
    start: int
    end: int


def slip_in(path: str) -> Slip | None:
    files = DiskFiles()
    try:
        SettingsFile(path, files)
    except InputError as error:
        if os.path.exists(path):
            file = SourceFile(path, read_or_empty(files, path).text.removeprefix(BOM))
            return Slip(error.message, file, *_extent(error.message, file))
    return None


def _extent(message: str, file: SourceFile) -> tuple[int, int]:
    """`tomllib` keeps no places, so a key is looked for by its name."""
    start = 0
    if line := re.search(r"\(at line (\d+), column", message):
        number = min(int(line[1]), len(file.line_starts))
        return file.line_starts[number - 1], file.line_starts[number - 1] + len(file.line(number))
    if override := re.match(r"override (\d+)", message):
        headings = [each.start() for each in re.finditer(r"(?m)^[ \t]*\[\[", file.text)]
        start = next(iter(headings[int(override[1]) - 1 :]), start)
    if key := re.search(r"`([^`]+)`", message):
        written = re.compile(rf"(?m)(?:^[^#\n]*?[\s\[{{,\"']|^)({re.escape(key[1])})[\"']?\s*[=.\]]")
        if found := written.search(file.text, start):
            return found.span(1)
    return start, start + len(file.line(file.position(start)[0]))
