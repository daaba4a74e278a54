"""Stops macros, repeats and includes that expand without end."""

from piclint.model.source import LimitError

MAX_STATEMENTS = 200_000
MAX_CHARACTERS = 20_000_000


class Budget:
    def __init__(self) -> None:
        self._statements = 0
        self._characters = 0

    def spend(self, statements: int, characters: int) -> None:
        self._statements += statements
        self._characters += characters
        if self._statements > MAX_STATEMENTS:
            raise LimitError(f"it expands past the limit of {MAX_STATEMENTS:,} assembler statements")
        if self._characters > MAX_CHARACTERS:
            raise LimitError(f"it expands past the limit of {MAX_CHARACTERS:,} characters")
