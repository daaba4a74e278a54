"""Stops macros, repeats and includes that expand without end."""

from piclint.model.source import LimitError
from piclint.model.wording import by_object

# Long files of macros really do expand to a great deal, while a short runaway should be stopped soon.
LEAST_STATEMENTS = 200_000
MOST_STATEMENTS = 1_000_000
STATEMENTS_PER_CHARACTER = 5
MAX_CHARACTERS = 20_000_000


class Budget:
    def __init__(self, source_length: int) -> None:
        self.limit = min(max(source_length * STATEMENTS_PER_CHARACTER, LEAST_STATEMENTS), MOST_STATEMENTS)
        self.statements = 0
        self._characters = 0

    def spend(self, statements: int, characters: int) -> None:
        self.statements += statements
        self._characters += characters
        self.foresee(0)
        if self._characters > MAX_CHARACTERS:
            raise LimitError(by_object(f"it expands past the limit of {MAX_CHARACTERS:,} characters"))

    def foresee(self, statements: int) -> None:
        """Refuse at once if this many are still to come."""
        if self.statements + statements > self.limit:
            raise LimitError(by_object(f"it expands past the limit of {self.limit:,} assembler statements"))
