"""What outlives one unit: the scanned files, with what was worked out about them, and the search for them."""

import gc

from piclint.model.build import Build, SearchPath
from piclint.model.source import Files
from piclint.preprocessor.includes import FRAGMENT_SUFFIXES, Includes
from piclint.preprocessor.parts import ScannedFile
from piclint.preprocessor.scan import scan
from piclint.targets import TARGETS

# A unit that is done with is full of cycles, and Python would leave many huge ones lying.
COLLECT_AFTER_CHARACTERS = 4_000_000


class Library:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.characters = 0  # of all the included files that have been scanned
        self._unit_characters = 0  # of the others
        self.asked_for: set[str] = set()  # paths, for whoever wants to know what some work read
        self._scanned: dict[tuple[str, bool], ScannedFile] = {}
        self._before_edit: dict[str, ScannedFile] = {}
        self._includes: dict[tuple[str, SearchPath], Includes] = {}

    def includes(self, build: Build) -> Includes:
        key = build.target, build.search
        if key not in self._includes:
            self._includes[key] = Includes(self.files, build.search, TARGETS[build.target])
        return self._includes[key]

    def scan(self, path: str, assembly: bool = False) -> ScannedFile:
        """Raises `InputError` or `LimitError`."""
        self.asked_for.add(path)
        file = self._scanned.get((path, assembly))
        if file is None:
            earlier = None if assembly else self._before_edit.pop(path, None)
            file = self._scanned[path, assembly] = scan(self.files.read(path), assembly, earlier)
            self._unit_characters += 0 if path.endswith(FRAGMENT_SUFFIXES) else len(file.text)
            self.characters += len(file.text) if path.endswith(FRAGMENT_SUFFIXES) else 0
        return file

    def forget(self, path: str) -> None:
        """For a file that has changed, or a unit that is done with."""
        self.note_edit(path)
        self._before_edit.pop(path, None)
        if self._unit_characters > COLLECT_AFTER_CHARACTERS:
            self._unit_characters = 0
            gc.collect()

    def note_edit(self, path: str) -> None:
        """As `forget`, but what the edit leaves at the same line and column is kept, with its old offsets."""
        self._scanned.pop((path, True), None)
        if file := self._scanned.pop((path, False), None):
            self._before_edit[path] = file
