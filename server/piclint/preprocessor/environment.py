"""What the units of one target, link and search path have in common."""

from itertools import count

from piclint.preprocessor.conditions import ENVIRONMENT, Results
from piclint.preprocessor.includes import Includes
from piclint.preprocessor.parts import HEADER_NAME, Directive
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import Header
from piclint.preprocessor.table import note

_serials = count()


class Environment:
    def __init__(self, includes: Includes) -> None:
        self.includes = includes
        # A file's notes serve all environments, but for those that read this.
        self.entry = note(ENVIRONMENT, str(next(_serials)))
        self.headers: dict[str, dict[frozenset[str], Header]] = {}  # by path and guesses
        self.results: Results = {}
        self._mentions: dict[str, frozenset[str]] = {}

    def find(self, operand: str, directive: Directive) -> tuple[str | None, str]:
        """The path that a directive names, if the file exists, and the name as written."""
        name = HEADER_NAME.match(operand)
        if name is None:
            return None, operand
        written, following = name[1] or name[2], directive.kind == "include_next"
        return self.includes.find(written, bool(name[1]), directive.file.path, following), written

    def exists(self, operand: str, directive: Directive) -> bool:
        return self.find(operand, directive)[0] is not None

    def header(self, path: str, guesses: frozenset[str]) -> Header:
        known = self.headers.setdefault(path, {})
        return known.get(guesses) or known.setdefault(guesses, Header(path, guesses))

    def mentioned_by(self, file: ScannedFile) -> frozenset[str]:
        """The files that its include lines would lead to, in every branch."""
        if file.path not in self._mentions:
            found = (self.includes.find(name, True, file.path) for name in file.include_names)
            self._mentions[file.path] = frozenset(filter(None, found))
        return self._mentions[file.path]

    def forget(self, path: str) -> None:
        self._mentions.pop(path, None)
        self.results.pop(path, None)
        for header in self.headers.get(path, {}).values():
            header.forget()
