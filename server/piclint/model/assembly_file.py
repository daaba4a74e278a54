"""A whole assembly file as one statement."""

from dataclasses import dataclass

from piclint.model.source import Span
from piclint.model.statement import Statement


@dataclass(frozen=True, eq=False)
class AssemblyFile(Statement):
    # The text and the macro definitions that stand in guessed branches, each with its share of `guesses`.
    guessed: tuple[tuple[Span, frozenset[str]], ...] = ()
    switches: tuple[str, ...] = ()  # macros such as PIC, which it mentions and nothing defines
