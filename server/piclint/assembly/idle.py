"""A file's statements that the assembler never carries out: under a false `.if`, or in an unused macro."""

from collections.abc import Iterable, Iterator
from itertools import count, groupby

from piclint.model.traced import Traced


class Idle:
    def __init__(self) -> None:
        self._numbers: dict[Traced, int] = {}  # neighbours in the source have consecutive ones
        self._counter = count()

    def add(self, statements: Iterable[Traced]) -> None:
        self._numbers.update(zip(statements, self._counter, strict=False))

    def end_run(self) -> None:
        next(self._counter)

    def discard(self, statement: Traced) -> None:
        self._numbers.pop(statement, None)

    def runs(self) -> Iterator[tuple[Traced, Traced]]:
        """The first and last statement of each."""
        numbered = enumerate(self._numbers.items())
        for _, run in groupby(numbered, key=lambda entry: entry[1][1] - entry[0]):
            statements = [each.stripped() for _, (each, _) in run]
            if code := [
                each for each in statements if not each.text.lower().startswith((".if", ".else", ".endif"))
            ]:
                yield code[0], code[-1]
