"""The checker for typing. After an edit it reads again only the declarations whose lines changed or moved.

What it keeps has the right lines and columns but older offsets, so it cannot serve for fixes or a cursor. It
leaves out the rewrites, which take longer than all the rest.
"""

from dataclasses import replace

from piclint.check.checker import Checker
from piclint.check.jobs import Job
from piclint.languages import C
from piclint.languages.c.reader import CReader
from piclint.model.source import Files
from piclint.rules import RULES

_WITHOUT_REWRITES = {name: replace(rule, rewrites=()) for name, rule in RULES.items()}


class TypingChecker(Checker):
    def __init__(self, files: Files) -> None:
        super().__init__(files, runs_nasm=False)
        self.rules = _WITHOUT_REWRITES
        self._readers[C] = self._c_reader = CReader(files)

    def note_edit(self, path: str) -> None:
        """As `forget`, for a buffer."""
        self._c_reader.library.note_edit(path)
        for reader in self._readers.values():
            if reader is not self._c_reader:
                reader.forget(path)

    def _finish(self, job: Job) -> None:
        """The next keystroke needs the same units."""
